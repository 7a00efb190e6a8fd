package opennebula_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

const (
	dataDisk  = "image_id = 0"
	blankDisk = `volatile_type = "fs"; size = 2048`
	named     = `; keep_as = "db/data"`
)

// writeLast writes to the newest disk.
func (w *world) writeLast(contents string) {
	w.Helper()
	all := w.one.Disks()
	w.Must(w.one.Write(all[len(all)-1].Identity, contents))
}

// places lists the disks that have contents, as "contents@vm/device".
func (w *world) places() string {
	w.one.Core().Settle()
	var places []string
	for _, disk := range w.one.Disks() {
		if disk.Contents != "" {
			places = append(places, fmt.Sprintf("%s@%s/%s", disk.Contents, disk.VM, disk.Device))
		}
	}
	return strings.Join(places, " ")
}

func (w *world) image(id int) *api.Image {
	w.Helper()
	image, err := w.admin.Image(w.Context(), id)
	w.Must(err)
	return image
}

func TestABlankKeptDiskIsAPersistentDatablock(t *testing.T) {
	for _, options := range []onesim.Options{{}, copying} {
		inCloud(t, options, func(w *world) {
			block := `volatile_type = "fs"; volatile_format = "qcow2"; target = "vdb"; keep_as = "a \"b\"\\"; size = `
			w.Converge(vm(disks(bootDisk, block+"2048; datastore_id = 1")))
			made := w.image(4)
			equal(w, "the image", fmt.Sprintln(made.Name, made.Type(), made.Persistent, made.Format, made.MiB),
				"db-a-b DATABLOCK true qcow2 2048\n")
			w.Must(w.one.Write(w.one.Disks()[0].Identity, "rows"))
			w.Converge(vm(disks(bootDisk, block+"3072")))
			w.Converge(vm(disks(bootDisk)))
			w.Fails(w.Plan(vm(disks(bootDisk, block+"2048"))), "has 3 GiB and cannot shrink")
			w.Converge(vm(disks(bootDisk, block+`3072; cache = "none"`)))
			w.Converge(vm(disks(bootDisk, block+`4096; cache = "writeback"`)))
			equal(w, "the data", w.places(), "rows@0/vdb")
			equal(w, "its size", w.one.Disks()[0].MiB, 4096)
		})
	}
}

func TestWhatCannotBeKeptFailsThePlan(t *testing.T) {
	inProcess(t, func(w *world) {
		persistent := w.addImage("borrowed", "DATABLOCK", "YES")
		for text, block := range map[string]string{
			"belongs to its own resource": persistent + named,
			"nothing to keep":             `volatile_type = "swap"; size = 10` + named,
			"no effect without that":      dataDisk + "; datastore_id = 1",
			`cannot store text`:           dataDisk + `; keep_as = "]]>"`,
			"cannot grow on a pending VM": dataDisk + named + "; size = 2048",
		} {
			w.Fails(w.Plan(vm("pending = true", disks(bootDisk, block))), text)
		}
		w.Converge(vm(disks(bootDisk, blankDisk, persistent)))
		w.Fails(w.Plan(vm(disks(bootDisk, blankDisk+named, persistent))), "cannot save a volatile disk")
		w.Fails(w.Plan(vm(disks(bootDisk, blankDisk, persistent+named))), "belongs to its own resource")
		w.warns(w.Plan(vm(disks(bootDisk, blankDisk, persistent, dataDisk+named+"; datastore_id = 7"))), "datastore 7 does not exist")
	})
}

func TestNamingADiskLosesNoWrite(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(disks(bootDisk, dataDisk)))
		w.writeLast("old")
		config := vm(disks(bootDisk, dataDisk+named))
		w.Fails(w.Plan(vm(`disk_policy { on_downtime = "error" }`, disks(bootDisk, dataDisk+named))), "powered off")
		original := w.one.Disks()[1].Identity
		w.Intercept = func(_, body string, _ http.ResponseWriter, _ *http.Request) bool {
			if (strings.Contains(body, "disksaveas") || strings.Contains(body, "one.vm.detach")) && w.one.VMs()[0].Running {
				w.Errorf("the guest runs during %s", body)
			}
			return false
		}
		w.strike("one.vm.detach", 0, sim.Forbidden)
		w.Fails(w.Apply(config), "Not authorized")
		w.one.Core().Heal()
		equal(w, "the VM runs", w.one.VMs()[0].Running, true)

		w.Must(w.one.Write(original, "new"))
		w.Converge(config)
		equal(w, "the data", w.places(), "new@0/vdb")
	})
}

