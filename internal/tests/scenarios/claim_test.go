package scenarios_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
)

func TestBlockNeverTakesTheDiskOfAnotherState(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{})
		first, err := os.ReadFile(filepath.Join(e.Dir, "terraform.tfstate"))
		e.Must(err)

		e.Log("a second state imports the VM and adds a disk")
		adding := e.Config(VM{Disks: sizes(4), Policy: discardDelete})
		e.Terraform("state", "rm", e.Cloud.Address())
		e.Terraform("import", e.Cloud.Address(), m.ID)
		e.Apply(e.Config(VM{}))
		e.Apply(adding)
		theirs := e.Machine().Disks[1]

		e.WriteFile("terraform.tfstate", string(first))
		if e.Cloud.Name == acctest.OpenNebula.Name {
			target := fmt.Sprintf("size = 4096\n    target = %q", theirs.Device)
			e.Refused(strings.Replace(adding, "size = 4096", target, 1), "belongs to no block of this resource")
		}
		if e.Cloud.NamesDevices {
			e.Refused(adding, "belongs to no block of this resource")
		}
		e.Converge(e.Config(VM{Disks: []Disk{{GiB: 4, Slot: 'm'}}, Policy: discardDelete}))
		if own := e.Expect(m, want(0, 10, fresh, 4), theirs.Identity)[1]; own.Identity == theirs.Identity {
			e.Fatal("the block took the other state's disk")
		}
		e.Converge(e.Config(VM{Policy: discardDelete}))
		e.Expect(m, same(10), theirs.Identity)
	})
}

func TestBlockNeverTakesADiskThatItsResourceLetGo(t *testing.T) {
	links := map[*acctest.Cloud]string{
		acctest.Outscale: `resource "outscale_volume_link" "back" {
  provider    = multidisk
  device_name = "/dev/sdb"
  vm_id       = %q
  volume_id   = %q
}`,
		acctest.OpenStack: `resource "openstack_compute_volume_attach_v2" "back" {
  provider    = multidisk
  instance_id = %q
  volume_id   = %q
}`,
	}
	each(t, func(e *Env) {
		if links[e.Cloud] == "" {
			e.Skip("this cloud has no attachment resource")
		}
		m := e.Create(VM{})
		e.Apply(e.Config(VM{Disks: sizes(4)}))
		kept := e.Machine().Disks[1]
		e.Apply(e.Config(VM{Policy: `on_discard = "keep"`}))
		link := fmt.Sprintf(links[e.Cloud], m.ID, kept.ID)
		e.Apply(e.Config(VM{}) + link)

		if again := e.Config(VM{Disks: sizes(4)}) + link; e.Cloud.NamesDevices {
			e.Refused(again, "belongs to no block of this resource")
		} else {
			e.Converge(again)
			e.Expect(m, want(0, 10, fresh, 4), kept.Identity)
		}
	})
}

func TestIgnoredArgumentKeepsItsDriftAndTheOthersLoseTheirs(t *testing.T) {
	paths := map[*acctest.Cloud][2]string{
		acctest.OpenStack: {"block_device[1].volume_type", "block_device[1].delete_on_termination"},
		acctest.Outscale:  {"block_device_mappings[1].bsu[0].volume_type", "block_device_mappings[1].bsu[0].delete_on_vm_deletion"},
	}
	each(t, func(e *Env) {
		path, drifts := paths[e.Cloud]
		if !drifts {
			e.Skip("this cloud changes no setting of an attached disk")
		}
		config := func(disk Disk, ignored string) string {
			text := e.Config(VM{Disks: []Disk{disk}, Extra: "lifecycle {\nignore_changes = " + ignored + "\n}"})
			if !disk.OtherType {
				text = strings.Replace(text, "volume_size = 3\n", "volume_size = 3\nvolume_type = \"standard\"\n", 1)
			}
			return text
		}
		ours := Disk{GiB: 3, OtherType: true}
		e.Apply(config(ours, "[]"))
		m := e.Machine()
		// drift changes both settings behind the back of the state.
		drift := func() {
			state, err := os.ReadFile(filepath.Join(e.Dir, "terraform.tfstate"))
			e.Must(err)
			e.Apply(config(Disk{GiB: 3, Outlives: true}, "[]"))
			e.WriteFile("terraform.tfstate", string(state))
		}
		expect := func(ownType, dies bool, gib int) {
			e.Helper()
			disk := e.Expect(m, same(10, gib))[1]
			if (disk.Type == e.Cloud.OtherType) != ownType || disk.DiesWithVM != dies {
				e.Fatalf("want the configured type: %t, and the configured fate: %t; got %+v", ownType, dies, disk)
			}
		}

		drift()
		e.Converge(config(ours, "["+path[0]+"]"))
		expect(false, true, 3)
		e.Converge(config(ours, "[]"))
		expect(true, true, 3)

		drift()
		e.Write(config(ours, "all"))
		expectNoWarning(e, e.EmptyPlan())
		ours.GiB = 5
		e.Converge(config(ours, "["+path[1]+"]"))
		expect(true, false, 5)
	})
}
