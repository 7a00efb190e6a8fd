package onesim

// State is a VM's STATE and LCM_STATE in one value.
type State int

// active+n is STATE 3 with LCM_STATE n.
const active State = 100

// The states in which a VM stays until something acts on it.
const (
	Pending       State = 1
	Hold          State = 2
	Stopped       State = 4
	Suspended     State = 5
	Poweroff      State = 8
	Undeployed    State = 9
	Running             = active + 3
	Unknown             = active + 16
	BootFailure         = active + 36
	PrologFailure       = active + 39
	EpilogFailure       = active + 40
	// UndeployFailure is EPILOG_UNDEPLOY_FAILURE.
	UndeployFailure = active + 42
	// Migrating passes on a real cloud. Here it lasts until the next SetState.
	Migrating = active + 4
	// Backup passes on a real cloud. Here it lasts until the next SetState.
	Backup = active + 69
)

const (
	done           State = 6
	cloning        State = 10
	cloningFailure State = 11

	prolog               = active + 1
	boot                 = active + 2
	saveStop             = active + 5
	saveSuspend          = active + 6
	prologResume         = active + 9
	epilogStop           = active + 10
	epilog               = active + 11
	shutdown             = active + 12
	cleanupResubmit      = active + 15
	hotplug              = active + 17
	shutdownPoweroff     = active + 18
	bootPoweroff         = active + 20
	bootSuspended        = active + 21
	bootStopped          = active + 22
	hotplugSnapshot      = active + 24
	hotplugNIC           = active + 25
	saveAs               = active + 26
	saveAsPoweroff       = active + 27
	saveAsSuspended      = active + 28
	shutdownUndeploy     = active + 29
	epilogUndeploy       = active + 30
	prologUndeploy       = active + 31
	bootUndeploy         = active + 32
	attachPoweroff       = active + 33
	detachPoweroff       = active + 34
	diskSnapshotPoweroff = active + 51
	diskRevertPoweroff   = active + 52
	diskSnapshot         = active + 57
	diskResize           = active + 62
	diskResizePoweroff   = active + 63
	diskResizeUndeployed = active + 64
	hotplugNICPoweroff   = active + 65
	hotplugResize        = active + 66
	saveAsUndeployed     = active + 67
	saveAsStopped        = active + 68
)

var stateNames = map[State]string{
	Pending: "PENDING", Hold: "HOLD", Stopped: "STOPPED", Suspended: "SUSPENDED", done: "DONE", Poweroff: "POWEROFF",
	Undeployed: "UNDEPLOYED", cloning: "CLONING", cloningFailure: "CLONING_FAILURE",

	active: "LCM_INIT", prolog: "PROLOG", boot: "BOOT", Running: "RUNNING", saveStop: "SAVE_STOP",
	saveSuspend: "SAVE_SUSPEND", prologResume: "PROLOG_RESUME", epilogStop: "EPILOG_STOP", epilog: "EPILOG",
	shutdown: "SHUTDOWN", cleanupResubmit: "CLEANUP_RESUBMIT", Unknown: "UNKNOWN", hotplug: "HOTPLUG",
	shutdownPoweroff: "SHUTDOWN_POWEROFF", bootPoweroff: "BOOT_POWEROFF", bootSuspended: "BOOT_SUSPENDED",
	bootStopped: "BOOT_STOPPED", hotplugSnapshot: "HOTPLUG_SNAPSHOT", hotplugNIC: "HOTPLUG_NIC",
	saveAs: "HOTPLUG_SAVEAS", saveAsPoweroff: "HOTPLUG_SAVEAS_POWEROFF", saveAsSuspended: "HOTPLUG_SAVEAS_SUSPENDED",
	shutdownUndeploy: "SHUTDOWN_UNDEPLOY", epilogUndeploy: "EPILOG_UNDEPLOY", prologUndeploy: "PROLOG_UNDEPLOY",
	bootUndeploy: "BOOT_UNDEPLOY", attachPoweroff: "HOTPLUG_PROLOG_POWEROFF", detachPoweroff: "HOTPLUG_EPILOG_POWEROFF",
	BootFailure: "BOOT_FAILURE", PrologFailure: "PROLOG_FAILURE", EpilogFailure: "EPILOG_FAILURE",
	diskSnapshotPoweroff: "DISK_SNAPSHOT_POWEROFF", diskRevertPoweroff: "DISK_SNAPSHOT_REVERT_POWEROFF",
	diskSnapshot: "DISK_SNAPSHOT", diskResize: "DISK_RESIZE", diskResizePoweroff: "DISK_RESIZE_POWEROFF",
	diskResizeUndeployed: "DISK_RESIZE_UNDEPLOYED", hotplugNICPoweroff: "HOTPLUG_NIC_POWEROFF",
	hotplugResize: "HOTPLUG_RESIZE", saveAsUndeployed: "HOTPLUG_SAVEAS_UNDEPLOYED",
	saveAsStopped: "HOTPLUG_SAVEAS_STOPPED", Backup: "BACKUP",
	UndeployFailure: "EPILOG_UNDEPLOY_FAILURE", Migrating: "MIGRATE",
}

// String returns the name that oned's messages use.
func (s State) String() string { return stateNames[s] }

func (s State) major() int {
	if s >= active {
		return 3
	}
	return int(s)
}

func (s State) lcm() int { return int(max(s-active, 0)) }

// failed reports whether a driver's failure has left the VM in this state.
func (s State) failed() bool {
	return s == BootFailure || s == PrologFailure || s == EpilogFailure || s == UndeployFailure
}

// guestRuns reports whether the guest is up in this state.
func (s State) guestRuns() bool {
	switch s {
	case Running, Unknown, Backup, Migrating, hotplug, hotplugSnapshot, hotplugNIC, hotplugResize, saveAs, diskSnapshot, diskResize,
		shutdown, shutdownPoweroff, shutdownUndeploy, saveStop, saveSuspend:
		return true
	}
	return false
}
