package diskdiff

// Rules is what a cloud can do to one VM's disks. The zero value describes a
// cloud that does everything online.
type Rules struct {
	// Cost says what it takes to make an edit.
	Cost func(Edit) Cost
	// Slot maps the spellings of one device to one name.
	Slot func(device string) string
	// ClaimByDevice lets a block take a disk that no block owns if it names
	// that disk's device and source.
	ClaimByDevice bool
	// NeverSwap replaces the VM wherever a disk would be swapped.
	NeverSwap bool
	// Running says that the guest is running, so that taking a disk from it is downtime.
	Running bool
	// DeleteWithVM names the setting, if any, that is "true" on a disk which dies with its VM.
	DeleteWithVM string
}

// Edit is a question to a cloud's rules.
type Edit struct {
	// Action is Add, Grow, Modify, or Detach for any removal. A Detach of the
	// boot disk asks what dropping its block means: Moot leaves the disk be.
	//
	// Under [BootRebuild] it may also be Rebuild, for a boot disk whose block has a new source.
	// Offline then overwrites the disk, Swap puts a new disk in its place, and all else refuses.
	//
	// Restore is for a disk whose block has a new RestoreFrom. It takes the same answers, and Replace.
	Action Action
	Disk   Disk   // zero for Add
	Block  Block  // zero for Detach
	Change Change // for Modify only
}

// DeviceSetting is the name under which a change of device appears in a [Change].
const DeviceSetting = "device"

// Change is a new value for one setting. To may be [Unknown] in an [Edit].
type Change struct {
	Setting  string
	From, To string
}

// Method is the way in which a cloud makes an edit.
type Method int

// The methods.
const (
	// Online changes the disk while the guest uses it.
	Online Method = iota
	// Offline keeps the data but takes the disk from the guest for a while.
	Offline
	// Swap removes the disk and adds one from its source.
	Swap
	// Replace needs a new VM.
	Replace
	// Impossible refuses the edit.
	Impossible
	// Moot needs no call.
	Moot
)

// Cost is a cloud's answer to an [Edit].
type Cost struct {
	Method Method
	// Why is a clause for the user. For Impossible it includes the way out.
	// Online needs none, and Moot passes in silence without one.
	Why string
}

func (r Rules) cost(edit Edit) Cost {
	if r.Cost == nil {
		return Cost{}
	}
	return r.Cost(edit)
}

func (r Rules) slot(device string) string {
	if r.Slot == nil || device == "" || device == Unknown {
		return device
	}
	return r.Slot(device)
}
