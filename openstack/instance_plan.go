package openstack

import (
	"context"
	"errors"
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func preflightInstance(ctx context.Context, p *lifecycle.Plan, pf preflight) error {
	id := p.Prior.String("id")
	switch {
	case p.Destroying():
		pf.askServer(ctx, id)
		pf.announceParting(api.Link{ServerID: id})
		pf.askAboutQuota(ctx, p, pf.freedByDestroy(ctx, p), footprint{})
		return nil
	case p.Creating():
		preflightNewInstance(ctx, p, pf)
		return nil
	}

	if gains(p, "key_pair") || gains(p, "config_drive") {
		pf.askServer(ctx, id)
		if _, err := pf.server(id); err != nil {
			return err
		}
	}
	if err := pf.askAboutNetworks(ctx); err != nil {
		return err
	}
	draft := draftOf(p)
	keepInstance(draft, pf.facts)

	rules := diskRules(p.Request, pf.facts)
	pf.announceWaking()
	pf.askAboutDisks(ctx, p.Blocks.Edits(rules))
	pf.askAboutLocalDisks(ctx, draft)
	if draft.Changed("tags") {
		pf.askFeatures(ctx, api.ServerTags)
	}
	// The server's state, or a lock, may stand in the way of these edits and of a replacement.
	editsServer := draft.Changed("flavor_id", "flavor_name", "metadata", "tags", "admin_pass", "power_state")
	newImage := planImage(draft, pf.facts)
	disks := p.Blocks.Draft(rules, imageEffects(draft, newImage)...)
	replaced := draft.Replacing() || len(disks.Replace) > 0
	if !replaced && (newImage != "" || rebuildsVolume(disks)) {
		pf.askAboutRebuild(ctx, p.Blocks.Recorded())
	}
	if !replaced {
		pf.askAboutEditedServer(ctx, p)
	}
	switch {
	case !replaced:
		pf.askAboutEditedDisks(ctx, draft, newImage, disks)
	case !mayChange(draft, "region"):
		// The new server's own plan checks it too, but is not counted and shows no warning.
		pf.askAboutQuota(ctx, p, pf.freedByDestroy(ctx, p), pf.askAboutNewDisks(ctx, p))
	}
	if replaced {
		pf.announceParting(api.Link{ServerID: id})
	}
	if editsServer || replaced {
		pf.askServer(ctx, id)
	}
	return nil
}

func planInstance(p *lifecycle.Plan, f *facts) error {
	if p.Destroying() {
		return checkUnlocked(p, f)
	}
	if !p.Creating() {
		keepInstance(p, f)
	}
	declared, _ := p.Blocks.Declared()
	if err := checkBootOrder(declared); err != nil {
		return invalid("block_device", err)
	}
	if err := checkServerTags(p.Planned.Strings("tags")); err != nil {
		return invalid("tags", err)
	}
	if err := checkKeptRegion(p); err != nil {
		return err
	}
	if p.Creating() {
		warnOfUnlistedRoot(p, p.Blocks.Decide(diskRules(p.Request, f), tfdisk.Effects{}))
		return checkNewServer(p, f)
	}

	if f.namedImage.err != nil {
		return invalid("image_name", f.namedImage.err)
	}
	newImage := planImage(p, f)
	effects := tfdisk.Effects{Stops: stops(p), SideEffects: localDiskEffects(p, f, newImage)}
	effects.MayStop = !p.Config.Known("power_state")
	disks := p.Blocks.Decide(diskRules(p.Request, f), effects)
	editsBlocks := len(disks.Steps) > 0 || len(disks.Replace) > 0
	if p.Prior.String("power_state") == "build" && editsBlocks {
		return invalid("block_device", errors.New(
			"the server is still building, so its disks are not known yet; plan again when it has been built"))
	}
	if p.Replacing() {
		return checkUnlocked(p, f)
	}

	if err := checkUpdate(p, f); err != nil {
		return err
	}
	if newImage != "" || rebuildsVolume(disks) {
		if err := checkRebuildable(p, f); err != nil {
			return err
		}
	}
	warnOfRetypes(p, f, disks)
	warnOfUnlistedRoot(p, disks)
	warnOfReleased(p, "tags", minus(p.Prior.Strings("tags"), p.Planned.Strings("tags")))
	warnOfReleased(p, "metadata", droppedKeys(p.Request))
	planComputed(p, disks)
	return nil
}

func resizes(p *lifecycle.Plan) bool { return mayChange(p, "flavor_id", "flavor_name") }

func shelves(p *lifecycle.Plan) bool {
	return p.Changed("power_state") && powerTarget(p.Request) == api.Offloaded
}

// stops says why the edits of the server's own arguments stop it.
func stops(p *lifecycle.Plan) []string {
	var reasons []string
	was := p.Prior.String("power_state")
	if resizes(p) && was != "shutoff" {
		reasons = append(reasons, "changing the flavor stops the VM")
	}
	if was == api.Active && edited(p.Request, "power_state") && powerTarget(p.Request) != api.Active {
		reasons = append(reasons, fmt.Sprintf("power_state = %q stops the VM", p.Planned.String("power_state")))
	}
	return reasons
}

// checkUpdate refuses the edits of the server's own arguments that cannot be made in place.
func checkUpdate(p *lifecycle.Plan, f *facts) error {
	if err := checkState(p, f); err != nil {
		return err
	}
	if err := finishNetworks(p, f.networkEdit); err != nil {
		return err
	}
	if err := checkFlavor(p, f); err != nil {
		return err
	}
	if shelves(p) && f.oldFlavor.err != nil {
		return invalid("power_state", f.oldFlavor.err)
	}
	if err := f.require(api.ServerTags); err != nil {
		return invalid("tags", err)
	}
	return nil
}

// planComputed leaves open the attributes that the update changes.
func planComputed(p *lifecycle.Plan, disks diskdiff.Plan) {
	_, blocksKnown := p.Blocks.Declared()
	editsDisks := len(disks.Steps) > 0 || !disks.Decided() || !blocksKnown
	newFlavor := resizes(p)
	editsServer := mayChange(p, "image_id", "name", "metadata", "tags", "security_groups", "admin_pass", "power_state")
	if editsDisks || newFlavor || editsServer {
		p.SetUnknown("updated")
	}
	if mayChange(p, "metadata") {
		p.SetUnknown("all_metadata")
	}
	if mayChange(p, "tags") {
		p.SetUnknown("all_tags")
	}
	for _, name := range []string{"flavor_id", "flavor_name"} {
		if newFlavor && p.Config.String(name) == "" {
			p.SetUnknown(name)
		}
	}
	if !p.Config.Known("security_groups") {
		p.SetUnknown("security_groups")
	}
}
