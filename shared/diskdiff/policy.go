package diskdiff

// Policy is the user's word on edits that cost data or availability.
// The zero value is the default, under which no step loses data.
type Policy struct {
	OnShrink     ShrinkPolicy
	OnDiscard    DiscardPolicy
	OnDowntime   Strictness
	OnDestroy    Strictness
	OnBootChange BootPolicy
}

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
)

// Strictness says whether something is a line in the preview or a refusal.
type Strictness int

// The values of on_downtime and on_destroy.
const (
	Warn Strictness = iota
	Refuse
)
