package api

import (
	"fmt"
	"strings"
)

// State is a VM's STATE and LCM_STATE in one value.
type State int

// active+n is STATE 3 with LCM_STATE n.
const active State = 100

// The states that have a part in the provider's decisions.
const (
	Pending       State = 1
	Hold          State = 2
	Stopped       State = 4
	Suspended     State = 5
	Done          State = 6
	Poweroff      State = 8
	Undeployed    State = 9
	Cloning       State = 10
	Running             = active + 3
	Unknown             = active + 16
	BootFailure         = active + 36
	PrologFailure       = active + 39
	EpilogFailure       = active + 40
)

// StateOf joins a STATE and an LCM_STATE.
func StateOf(state, lcm int) State {
	if state == 3 {
		return active + State(lcm)
	}
	return State(state)
}

var (
	stateNames = strings.Fields(`INIT PENDING HOLD ACTIVE STOPPED SUSPENDED DONE FAILED
		POWEROFF UNDEPLOYED CLONING CLONING_FAILURE`)
	// In the order of their numbers.
	lcmNames = strings.Fields(`
		LCM_INIT PROLOG BOOT RUNNING
		MIGRATE SAVE_STOP SAVE_SUSPEND SAVE_MIGRATE
		PROLOG_MIGRATE PROLOG_RESUME EPILOG_STOP EPILOG
		SHUTDOWN CANCEL FAILURE CLEANUP_RESUBMIT
		UNKNOWN HOTPLUG SHUTDOWN_POWEROFF BOOT_UNKNOWN
		BOOT_POWEROFF BOOT_SUSPENDED BOOT_STOPPED CLEANUP_DELETE
		HOTPLUG_SNAPSHOT HOTPLUG_NIC HOTPLUG_SAVEAS HOTPLUG_SAVEAS_POWEROFF
		HOTPLUG_SAVEAS_SUSPENDED SHUTDOWN_UNDEPLOY EPILOG_UNDEPLOY PROLOG_UNDEPLOY
		BOOT_UNDEPLOY HOTPLUG_PROLOG_POWEROFF HOTPLUG_EPILOG_POWEROFF BOOT_MIGRATE
		BOOT_FAILURE BOOT_MIGRATE_FAILURE PROLOG_MIGRATE_FAILURE PROLOG_FAILURE
		EPILOG_FAILURE EPILOG_STOP_FAILURE EPILOG_UNDEPLOY_FAILURE PROLOG_MIGRATE_POWEROFF
		PROLOG_MIGRATE_POWEROFF_FAILURE PROLOG_MIGRATE_SUSPEND PROLOG_MIGRATE_SUSPEND_FAILURE BOOT_UNDEPLOY_FAILURE
		BOOT_STOPPED_FAILURE PROLOG_RESUME_FAILURE PROLOG_UNDEPLOY_FAILURE DISK_SNAPSHOT_POWEROFF
		DISK_SNAPSHOT_REVERT_POWEROFF DISK_SNAPSHOT_DELETE_POWEROFF DISK_SNAPSHOT_SUSPENDED
		DISK_SNAPSHOT_REVERT_SUSPENDED
		DISK_SNAPSHOT_DELETE_SUSPENDED DISK_SNAPSHOT DISK_SNAPSHOT_REVERT DISK_SNAPSHOT_DELETE
		PROLOG_MIGRATE_UNKNOWN PROLOG_MIGRATE_UNKNOWN_FAILURE DISK_RESIZE DISK_RESIZE_POWEROFF
		DISK_RESIZE_UNDEPLOYED HOTPLUG_NIC_POWEROFF HOTPLUG_RESIZE HOTPLUG_SAVEAS_UNDEPLOYED
		HOTPLUG_SAVEAS_STOPPED BACKUP BACKUP_POWEROFF`)
)

// String returns oned's name for the state.
func (s State) String() string {
	switch {
	case s >= 0 && int(s) < len(stateNames):
		return stateNames[s]
	case s >= active && int(s-active) < len(lcmNames):
		return lcmNames[s-active]
	case s >= active:
		return fmt.Sprintf("LCM_STATE %d", int(s-active))
	default:
		return fmt.Sprintf("STATE %d", int(s))
	}
}

// Stable reports whether a VM stays in this state until someone acts on it.
// States of later versions are taken to pass.
func (s State) Stable() bool {
	switch s {
	case Hold, Stopped, Suspended, Done, Poweroff, Undeployed, Running, Unknown:
		return true
	default:
		return strings.HasSuffix(s.String(), "_FAILURE")
	}
}

// Failed reports whether a driver has failed on a VM that has a host.
func (s State) Failed() bool { return s > active && strings.HasSuffix(s.String(), "_FAILURE") }
