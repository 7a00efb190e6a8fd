package diskdiff

import (
	"fmt"
	"slices"
)

// TypeSetting is the setting whose change is a retype.
const TypeSetting = "volume_type"

func (d *differ) planCopies() {
	copies, refusals := copiesBefore(slices.Concat(d.plan.Steps, d.plan.SideEffects), d.byID, d.Policy)
	d.plan.Copies = copies
	d.refusals = append(d.refusals, refusals...)
}

func (p SnapshotPolicy) covers(step Step) bool {
	retypes := slices.ContainsFunc(step.Changes, func(change Change) bool { return change.Setting == TypeSetting })
	switch p {
	case SnapshotLoss:
		return step.DataLost
	case SnapshotChange:
		return step.DataLost || step.Action == Grow || retypes
	default:
		return false
	}
}

// copiesBefore returns one Copy for each disk that has a step which the policy covers.
func copiesBefore(steps []Step, disks map[string]*disk, policy Policy) (copies []Step, refusals Refusals) {
	seen := map[string]bool{}
	for _, step := range steps {
		if !policy.SnapshotBefore.covers(step) || seen[step.Disk] {
			continue
		}
		seen[step.Disk] = true
		k := disks[step.Disk]
		if k == nil {
			k = &disk{Disk: Disk{ID: step.Disk, Uncopyable: "the cloud keeps no copy of a local or ephemeral disk"}}
		}
		if k.Discarded {
			continue
		}
		if k.Uncopyable != "" {
			refusals = append(refusals, Refusal{CauseSnapshot, step.Block, fmt.Sprintf(
				`snapshot_before asks for a copy of %s before the step "%s", and %s. Undo the edit, or go without `+
					`a copy: set snapshot_before = "none" in the resource's disk_policy, and apply that before a destroy.`,
				k.describe(), step.Word(), k.Uncopyable)})
			continue
		}
		copies = append(copies, Step{
			Action: Copy, Disk: k.ID, Block: NoBlock, From: k.Size, To: k.Size,
			Reason: fmt.Sprintf("%s, copied first (snapshot_before)", k.Size),
		})
	}
	return copies, refusals
}
