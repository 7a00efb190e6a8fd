package scenarios_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func reimport(e *Env, id, config string) {
	e.Terraform("state", "rm", e.Cloud.Address())
	e.Write(config)
	e.Terraform("import", e.Cloud.Address(), id)
}

func TestImportedBlocksAreWrittenInAnyOrder(t *testing.T) {
	each(t, func(e *Env) {
		m, calls := e.Create(VM{Disks: sizes(3, 5)}), e.Calls()
		config := e.Config(VM{Disks: []Disk{{GiB: 5, Slot: 'c', Label: "data"}, {GiB: 3, Slot: 'b'}}})
		reimport(e, m.ID, config)
		if blocks := e.Blocks(); len(blocks) != 3 {
			e.Fatalf("the import wrote %d blocks, want one for each of three disks", len(blocks))
		}
		expectAction(e, e.Converge(config), "update")
		e.Expect(m, want(0, 10, 2, 5, 1, 3))
		calls.None()

		e.Log("from then on they are managed like any other")
		e.Converge(e.Config(VM{Disks: []Disk{{GiB: 6, Slot: 'c', Label: "data"}}, Policy: discardDelete}))
		e.Expect(m, want(0, 10, 2, 6))
		e.ExpectGone(m.Disks[1])
	})
}

func TestImportedBlocksFindTheirDisksInEveryOrder(t *testing.T) {
	each(t, func(e *Env) {
		m, calls := e.Create(VM{Disks: sizes(3, 4, 5)}), e.Calls()
		for _, order := range [][3]int{{1, 2, 3}, {1, 3, 2}, {2, 1, 3}, {2, 3, 1}, {3, 1, 2}, {3, 2, 1}} {
			var vm VM
			wants := want(0, 10)
			for _, i := range order {
				vm.Disks, wants = append(vm.Disks, Disk{GiB: 2 + i, Slot: 'a' + byte(i)}), append(wants, want(i, 2+i)...)
			}
			reimport(e, m.ID, e.Config(vm))
			e.Converge(e.Config(vm))
			e.Expect(m, wants)
		}
		calls.None()
	})
}

func TestImportedDiskThatNoBlockClaimsIsLeftAlone(t *testing.T) {
	each(t, func(e *Env) {
		m, calls := e.Create(VM{Disks: sizes(3, 5)}), e.Calls()
		config := e.Config(VM{Disks: []Disk{{GiB: 5, Slot: 'c'}}, Policy: discardDelete})
		reimport(e, m.ID, config)
		expectLine(e, preview(e, e.Converge(config)), m.Disks[1], "unmanaged", "3 GiB, left alone")
		e.Expect(m, want(0, 10, 2, 5), m.Disks[1].Identity)
		calls.None()
	})
}

// forgetAdditions rewrites the state as upstream would have written it, without
// any of this provider's attributes or private data.
func forgetAdditions(e *Env) {
	path := filepath.Join(e.Dir, "terraform.tfstate")
	data, err := os.ReadFile(path)
	e.Must(err)
	var state any
	e.Must(json.Unmarshal(data, &state))
	additions := []string{"private", "origin", "disk_changes", "disk_policy", "label"}
	if e.Cloud.Name != "opennebula" { // whose upstream has these itself
		additions = append(additions, "volume_id", "computed_size", "computed_device", "computed_volume_type", "computed_iops", "computed_delete_on_termination")
	}
	var strip func(value any)
	strip = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, element := range value {
				strip(element)
			}
		case map[string]any:
			for _, name := range additions {
				delete(value, name)
			}
			for name, element := range value {
				if name != "block_device_mappings_created" {
					strip(element)
				}
			}
		}
	}
	strip(state)
	data, err = json.Marshal(state)
	e.Must(err)
	e.Must(os.WriteFile(path, data, 0o600))
}

func TestStateWithoutOurAttributesPlansEmpty(t *testing.T) {
	each(t, func(e *Env) {
		m, calls := e.Create(VM{Disks: sizes(3, 5)}), e.Calls()
		forgetAdditions(e)
		e.EmptyPlan("-refresh=false")
		e.EmptyPlan()

		e.Write(e.Config(VM{Disks: sizes(4, 6)}))
		e.Fails([]string{"plan", "-refresh=false"}, "plan without -refresh=false")
		e.Converge(e.Config(VM{Disks: sizes(4, 6)}))
		e.Expect(m, same(10, 4, 6))
		calls.Exactly(map[sim.Kind]int{sim.GrowDisk: 2})
	})
}

func TestImportBlockWithAnEditAndThenAMove(t *testing.T) {
	e := on(t, acctest.OpenNebula)
	m, address := e.Create(VM{Disks: sizes(3, 5)}), e.Cloud.Address()
	e.Terraform("state", "rm", address)
	config := e.Config(VM{Boot: Disk{GiB: 11}, Disks: []Disk{{GiBFrom: "sensitive(5)"}, {GiB: 3}}})
	e.Converge(config + fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", address, m.ID))
	e.Expect(m, want(0, 11, 2, 5, 1, 3))

	e.Terraform("state", "mv", address, address+"_old")
	e.Converge(e.Config(VM{Boot: Disk{GiB: 11}, Disks: sizes(6, 3)}) + fmt.Sprintf("moved {\nfrom = %s_old\nto = %[1]s\n}\n", address))
	e.Expect(m, want(0, 11, 2, 6, 1, 3))
}

func TestBlocksWhoseDisksCannotBeToldStayInState(t *testing.T) {
	e := on(t, acctest.OpenStack)
	m := e.Create(VM{Disks: sizes(3, 5)})
	forgetAdditions(e)
	e.Must(e.Truth.GrowDisk(m.Disks[1].Identity, 4*1024))
	e.Must(e.Truth.DetachDisk(m.Disks[2].Identity))
	e.Write(e.Config(VM{Disks: sizes(3, 5), Policy: discardDelete}))
	e.Fails([]string{"apply", "-refresh=false"}, "Cannot tell which disk is which")
	if blocks := e.Blocks(); len(blocks) != 3 {
		t.Fatalf("state has %d blocks, want all three", len(blocks))
	}
	e.Fails([]string{"plan"}, "Cannot tell which disk is which")
}

func TestGeneratedConfigurationIsValidAndTouchesNoDisk(t *testing.T) {
	each(t, func(e *Env) {
		m, calls := e.Create(VM{Disks: sizes(3, 5)}), e.Calls()
		e.Terraform("state", "rm", e.Cloud.Address())
		e.Write(fmt.Sprintf("import {\nprovider = multidisk\nto = %s\nid = %q\n}\n", e.Cloud.Address(), m.ID))
		expectAction(e, e.Succeed("plan", "-generate-config-out=generated.tf"), "import")
		e.Succeed("apply")
		e.EmptyPlan()
		e.Expect(m, same(10, 3, 5))
		calls.None()
	})
}

// Terraform stores nothing of an empty plan, so the import cannot tell which blocks the configuration had.
func TestBlockRemovedStraightAfterAnImportLeavesItsDisk(t *testing.T) {
	e := on(t, acctest.OpenStack)
	m := e.Create(VM{Disks: sizes(3, 5)})
	reimport(e, m.ID, e.Config(VM{Disks: sizes(3, 5)}))
	e.EmptyPlan()
	result := e.Converge(e.Config(VM{Disks: sizes(3), Policy: discardDelete}))
	expectLine(e, preview(e, result), m.Disks[2], "unmanaged", "5 GiB, left alone")
	e.Expect(m, same(10, 3), m.Disks[2].Identity)
}
