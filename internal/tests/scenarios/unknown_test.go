package scenarios_test

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestUnknownSizeIsJudgedAtApply(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3, 5)})
		config := e.Config(VM{Disks: []Disk{{GiBFrom: laterValue}, {GiB: 5}}})
		result := e.Plan(config + later("4"))
		expectAction(e, result, "update")
		e.Contains(preview(e, result), "decided at apply")
		planned := e.Planned(e.Cloud.Address())
		unknown, block := planned.Get("after_unknown"), e.Cloud.Blocks+".%d.%s"
		if unknown.Get("disk_changes").String() != "true" || unknown.Get(fmt.Sprintf(block, 1, e.Cloud.RealSize)).String() != "true" {
			e.Fatalf("disk_changes and the block's real size should be unknown: %s", unknown)
		}
		if got := planned.Get("after").Get(fmt.Sprintf(block, 2, e.Cloud.DiskID)).String(); got != m.Disks[2].ID {
			e.Fatalf("the unaffected block's id is planned as %q, want %q", got, m.Disks[2].ID)
		}
		applySaved(e)
		e.EmptyPlan()
		e.Expect(m, same(10, 4, 5))

		e.Log("it turns out to be a shrink")
		calls := e.Calls()
		e.Write(config + later("2"))
		e.Fails([]string{"apply"}, "on_shrink")
		e.Log("it turns out to be no change")
		e.Converge(config + later("4"))
		e.Expect(m, same(10, 4, 5))
		calls.None()
	})
}

// An update that became a replacement at apply would be an "inconsistent final plan".
func TestUnknownSizeThatCouldReplaceIsPlannedAsAReplacement(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Boot: Disk{GiB: 12}})
		result := e.Converge(e.Config(VM{Boot: Disk{GiBFrom: laterValue}, Policy: `on_shrink = "replace"`}) + later("11"))
		expectAction(e, result, "replace")
		e.Contains(result.Warnings[0].Detail, "not known until apply", `on_shrink is "replace"`)
		if now := e.Machine(); now.ID == m.ID || now.Disks[0].MiB != 11*1024 {
			e.Errorf("want a new VM with an 11 GiB boot disk, got %+v", now)
		}
	})
}

func TestUnknownSizesOfNewAndReorderedBlocks(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3, 5)})
		e.Converge(e.Config(VM{Disks: []Disk{{GiB: 5, Slot: 'c'}, {GiBFrom: laterValue, Slot: 'd'}, {GiB: 3, Slot: 'b'}}}) + later("4"))
		e.Expect(m, want(0, 10, 2, 5, fresh, 4, 1, 3))
	})
}

func TestDynamicBlocks(t *testing.T) {
	each(t, func(e *Env) {
		config := func(list string) string {
			// '#' stands for the device's letter, on clouds whose blocks name one.
			body := replaceSlot(e.Cloud.BlockBody(Disk{GiBFrom: "each.value", Slot: '#'}, false), `${substr("bcdef", each.key, 1)}`)
			return e.Config(VM{Extra: fmt.Sprintf("dynamic %q {\nfor_each = %s\niterator = each\ncontent {\n%s\n}\n}", e.Cloud.Blocks, list, body)})
		}
		e.Apply(config("[3, 5]"))
		m := e.Machine()
		e.Converge(config("[4, 5]"))
		e.Expect(m, same(10, 4, 5))

		e.Log("not even their number is known")
		result := e.Plan(config(laterValue) + later("[4, 6, 7]"))
		expectAction(e, result, "update")
		e.Contains(preview(e, result), "decided at apply", "need a new VM")
		applySaved(e)
		e.EmptyPlan()
		e.Expect(m, want(0, 10, 1, 4, 2, 6, fresh, 7))
	})
}

func TestIgnoreChanges(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3, 5)})
		ignoring := func(what string) string { return "lifecycle {\nignore_changes = [" + what + "]\n}" }

		e.Log("all blocks, during an update that is applied")
		calls := e.Calls()
		expectAction(e, e.Converge(e.Config(VM{Disks: sizes(9), Policy: discardDelete, Extra: ignoring(e.Cloud.Blocks)})), "update")
		e.Expect(m, same(10, 3, 5))
		calls.None()

		e.Log("one block, while another grows")
		e.Converge(e.Config(VM{Disks: sizes(9, 6), Extra: ignoring(e.Cloud.Blocks + "[1]")}))
		e.Expect(m, same(10, 3, 6))

		e.Log("one argument, while another grows")
		e.Converge(e.Config(VM{Disks: sizes(1, 7), Extra: ignoring(e.Cloud.Blocks + "[1]." + expression(e.Cloud.Size))}))
		e.Expect(m, same(10, 3, 7))
		calls.Exactly(map[sim.Kind]int{sim.GrowDisk: 2})
	})
}

func TestConsumersOfComputedValuesAreNeverBehind(t *testing.T) {
	each(t, func(e *Env) {
		consumers := ""
		for i := 1; i <= 2; i++ {
			for name, path := range map[string]string{"size": e.Cloud.RealSize, "id": e.Cloud.DiskID} {
				consumers += fmt.Sprintf("resource \"terraform_data\" \"%s%d\" {\ninput = %s.%s[%d].%s\n}\n", name, i, e.Cloud.Address(), e.Cloud.Blocks, i, expression(path))
			}
		}
		check := func(disks []sim.Disk) {
			for i := 1; i <= 2; i++ {
				size, id := e.State(fmt.Sprint("terraform_data.size", i)).Get("output.value"), e.State(fmt.Sprint("terraform_data.id", i)).Get("output.value")
				if size.String() != fmt.Sprint(disks[i].MiB/int64(e.Cloud.Unit)) || id.String() != disks[i].ID {
					e.Fatalf("the consumers of block %d have the size %s and the id %s, and its disk is %+v", i, size, id, disks[i])
				}
			}
		}
		e.Apply(e.Config(VM{Disks: sizes(3, 5)}) + consumers)
		m := e.Machine()

		result := e.Converge(e.Config(VM{Disks: sizes(4, 5)}) + consumers)
		if len(result.Actions) != 2 || result.Actions["terraform_data.size1"] != "update" {
			e.Fatalf("only the VM and the consumer of the grown size should change: %v", result.Actions)
		}
		check(e.Expect(m, same(10, 4, 5)))

		e.Converge(e.Config(VM{Disks: []Disk{{GiB: 7, Slot: 'd'}, {GiB: 4, Slot: 'b'}, {GiB: 5, Slot: 'c'}}}) + consumers)
		check(e.Expect(m, want(0, 10, fresh, 7, 1, 4, 2, 5)))
	})
}

func TestIgnoredBlocksKeepTheirDrift(t *testing.T) {
	e := on(t, acctest.OpenStack)
	e.Create(VM{Disks: sizes(3)})
	// Another state's apply grows the disk and makes it outlive the VM.
	state := e.Terraform("state", "pull")
	e.Apply(e.Config(VM{Disks: []Disk{{GiB: 4, Outlives: true}}}))
	e.WriteFile("terraform.tfstate", state)

	calls := e.Calls()
	vm := VM{Disks: sizes(3), Extra: "lifecycle {\nignore_changes = [block_device]\n}"}
	e.Write(e.Config(vm))
	expectNoWarning(e, e.EmptyPlan())
	vm.Policy = discardDelete
	expectAction(e, e.Apply(e.Config(vm)), "update")
	calls.None()
}