func TestAStaleCopyNeverBecomesTheKeptDisk(t *testing.T) {
	for name, dropOriginal := range map[string]func(*world){
		"its block is removed":      func(w *world) { w.Converge(vm(discard, disks(bootDisk))) },
		"its VM is deleted by hand": func(w *world) { w.Must(w.one.DeleteVM("0")) },
	} {
		t.Run(name, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(vm(disks(bootDisk, dataDisk)))
				w.writeLast("old")
				w.strike("one.vm.detach", 0, sim.Forbidden)
				w.Fails(w.Apply(vm(disks(bootDisk, dataDisk+named))), "Not authorized")
				w.one.Core().Heal()
				dropOriginal(w)
				w.Converge(vm(disks(bootDisk, dataDisk+named)))
				equal(w, "the image of the kept disk", w.cloudVM().Disks()[1].Image(), 5)
			})
		})
	}
}

func TestTheCopyOfADiskThatAFailedDetachWipedIsSpared(t *testing.T) {
	inCloud(t, onesim.Options{WipingDetach: true}, func(w *world) {
		w.Converge(vm(disks(bootDisk, dataDisk)))
		w.writeLast("rows")
		w.strike("one.vm.detach", 0, sim.WorkFails)
		w.Fails(w.Apply(vm(disks(bootDisk, dataDisk+named))), "kept in image 4")
		w.one.Core().Heal()
		w.Converge(vm(disks(bootDisk, dataDisk+named)))
		equal(w, "the data", w.places(), "rows@/")
	})
}

func TestNamingTheBootDiskKeepsItTheBootDisk(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(block("os", `arch = "x86_64"; boot = "disk0"`), disks(bootDisk, dataDisk)))
		w.Must(w.one.Write(w.one.Disks()[0].Identity, "system"))
		w.Converge(vm(block("os", `arch = "x86_64"; boot = "disk0"`), disks(bootDisk+named, dataDisk)))
		equal(w, "the data", w.places(), "system@0/vda")
		equal(w, "boots and runs", w.one.Disks()[1].Boot && w.one.VMs()[0].Running, true)
		w.Converge("")
		w.Fails(w.Plan(vm(disks("image_id = 3"+named))), "Choose one")
		w.Converge(vm(disks(bootDisk + named)))
		equal(w, "the data", w.places(), "system@1/vda")
	})
}

func TestADiskWithoutItsNameHasTheOrdinaryFate(t *testing.T) {
	for name, c := range map[string]struct {
		configs []string
		want    string
	}{
		"destroyed":     {[]string{""}, ""},
		"deleted":       {[]string{vm(discard, disks(bootDisk))}, ""},
		"detached":      {[]string{vm(keep, disks(bootDisk)), ""}, "rows@/"},
		"named again":   {[]string{vm(disks(bootDisk, dataDisk+named)), ""}, "rows@/"},
		"then borrowed": {[]string{vm(keep, disks(bootDisk, volumeDisk)), ""}, "rows@/"},
	} {
		t.Run(name, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(vm(disks(bootDisk, dataDisk+named)))
				w.Must(w.one.Write(w.one.Disks()[0].Identity, "rows"))
				w.Converge(vm(disks(bootDisk, dataDisk)))
				w.Fails(w.Plan(vm(disks(bootDisk))), "would be removed, and its data lost")
				w.Fails(w.Plan(vm(discard, disks(bootDisk, volumeDisk))), "is deleted with its disk")
				for _, config := range c.configs {
					w.Converge(config)
				}
				equal(w, "the data", w.places(), c.want)
				equal(w, "saves", w.count("one.vm.disksaveas"), 0)
			})
		})
	}
}

func TestAnOwnedImageThatCannotBeDetachedFirst(t *testing.T) {
	owning := func(test func(*world)) {
		inProcess(t, func(w *world) {
			w.Converge(vm(disks(bootDisk, dataDisk+named)))
			w.Converge(vm(disks(bootDisk, dataDisk)))
			test(w)
		})
	}
	owning(func(w *world) {
		w.Must(w.one.SetState("0", onesim.Undeployed))
		w.Converge("")
		equal(w, "disks", len(w.one.Disks()), 0)
	})
	owning(func(w *world) {
		w.Must(w.one.DeleteVM("0"))
		w.warns(w.Apply(""), "oneimage delete 4")
	})
}

func TestThePlanShowsTheLossOfAnImageThatAnEarlierApplyLeft(t *testing.T) {
	for _, fault := range []sim.Fault{sim.NoFault, sim.Forbidden} {
		for n, struck := 0, true; struck; n++ {
			inProcess(t, func(w *world) {
				w.Converge(vm(disks(bootDisk, dataDisk+named)))
				w.Converge(vm(disks(bootDisk, dataDisk)))
				w.writeAt("vdb", "rows")
				edit := vm(discard, disks(bootDisk))
				struck = w.applyWithFault(edit, fault, n)
				w.one.Core().Settle()
				want := strings.Count(w.places(), "rows")
				planned, changes := w.Converge(edit).Planned[vmAddress]
				got := 0
				if changes {
					got = strings.Count(acctest.Value{Raw: planned.Attributes()}.String(), `"data_lost":true`)
				}
				// A recorded failure plans its delete again, even if only the last write was left.
				if fault != sim.NoFault && want == 0 {
					want = min(got, 1)
				}
				equal(w, fmt.Sprintf("the losses after %q at write %d", fault, n), got, want)
			})
		}
	}
}

