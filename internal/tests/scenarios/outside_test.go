package scenarios_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestDiskGrownOutside(t *testing.T) {
	each(t, func(e *Env) {
		// Not even this policy lets outside growth replace anything.
		vm := VM{Disks: sizes(3, 4), Policy: `on_shrink = "replace"` + "\n" + discardDelete}
		m := e.Create(vm)
		e.Must(e.Truth.GrowDisk(m.Disks[1].Identity, 8*1024))
		calls := e.Calls()
		e.Succeed("apply", "-refresh-only")
		e.Expect(m, same(10, 8, 4))
		if got, want := e.Blocks()[1].Get(e.Cloud.Size).String(), fmt.Sprint(3*1024/int(e.Cloud.Unit)); got != want {
			e.Errorf("the size argument in state is %s, want %s as configured", got, want)
		}
		argument := path.Base(strings.ReplaceAll(e.Cloud.Size, ".", "/"))
		e.Contains(preview(e, e.EmptyPlan()), device(m.Disks[1]), "8 GiB", fmt.Sprintf("write %s = %d", argument, 8*1024/int(e.Cloud.Unit)))

		vm.Disks = sizes(8, 4)
		e.Apply(e.Config(vm))
		expectNoWarning(e, e.EmptyPlan())
		e.Expect(m, same(10, 8, 4))
		calls.None()
	})
}

func TestDiskDetachedOutside(t *testing.T) {
	each(t, func(e *Env) {
		vm := VM{Disks: sizes(3, 4, 5)}
		m := e.Create(vm)
		e.Must(e.Truth.DetachDisk(m.Disks[2].Identity))
		e.Succeed("apply", "-refresh-only")
		e.Expect(m, want(0, 10, 1, 3, 3, 5))
		e.Contains(preview(e, e.Converge(e.Config(vm))), " add ", "4 GiB")
		e.Expect(m, want(0, 10, 1, 3, fresh, 4, 3, 5))
	})
}

func TestDiskAttachedOutsideIsLeftAlone(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3), Policy: discardDelete})
		foreign, err := e.Truth.AttachDisk(m.ID, 5*1024)
		e.Must(err)
		e.Must(e.Truth.Write(foreign, "someone else's"))
		expectNoWarning(e, e.EmptyPlan())

		e.Log("a new block just like it gets a disk of its own")
		text := preview(e, e.Converge(e.Config(VM{Disks: []Disk{{GiB: 3}, {GiB: 5, Slot: 'm'}}, Policy: discardDelete})))
		disks := e.Expect(m, want(0, 10, 1, 3, fresh, 5), foreign)
		theirs, _ := e.Holder(sim.Disk{Contents: "someone else's"})
		expectLine(e, text, theirs, "unmanaged", "5 GiB, left alone")
		if disks[2].Identity == foreign {
			e.Fatal("the block took the other disk")
		}

		e.Converge(e.Config(VM{Policy: discardDelete}))
		e.Expect(m, same(10), foreign)
		if now, _ := e.Holder(theirs); now != theirs {
			e.Errorf("the other disk was %+v, and is now %+v", theirs, now)
		}
	})
}

func TestVMDeletedOutside(t *testing.T) {
	each(t, func(e *Env) {
		vm := VM{Disks: sizes(3)}
		m := e.Create(vm)
		e.Must(e.Truth.DeleteVM(m.ID))
		expectAction(e, e.Converge(e.Config(vm)), "create")
		if now := e.Machine(); now.ID == m.ID || len(now.Disks) != 2 {
			e.Errorf("want a new VM with two disks, got %+v", now)
		}
	})
}

func TestBlocksBesideAttachmentResources(t *testing.T) {
	each(t, func(e *Env) {
		if e.Cloud.Attachment == nil {
			e.Skip("this cloud has no attachment resource")
		}
		attachment := e.Cloud.Attachment(e.VMName, 4)
		e.Converge(e.Config(VM{Disks: sizes(4)}) + attachment)
		m := e.Machine()
		var theirs sim.Disk
		for _, disk := range e.Truth.Disks() {
			if disk.Identity != m.Disks[0].Identity && disk.Identity != m.Disks[1].Identity {
				theirs = disk
			}
		}
		result := e.Converge(e.Config(VM{Disks: sizes(5, 6), Policy: discardDelete}) + attachment)
		if len(result.Actions) != 1 {
			e.Errorf("only the VM should change: %v", result.Actions)
		}
		expectLine(e, preview(e, result), theirs, "unmanaged", "4 GiB")
		e.Expect(m, want(0, 10, 1, 5, fresh, 6), theirs.Identity)

		e.Converge(e.Config(VM{Policy: discardDelete}) + attachment)
		e.Expect(m, same(10), theirs.Identity)
		e.Converge(e.Config(VM{}))
		e.Expect(m, same(10))
	})
}

func TestSavedPlanDoesNothingThatItDidNotPreview(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: []Disk{{GiB: 3, Label: "a"}, {GiB: 4, Label: "b"}}})
		stale := func(config string, change func() error) {
			e.Plan(config)
			e.Must(change())
			calls := e.Calls()
			result := e.ApplyPlan()
			if !result.Failed {
				e.Fatal("the stale plan was applied")
			}
			e.Contains(result.Errors[0].Detail, "changed since the plan")
			calls.None()
		}
		e.Log("the disk to delete has grown, so someone still uses it")
		stale(e.Config(VM{Disks: []Disk{{GiB: 5, Label: "a"}}, Policy: discardDelete}), func() error { return e.Truth.GrowDisk(m.Disks[2].Identity, 6*1024) })
		e.Expect(m, same(10, 3, 6))

		e.Log("the disk to grow is gone, and another has its place")
		var foreign sim.Identity
		config := e.Config(VM{Disks: []Disk{{GiB: 3, Label: "a"}, {GiB: 8, Label: "b", Slot: 'c'}}})
		stale(config, func() (err error) {
			e.Must(e.Truth.DetachDisk(m.Disks[2].Identity))
			foreign, err = e.Truth.AttachDisk(m.ID, 6*1024)
			return err
		})
		e.Expect(m, same(10, 3), foreign)
		e.Converge(e.Config(VM{Disks: []Disk{{GiB: 3, Label: "a"}}}))
	})
}
