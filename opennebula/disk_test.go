package opennebula_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

const persistentImage = "name = \"volume\"\ntype = \"DATABLOCK\"\nsize = 1024\npersistent = true\ndev_prefix = \"vd\""

func TestEveryKindOfDiskGrowsAndKeepsItsData(t *testing.T) {
	for name, targets := range map[string]bool{"with targets": true, "without targets": false} {
		t.Run(name, func(t *testing.T) {
			e := start(t, onesim.Options{CopyingDatastore: targets})
			config := func(mib int) string {
				kinds := []string{bootDisk, "image_id = 0", "image_id = 0", `volatile_type = "fs"`, `volatile_type = "swap"`, "image_id = opennebula_image.image.id"}
				for i := range kinds {
					if kinds[i] += fmt.Sprintf("; size = %d", mib); targets {
						kinds[i] += fmt.Sprintf(`; target = "vd%c"`, 'a'+i)
					}
				}
				return image(persistentImage) + vm(disks(kinds...))
			}
			e.Apply(config(2048))
			m, calls := e.Machine(), e.Calls()
			e.Apply(config(3072))
			e.Expect(m, acctest.Same(3, 3, 3, 3, 3, 3))
			writes := map[sim.Kind]int{sim.GrowDisk: 6}
			if targets {
				writes[sim.ModifyDisk] = 1 // the note of the image's size
			}
			calls.Exactly(writes)

			// The image has grown with its disk, which is no edit of the image.
			e.Contains(tfcli.Text(e.EmptyPlan().Warnings), "size = 3072")
			e.Succeed("destroy", "-target="+vmAddress)
			equal(t, "the persistent disk's size", e.ExpectKept(m.Disks[5]).MiB, 3072)
		})
	}
}

func TestAReusedIDAndTargetNeverPassForTheOldDisk(t *testing.T) {
	e := start(t, onesim.Options{})
	config := vm(disks(bootDisk, "image_id = 0; size = 2048"))
	e.Apply(config)
	m := e.Machine()
	e.Must(e.one.DetachDisk(m.Disks[1].Identity))
	e.Must(e.admin.AttachDisk(e.Context(), e.id(vmAddress), api.Vector{"IMAGE_ID": "0", "SIZE": "2048"}))
	e.Sim.Core().Settle()
	other := e.Truth.Disks()[1]
	equal(t, "the other disk's id and device", other.ID+other.Device, m.Disks[1].ID+m.Disks[1].Device)

	e.Apply(config)
	if now := e.Expect(m, wants(0, 1, acctest.Fresh, 2), other.Identity); now[1].Identity == other.Identity {
		t.Fatal("the block took someone else's disk")
	}
}

func TestEditsThatTheDiskAlreadyMeetsMakeNoCall(t *testing.T) {
	e := start(t, onesim.Options{})
	const swap = `volatile_type = "swap"; size = 1024; volatile_format = "qcow2"`
	e.Converge(vm(disks(bootDisk, `image_id = 0; driver = "raw"`, swap)))
	e.state(vmAddress, map[string]string{"disk.1.computed_driver": "qcow2", "disk.2.computed_volatile_format": "raw"})
	m, calls := e.Machine(), e.Calls()
	e.Converge(vm(disks(bootDisk+`; size = 1024; target = "vda"; driver = "vmdk"`, `image_id = 0; driver = "raw"; target = "vdb"; dev_prefix = "sd"`, swap)))
	calls.None()
	e.Expect(m, acctest.Same(1, 1, 1))
}

