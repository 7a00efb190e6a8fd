// Package inventory is what a cloud tells the audit command: its VMs, disks and snapshots
// as they are. It decides nothing.
package inventory

import (
	"context"
	"errors"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Inventory reads one region of a cloud, and never writes. It is not safe for concurrent use.
// Where the cloud says that an object does not exist, the error is lifecycle.ErrGone.
type Inventory interface {
	// Where returns the origin that a VM, or else a volume, would record here.
	Where(ctx context.Context, ofVM bool) (endpoint, scope string, err error)
	// List comes before the rest. It reads the region's lists, and returns the volumes and snapshots.
	List(ctx context.Context) ([]Stored, error)
	// ListedVM answers from those lists, or returns [ErrUnlisted]. VM asks the cloud.
	// blocks are the VM's disk blocks in state, if the caller wants them paired.
	ListedVM(ctx context.Context, id string, blocks []tfdisk.Arguments) (VM, error)
	VM(ctx context.Context, id string, blocks []tfdisk.Arguments) (VM, error)
	// Stored asks the cloud for one volume or snapshot.
	Stored(ctx context.Context, id string) (Stored, error)
}

var (
	// ErrUnlisted says that the lists lack an object, which proves nothing.
	ErrUnlisted = errors.New("it is not listed")
	// ErrUnconfirmed comes with lifecycle.ErrGone where only a write could make that certain.
	ErrUnconfirmed = errors.New("no read can confirm that")
)

// VM is a VM with its disks.
type VM struct {
	// Created is as in the origin, on clouds that reuse ids.
	Created string
	Disks   []Disk
	// Pairs holds the disk's id by the index of each block that should have a disk, or "" if it has none.
	Pairs map[int]string
	// Ambiguous says that blocks without ids fit the disks in no certain way. Pairs then
	// lacks them, and every disk that could be theirs counts as Builtin.
	Ambiguous bool
}

// Disk is an attached disk.
type Disk struct {
	tfdisk.Disk
	// Volume is its id as a [Stored], or "" if it does not exist apart from its VM.
	Volume string
}

// Stored is a volume, an image or a snapshot.
type Stored struct {
	ID, Created string
	Size        diskdiff.Size
	// Held says that a VM has it, or is taking it or letting it go.
	Held bool
	// Reattaches says that a block which names it as its image gets this very disk, and no copy.
	Reattaches bool
	// Foreign says that it belongs to another user. KeepAs and Unfinished are then empty.
	Foreign bool
	// KeepAs is its keep_as name.
	KeepAs string
	// Unfinished is the trace of an apply that it bears, as a clause. It counts only if no VM holds it.
	Unfinished string
	// Snapshot is set on the provider's own snapshots.
	Snapshot *tfdisk.Snapshot
}

// Marked is the [Stored.Unfinished] of a volume that has a marker. That may outlast an ordinary life.
const Marked = "an apply made it, and then was interrupted or let it go; it may hold data"

// Pair runs a cloud's [tfdisk.Blocks.Adopt] on the blocks that should have a disk.
func (vm *VM) Pair(
	blocks []tfdisk.Arguments, hasDisk func(tfdisk.Arguments) bool,
	adopt func([]tfdisk.Arguments, []tfdisk.Disk) ([]string, error),
) {
	var indexes []int
	var chosen []tfdisk.Arguments
	for i, block := range blocks {
		if hasDisk(block) {
			indexes, chosen = append(indexes, i), append(chosen, block)
		}
	}
	disks := make([]tfdisk.Disk, len(vm.Disks))
	for i, disk := range vm.Disks {
		disks[i] = disk.Disk
	}
	ids, err := adopt(chosen, disks)
	vm.Pairs, vm.Ambiguous = map[int]string{}, err != nil
	for i, id := range ids {
		vm.Pairs[indexes[i]] = id
	}
}
