package tfdisk

import (
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const recordKey = request.KeyPrefix

// record is what a plan needs to know beyond the attributes. It is kept in the
// resource's private state. Fields may be added, and no JSON key may change its meaning.
type record struct {
	// MarkerSeed is random, and makes markers unique. It is empty until the disks
	// have been read for the first time.
	MarkerSeed string `json:"epoch,omitempty"`
	// Added counts the disks added since, so that no marker comes up twice.
	Added int `json:"adds,omitempty"`
	// Disks is every attached disk at the last read.
	Disks []Disk `json:"disks,omitempty"`
	// Unseen says that Disks is empty because no read has shown any yet, as while the VM is being built.
	Unseen bool `json:"unseen,omitempty"`
	// Imported and Unfinished list the disks of those standings.
	Imported   []string `json:"imported,omitempty"`
	Unfinished []string `json:"unfinished,omitempty"`
	// FailedEdit is there after an apply that failed.
	FailedEdit *failedEdit `json:"resume,omitempty"`
	// Pending lists the disks whose addition failed before a block had them.
	Pending []pendingDisk `json:"pending,omitempty"`
	// Inherited lists the markers on disks that had no block when a state without a record was
	// first read. Nothing tells whose those are: upstream may have dropped their blocks.
	Inherited []string `json:"inherited,omitempty"`
	// Drift lists the arguments in state whose values came from the cloud.
	Drift []drift `json:"drift,omitempty"`

	// The rest only passes from a plan to its apply.

	// EditKey identifies the planned blocks and policy.
	EditKey string `json:"edit,omitempty"`
	// Destroy is for the case that Terraform replaces the resource.
	Destroy *destroyPlan `json:"handover,omitempty"`
	// Ignored lists the disks whose blocks are under ignore_changes.
	Ignored []string `json:"ignored,omitempty"`
	// Stored holds, by name, the disks that the blocks ask for and that exist apart from the VM.
	Stored map[string]StoredDisk `json:"stored,omitempty"`
	// Snapshots holds, by id, those that the blocks may be restored from.
	Snapshots map[string]Snapshot `json:"snapshots,omitempty"`
	// Follows holds, by block, the disk whose place the block's next disk takes. Such a block shows no id.
	Follows map[int]string `json:"follows,omitempty"`
}

// failedEdit holds the pairing of an apply that failed. A half-made edit can read
// differently from the whole, so the same edit keeps the same pairs.
type failedEdit struct {
	EditKey string `json:"edit"`
	// Disks holds the id of each block's disk.
	Disks []string `json:"disks"`
	// ToDelete lists the volumes whose deletion failed, perhaps after their detach.
	// The same edit tries once more, so that none is left behind unseen.
	ToDelete []Disk `json:"doomed,omitempty"`
}

// loadRecord returns a request's record. One that cannot be read counts as none,
// and the next refresh makes it anew from the ids in state.
func loadRecord(req *request.Request) record {
	var loaded record
	if !req.Private.Load(recordKey, &loaded) {
		return record{}
	}
	return loaded
}

func (r record) store(req *request.Request) {
	if req.Phase != request.Planning {
		r.EditKey, r.Destroy, r.Ignored = "", nil, nil
		r.Stored, r.Snapshots, r.Follows = nil, nil, nil
	}
	req.Private.Store(recordKey, r)
}

// disksRead reports whether this provider has read the resource's disks.
func (r record) disksRead() bool { return r.MarkerSeed != "" }

// retried returns what is left of a failed apply, if the edit is still the same.
func (r record) retried() failedEdit {
	if r.FailedEdit == nil || r.FailedEdit.EditKey != r.EditKey {
		return failedEdit{}
	}
	return *r.FailedEdit
}

// pairs returns the recorded pairs, less those whose disk has lost its block
// since: its id may be someone else's by now.
func (f failedEdit) pairs(disks []diskdiff.Disk) []string {
	hasBlock := map[string]bool{}
	for _, disk := range disks {
		hasBlock[disk.ID] = disk.Standing.HasBlock()
	}
	pairs := slices.Clone(f.Disks)
	for i, id := range pairs {
		if !hasBlock[id] {
			pairs[i] = ""
		}
	}
	return pairs
}

// detachedToDelete returns the volumes to delete that are no longer attached.
func (f failedEdit) detachedToDelete(attached []Disk) []Disk {
	index := byID(attached)
	return slices.DeleteFunc(slices.Clone(f.ToDelete), func(disk Disk) bool {
		_, isAttached := index[disk.ID]
		return isAttached
	})
}
