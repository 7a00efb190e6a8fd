package tfdisk

import (
	"cmp"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
)

// BlocksOperation changes and records one VM's disks in a create, a read, an update or a delete.
type BlocksOperation struct {
	vmDisks
	// recordedBefore is the record's list of disks when the operation started.
	recordedBefore []Disk
	// observed is every attached disk at the last read, if wasObserved.
	observed    []Disk
	wasObserved bool
	// update is set once an update has passed its checks.
	update *update
	// existing holds, by block, the disk that it is to get in place of a new one.
	existing map[int]string
	// made lists those of them that this operation has made.
	made []madeDisk
}

// NewOperation starts an operation on a VM's disks.
func (l *Blocks) NewOperation(req *request.Request, env Env) *BlocksOperation {
	o := &BlocksOperation{vmDisks: l.load(req, env), existing: map[int]string{}}
	if req.Phase == request.Creating {
		o.record = record{MarkerSeed: newMarkerSeed(), Stored: o.record.Stored, Snapshots: o.record.Snapshots}
		o.announceCreate()
	}
	o.recordedBefore = o.record.Disks
	return o
}

// NewDisks returns the planned blocks of the VM that is being created, in order.
func (o *BlocksOperation) NewDisks() []NewDisk {
	var disks []NewDisk
	for i, b := range o.wanted {
		marker := createMarker(o.record.MarkerSeed, i)
		disks = append(disks, NewDisk{Block: b.Block, Arguments: b.arguments, Marker: marker, Existing: o.existing[i]})
	}
	return disks
}

// Observe is for Read to call with every attached disk. The list must be
// complete: a block whose disk is not in it leaves the state.
func (o *BlocksOperation) Observe(attached []Disk) {
	rank := func(disk Disk) int {
		if disk.Boot {
			return 0
		}
		return 1 + len(disk.Device) // vdz comes before vdaa
	}
	o.wasObserved = true
	o.observed = slices.SortedFunc(slices.Values(attached), func(a, b Disk) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Device, b.Device), cmp.Compare(a.ID, b.ID))
	})
}

// Unchanged reports whether a refresh found the disks as they were recorded.
// State alone cannot tell, since it does not show the disks that have no block.
func (o *BlocksOperation) Unchanged() bool {
	return slices.EqualFunc(o.recordedBefore, o.record.Disks, func(then, now Disk) bool {
		return then.is(now) && then.Size == now.Size && then.DiesWithVM == now.DiesWithVM && then.KeepAs == now.KeepAs
	})
}

// AllowDestroy is for Delete to call, with the disks that the cloud shows, before its first write.
func (o *BlocksOperation) AllowDestroy(attached []Disk) error {
	if err := o.checkSuccessor(attached); err != nil {
		return err
	}
	return allowDestroy(o.req, o.record, attached, o.protected())
}
