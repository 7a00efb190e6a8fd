package tfdisk

import "github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"

// Disk is an attached disk as the cloud shows it. Its JSON form is stored in state.
type Disk struct {
	ID string `json:"id"`
	// Identity tells disks with one id apart, where the cloud reuses ids. It is
	// made of what cannot change in a disk's life.
	Identity string `json:"identity,omitempty"`
	// Marker is the [NewDisk.Marker] that the disk was made with for this VM, if any.
	Marker string          `json:"marker,omitempty"`
	Device string          `json:"device,omitempty"`
	Source diskdiff.Source `json:"source,omitzero"`
	// Size is the size that the disk has, and never one that it is still growing to.
	Size diskdiff.Size `json:"mib"`
	Boot bool          `json:"boot,omitempty"`
	// Settings holds real values, in the form of [Arguments]: under an argument's
	// name to be compared with it, or under any name for [Blocks.Computed].
	Settings   map[string]string `json:"settings,omitempty"`
	DiesWithVM bool              `json:"dies,omitempty"`
	Rescue     diskdiff.Rescue   `json:"rescue,omitempty"`
	Reattaches bool              `json:"reattaches,omitempty"`
	// KeepAs is the keep_as name that the cloud has on the disk.
	KeepAs string `json:"keep_as,omitempty"`
	// Label and RestoredFrom are the label and the restore_from of the block that the disk
	// was made for, as the cloud has stored them.
	Label        string `json:"label,omitempty"`
	RestoredFrom string `json:"restored_from,omitempty"`
	// Uncopyable says why no snapshot can be taken of the disk, if that is so.
	Uncopyable string `json:"uncopyable,omitempty"`
	// GuestPath is the disk's stable path in the guest, if the cloud guarantees one.
	GuestPath string `json:"guest_path,omitempty"`
	// Metadata holds the disk's metadata, tags or attributes, without the provider's own. It is
	// not stored: the keys that the disk's block names become its [MetadataSetting].
	Metadata map[string]string `json:"-"`
	// Discarded says that the cloud is deleting the disk, so it is too late for a copy.
	Discarded bool `json:"discarded,omitempty"`
	// Builtin says that the disk came with the VM's image, flavor or template.
	Builtin bool `json:"builtin,omitempty"`
	// FinalCopy is where the data goes of a disk that is deleted with its resource, but copied first.
	FinalCopy string `json:"final_copy,omitempty"`
}

// is reports whether now is the disk that was seen as d.
func (d Disk) is(now Disk) bool {
	return d.ID != "" && d.ID == now.ID && (d.Identity == "" || d.Identity == now.Identity)
}

// name is what messages call the disk.
func (d Disk) name() string { return d.withoutBlock().Name() }

// StoredID is the id that the disk has apart from its VM.
func (d Disk) StoredID() string { return d.withoutBlock().StoredID() }

// withoutBlock describes the disk to diskdiff as one that no block has.
func (d Disk) withoutBlock() diskdiff.Disk {
	standing := diskdiff.Unmanaged
	switch {
	case d.Builtin || d.Boot:
		standing = diskdiff.Builtin
	case IsMarker(d.Marker):
		standing = diskdiff.Foreign
	}
	return diskdiff.Disk{
		ID:         d.ID,
		Device:     d.Device,
		Source:     d.Source,
		Size:       d.Size,
		Boot:       d.Boot,
		Settings:   d.Settings,
		DiesWithVM: d.DiesWithVM,
		Rescue:     d.Rescue,
		Reattaches: d.Reattaches,
		KeepAs:     d.KeepAs,
		Standing:   standing,

		RestoredFrom: d.RestoredFrom,
		Uncopyable:   d.Uncopyable,
		Discarded:    d.Discarded,
	}
}

func withoutBlocks(disks []Disk) []diskdiff.Disk {
	all := make([]diskdiff.Disk, len(disks))
	for i, disk := range disks {
		all[i] = disk.withoutBlock()
	}
	return all
}

func byID(disks []Disk) map[string]Disk {
	index := make(map[string]Disk, len(disks))
	for _, disk := range disks {
		index[disk.ID] = disk
	}
	return index
}

// NewDisk is a disk to make.
type NewDisk struct {
	diskdiff.Block
	Arguments Arguments
	// Marker is for the cloud to put on the disk, so that [Disk.Marker] returns
	// it. It has 30 letters, digits and dashes. An addition that is tried again,
	// even by a later apply, has the same marker, and no other disk ever has.
	Marker string
	// Existing, if set, is the id of the volume or image to attach in place of a new one. The
	// cloud gives it the block's name and settings, grows it to the block's size if that is
	// larger, and notes the VM as the last that had it. A new VM gets it before it first boots.
	Existing string
}
