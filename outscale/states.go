package outscale

import (
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// lockedStates holds the states in which a VM takes no edit but to its tags, each with the way out.
var lockedStates = map[string]string{
	api.Quarantine:   "Only Outscale's support can lift a quarantine.",
	api.ShuttingDown: "It is being terminated, and a plan made after that creates a new one.",
}

// steadyArguments need a VM that is running or stopped. security_groups stands for the ids and the names.
var steadyArguments = slices.Concat(offlineArguments, []string{
	"state", "bsu_optimized", "deletion_protection", "is_source_dest_checked", "keypair_name", "secure_boot_action",
	"security_groups", "shutdown_behavior_configuration", "vm_initiated_shutdown_behavior",
})

func isLocked(vm attr.Object) bool { return lockedStates[vm.String("state")] != "" }

// planNoStartIfLocked plans no start for a VM that cannot be started, which would fail every plan and every destroy.
func planNoStartIfLocked(p *lifecycle.Plan) {
	if isLocked(p.Prior) && p.Planned.String("state") == api.Running {
		p.Keep("state")
	}
}

// checkLocked refuses an update that the VM's state rules out.
func checkLocked(p *lifecycle.Plan, disks diskdiff.Plan, nics []nicEdit) {
	if !isLocked(p.Prior) {
		return
	}
	edited := changedAmong(p, steadyArguments)
	if len(disks.Steps) > 0 || len(disks.SideEffects) > 0 {
		edited = append(edited, mappingsAttribute)
	}
	if len(nics) > 0 {
		edited = append(edited, "network interfaces")
	}
	state := p.Prior.String("state")
	if len(edited) == 0 {
		p.Warn("Not running", fmt.Sprintf("The VM is in the state %q. %s", state, lockedStates[state]))
		return
	}
	detail := fmt.Sprintf("The VM is in the state %q, so its %s cannot be changed. %s",
		state, strings.Join(edited, " and "), lockedStates[state])
	p.AddError("Cannot change "+p.Title(), detail, nil)
}

// costInState refuses the edits that a volume in that state cannot take.
func costInState(state string, edit diskdiff.Edit) diskdiff.Cost {
	needsVolume := edit.Action == diskdiff.Grow ||
		slices.Contains([]string{"volume_type", "iops", diskdiff.DeviceSetting}, edit.Change.Setting)
	if !needsVolume || !api.Unusable(state) {
		return diskdiff.Cost{}
	}
	why := fmt.Sprintf("the volume is in the state %q; undo the edit, or have Outscale's support look at the volume",
		state)
	return diskdiff.Cost{Method: diskdiff.Impossible, Why: why}
}