func TestAnEditThatNeedsADetachGoesByOnDiscard(t *testing.T) {
	e := start(t, onesim.Options{})
	const before, after = `image_id = 0; target = "vdb"`, `image_id = 0; target = "vdb"; cache = "none"; io = "native"; discard = "unmap"`
	e.Apply(vm(disks(bootDisk, before)))
	m := e.Machine()
	e.Refused(vm(disks(bootDisk, after)), "vdb", "only by detaching", "on_discard")
	e.Refused(vm(disks(bootDisk+`; cache = "none"`, before), keep), "boot disk vda", "never pulled")
	e.Refused(vm(disks(bootDisk, after+"; size = 1024", "image_id = 2; size = 512"), discard), "disk[2], size", "1 GiB of image 2")
	equal(t, "RECREATE", e.Plan(vm(disks(bootDisk, after), `on_disk_change = "RECREATE"`)).Actions[vmAddress], "replace")

	e.Contains(tfcli.Text(e.Apply(vm(disks(bootDisk, after), discard)).Warnings), "DELETE", "data is lost", "only by detaching")
	e.Expect(m, wants(0, 1, acctest.Fresh, 1))
	e.ExpectGone(m.Disks[1])
	e.stored(map[string]string{"DISK.1/CACHE": "none", "DISK.1/IO": "native", "DISK.1/DISCARD": "unmap", "DISK.1/TARGET": "vdb"})
}

func TestAPersistentDiskIsReattachedAndDetachedWithItsData(t *testing.T) {
	e := start(t, onesim.Options{})
	const disk = "image_id = opennebula_image.image.id"
	e.Apply(image(persistentImage) + vm(disks(disk, bootDisk)))
	m := e.Machine()
	e.Apply(image(persistentImage) + vm(disks(bootDisk, disk+`; cache = "none"`)))
	equal(t, "cache", e.Expect(m, wants(1, 1, 0, 1))[1].Type, "none")
	e.Refused(image(strings.Replace(persistentImage, "1024", "2048", 1))+vm(disks(bootDisk, disk+`; cache = "none"`)), "cannot resize an image")
	e.Apply(image(persistentImage) + vm(disks(bootDisk)))
	e.ExpectKept(m.Disks[0])
}

func TestKeepDetachesOnlyWhatHasBeenSaved(t *testing.T) {
	e := start(t, onesim.Options{})
	const volatile = `volatile_type = "fs"; size = 1024`
	e.Apply(vm(disks(bootDisk, "image_id = 0", volatile)))
	m, config := e.Machine(), vm(disks(bootDisk, volatile), keep)
	e.Refused(vm(disks(bootDisk, "image_id = 0"), keep), "volatile disk cannot be kept")

	for copies, kind := range []sim.Kind{sim.SaveDisk, sim.DetachDisk} {
		e.failOnce(kind, sim.WorkFails)
		e.applyFails(config, sim.FailureText)
		e.Expect(m, wants(0, 1, 2, 1, 1, 1))
		images, err := e.admin.Images(e.Context(), api.Anyone)
		e.Must(err)
		equal(t, "images after a failed "+string(kind), len(images), 4+copies)
	}
	e.Must(e.admin.DeleteImage(e.Context(), 5)) // the copy that the failed detach left
	e.Sim.Core().Settle()
	e.failOnce(sim.SaveDisk, sim.LostReply)
	calls := e.Calls()
	result := e.Apply(config)
	calls.Exactly(map[sim.Kind]int{sim.SaveDisk: 1, sim.DetachDisk: 1})
	e.Contains(tfcli.Text(result.Warnings), "kept as image "+e.ExpectKept(m.Disks[1]).ID)
}

