package diskdiff

// Policy is the user's word on edits that cost data or availability.
// The zero value is the default, under which no step loses data.
type Policy struct {
	OnShrink       ShrinkPolicy
	OnDiscard      DiscardPolicy
	OnDowntime     Strictness
	OnDestroy      Strictness
	OnBootChange   BootPolicy
	SnapshotBefore SnapshotPolicy
}

// SnapshotPolicy says before which steps a disk is copied.
type SnapshotPolicy int

// The values of snapshot_before.
const (
	SnapshotNever  SnapshotPolicy = iota
	SnapshotLoss                  // before a step that destroys its data
	SnapshotChange                // before a grow or a retype too
)

// BootPolicy judges a new source on the boot disk's block.
type BootPolicy int

// The values of on_boot_change.
const (
	BootReplace BootPolicy = iota
	BootRebuild            // the same VM gets a new boot disk
)

// ShrinkPolicy judges a size edited to less than the disk really has.
type ShrinkPolicy int

// The values of on_shrink.
const (
	ShrinkError   ShrinkPolicy = iota
	ShrinkIgnore               // the size is a floor
	ShrinkReplace              // swap a data disk; replace the VM for its boot disk
)

// DiscardPolicy judges an in-place update that would destroy a disk's data.
type DiscardPolicy int

// The values of on_discard.
const (
	DiscardError DiscardPolicy = iota
	DiscardKeep
	DiscardDelete
	// DiscardRelease leaves the disk of a removed block attached, for another resource to
	// take over. Where a disk must make way for a new one, it is DiscardKeep.
	DiscardRelease
)

// Keeps reports whether the policy lets a disk go only with its data kept.
func (p DiscardPolicy) Keeps() bool { return p == DiscardKeep || p == DiscardRelease }

// Strictness says whether something is a line in the preview or a refusal.
type Strictness int

// The values of on_downtime and on_destroy.
const (
	Warn Strictness = iota
	Refuse
)
