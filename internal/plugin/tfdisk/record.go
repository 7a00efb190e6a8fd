package tfdisk

import (
	"encoding/json"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Found is an attached disk as the cloud shows it. Its JSON form is stored in state.
type Found struct {
	ID string `json:"id"`
	// Identity tells disks with one id apart, where the cloud reuses ids. It is
	// made of what cannot change in a disk's life.
	Identity string `json:"identity,omitempty"`
	// Marker is the [Wanted.Marker] that the disk was made with for this VM, if any.
	Marker string          `json:"marker,omitempty"`
	Device string          `json:"device,omitempty"`
	Source diskdiff.Source `json:"source,omitzero"`
	// Size is the size that the disk has, and never one that it is still growing to.
	Size diskdiff.Size `json:"mib"`
	Boot bool          `json:"boot,omitempty"`
	// Settings holds real values, in the form of [Arguments]: under an argument's
	// name to be compared with it, or under any name for [Blocks.Shows].
	Settings   map[string]string `json:"settings,omitempty"`
	DiesWithVM bool              `json:"dies,omitempty"`
	Rescue     diskdiff.Rescue   `json:"rescue,omitempty"`
	Reattaches bool              `json:"reattaches,omitempty"`
	// Builtin says that the disk came with the VM's image, flavor or template.
	Builtin bool `json:"builtin,omitempty"`
	// KeptAs is where the data goes of a disk that is deleted with its resource, but copied first.
	KeptAs string `json:"kept_as,omitempty"`
}

// is reports whether now is the disk that was seen as f.
func (f Found) is(now Found) bool {
	return f.ID != "" && f.ID == now.ID && (f.Identity == "" || f.Identity == now.Identity)
}

// disk describes f to diskdiff as a disk without a block.
func (f Found) disk() diskdiff.Disk {
	standing := diskdiff.Unmanaged
	if f.Builtin || f.Boot {
		standing = diskdiff.Builtin
	} else if IsMarker(f.Marker) {
		standing = diskdiff.Foreign
	}
	return diskdiff.Disk{
		ID: f.ID, Device: f.Device, Source: f.Source, Size: f.Size, Boot: f.Boot, Settings: f.Settings,
		DiesWithVM: f.DiesWithVM, Rescue: f.Rescue, Reattaches: f.Reattaches, Standing: standing,
	}
}

func unowned(found []Found) []diskdiff.Disk {
	disks := make([]diskdiff.Disk, len(found))
	for i, f := range found {
		disks[i] = f.disk()
	}
	return disks
}

func byID(found []Found) map[string]Found {
	index := make(map[string]Found, len(found))
	for _, f := range found {
		index[f.ID] = f
	}
	return index
}

// record is what a plan needs to know beyond the attributes. It is kept in the
// resource's private state; fields may be added, and none may change its meaning.
type record struct {
	// Epoch is random, and makes markers unique. It is empty until the disks
	// have been read for the first time.
	Epoch string `json:"epoch,omitempty"`
	// Adds counts the disks added since, so that no marker comes up twice.
	Adds int `json:"adds,omitempty"`
	// Disks is every attached disk at the last read.
	Disks []Found `json:"disks,omitempty"`
	// Imported and Unfinished list the disks of those standings.
	Imported   []string `json:"imported,omitempty"`
	Unfinished []string `json:"unfinished,omitempty"`
	// Resume is the pairing of an apply that failed. A half-made edit can read
	// differently from the whole, so the same edit keeps the same pairs.
	Resume *resume `json:"resume,omitempty"`
	// Pending lists the disks whose addition failed before a block had them.
	Pending []pendingDisk `json:"pending,omitempty"`
	// Drift lists the arguments in state whose values came from the cloud.
	Drift []drift `json:"drift,omitempty"`

	// The rest only passes from a plan to its apply.
	Edit     string    `json:"edit,omitempty"`
	Handover *handover `json:"handover,omitempty"`
	// Ignored lists the disks whose blocks are under ignore_changes.
	Ignored []string `json:"ignored,omitempty"`
}

type resume struct {
	Edit  string   `json:"edit"`
	Disks []string `json:"disks"`
	// Doomed lists the volumes whose deletion failed, perhaps after their detach.
	// The same edit tries once more, so that none is left behind unseen.
	Doomed []Found `json:"doomed,omitempty"`
}

// resumed returns what is left of a failed apply, if the edit is still the same.
func (r record) resumed() resume {
	if r.Resume == nil || r.Resume.Edit != r.Edit {
		return resume{}
	}
	return *r.Resume
}

// pairs returns the recorded pairs, less those whose disk has lost its block
// since: its id may be someone else's by now.
func (r resume) pairs(disks []diskdiff.Disk) []string {
	pairs := slices.Clone(r.Disks)
	for i, id := range pairs {
		if !slices.ContainsFunc(disks, func(disk diskdiff.Disk) bool { return disk.ID == id && disk.Standing.HasBlock() }) {
			pairs[i] = ""
		}
	}
	return pairs
}

// detached returns the doomed volumes that are not among those attached.
func (r resume) detached(attached []Found) []Found {
	index := byID(attached)
	return slices.DeleteFunc(slices.Clone(r.Doomed), func(f Found) bool { return index[f.ID].ID != "" })
}

// recall returns the call's record. One that cannot be read counts as none, and
// the next refresh makes it anew from the ids in state.
func recall(call *lifecycle.Call) record {
	var memory record
	if json.Unmarshal(call.Memory, &memory) != nil {
		return record{}
	}
	return memory
}

func (r record) store(call *lifecycle.Call) {
	if call.Phase != lifecycle.Planning {
		r.Edit, r.Handover, r.Ignored = "", nil, nil
	}
	call.Memory, _ = json.Marshal(r) // it holds only strings, numbers and lists
}
