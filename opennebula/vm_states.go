package opennebula

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

var sectionArguments = []string{"os", "graphics", "cpumodel", "raw", "context"}

// unconfigurable names the lasting states in which oned changes none of a VM's sections.
var unconfigurable = []string{
	"SUSPENDED", "STOPPED", "UNKNOWN", "BOOT_MIGRATE_FAILURE", "BOOT_STOPPED_FAILURE", "EPILOG_STOP_FAILURE",
	"PROLOG_RESUME_FAILURE", "PROLOG_MIGRATE_FAILURE", "PROLOG_MIGRATE_SUSPEND_FAILURE", "PROLOG_MIGRATE_UNKNOWN_FAILURE",
}

// editsAny reports whether one of the arguments changes for certain.
func editsAny(call *lifecycle.Call, d *schema.ResourceDiff, arguments ...string) bool {
	return slices.ContainsFunc(arguments, func(name string) bool {
		return call.Config.GetAttr(name).IsWhollyKnown() && d.HasChange(name)
	})
}

// editsNICs reports whether a NIC is attached or detached for certain. A block with a
// name or an address may yet find its NIC attached, as may any after an import.
func editsNICs(call *lifecycle.Call) bool {
	known := call.Config.GetAttr(plainNIC.block).IsWhollyKnown() && call.Config.GetAttr(aliasNIC.block).IsWhollyKnown()
	if !known || isImported(call) {
		return false
	}
	prior := nicsOf(call.Prior)
	kept := pairNICs(prior, nicsOf(call.Config), attr.ObjectOf(call.Config).Bool("keep_nic_order"))
	return len(kept) != len(prior) || slices.Contains(kept, nil)
}

// checkState refuses the edits that the VM's state rules out, unless that passes by itself. The disks have rules of their own.
func checkState(ctx context.Context, d *schema.ResourceDiff, edited []string) error {
	call := lifecycle.CallOf(ctx)
	state := priorState(call)
	if !state.Lasting() {
		return nil
	}
	stoppable := append([]api.State{api.Running}, resizableStates...)
	if editsAny(call, d, capacityArguments...) && !slices.Contains(stoppable, state) {
		return fmt.Errorf("%s, so bring it there first", wrongState("change its CPU or memory", state, stoppable))
	}
	if editsNICs(call) && !slices.Contains(plugStates, state) {
		return fmt.Errorf("%s, so bring it there first", wrongState("attach or detach a NIC", state, plugStates))
	}
	editsSections := editsAny(call, d, sectionArguments...) ||
		slices.ContainsFunc(edited, func(name string) bool { return slices.Contains(configurable, name) })
	if editsSections && !isImported(call) && slices.Contains(unconfigurable, state.String()) {
		return fmt.Errorf("the VM is %s, and OpenNebula cannot change its context or sections such as OS in that state, "+
			"so bring it to RUNNING or POWEROFF first", state)
	}
	return nil
}

// checkVMLock refuses an edit of a VM that someone else has locked. edited says that its disks or tags change.
func checkVMLock(ctx context.Context, d *schema.ResourceDiff, edited bool, connect func() (*connection, error)) error {
	call := lifecycle.CallOf(ctx)
	arguments := slices.Concat(capacityArguments, userArguments, []string{"name", "permissions"})
	if !isImported(call) {
		arguments = append(arguments, sectionArguments...)
	}
	if mentionsLock(call) || !edited && !editsAny(call, d, arguments...) && !editsNICs(call) {
		return nil
	}
	vm, err := plannedVM(ctx, d, connect)
	if err != nil {
		return err
	}
	return checkLock(vm.Object)
}

// planVMDestroy refuses a destroy that a lock bars, or that would lose a persistent image's data.
func planVMDestroy(ctx context.Context, state attr.Object, connect func() (*connection, error)) error {
	now := api.StateOf(state.Int("state"), state.Int("lcmstate"))
	if !now.Failed() || now == api.EpilogFailure {
		return planDestroy(ctx, state, connect)
	}
	vm, err := vmOf(ctx, state.String("id"), connect)
	if err != nil {
		return nil //nolint:nilerr // The delete reads it again, and judges the error.
	}
	return inTurn(
		func() error { return checkTerminate(vm) },
		func() error { return planDestroy(ctx, state, connect) },
	)
}
