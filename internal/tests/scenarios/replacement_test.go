package scenarios_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func TestProtectedDiskSurvivesEveryWayOfDestroyingIt(t *testing.T) {
	each(t, func(e *Env) {
		protected := VM{Disks: []Disk{{GiB: 3, Protect: true}}, Policy: discardDelete}
		m := e.Create(VM{Disks: sizes(3), Policy: discardDelete})
		calls := e.Calls()
		e.Log("it holds in the plan that adds it")
		e.Write(e.Config(protected))
		e.Fails([]string{"plan", "-replace=" + e.Cloud.Address()}, device(m.Disks[1]), "protect = true")

		e.Converge(e.Config(protected))
		e.Fails([]string{"destroy"}, "protect = true")
		e.Refused(e.Config(VM{Policy: discardDelete}), "protect = true")
		e.Log("and is not lifted by the plan that destroys the disk")
		e.Refused(e.Config(VM{Boot: Disk{OtherSource: true}, Disks: sizes(3), Policy: discardDelete}), "protect = true")
		e.Write(e.Config(protected))
		e.Terraform("taint", e.Cloud.Address())
		e.Fails([]string{"apply"}, "protect = true")
		e.Terraform("untaint", e.Cloud.Address())
		e.Expect(m, same(10, 3))

		e.Apply(e.Config(VM{Disks: sizes(3)}))
		calls.None()
		e.Succeed("destroy")
		e.ExpectGone(m.Disks...)
	})
}

func TestProtectedVolumeSurvivesEveryWayOfDestroyingIt(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("it counts the cloud's disks")
		plain := e.Cloud.Volume("archive")
		address := strings.Split(plain, `"`)[1] + ".archive"
		e.Converge(strings.Replace(plain, "{\n", "{\nprotect = true\n", 1))
		calls := e.Calls()
		e.Fails([]string{"destroy"}, "protect = true")
		e.Fails([]string{"apply", "-replace=" + address}, "protect = true")
		e.Terraform("taint", address)
		e.Fails([]string{"apply"}, "protect = true")
		e.Terraform("untaint", address)
		e.Apply(plain)
		calls.None()
		e.Succeed("destroy")
		if disks := e.Truth.Disks(); len(disks) > 0 {
			e.Errorf("the cloud still has %+v", disks)
		}
	})
}

func TestPreviewOfAReplacementNamesItsCauseAndEveryDisk(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: []Disk{{GiB: 3, Label: "wal"}}})
		const later = "resource \"terraform_data\" \"later\" {\ninput = 4\n}\n"
		edited := VM{Boot: Disk{OtherSource: true}, Disks: []Disk{{GiB: 3}, {GiBFrom: "terraform_data.later.output"}}}
		text := preview(e, e.Plan(e.Config(edited)+later))
		e.Contains(text, "is replaced, because "+e.Cloud.Blocks+" changes", "on the new VM",
			"could not be checked: "+e.Cloud.Blocks+"[2]", device(m.Disks[1])+` "wal" `)
		for _, disk := range m.Disks {
			expectLine(e, text, disk, "DELETE", fmt.Sprintf("%d GiB, data is lost (id %s)", disk.MiB/1024, disk.ID))
		}
	})
}

func TestReplacementWaitsForTheEditThatKeepsADisk(t *testing.T) {
	each(t, func(e *Env) {
		if !e.Cloud.FateInPlace {
			e.Skip("this cloud has no such flag")
		}
		m := e.Create(VM{Disks: sizes(3)})
		outliving := []Disk{{GiB: 3, Outlives: true}}
		replacing := e.Config(VM{Boot: Disk{OtherSource: true}, Disks: outliving})
		e.Refused(replacing, device(m.Disks[1]), "Apply the edit first")
		e.Apply(e.Config(VM{Disks: outliving}))
		expectAction(e, e.Apply(replacing), "replace")
		e.ExpectKept(m.Disks[1])
	})
}

func TestReplacementNeverDeletesAVolumeThatItsSuccessorNames(t *testing.T) {
	e := on(t, acctest.OpenStack)
	m := e.Create(VM{Disks: sizes(3)})
	borrowing := func(boot Disk) string {
		const block = "block_device {\nsource_type = \"volume\"\nuuid = %q\ndestination_type = \"volume\"\n" +
			"boot_index = -1\ndelete_on_termination = true\n}"
		return e.Config(VM{Boot: boot, Extra: fmt.Sprintf(block, m.Disks[1].ID)})
	}
	e.Refused(borrowing(Disk{OtherSource: true}), "The new VM needs the volume "+m.Disks[1].ID)

	e.Converge(borrowing(Disk{}))
	calls := e.Calls()
	e.Fails([]string{"apply", "-replace=" + e.Cloud.Address()}, m.Disks[1].ID)
	e.Terraform("taint", e.Cloud.Address())
	e.Fails([]string{"apply"}, m.Disks[1].ID)
	calls.Exactly(map[sim.Kind]int{})
	e.Expect(m, same(10, 3))
}

