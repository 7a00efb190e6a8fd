package tfdisk

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Erasure is the loss of what is on some disks that stay with their VM, as when a
// stop empties its ephemeral disks.
type Erasure struct {
	Devices []string
	// Cause is a clause such as "changing the type stops the VM".
	Cause string
	// Uncertain says that a value which is not known yet decides whether it happens.
	Uncertain bool
}

// Erase adds an erasure to the plan, and holds it to on_discard. It is called after [Blocks.Plan].
func (l *Blocks) Erase(ctx context.Context, erasure Erasure) {
	p := progressOf(lifecycle.CallOf(ctx)).planning
	if p.err != nil || len(erasure.Devices) == 0 {
		return
	}
	if p.in.Policy.OnDiscard == diskdiff.DiscardDelete || erasure.Uncertain {
		p.erasure = erasure
		return
	}
	p.err = diskdiff.Refusals{{Cause: diskdiff.CauseDiscard, Block: diskdiff.NoBlock, Message: fmt.Sprintf(
		`The data on %s would be lost: %s, and a stop erases ephemeral disks. An ephemeral disk cannot be kept. `+
			`Undo the edit, or set on_discard = "delete" in disk_policy to let that data go.`,
		strings.Join(erasure.Devices, " and "), erasure.Cause)}}
}

// withErasure returns the plan and the names of its steps as the user is to see them.
func (p *planning) withErasure(name namer) (diskdiff.Plan, namer) {
	plan := p.plan
	for _, device := range p.erasure.Devices {
		if p.erasure.Uncertain {
			plan.Undecided = append(slices.Clip(plan.Undecided), device)
			continue
		}
		plan.Steps = append(slices.Clip(plan.Steps), diskdiff.Step{
			Action: diskdiff.Delete, Disk: device, Block: diskdiff.NoBlock, DataLost: true, Downtime: true,
			Reason: `ephemeral, data is lost in the stop (on_discard = "delete")`,
		})
	}
	return plan, func(step diskdiff.Step) string {
		if slices.Contains(p.erasure.Devices, step.Disk) {
			return step.Disk
		}
		return name(step)
	}
}