func TestEditsWorkWhereOnedAllowsThem(t *testing.T) {
	e := start(t, onesim.Options{})
	config := func(mib int, more ...string) string {
		return vm(disks(append([]string{fmt.Sprintf("%s; size = %d", bootDisk, mib)}, more...)...), discard)
	}
	sizes := func() (mib []int64) {
		for _, disk := range e.Machine().Disks {
			mib = append(mib, disk.MiB)
		}
		return mib
	}
	e.Apply(config(1024, "image_id = 0"))

	e.Must(e.one.SetState(e.vmID(), onesim.Poweroff))
	e.Apply(config(2048, "image_id = 2; size = 5120"))
	equal(t, "sizes when off", sizes(), []int64{2048, 5120})

	e.Must(e.one.SetState(e.vmID(), onesim.Undeployed))
	e.Refused(config(3072), "UNDEPLOYED", "RUNNING or POWEROFF")
	e.Apply(config(3072, "image_id = 2; size = 5120"))
	equal(t, "sizes when undeployed", sizes(), []int64{3072, 5120})
	equal(t, "state", e.cloudVM().State(), api.Undeployed)

	// A state that the plan did not see is named at apply.
	e.Plan(config(4096, "image_id = 2; size = 5120"))
	e.Must(e.one.SetState(e.vmID(), onesim.Suspended))
	e.Contains(tfcli.Text(e.ApplyPlan().Errors), "the VM is SUSPENDED")

	// A passing one is waited out: it ends once the apply has seen it twice.
	e.Must(e.one.SetState(e.vmID(), onesim.Backup))
	e.Plan(config(4096, "image_id = 2; size = 5120"))
	reads, seen := 0, make(chan struct{})
	e.Sim.Core().Inject(sim.Rule{Match: func(sim.Request) bool {
		if reads++; reads == 3 {
			close(seen)
		}
		return false
	}})
	go func() {
		select {
		case <-seen:
			_ = e.one.SetState(e.Truth.VMs()[0].ID, onesim.Running) // a failure shows in the apply
		case <-t.Context().Done():
		}
	}()
	equal(t, "errors", tfcli.Text(e.ApplyPlan().Errors), "")
	equal(t, "sizes after a backup", sizes(), []int64{4096, 5120})
}

func TestFailuresGiveOnedsReasonAndLeaveTrueState(t *testing.T) {
	e := start(t, onesim.Options{Regular: true})
	e.Apply(vm(disks(bootDisk)))
	m, config := e.Machine(), vm(disks(bootDisk, "image_id = 0; size = 4096"))

	e.failOnce(sim.AttachDisk, sim.WorkFails)
	e.applyFails(config, sim.FailureText)
	e.failOnce(sim.AttachDisk, sim.WorkVanishes)
	if text := e.applyFails(config, "no reason"); strings.Contains(text, sim.FailureText) {
		t.Fatalf("an old ERROR passed for a new one:\n%s", text)
	}
	e.one.SetQuota(onesim.Quota{SystemDiskMiB: 2048})
	e.applyFails(config, "SYSTEM_DISK_SIZE quota")
	e.Expect(m, acctest.Same(1))

	e.one.SetQuota(onesim.Quota{})
	e.failOnce(sim.AttachDisk, sim.LostReply)
	e.Apply(config)
	e.Expect(m, wants(0, 1, acctest.Fresh, 4))
}

func TestATemplatesDisksAreRecordedOnce(t *testing.T) {
	e := start(t, onesim.Options{})
	e.Converge(bareVM("template_id = 0"))
	e.state(vmAddress, map[string]string{
		"disk": "[]", "template_disk.0.computed_size": "4096", "template_disk.1.image_id": "0", "template_disk.2": "",
		"template_nic.0.network": "net0", "ip": "192.0.2.10", "template_tags.ROLE": "web", "memory": "128", "name": "base-0",
	})
	original := e.Truth.Disks()

	// One block takes over a disk of the template and grows it, and the other is attached beside them.
	e.Converge(bareVM("template_id = 0", disks(`image_id = 0; target = "vdb"; size = 3072`, "image_id = 0"), block("nic", "network_id = 0")))
	e.state(vmAddress, map[string]string{
		"template_disk.0.disk_id": "0", "template_disk.1": "", "disk.0.disk_id": "1", "disk.1.computed_target": "vdc",
		"template_nic.0.nic_id": "0", "nic.0.nic_id": "1",
	})
	now := e.Truth.Disks()
	equal(t, "disks", len(now), 3)
	equal(t, "the grown disk", [2]int64{int64(now[1].Identity), now[1].MiB}, [2]int64{int64(original[1].Identity), 3072})

	// Before v1.5.0 upstream recorded no NIC's name.
	state, err := os.ReadFile(filepath.Join(e.Dir, "terraform.tfstate"))
	e.Must(err)
	e.WriteFile("terraform.tfstate", regexp.MustCompile(`"computed_name": *"\w+",`).ReplaceAllString(string(state), ""))
	e.EmptyPlan()
	e.Succeed("apply", "-refresh-only")
	e.state(vmAddress, map[string]string{"template_nic.0.computed_name": "NIC0", "nic.0.computed_name": "NIC1"})
}