func TestNothingIsDestroyedForAMistypedSource(t *testing.T) {
	each(t, func(e *Env) {
		mistyped := VM{Boot: Disk{Mistyped: true}, Disks: sizes(3)}
		e.Contains(tfcli.Text(e.Plan(e.Config(mistyped)).Warnings), "The apply may fail", "99999999")

		m := e.Create(VM{Disks: sizes(3)})
		e.Refused(e.Config(mistyped), "99999999")
		e.Refused(e.Config(VM{Disks: []Disk{{GiB: 3, Mistyped: true}}, Policy: discardDelete}), "99999999")
		e.Write(e.Config(mistyped))
		e.Terraform("taint", e.Cloud.Address())
		e.Fails([]string{"apply"}, "99999999", "it is not destroyed")
		e.Expect(m, same(10, 3))
	})
}

func TestUnpluggingFromARunningVMIsDowntime(t *testing.T) {
	each(t, func(e *Env) {
		const strict = discardDelete + "\non_downtime = \"error\""
		m := e.Create(VM{Disks: sizes(3, 6), Policy: strict})
		e.Refused(e.Config(VM{Disks: sizes(3), Policy: strict}), "on_downtime", device(m.Disks[2]))
		swapped := []Disk{{GiB: 3}, {GiB: 6, OtherSource: true}}
		e.Refused(e.Config(VM{Disks: swapped, Policy: strict}), "on_downtime", device(m.Disks[2]))

		e.Apply(e.Config(VM{Disks: sizes(3), Policy: discardDelete}))
		expectChanges(e, e.State(e.Cloud.Address()), "delete 6144 0 data_lost downtime")
		e.Expect(m, same(10, 3))
	})
}

func TestRebuildKeepsTheVMAndItsDataDisks(t *testing.T) {
	each(t, func(e *Env) {
		if e.Cloud != acctest.OpenNebula {
			e.NeedSim("it takes a second boot image")
		}
		const rebuild = "on_boot_change = \"rebuild\"\n"
		m := e.Create(VM{Disks: sizes(3)})
		next := VM{Boot: Disk{NextBoot: true}, Disks: sizes(3), Policy: rebuild}
		e.Refused(e.Config(next), "on_discard")
		next.Policy = rebuild + discardDelete + "\non_downtime = \"error\""
		e.Refused(e.Config(next), "on_downtime")

		next.Policy = rebuild + discardDelete
		expectAction(e, e.Converge(e.Config(next)), "update")
		e.ExpectGone(m.Disks[0])
		now := e.Machine()
		if now.ID != m.ID || !now.Running || !now.Disks[0].Boot || now.Disks[1] != m.Disks[1] {
			e.Errorf("the VM was %+v, and is %+v", m, now)
		}
	})
}

func TestForcedReplacementNeedsWhatItsSuccessorNamesToBeFree(t *testing.T) {
	t.Run("opennebula", func(t *testing.T) {
		e := on(t, acctest.OpenNebula)
		e.NeedSim("it names the simulator's network")
		leasing := VM{Extra: "nic {\nnetwork_id = 0\nip = \"192.0.2.50\"\n}"}
		other := e.Cloud.Named("other", "other", leasing)
		e.Apply(other + e.Config(VM{}))
		e.Write(other + e.Config(leasing))
		e.Fails([]string{"plan", "-replace=" + e.Cloud.Address()}, "192.0.2.50 is already leased")
		e.Succeed("plan", "-replace="+e.Cloud.VMType+".other")
	})
	t.Run("outscale", func(t *testing.T) {
		e := on(t, acctest.Outscale)
		e.NeedSim("it names the simulator's subnet")
		const nic = "nics {\ndevice_number = 0\nsubnet_id = %q\ndelete_on_vm_deletion = false\n" +
			"private_ips {\nprivate_ip = \"10.0.0.9\"\nis_primary = true\n}\n}"
		e.Converge(e.Config(VM{Extra: fmt.Sprintf(nic, oscsim.Subnet)}))
		e.Fails([]string{"plan", "-replace=" + e.Cloud.Address()}, "needs the address 10.0.0.9")
	})
}
