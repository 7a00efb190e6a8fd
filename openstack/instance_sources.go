package openstack

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// askAboutNewDisks checks the flavor, the image and the blocks of a new server, or of one
// that replaces the prior one. It returns what that server takes of the quota.
func (pf preflight) askAboutNewDisks(ctx context.Context, p *lifecycle.Plan) footprint {
	needs := footprint{servers: 1, flavor: pf.askAboutFlavor(ctx)}
	declared, known := p.Blocks.Declared()
	rootKnown := known
	for i, a := range declared {
		rootKnown = rootKnown && a.Known("boot_index", "destination_type")
		needs.volumes = append(needs.volumes, pf.askAboutBlock(ctx, p, i, needs.flavor, true)...)
	}
	argument, ref := chosen(p.Config, "image")
	if local := localRootImage(p); local != "" && !p.Config.Given("image_id") && !p.Config.Given("image_name") {
		argument, ref = "block_device", knownText(local)
	}
	if rootKnown && !declaresRootVolume(declared) && ref != "" {
		pf.checkImage(ctx, cty.GetAttrPath(argument), ref, func(image api.Image) error {
			return fitsFlavor(image, needs.flavor, !image.BringsRootVolume())
		})
	}
	return needs
}

// chosen is [resolve] for a plan: it returns the argument that chooses the image or the flavor, and its value if known.
func chosen(config attr.Object, kind string) (argument, value string) {
	byID, byName := kind+"_id", kind+"_name"
	variable := "OS_" + strings.ToUpper(kind)
	switch {
	case config.Given(byID):
		return byID, config.String(byID)
	case config.Given(byName):
		return byName, config.String(byName)
	case os.Getenv(variable+"_ID") != "":
		return byID, os.Getenv(variable + "_ID")
	}
	return byName, os.Getenv(variable + "_NAME")
}

func knownText(text string) string {
	if text == diskdiff.Unknown {
		return ""
	}
	return text
}

// askAboutFlavor returns the configured flavor, which is empty if it cannot be known.
func (pf preflight) askAboutFlavor(ctx context.Context) (flavor api.Flavor) {
	argument, ref := chosen(pf.req.Config, "flavor")
	if ref == "" {
		return flavor
	}
	pf.checkReference(ctx, api.Nova, cty.GetAttrPath(argument), func(client *api.Client) (err error) {
		if argument == "flavor_id" {
			flavor, err = client.Flavor(ctx, ref)
		} else {
			flavor, err = client.FlavorNamed(ctx, ref)
		}
		if flavor.Disabled {
			return fmt.Errorf("the flavor %q is disabled", ref)
		}
		return lacking(err, fmt.Sprintf("the flavor %q", ref))
	})
	return flavor
}

// fitsFlavor checks a boot image. A flavor without a root disk takes the image's size.
func fitsFlavor(image api.Image, flavor api.Flavor, localRoot bool) error {
	switch {
	case flavor.RAMMiB > 0 && flavor.RAMMiB < image.MinRAMMiB:
		return fmt.Errorf("the image %q needs %d MiB of memory, and the flavor %q has %d MiB",
			image.Name, image.MinRAMMiB, flavor.Name, flavor.RAMMiB)
	case localRoot && flavor.RootGiB > 0 && flavor.RootGiB < image.LeastGiB():
		return fmt.Errorf("the image %q needs a disk of %d GiB, and the flavor %q has %d GiB",
			image.Name, image.LeastGiB(), flavor.Name, flavor.RootGiB)
	}
	return nil
}

func blockPath(index int) cty.Path { return cty.GetAttrPath("block_device").IndexInt(index) }

// askAboutBlock checks a block that gets a disk, and returns the volume that is made for it, if any.
func (pf preflight) askAboutBlock(
	ctx context.Context, p *lifecycle.Plan, index int, flavor api.Flavor, newServer bool,
) []volumeUse {
	declared, _ := p.Blocks.Declared()
	a, path := declared[index], blockPath(index)
	kind, source, boots := a["source_type"], knownText(a["uuid"]), a["boot_index"] == "0"
	if a["destination_type"] != "volume" || !a.Known("source_type") {
		return nil
	}
	if kind == "volume" {
		zone, _, _ := strings.Cut(p.Planned.String("availability_zone"), ":")
		pf.askAboutNamedVolume(ctx, namedVolume{
			id: source, path: path, server: p.PriorID(), zone: zone, boots: boots,
			// An edit in place waits for the volume before it removes anything.
			mayBeFreed: !newServer,
		})
		return nil
	}
	if id := keptVolumeID(p, a["keep_as"]); id != "" {
		return pf.askAboutKeptVolume(ctx, id, a, path)
	}
	if a[diskdiff.RestoreSetting] != "" {
		return []volumeUse{pf.askAboutRestored(ctx, p, index, 0)}
	}
	wanted := newVolume{
		kind: kind, source: source, gib: max(a.Int("volume_size"), 0), typeRef: knownText(a["volume_type"]),
		sourcePath: path, typePath: path,
	}
	if boots {
		wanted.boots = flavor
	}
	return []volumeUse{pf.askAboutNewVolume(ctx, wanted)}
}

// keptVolumeID returns the id of the volume that a block with a keep_as name gets, or "" if none exists.
func keptVolumeID(p *lifecycle.Plan, name string) string {
	if stored, exists := p.Blocks.Stored(name); exists || name == "" || p.Creating() {
		return stored.ID
	}
	for _, disk := range p.Blocks.Recorded() {
		if disk.KeepAs == name {
			return disk.ID
		}
	}
	return ""
}