func TestAKeptDiskPassesToABlockThatNamesItsImage(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(disks(bootDisk, dataDisk+named)))
		w.Must(w.one.Write(w.one.Disks()[0].Identity, "rows"))
		w.Converge(vm(disks(bootDisk, volumeDisk+named)))
		w.Converge(vm(disks(bootDisk, volumeDisk)))
		w.Converge("")
		equal(w, "the data", w.places(), "rows@/")
		equal(w, "detaches", w.count("one.vm.detach"), 0)
	})
}

func TestACloneOfAKeptImageHasNoName(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(disks(bootDisk, dataDisk+named)))
		w.Converge("")
		backup := image(`name = "backup"`, `clone_from_image = "4"`)
		w.Converge(backup)
		w.Converge(vm(disks(bootDisk, dataDisk+named)))
		equal(w, "the image of the kept disk", w.cloudVM().Disks()[1].Image(), 4)
	})
}

func TestAKeptImageThatNoVMCanUseIsExplained(t *testing.T) {
	inProcess(t, func(w *world) {
		config := vm(disks(bootDisk, dataDisk+named))
		w.Converge(config)
		w.Must(w.one.SetState("0", onesim.UndeployFailure))
		w.Fails(w.Plan(vm(disks("image_id = 3", dataDisk+named))), "Recover the VM first")
		w.Converge("")
		w.Fails(w.Plan(config), "oneimage enable 4")
		w.Must(w.admin.EnableImage(w.Context(), 4))
		w.Must(w.admin.SetImagePersistent(w.Context(), 4, false))
		w.Fails(w.Plan(config), "oneimage persistent 4")
	})
}

func TestAKeptDiskCountsAgainstItsDatastoreOnce(t *testing.T) {
	asTenant(t, func(w *world) {
		w.one.SetQuota(onesim.Quota{Images: 1, ImageMiB: 2048})
		w.silentOn(w.Converge(vm(disks(bootDisk, blankDisk+named))), "quota")
		w.silentOn(w.Converge(vm(disks("image_id = 3", blankDisk+named))), "quota")
		w.warns(w.Plan(vm(disks("image_id = 3", blankDisk+`; keep_as = "other"`))), "IMAGES in datastore 1")
		w.warns(w.Plan(vm(disks("image_id = 3", `volatile_type = "fs"; size = 3072`+named))), "needs 1024 more")
	})
}

func TestAPersistentImageMovesBetweenVMsInOneApply(t *testing.T) {
	inProcess(t, func(w *world) {
		w.withRows()
		volume := image(persistentImage)
		w.Converge(volume + vm(disks(bootDisk)) + otherVM("other", disks(bootDisk, volumeDisk)))
		equal(w, "on a new VM", w.places(), "rows@1/vdb")
		w.Converge(volume + vm(disks(bootDisk, dataDisk)) + otherVM("other", disks(bootDisk, volumeDisk)))
		w.Converge(volume + vm(discard, disks(bootDisk, volumeDisk)) + otherVM("other", disks(bootDisk)))
		equal(w, "on a VM that also loses a disk", w.places(), "rows@0/vdc")
	})
}

func TestAFleetOfKeptDisksIsRefreshedFromLists(t *testing.T) {
	inProcess(t, func(w *world) {
		var config string
		for i := range 30 {
			config += otherVM(fmt.Sprint("vm", i), disks(bootDisk, fmt.Sprintf(`%s; keep_as = "%d"`, blankDisk, i)))
		}
		w.Converge(config)
		before := len(w.one.Core().Requests())
		w.EmptyPlan(config)
		if requests := w.one.Core().Requests()[before:]; len(requests) > 13 { // five VMs with their images, the boot image and two lists
			w.Fatalf("%d requests: %+v", len(requests), requests)
		}
	})
}

func TestImportOfKeptDisks(t *testing.T) {
	e := start(t, onesim.Options{})
	config := vm(disks(bootDisk+`; size = 1024; target = "vda"`, blankDisk+named+`; target = "vdb"`))
	e.Converge(config)
	e.Terraform("state", "rm", vmAddress)
	e.Terraform("import", vmAddress, "0")
	e.EmptyPlan()

	e.Converge("")
	e.Write(image(`name = "db-db-data"`, "size = 2048", "persistent = true"))
	e.Terraform("import", imageAddress, "4")
	e.EmptyPlan()
	e.Fails([]string{"destroy"}, `kept as "db/data"`)
	equal(e, "the image is left", slices.ContainsFunc(e.one.Disks(), func(d sim.Disk) bool { return d.ID == "4" }), true)
}

func TestAKeptImageThatCannotBeReadDoesNotLoseItsName(t *testing.T) {
	inProcess(t, func(w *world) {
		config := vm(disks(bootDisk, dataDisk+named))
		w.Converge(config)
		w.strike("one.image.info", 0, sim.Forbidden)
		w.Fails(w.Plan(config), "which says whether vdb is kept")
	})
}
