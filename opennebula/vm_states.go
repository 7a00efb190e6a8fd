package opennebula

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

var sectionArguments = []string{"os", "graphics", "cpumodel", "raw", "context"}

// unconfigurable names the stable states in which oned changes none of a VM's sections.
var unconfigurable = []string{
	"SUSPENDED", "STOPPED", "UNKNOWN", "BOOT_MIGRATE_FAILURE", "BOOT_STOPPED_FAILURE", "EPILOG_STOP_FAILURE",
	"PROLOG_RESUME_FAILURE", "PROLOG_MIGRATE_FAILURE", "PROLOG_MIGRATE_SUSPEND_FAILURE",
	"PROLOG_MIGRATE_UNKNOWN_FAILURE",
}

// editsNICs reports whether a NIC is attached or detached for certain. A block with a
// name or an address may yet find its NIC attached, as may any after an import.
func editsNICs(p *lifecycle.Plan) bool {
	if !p.Config.Known(plainNIC.block, aliasNIC.block) || isImported(p.Request) {
		return false
	}
	prior := nicsOf(p.Prior)
	kept := pairNICs(prior, nicsOf(p.Config), p.Config.Bool("keep_nic_order"))
	return len(kept) != len(prior) || slices.Contains(kept, nil)
}

// checkState refuses the edits that the VM's state rules out, unless that passes by itself.
// The disks have rules of their own.
func checkState(p *lifecycle.Plan, edited []string) error {
	state := stateOf(p.Prior)
	if !state.Stable() {
		return nil
	}
	stoppable := append([]api.State{api.Running}, resizableStates...)
	if editsAny(p, capacityArguments...) && !slices.Contains(stoppable, state) {
		return fmt.Errorf("%s, so bring it there first", wrongState("change its CPU or memory", state, stoppable))
	}
	if editsNICs(p) && !slices.Contains(plugStates, state) {
		return fmt.Errorf("%s, so bring it there first", wrongState("attach or detach a NIC", state, plugStates))
	}
	if editsGroups(p) && (state == api.Unknown || strings.HasPrefix(state.String(), "BOOT")) {
		return fmt.Errorf("the VM is %s, and OpenNebula cannot change its security groups in that state, "+
			"so bring it to RUNNING or POWEROFF first", state)
	}
	editsSections := editsAny(p, sectionArguments...) ||
		slices.ContainsFunc(edited, func(name string) bool { return slices.Contains(configurable, name) })
	if editsSections && !isImported(p.Request) && slices.Contains(unconfigurable, state.String()) {
		return fmt.Errorf("the VM is %s, and OpenNebula cannot change its context or sections such as OS "+
			"in that state, so bring it to RUNNING or POWEROFF first", state)
	}
	return nil
}

// lockMayBar reports whether the plan writes to the VM, and would not lift a lock for that.
func lockMayBar(p *lifecycle.Plan, disks diskdiff.Plan, edited []string) bool {
	if mentionsLock(p) {
		return false
	}
	arguments := slices.Concat(capacityArguments, userArguments, []string{"name", "permissions"})
	if !isImported(p.Request) {
		arguments = append(arguments, sectionArguments...)
	}
	return len(disks.Steps) > 0 || len(edited) > 0 || editsAny(p, arguments...) || editsNICs(p) || editsGroups(p)
}

// checkVMLock refuses an edit of a VM that someone else has locked.
func checkVMLock(p *lifecycle.Plan, disks diskdiff.Plan, edited []string, vm *api.VM) error {
	if vm == nil || !lockMayBar(p, disks, edited) {
		return nil
	}
	return checkLock(vm.Object)
}

// checkVMDestroy refuses a destroy that a lock bars, or that would lose a persistent image's data.
func checkVMDestroy(prior attr.Object, vm *api.VM) error {
	if vm == nil {
		return checkDestroyLock(prior)
	}
	return cmp.Or(checkTerminate(vm), checkDestroyLock(prior))
}
