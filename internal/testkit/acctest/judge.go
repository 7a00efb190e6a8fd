package acctest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Machine is the test's VM as it was at one time.
type Machine struct {
	sim.VM
	// Disks are in the order of the blocks in state, the boot disk first.
	Disks []sim.Disk
}

// Create applies a VM and gives its disks contents.
func (e *Env) Create(vm VM) Machine {
	e.Helper()
	e.Apply(e.Config(vm))
	return e.Machine()
}

// Machine finds the VM that is in state and the disk of each of its blocks, and
// gives contents to those that have none.
func (e *Env) Machine() Machine {
	e.Helper()
	m := Machine{VM: e.vm()}
	m.Disks = e.blockDisks(m.ID)
	for i, disk := range m.Disks {
		if !strings.HasPrefix(disk.Contents, "data of") {
			m.Disks[i].Contents = fmt.Sprintf("data of disk %d", disk.Identity)
			e.Must(e.Truth.Write(disk.Identity, m.Disks[i].Contents))
		}
	}
	return m
}

func (e *Env) vm() sim.VM {
	e.Helper()
	id, vms := e.State(e.Cloud.Address()).Get("id").String(), e.Truth.VMs()
	if len(vms) != 1 || vms[0].ID != id {
		e.Fatalf("state has the VM %q, and the cloud has %+v", id, vms)
	}
	return vms[0]
}

// blockDisks returns the disk of each block in state, and checks the real size that state claims.
func (e *Env) blockDisks(vmID string) (disks []sim.Disk) {
	e.Helper()
	all := e.Truth.Disks()
	for i, block := range e.Blocks() {
		id := block.Get(e.Cloud.DiskID).String()
		at := slices.IndexFunc(all, func(d sim.Disk) bool { return d.VM == vmID && d.ID == id })
		if at < 0 {
			e.Fatalf("block %d has the disk %q, which is not attached: %+v", i, id, all)
		}
		if got, want := block.Get(e.Cloud.RealSize).String(), fmt.Sprint(all[at].MiB/int64(e.Cloud.Unit)); got != want {
			e.Fatalf("block %d has computed_size %s, and its disk has %s", i, got, want)
		}
		disks = append(disks, all[at])
	}
	return disks
}

// Blocks returns the VM's disk blocks in state.
func (e *Env) Blocks() []Value {
	e.Helper()
	return e.State(e.Cloud.Address()).Get(e.Cloud.Blocks).List()
}

// Want is what one block's disk must be.
type Want struct {
	// Was is its index in the Machine, or Fresh.
	Was int
	GiB int
}

// Fresh stands for a disk that the Machine did not have.
const Fresh = -1

// Same wants the Machine's disks in their order, with these sizes in GiB.
func Same(gib ...int) []Want {
	want := make([]Want, len(gib))
	for i, size := range gib {
		want[i] = Want{i, size}
	}
	return want
}

// Expect checks, by the cloud, that the VM is the same and running, that each
// block in state has the wanted disk with its contents and real size, and that
// nothing else is attached but the unmanaged disks. It returns the blocks' disks.
func (e *Env) Expect(m Machine, want []Want, unmanaged ...sim.Identity) []sim.Disk {
	e.Helper()
	if vm := e.vm(); vm.ID != m.ID || !vm.Running {
		e.Fatalf("the VM was %+v, and is now %+v", m.VM, vm)
	}
	disks := e.blockDisks(m.ID)
	if len(disks) != len(want) {
		e.Fatalf("state has %d blocks, want %d: %+v", len(disks), len(want), disks)
	}
	expected := slices.Clone(unmanaged)
	for i, disk := range disks {
		was := slices.IndexFunc(m.Disks, func(d sim.Disk) bool { return d.Identity == disk.Identity })
		if was != want[i].Was || was != Fresh && disk.Contents != m.Disks[was].Contents || diskdiff.Size(disk.MiB) != diskdiff.Size(want[i].GiB)*diskdiff.GiB {
			e.Fatalf("block %d has %+v, which was disk %d; want %+v of %+v", i, disk, was, want[i], m.Disks)
		}
		expected = append(expected, disk.Identity)
	}
	var attached []sim.Identity
	for _, disk := range e.Truth.Disks() {
		if disk.VM == m.ID {
			attached = append(attached, disk.Identity)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(attached)), slices.Sorted(slices.Values(expected))) {
		e.Fatalf("the disks %v are attached, want %v", attached, expected)
	}
	return disks
}

// Holder returns a disk or image that holds what the disk did, if there is one.
func (e *Env) Holder(disk sim.Disk) (sim.Disk, bool) {
	for _, now := range e.Truth.Disks() {
		if now.Contents == disk.Contents {
			return now, true
		}
	}
	return sim.Disk{}, false
}

// ExpectKept checks that a disk's data lives on, detached, and returns its holder.
func (e *Env) ExpectKept(disk sim.Disk) sim.Disk {
	e.Helper()
	holder, found := e.Holder(disk)
	if !found || holder.VM != "" {
		e.Fatalf("the data of %+v should be kept and detached; the cloud has %+v", disk, e.Truth.Disks())
	}
	return holder
}

// ExpectGone checks that the disks' data is gone.
func (e *Env) ExpectGone(disks ...sim.Disk) {
	e.Helper()
	for _, disk := range disks {
		if holder, found := e.Holder(disk); found {
			e.Fatalf("%+v should be gone", holder)
		}
	}
}

// Calls is a mark in the simulator's request log. On a real cloud, which keeps
// no log for tests, only None checks anything: that the disks are as they were.
type Calls struct {
	e     *Env
	from  int
	disks []sim.Disk
}

// Calls marks the present.
func (e *Env) Calls() Calls {
	if e.Sim == nil {
		return Calls{e: e, disks: e.Truth.Disks()}
	}
	return Calls{e: e, from: len(e.Sim.Core().Requests())}
}

// Writes returns the writes since the mark.
func (c Calls) Writes() []sim.Request {
	if c.e.Sim == nil {
		return nil
	}
	return slices.DeleteFunc(c.e.Sim.Core().Requests()[c.from:], func(r sim.Request) bool { return !r.Kind.IsWrite() })
}

// Exactly checks the number of writes of each kind since the mark.
func (c Calls) Exactly(want map[sim.Kind]int) {
	c.e.Helper()
	got := map[sim.Kind]int{}
	for _, request := range c.Writes() {
		got[request.Kind]++
	}
	if c.e.Sim != nil && !maps.Equal(got, want) {
		c.e.Fatalf("the writes were %+v, want %v", c.Writes(), want)
	}
}

// None checks that there has been no write since the mark.
func (c Calls) None() {
	c.e.Helper()
	c.Exactly(nil)
	if c.e.Sim == nil && !slices.Equal(c.disks, c.e.Truth.Disks()) {
		c.e.Fatalf("the disks were %+v, and are now %+v", c.disks, c.e.Truth.Disks())
	}
}
