package outscale

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// vmFacts is what the plan of a VM has asked the cloud.
type vmFacts struct {
	// snapshots holds the snapshots of the volumes to add, by id.
	snapshots map[string]snapshotAnswer
}

type snapshotAnswer struct {
	size diskdiff.Size
	// err waits for the plan, which knows the mapping to point at.
	err error
}

func preflightVM(ctx context.Context, p *lifecycle.Plan, connect connector, facts *vmFacts) error {
	facts.snapshots = map[string]snapshotAnswer{}
	for _, edit := range p.Blocks.Edits(mappingRules(p.Prior)) {
		id := edit.Block.Source.ID
		_, asked := facts.snapshots[id]
		if edit.Action != diskdiff.Add && edit.Action != diskdiff.Rebuild || id == "" || id == diskdiff.Unknown || asked {
			continue
		}
		client, err := connect()
		if err != nil {
			return err
		}
		snapshot, err := client.Snapshot(ctx, id)
		facts.snapshots[id] = snapshotAnswer{size: diskdiff.Size(snapshot.GetVolumeSize()) * diskdiff.GiB, err: err}
	}
	return nil
}

// checkAdditions fails a plan that adds a volume which its snapshot cannot give.
func checkAdditions(p *lifecycle.Plan, disks diskdiff.Plan, facts *vmFacts) error {
	mappings, _ := p.Blocks.Declared() // while their number is unknown, none is added
	for _, step := range disks.Steps {
		if step.Action != diskdiff.Add {
			continue
		}
		id := mappings[step.Block]["snapshot_id"]
		snapshot := facts.snapshots[id]
		err := snapshot.err
		if step.To > 0 && step.To < snapshot.size {
			err = fmt.Errorf("%s has %d GiB, which is more than volume_size = %d",
				id, snapshot.size/diskdiff.GiB, step.To/diskdiff.GiB)
		}
		if err != nil {
			at := cty.GetAttrPath(mappingsAttribute).IndexInt(step.Block)
			return at.NewErrorf("%s[%d], snapshot_id: %s", mappingsAttribute, step.Block, err)
		}
	}
	return nil
}

// awaitSnapshots waits for the new volumes' snapshots, in an update that may
// delete a volume first to free its device.
func awaitSnapshots(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	losesData := func(step attr.Object) bool { return step.Bool("data_lost") }
	if !slices.ContainsFunc(op.Planned.Blocks("disk_changes"), losesData) {
		return nil
	}
	mappings, _ := op.Blocks.Declared() // a plan knows their number by now
	for _, a := range mappings {
		if a["snapshot_id"] == "" || a.Known("volume_id") {
			continue
		}
		if err := client.AwaitSnapshot(ctx, a["snapshot_id"]); err != nil {
			return fmt.Errorf("nothing was done, because the volume for %s cannot be made: %w", a["device_name"], err)
		}
	}
	return nil
}
