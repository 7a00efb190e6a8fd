package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// facts holds the disks that a new snapshot would copy, if they can be known yet.
type facts struct {
	chosen map[string]tfdisk.Disk
	// missing says why one of them cannot be found.
	missing error
	// vmChanges says that the same plan updates the VM.
	vmChanges bool
}

// QuotaCounter is for a cloud's [tfdisk.Snapshots] to implement.
type QuotaCounter interface {
	// CountCopies adds the snapshots of some disks to a plan's quotas. standalone says that they are no VM's.
	CountCopies(ctx context.Context, p *lifecycle.Plan, disks []tfdisk.Disk, standalone bool)
}

func preflight(ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[lifecycle.Clouds], f *facts) error {
	if p.Destroying() || !p.Config.Known("cloud", "region") {
		return nil
	}
	clouds, err := connect()
	if err != nil {
		return err
	}
	env, err := envOf(clouds, p.Request, p.Config)
	if err != nil {
		return err
	}
	if err := checkSource(p); err != nil {
		return err
	}
	labels, _ := env.Labels(p.Config.String("vm_id"))
	f.vmChanges = labels.Changing
	if !p.Creating() || !p.Config.Known("vm_id", "volume_id", "disks", "disk_ids") || f.vmChanges {
		return nil
	}
	f.chosen, err = choose(ctx, p.Request, env, p.Config)
	if errors.Is(err, errNoSuchDisk) {
		f.missing = err
		return nil
	}
	if err != nil || !p.CountsQuota() {
		return err
	}
	cloud, err := env.Snapshots()
	if counter, counts := cloud.(QuotaCounter); counts {
		counter.CountCopies(ctx, p, slices.Collect(maps.Values(f.chosen)), p.Config.Given("volume_id"))
	}
	return err
}

func checkSource(p *lifecycle.Plan) error {
	ofVM, ofVolume := p.Config.Given("vm_id"), p.Config.Given("volume_id")
	switch {
	case !p.Config.Known("vm_id", "volume_id"):
		return nil
	case ofVM == ofVolume:
		return errors.New("set either vm_id or volume_id")
	case ofVolume && (p.Config.Bool("stop_vm") || len(p.Config.Strings("disks")) > 0):
		return errors.New("disks and stop_vm go with vm_id, and not with volume_id")
	default:
		return nil
	}
}

func plan(p *lifecycle.Plan, f *facts) error {
	if p.Destroying() {
		tfdisk.PreviewDeletedCopies(p.Request, "destroyed")
		return nil
	}
	if !p.Creating() {
		planUpdate(p)
		return nil
	}
	if f.missing != nil {
		p.Missing(cty.GetAttrPath("disks"), f.missing.Error())
	}
	if f.vmChanges {
		p.Warn("The snapshot comes after the VM's update", "Terraform updates a VM before any resource that refers to it, "+
			"so this snapshot cannot undo that update. To copy the disks as they are now, apply the snapshot first, "+
			"by itself, or set snapshot_before on the VM.")
	}
	stops := p.Config.Bool("stop_vm")
	if stops && tfdisk.PolicyOf(p.Request).OnDowntime == diskdiff.Refuse {
		return cty.GetAttrPath("stop_vm").NewErrorf(`on_downtime is "error", and stop_vm stops the VM. ` +
			`To allow that, set on_downtime = "warn" in this resource's disk_policy`)
	}
	tfdisk.PreviewCopies(p.Request, f.chosen, stops)
	return nil
}

func planUpdate(p *lifecycle.Plan) {
	// Naming the disks that it has anyway, as after an import, takes no new snapshot.
	has := slices.AppendSeq(lostKeys(p.Request), maps.Keys(p.Prior.Map("ids")))
	slices.Sort(has)
	switch {
	case !p.Config.Known("disks"):
		// It may come from a VM that is being replaced. If it turns out to differ,
		// Terraform rejects the plan at apply, which is better than a backup deleted on a guess.
		p.UpdateInPlace("disks")
	case slices.Equal(slices.Sorted(slices.Values(p.Config.Strings("disks"))), has):
		p.Keep("disks")
	}
	// The copies stay where they are, wherever the VM goes.
	p.Keep("region")
	// Nor is a backup deleted because its name is left out.
	if p.Config.Known("name") && p.Config.String("name") == "" {
		p.Keep("name")
	}
	if p.Replacing() {
		tfdisk.PreviewDeletedCopies(p.Request, "replaced")
	}
	if p.Changed("vm_id", "volume_id") && !p.Replacing() {
		p.Warn("The snapshot stays as it is", fmt.Sprintf(
			"It holds the disks of %s, whatever vm_id or volume_id now say. To take a new one, use -replace.",
			p.Prior.String("source_id")))
	}
}
