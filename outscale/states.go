package outscale

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// frozenStates holds the states in which a VM takes no edit but to its tags, each with the way out.
var frozenStates = map[string]string{
	api.Quarantine:   "Only Outscale's support can lift a quarantine.",
	api.ShuttingDown: "It is being terminated, and a plan made after that creates a new one.",
}

// steadyArguments need a VM that is running or stopped. security_groups stands for the ids and the names.
var steadyArguments = slices.Concat(coldArguments, []string{
	"state", "bsu_optimized", "deletion_protection", "is_source_dest_checked", "keypair_name", "secure_boot_action",
	"security_groups", "shutdown_behavior_configuration", "vm_initiated_shutdown_behavior",
})

func frozen(state cty.Value) bool {
	return frozenStates[attr.ObjectOf(state).String("state")] != ""
}

// proposeFrozen plans no start for a VM that cannot be started, which would fail every plan and every destroy.
func proposeFrozen(call *lifecycle.Call, proposed cty.Value) cty.Value {
	state := proposed.GetAttr("state")
	if frozen(call.Prior) && (state.IsNull() || state.RawEquals(cty.StringVal(api.Running))) {
		return lifecycle.With(proposed, map[string]cty.Value{"state": call.Prior.GetAttr("state")})
	}
	return proposed
}

// checkFrozen refuses an update that the VM's state rules out.
func checkFrozen(call *lifecycle.Call, planned cty.Value) {
	if !frozen(call.Prior) {
		return
	}
	edited := slices.DeleteFunc(slices.Clone(steadyArguments), func(name string) bool {
		before, after := call.Prior.GetAttr(name), planned.GetAttr(name)
		return after.RawEquals(before) || after.IsKnown() && lifecycle.Blank(after) && lifecycle.Blank(before)
	})
	// A plan without a change repeats the last apply's steps.
	if steps := planned.GetAttr("disk_changes"); !planned.RawEquals(call.Prior) && len(elementsOf(steps)) > 0 {
		edited = append(edited, mappingsAttribute)
	}
	state := attr.ObjectOf(call.Prior).String("state")
	if len(edited) == 0 {
		call.Warn("Not running: "+call.Title(), fmt.Sprintf("The VM is in the state %q. %s", state, frozenStates[state]))
		return
	}
	call.Fail("Cannot change "+call.Title(), fmt.Sprintf("The VM is in the state %q, so its %s cannot be changed. %s",
		state, strings.Join(edited, " and "), frozenStates[state]), nil)
}

// checkLinkable refuses a new link to a VM or of a volume whose state rules it out.
// Whatever cannot be read now is left to the apply.
func checkLinkable(ctx context.Context, _ *schema.ResourceDiff, connect connector) error {
	call := lifecycle.CallOf(ctx)
	config := attr.ObjectOf(call.Config)
	vmID, volumeID := config.String("vm_id"), config.String("volume_id")
	client, err := connect()
	if err != nil || !call.Prior.IsNull() {
		return nil //nolint:nilerr // the apply reports it
	}
	if vmID != "" {
		if vm, err := client.VM(ctx, vmID); err == nil && frozenStates[vm.GetState()] != "" {
			return fmt.Errorf("vm_id: %s is in the state %q, so no volume can be linked to it. %s",
				vmID, vm.GetState(), frozenStates[vm.GetState()])
		}
	}
	if volumeID != "" {
		if volume, err := client.Volume(ctx, volumeID); err == nil && api.Unusable(volume.GetState()) {
			return fmt.Errorf("volume_id: %s is in the state %q, so it cannot be linked", volumeID, volume.GetState())
		}
	}
	return nil
}

// costInState refuses the edits that a volume in that state cannot take.
func costInState(state string, edit diskdiff.Edit) diskdiff.Cost {
	needsVolume := edit.Action == diskdiff.Grow ||
		slices.Contains([]string{"volume_type", "iops", diskdiff.DeviceSetting}, edit.Change.Setting)
	if !needsVolume || !api.Unusable(state) {
		return diskdiff.Cost{}
	}
	why := fmt.Sprintf("the volume is in the state %q; undo the edit, or have Outscale's support look at the volume", state)
	return diskdiff.Cost{Method: diskdiff.Impossible, Why: why}
}