// askAboutKeptVolume checks a block whose volume exists, and returns that volume if the block changes it.
func (pf preflight) askAboutKeptVolume(ctx context.Context, id string, a tfdisk.Arguments, path cty.Path) []volumeUse {
	pf.askVolume(ctx, id)
	volume := pf.volumes[id].value
	had := volumeUse{typeRef: volume.Type, gib: volume.GiB}
	gets := volumeUse{typeRef: cmp.Or(knownText(a["volume_type"]), had.typeRef), gib: max(a.Int("volume_size"), had.gib)}
	if volume.ID == "" || gets == had {
		return nil
	}
	if gets.typeRef != had.typeRef {
		pf.askAboutNewVolume(ctx, newVolume{typeRef: gets.typeRef, typePath: path})
	}
	gets.was = &had
	return []volumeUse{gets}
}

// askAboutEditedDisks checks the sources of an edit in place, and what it takes of the quota.
// newImage is the result of [planImage].
func (pf preflight) askAboutEditedDisks(ctx context.Context, p *lifecycle.Plan, newImage string, disks diskdiff.Plan) {
	var before, after footprint
	if resizes(p) {
		before.flavor, after.flavor = pf.priorFlavor(ctx), pf.askAboutFlavor(ctx)
	}
	if newImage != "" {
		pf.askAboutRootImage(ctx, p, newImage)
	}
	for _, step := range disks.Steps {
		switch step.Action {
		case diskdiff.Add:
			if step.Restore != "" {
				after.volumes = append(after.volumes, pf.askAboutRestored(ctx, p, step.Block, step.To))
				continue
			}
			pf.askAboutOwnSnapshot(ctx, p, step.Block, disks.Steps)
			after.volumes = append(after.volumes, pf.askAboutBlock(ctx, p, step.Block, api.Flavor{}, false)...)
		case diskdiff.Detach:
			pf.announceParting(api.Link{ServerID: p.PriorID(), VolumeID: step.Disk})
		case diskdiff.Rebuild:
			pf.askAboutVolumeImage(ctx, p, step)
		}
	}
	pf.askAboutDeleted(ctx, disks.Steps)
	// An added disk comes before a removal, and so gains no room by it.
	freed, changedFrom, changedTo := volumeEdits(p, disks)
	if len(after.volumes) == 0 {
		before.volumes = freed
	}
	before.volumes, after.volumes = append(before.volumes, changedFrom...), append(after.volumes, changedTo...)
	if after.flavor.ID == "" {
		before.flavor = api.Flavor{}
	}
	if after.flavor.ID != "" || len(before.volumes)+len(after.volumes)+len(disks.Copies) > 0 {
		pf.askAboutQuota(ctx, p, before, after)
	}
}

func (pf preflight) askAboutRootImage(ctx context.Context, p *lifecycle.Plan, argument string) {
	ref := p.Config.String("image_name")
	if argument != "image_name" {
		ref = newImageID(p, pf.facts, argument)
	}
	if ref == "" {
		return
	}
	flavor := pf.newFlavor.value
	if !resizes(p) {
		flavor = pf.priorFlavor(ctx)
	}
	pf.checkImage(ctx, cty.GetAttrPath(argument), ref, func(image api.Image) error {
		return fitsFlavor(image, flavor, true)
	})
}

// askAboutVolumeImage goes by the prior flavor, since the disks change before the flavor does.
func (pf preflight) askAboutVolumeImage(ctx context.Context, p *lifecycle.Plan, step diskdiff.Step) {
	declared, _ := p.Blocks.Declared()
	flavor := pf.priorFlavor(ctx)
	pf.checkImage(ctx, blockPath(step.Block), declared[step.Block]["uuid"], func(image api.Image) error {
		if image.BringsRootVolume() {
			return fmt.Errorf("the image %q only names volume snapshots, and has no data to write", image.Name)
		}
		if err := fitsFlavor(image, flavor, false); err != nil {
			return fmt.Errorf("%w; change the flavor in an apply of its own first", err)
		}
		return fitsVolume(image, int(step.To/diskdiff.GiB))
	})
}

// priorFlavor is empty if it cannot be read. As a rule the refresh has read it already.
func (pf preflight) priorFlavor(ctx context.Context) api.Flavor {
	return askAtPlan(pf, func(c *api.Client) (api.Flavor, error) {
		return c.Flavor(ctx, pf.req.Prior.String("flavor_id"))
	}).value
}

func useOf(disk tfdisk.Disk) volumeUse {
	return volumeUse{typeRef: disk.Settings["volume_type"], gib: int(disk.Size / diskdiff.GiB)}
}

// freedByDestroy returns the quota that deleting the prior server gives back.
func (pf preflight) freedByDestroy(ctx context.Context, p *lifecycle.Plan) footprint {
	freed := footprint{servers: 1, flavor: pf.priorFlavor(ctx)}
	for _, disk := range p.Blocks.Recorded() {
		if disk.DiesWithVM && isUUID(disk.ID) {
			freed.volumes = append(freed.volumes, useOf(disk))
		}
	}
	return freed
}

// volumeEdits returns the volumes that the steps delete, and those that they change as they are before and after.
func volumeEdits(p *lifecycle.Plan, disks diskdiff.Plan) (deleted, before, after []volumeUse) {
	for _, disk := range p.Blocks.Recorded() {
		had := useOf(disk)
		gets := had
		for _, step := range disks.Steps {
			if step.Disk != disk.ID {
				continue
			}
			if step.Action == diskdiff.Delete {
				deleted = append(deleted, had)
			}
			gets.gib = max(gets.gib, int(step.To/diskdiff.GiB))
			for _, change := range step.Changes {
				if change.Setting == "volume_type" {
					gets.typeRef = change.To
				}
			}
		}
		if gets != had {
			before, after = append(before, had), append(after, gets)
		}
	}
	return deleted, before, after
}
