package diskdiff

import "strings"

// Action is what a step does to a disk.
type Action string

// The actions. A swap is two steps: an Add, and a Detach or Delete.
const (
	Add    Action = "add"
	Grow   Action = "grow"
	Modify Action = "modify"
	Detach Action = "detach" // the data is kept
	Delete Action = "delete"
	// Rebuild overwrites the boot disk from a new source. The disk keeps its id.
	Rebuild Action = "rebuild"
	// Copy takes a snapshot of a disk. It occurs in [Plan.Copies] and in the result of [Destroy].
	Copy Action = "snapshot"
	// Restore occurs only in an [Edit]. Its steps are a swap or a Rebuild, with [Step.Restore] set.
	Restore Action = "restore"
)

// NoBlock is the block index of whatever concerns no block.
const NoBlock = -1

// Step is one thing to do to one disk.
type Step struct {
	Action Action
	Disk   string // the disk's id; empty for Add
	Block  int    // the block's index, or NoBlock for a removal
	// From and To are the sizes before and after. They are 0 where there is no
	// disk, and To also where an added disk takes its source's size.
	From, To Size
	Changes  []Change // for Modify and Rebuild
	// Save makes a Detach first save the disk as an image.
	Save     bool
	DataLost bool
	// Boot marks the Add and the removal that give a VM a new boot disk.
	Boot bool
	// Reattached marks a Detach whose disk a later step attaches again. If the disk has a
	// name, it marks that Add too.
	Reattached bool
	// KeepAs is the name that the disk of an Add or a Detach has afterwards.
	KeepAs string
	// Stored is the id of that disk apart from any VM, if it exists already.
	Stored string
	// Restore is the snapshot whose contents an Add or a Rebuild gives. It is set too on the
	// removal of the disk that such an Add replaces, which gives up any name that it has.
	Restore string
	// Device is the device that an Add must use in place of its block's, if any.
	Device   string
	Downtime bool
	// MakesRoom marks a removal whose device goes to the Add that is the next step, and whose
	// disk keeps its data when it is detached. Only the detach has to come before that Add.
	MakesRoom bool
	// Reason completes the step's line in a preview.
	Reason string
}

// Word is what a preview calls the step: its action, or "keep", "reattach" or "restore".
func (s Step) Word() string {
	switch {
	case s.Action == Detach && s.KeepAs != "":
		return "keep"
	case s.Action == Add && (s.Stored != "" || s.Reattached):
		return "reattach"
	case s.Restore != "" && (s.Action == Add || s.Action == Rebuild):
		return string(Restore)
	default:
		return string(s.Action)
	}
}

// Pairing says which disk a block has once the plan is applied.
type Pairing struct {
	// Disk is the id of an existing disk, or empty.
	Disk string
	// Undecided says that an unknown value leaves the block's steps open, and
	// its disk too if Disk is empty. Otherwise an empty Disk is a new one.
	Undecided bool
	// Follows is the id of the disk whose place a new one takes, in a restore or to get its name.
	// [Input.Paired] must give the block that disk, for the same steps to come out.
	Follows string
}

// Remark is something that the user should know about a disk and that takes no step.
type Remark struct {
	Disk string
	Text string
	// Outgrown says that the disk has grown past its block's size outside
	// Terraform. Such a remark stands in every plan until the size is written.
	Outgrown bool
}

// Plan is the outcome of [Diff].
type Plan struct {
	// Replace holds the reasons why the VM must be replaced. If there are any,
	// the plan has nothing else, and [Destroy] tells the fate of the disks.
	Replace []string

	// Blocks has one entry for each block.
	Blocks []Pairing
	// PairedBy names, for each block, the rule that gave it its disk, such as "label",
	// or is empty. It is for logs, and its wording may change.
	PairedBy []string
	// Steps are in the order to take them: grow and modify, add, and last
	// remove, unless an added disk needs what a removed one holds.
	Steps []Step
	// Copies are the snapshots that must be usable before any of the steps starts.
	Copies []Step
	// SideEffects are the steps that the cloud takes by itself, for [Input.SideEffects].
	SideEffects []Step
	// Released lists the disks that lose their block and stay attached.
	Released []string
	// Undecided lists the disks whose fate rests on an unknown value.
	Undecided []string
	Remarks   []Remark
}

// Decided reports whether Steps is complete and free of unknown values.
func (p Plan) Decided() bool {
	for _, pairing := range p.Blocks {
		if pairing.Undecided {
			return false
		}
	}
	return len(p.Undecided) == 0
}

// Cause classifies a refusal.
type Cause string

// The causes of a refusal.
const (
	CauseInvalid    Cause = "Invalid disk block"
	CauseAmbiguous  Cause = "Ambiguous disk edit"
	CauseShrink     Cause = "A disk cannot shrink"
	CauseDiscard    Cause = "This edit would destroy a disk's data"
	CauseDowntime   Cause = "This edit needs downtime"
	CauseDestroy    Cause = "Destroying this resource would destroy data"
	CauseProtected  Cause = "A protected disk would be destroyed"
	CauseKept       Cause = "A kept disk does not allow this"
	CauseSnapshot   Cause = "A disk cannot be copied first"
	CauseImpossible Cause = "Impossible disk edit"
)

// Refusal is one reason why an edit is not made.
type Refusal struct {
	Cause Cause
	Block int // the index of the block at fault, or NoBlock
	// Message names the disk, the cause and the way out.
	Message string
}

// Refusals is the type of every error that this package returns.
type Refusals []Refusal

func (r Refusals) Error() string {
	messages := make([]string, len(r))
	for i, refusal := range r {
		messages[i] = refusal.Message
	}
	return strings.Join(messages, "\n")
}