func TestBlocksTakeThePlaceOfATemplatesDisks(t *testing.T) {
	e := start(t, onesim.Options{Regular: true})
	id, err := e.one.AddTemplate("limited", `CPU="1" MEMORY="64" ENV="prod" DISK=[IMAGE_ID="1",TOTAL_IOPS_SEC="500"] CONTEXT=[A="1",B="2"]`)
	e.Must(err)
	e.Provider = block("opennebula", block("default_tags", `tags = { env = "dev", team = "db" }`))
	e.Converge(bareVM(fmt.Sprint("template_id = ", id), `context = { b = "3" }`, disks("image_id = 0", bootDisk+"; size = 5120")))
	e.Expect(e.Machine(), acctest.Same(1, 5))
	e.state(vmAddress, map[string]string{"template_disk": "[]", "tags_all": `{"env":"prod","team":"db"}`})
	e.stored(map[string]string{"DISK.1/TOTAL_IOPS_SEC": "500", "DISK.0/TOTAL_IOPS_SEC": "", "CONTEXT/A": "1", "CONTEXT/B": "3", "ENV": "prod", "TEAM": "db"})

	// The boot disk is the OS image's, wherever its block stands.
	equal(t, "without the first block", e.Plan(bareVM(`context = { b = "3" }`, disks(bootDisk+"; size = 5120"), discard)).Actions[vmAddress], "update")
}

func TestAVMGetsMoreDisksThanOnedGivesANewOne(t *testing.T) {
	e := start(t, onesim.Options{})
	e.Apply(vm(disks(bootDisk), disks(slices.Repeat([]string{"image_id = 0"}, 21)...)))
	e.Expect(e.Machine(), acctest.Same(slices.Repeat([]int{1}, 22)...))
}

func TestWorkThatOutlastsItsTimeoutLeavesTrueState(t *testing.T) {
	e := start(t, onesim.Options{})
	e.Apply(vm(disks(bootDisk)))
	m, config := e.Machine(), vm(disks(bootDisk+"; size = 2048", "image_id = 0"), block("timeouts", `update = "2s"`))
	e.Sim.Core().SetPace(time.Hour, sim.GrowDisk, sim.AttachDisk)

	e.applyFails(config, "last seen: DISK_RESIZE")
	e.state(vmAddress, map[string]string{"disk.0.computed_size": "1024", "disk.1": ""})
	e.Sim.Core().Settle()
	e.applyFails(config, "last seen: HOTPLUG")
	e.state(vmAddress, map[string]string{"disk.0.computed_size": "2048", "disk.1.computed_target": "vdb"})
	e.Sim.Core().Settle()
	calls := e.Calls()
	e.Converge(config)
	calls.None()
	e.Expect(m, wants(0, 2, acctest.Fresh, 1))
}

// OS is an image's default type, so many data disks have it.
func TestTheBootDiskIsTheOneWithTheFirstLetter(t *testing.T) {
	for name, c := range map[string]struct{ data, boot string }{"two OS images": {"OS", "OS"}, "no OS image": {"DATABLOCK", "DATABLOCK"}} {
		t.Run(name, func(t *testing.T) {
			inProcess(t, func(w *world) {
				data, boot := w.addImage("a", c.data, "NO")+`; target = "vdb"`, w.addImage("b", c.boot, "NO")+`; target = "vda"`
				w.Converge(vm(disks(data, boot)))
				without := func(rest string) string { return w.Plan(vm(disks(rest), discard)).Actions[vmAddress] }
				equal(w, "without the data disk, and without the boot disk", without(boot)+" "+without(data), "update replace")
			})
		})
	}
}
