package openstack

import (
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// A server's local disks come from its image and its flavor. The functions here say what
// an edit of those does to them, for diskdiff to judge.

func (pf preflight) askAboutLocalDisks(ctx context.Context, p *lifecycle.Plan) {
	if usesImage(p) && edited(p.Request, "image_name") && !p.Config.Given("image_id") {
		pf.namedImage = ask(pf, func(c *api.Client) (string, error) {
			return c.ImageNamed(ctx, p.Planned.String("image_name"))
		})
	}

	pf.askAboutNewImage(ctx, p)

	argument := flavorArgument(p)
	if resizes(p) && p.Config.Known(argument) {
		pf.newFlavor = ask(pf, func(c *api.Client) (api.Flavor, error) {
			if argument == "flavor_id" {
				return c.Flavor(ctx, p.Planned.String(argument))
			}
			return c.FlavorNamed(ctx, p.Planned.String(argument))
		})
	}
	if pf.newFlavor.known || shelves(p) {
		pf.oldFlavor = ask(pf, func(c *api.Client) (api.Flavor, error) {
			server, err := c.Server(ctx, p.Prior.String("id"))
			if err != nil {
				return api.Flavor{}, err
			}
			return c.FlavorOf(ctx, server)
		})
	}
}

// flavorArgument names the argument that chooses the flavor.
func flavorArgument(p *lifecycle.Plan) string {
	if p.Config.Given("flavor_id") {
		return "flavor_id"
	}
	return "flavor_name"
}

// usesImage reports whether image_id and image_name have a say in the root disk.
func usesImage(p *lifecycle.Plan) bool {
	declared, _ := p.Blocks.Declared()
	return p.Prior.String("image_id") != noImageID && !declaresRootVolume(declared)
}

// bootsLocally reports whether a server's root disk is its flavor's, unless it is known to be a volume.
func bootsLocally(p *lifecycle.Plan) bool {
	if p.Prior.String("image_id") == noImageID {
		return false
	}
	disks := p.Blocks.Recorded()
	return p.Creating() || len(disks) == 0 || hasLocalRoot(disks)
}

// localDiskEffects takes the result of [planImage] as newImage.
func localDiskEffects(p *lifecycle.Plan, f *facts, newImage string) []diskdiff.SideEffect {
	effects := slices.Concat(flavorEffects(p, f), rebuildEffects(p, f, newImage))
	mayShelve := !p.Config.Known("power_state") || shelves(p) && !f.oldFlavor.known
	if mayShelve && recordedSize(p, localEphemeral) > 0 {
		effects = append(effects, diskdiff.SideEffect{
			Kind: diskdiff.Erased, Disk: localEphemeral, Setting: "power_state", Uncertain: true,
			Why: "if the server turns out to be shelved, this DATA IS LOST",
		})
	}
	// Nova saves the root disk and no other local one.
	if ephemeral := f.oldFlavor.value.EphemeralGiB; shelves(p) && ephemeral > 0 {
		effects = append(effects, diskdiff.SideEffect{
			Kind:    diskdiff.Erased,
			Disk:    localEphemeral,
			Setting: "power_state",
			From:    gibibytes(ephemeral),
			Why:     "shelving destroys the data on the ephemeral disk",
			WayOut:  `With power_state = "shutoff" the disk is kept.`,
		})
	}
	return effects
}

// flavorEffects includes a smaller disk, which Nova would accept and then silently not make.
func flavorEffects(p *lifecycle.Plan, f *facts) []diskdiff.SideEffect {
	if !resizes(p) {
		return nil
	}
	if !f.oldFlavor.known || !f.newFlavor.known {
		open := diskdiff.SideEffect{
			Kind: diskdiff.Harmless, Disk: localEphemeral, Setting: flavorArgument(p), Uncertain: true,
			Why: "the new flavor may grow or add local disks",
		}
		if bootsLocally(p) {
			open.Disk = localRoot
		}
		return []diskdiff.SideEffect{open}
	}
	from, to := f.oldFlavor.value, f.newFlavor.value
	resized := func(disk string, fromGiB, toGiB int) diskdiff.SideEffect {
		return diskdiff.SideEffect{
			Kind:    diskdiff.Resized,
			Disk:    disk,
			Setting: flavorArgument(p),
			From:    gibibytes(fromGiB),
			To:      gibibytes(toGiB),
			Why:     "with the flavor",
			WayOut:  "Choose a flavor with a disk as large, or taint the server, which loses that disk's data.",
		}
	}
	var effects []diskdiff.SideEffect
	if bootsLocally(p) {
		effects = append(effects, resized(localRoot, from.RootGiB, to.RootGiB))
	}
	harmless := func(disk string, from, to diskdiff.Size, format string, args ...any) {
		effects = append(effects, diskdiff.SideEffect{
			Kind: diskdiff.Harmless, Disk: disk, Setting: flavorArgument(p), From: from, To: to,
			Why: fmt.Sprintf(format, args...),
		})
	}
	switch had, gets := gibibytes(from.EphemeralGiB), gibibytes(to.EphemeralGiB); {
	case gets < had:
		effects = append(effects, resized(localEphemeral, from.EphemeralGiB, to.EphemeralGiB))
	case gets > had && had == 0:
		harmless(localEphemeral, 0, gets, "none -> %s, blank, with the flavor", gets)
	case gets > had:
		harmless(localEphemeral, had, had, "the new flavor allows %s, but whether it grows is up to the hypervisor", gets)
	}
	switch had, gets := diskdiff.Size(from.SwapMiB)*diskdiff.MiB, diskdiff.Size(to.SwapMiB)*diskdiff.MiB; {
	case gets == had:
	case gets == 0:
		harmless(localSwap, had, 0, "%s -> none, with the flavor", had)
	case had == 0:
		harmless(localSwap, 0, gets, "none -> %s, with the flavor", gets)
	default:
		harmless(localSwap, had, gets, "%s -> %s, made anew with the flavor", had, gets)
	}
	return effects
}

// checkFlavor refuses a new flavor that cannot be judged or that Nova would not take.
func checkFlavor(p *lifecycle.Plan, f *facts) error {
	if !f.newFlavor.known {
		return f.newFlavor.err
	}
	argument, to := flavorArgument(p), f.newFlavor.value
	name := p.Config.String("flavor_name")
	server, err := f.server(p.Prior.String("id"))
	switch {
	case err != nil:
		return invalid(argument, err)
	case f.oldFlavor.err != nil:
		return invalid(argument, f.oldFlavor.err)
	case server.State == api.Resized && to.ID != server.Flavor.ID:
		return invalid(argument, fmt.Errorf("it cannot change while the server is %s", describeState(server.State)))
	case name != "" && name != to.Name:
		return invalid(argument, fmt.Errorf(
			"flavor %s is named %q and not %q; set only one of flavor_id and flavor_name", to.ID, to.Name, name))
	}
	return nil
}

// warnOfUnlistedRoot guards the way back. Upstream takes a server whose blocks
// have no local root for one without an image, and rebuilds it to give it image_id.
func warnOfUnlistedRoot(p *lifecycle.Plan, disks diskdiff.Plan) {
	declared, _ := p.Blocks.Declared()
	adds := slices.ContainsFunc(disks.Steps, func(step diskdiff.Step) bool { return step.Action == diskdiff.Add })
	if !adds || slices.ContainsFunc(declared, isBootBlock) || !p.Config.Given("image_id") || !bootsLocally(p) {
		return
	}
	p.Warn("The root disk has no block_device",
		"The upstream provider would rebuild this server, which wipes that disk, if it ever took the server over. "+
			`To prevent that, add a block with source_type = "image", uuid set to the image's id, `+
			`destination_type = "local" and delete_on_termination = true. Adding it changes nothing in the cloud.`)
}
