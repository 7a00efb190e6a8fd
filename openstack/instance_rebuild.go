package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Nova's rebuild writes an image over a server's root disk, and empties its other local disks.
// For a local root that is a side effect of image_id. For a boot volume it is a step of its block.

// imageArgument returns the argument that gives the local root another image, or "".
func imageArgument(p *lifecycle.Plan, f *facts) string {
	image := p.Prior.String("image_id")
	switch {
	case !usesImage(p):
		return ""
	case mayChange(p, "image_id"):
		return "image_id"
	case p.Config.Given("image_id"):
		return ""
	case !p.Config.Given("image_name"):
		rebuilds := p.Policy.OnBootChange == diskdiff.BootRebuild && bootsLocally(p)
		if wanted := localRootImage(p); rebuilds && wanted != "" && wanted != image {
			return "block_device"
		}
		return ""
	case !mayChange(p, "image_name"), f.namedImage.value == image: // the image may have been renamed
		return ""
	case p.Config.Known("image_name") && !f.namedImage.known && p.Prior.String("image_name") == noImageName:
		p.Keep("image_name") // the image was deleted, and the configuration still has its name
		return ""
	}
	return "image_name"
}

// localRootImage returns the image that a block names for the local root, or "".
func localRootImage(p *lifecycle.Plan) string {
	declared, _ := p.Blocks.Declared()
	for _, a := range declared {
		if a["boot_index"] == "0" && a["destination_type"] == "local" && a["source_type"] == "image" {
			return a["uuid"]
		}
	}
	return ""
}

// newImageID returns the id of the image that an argument asks for, or "" while that is not known.
func newImageID(p *lifecycle.Plan, f *facts, argument string) string {
	switch argument {
	case "image_id":
		return p.Config.String("image_id")
	case "image_name":
		return f.namedImage.value
	case "block_device":
		if id := localRootImage(p); id != diskdiff.Unknown {
			return id
		}
	}
	return ""
}

func (pf preflight) askAboutNewImage(ctx context.Context, p *lifecycle.Plan) {
	if id := newImageID(p, pf.facts, imageArgument(p, pf.facts)); id != "" {
		pf.newImage = askAtPlan(pf, func(c *api.Client) (api.Image, error) { return c.Image(ctx, id) })
	}
}

func (pf preflight) askAboutRebuild(ctx context.Context, disks []tfdisk.Disk) {
	pf.askServer(ctx, pf.req.Prior.String("id"))
	for _, disk := range disks {
		pf.askVolume(ctx, disk.ID)
	}
}

// planImage plans a new image for the local root. It returns the argument that calls for a rebuild, or "".
func planImage(p *lifecycle.Plan, f *facts) string {
	if p.Prior.String("image_id") == noImageID && p.Changed("image_name") {
		p.Warn("image_name has no effect",
			"The server boots from a volume, whose image is the uuid of its block_device.")
	}
	argument := imageArgument(p, f)
	if argument == "" {
		return ""
	}
	if id := newImageID(p, f, argument); id != "" && argument != "image_name" {
		p.Set("image_id", cty.StringVal(id))
	} else {
		p.SetUnknown("image_id")
	}
	if p.Config.String("image_name") == "" {
		p.SetUnknown("image_name")
	}
	// The snapshot of a volume-backed server has no data, and only a new server gets its volumes.
	if !bootsLocally(p) || f.newImage.value.BringsRootVolume() {
		p.RequireReplace(argument)
		return ""
	}
	return argument
}

// imageEffects takes the result of [planImage] as argument.
func imageEffects(p *lifecycle.Plan, argument string) []diskdiff.SideEffect {
	if argument == "" {
		return nil
	}
	effect := diskdiff.SideEffect{
		Kind: diskdiff.Rebuilt, Disk: localRoot, Setting: argument,
		Why: argument + " changes, so the server is stopped and rebuilt",
	}
	if !p.Config.Known("image_id", "image_name") && p.Config.String("image_id") == "" ||
		argument == "block_device" && localRootImage(p) == diskdiff.Unknown {
		effect.Uncertain = true
		effect.Why = "if the image turns out to change, the server is rebuilt and this DATA IS LOST"
	}
	effect.From = recordedSize(p, localRoot)
	effects := []diskdiff.SideEffect{effect}
	if effect.From = recordedSize(p, localEphemeral); effect.From > 0 {
		effect.Disk = localEphemeral
		effects = append(effects, effect)
	}
	return effects
}

// rebuildEffects also has what the rebuild of a boot volume does to the local disks.
func rebuildEffects(p *lifecycle.Plan, f *facts, newImage string) []diskdiff.SideEffect {
	ephemeral := recordedSize(p, localEphemeral)
	if newImage != "" || ephemeral == 0 || !rebuildsVolume(p.Blocks.Draft(diskRules(p.Request, f))) {
		return imageEffects(p, newImage)
	}
	return []diskdiff.SideEffect{{
		Kind: diskdiff.Rebuilt, Disk: localEphemeral, Setting: "block_device", From: ephemeral,
		Why: "a rebuild empties the local disks",
	}}
}

func recordedSize(p *lifecycle.Plan, id string) diskdiff.Size {
	for _, disk := range p.Blocks.Recorded() {
		if disk.ID == id {
			return disk.Size
		}
	}
	return 0
}

func rebuildsVolume(disks diskdiff.Plan) bool {
	return slices.ContainsFunc(disks.Steps, func(step diskdiff.Step) bool { return step.Action == diskdiff.Rebuild })
}

// checkRebuildable refuses a rebuild that Nova would, since it wants every volume of the server in use.
func checkRebuildable(p *lifecycle.Plan, f *facts) error {
	for _, disk := range p.Blocks.Recorded() {
		volume, err := f.volume(disk.ID)
		if err := cmp.Or(err, volume.Hindrance()); err != nil {
			return fmt.Errorf("the server cannot be rebuilt: %w", err)
		}
	}
	return nil
}

// rebuildCost is the cost of a new source for the boot volume.
func (r blockRules) rebuildCost(edit diskdiff.Edit) diskdiff.Cost {
	server, serverErr := r.server(r.req.Prior.String("id"))
	volume, volumeErr := r.volume(edit.Disk.ID)
	wakes := resumes(r.req) || unpauses(r.req)
	switch err := errors.Join(serverErr, volumeErr, r.require(api.RebuildBootVolume), r.require(api.Reimage)); {
	case edit.Block.Source.Kind != diskdiff.Image:
		return impossible("Nova writes only an image over a boot volume, and detaches none")
	case edit.Disk.Block.Source.Kind == diskdiff.Volume:
		return impossible("Nova would overwrite a volume that belongs to its own resource")
	case len(r.req.Prior.Blocks("personality")) > 0:
		return impossible("Nova injects no personality files when it rebuilds a boot volume")
	case err != nil:
		return costOf(err)
	case len(volume.Attachments) > 1:
		return impossible("other servers have the volume too")
	case server.LockedOut():
		return costOf(errLocked)
	case r.shelved():
		return impossible(needsUnshelving)
	case server.ID != "" && !wakes && !slices.Contains(rebuildable, server.State):
		return impossible("Nova rebuilds only an active or stopped server, and this one is %s", describeState(server.State))
	}
	return diskdiff.Cost{Method: diskdiff.Offline, Why: "Nova stops the server and overwrites the volume"}
}

func (u diskUpdate) rebuild(ctx context.Context, disk tfdisk.Disk, image string) error {
	if err := u.ownPower(ctx); err != nil {
		return err
	}
	if err := u.unpause(ctx); err != nil {
		return err
	}
	return u.client.Rebuild(ctx, api.Rebuild{
		ServerID: u.id, ImageID: image, VolumeID: disk.ID, AdminPassword: u.op.State.String("admin_pass"),
	})
}

func updateImage(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	// The plan holds no id if the name has changed.
	image, err := resolve(op.Planned, "image", func(name string) (string, error) { return client.ImageNamed(ctx, name) })
	if err != nil {
		return err
	}
	// The read that follows looks up a name that the plan left open, and keeps a configured one.
	op.State = op.State.WithAll(map[string]cty.Value{
		"image_id": cty.StringVal(image), "image_name": cty.StringVal(op.Planned.String("image_name")),
	})
	return client.Rebuild(ctx, api.Rebuild{
		ServerID: op.ID(), ImageID: image, AdminPassword: op.State.String("admin_pass"), Files: personality(op.State),
	})
}
