package opennebula_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

var copying = onesim.Options{CopyingDatastore: true}

// volumeDisk is the block of the first image that a test makes.
const volumeDisk = "image_id = 4"

// withRows makes a VM with a persistent disk, writes to that, and returns a reader of it.
func (w *world) withRows() func() sim.Disk {
	w.Helper()
	w.Converge(image(persistentImage))
	identity := w.one.Disks()[0].Identity
	w.Converge(image(persistentImage) + vm(disks(bootDisk, volumeDisk)))
	w.Must(w.one.Write(identity, "rows"))
	return func() sim.Disk {
		equal(w, "the oldest disk", w.one.Disks()[0].Identity, identity)
		return w.one.Disks()[0]
	}
}

func TestADestroyThatFailedIsRetriedWithoutLosingWrites(t *testing.T) {
	inCloud(t, copying, func(w *world) {
		volume := w.withRows()
		w.strike("one.vm.action", 0, sim.WorkFails)
		w.Fails(w.Apply(image(persistentImage)), "EPILOG_FAILURE")
		for _, fault := range []sim.Fault{sim.Forbidden, sim.WorkFails} {
			w.one.Core().Heal()
			w.strike("one.vm.recover", 0, fault)
			w.Fails(w.Apply(image(persistentImage)), "onevm recover --retry 0")
		}
		w.one.Core().Heal()
		w.Converge(image(persistentImage))
		equal(w, "VMs", len(w.one.VMs()), 0)
		equal(w, "contents", volume().Contents, "rows")
	})
}

// The VM can fail between two polls, or while a reply is awaited.
func TestATerminateIsNeverRepeatedOnAFailedVM(t *testing.T) {
	const accepted = "<methodResponse><params><param><value><array><data><value><boolean>1</boolean></value>" +
		"<value><i4>0</i4></value><value><i4>0</i4></value></data></array></value></param></params></methodResponse>"
	for _, status := range []int{http.StatusOK, http.StatusBadGateway} {
		for delay := 101 * time.Millisecond; delay < 20*time.Second; delay += delay / 2 {
			inCloud(t, copying, func(w *world) {
				volume := w.withRows()
				w.strike("one.vm.recover", 0, sim.Forbidden)
				failed := time.Now().Add(delay)
				// Until it fails, the VM shows no sign of the terminate.
				w.Intercept = func(_, body string, reply http.ResponseWriter, _ *http.Request) bool {
					if !strings.Contains(body, "one.vm.action") || !time.Now().Before(failed) {
						return false
					}
					reply.WriteHeader(status)
					_, _ = io.WriteString(reply, accepted)
					return true
				}
				failure := time.AfterFunc(delay, func() { w.Must(w.one.SetState("0", onesim.EpilogFailure)) })
				defer failure.Stop()
				w.Fails(w.Apply(image(persistentImage)), "EPILOG_FAILURE")
				w.one.Core().Settle()
				equal(w, "contents", volume().Contents, "rows")
			})
		}
	}
}

func TestAFailedVMIsTerminatedOnlyIfThatLosesNothing(t *testing.T) {
	for _, state := range []onesim.State{onesim.UndeployFailure, onesim.BootFailure} {
		inCloud(t, copying, func(w *world) {
			volume := w.withRows()
			w.Must(w.one.SetState("0", state))
			w.Fails(w.Apply(image(persistentImage)), state.String())
			equal(w, "contents", volume().Contents, "rows")
		})
		inProcess(t, func(w *world) {
			volume := w.withRows()
			w.Must(w.one.SetState("0", state))
			w.Converge(image(persistentImage))
			equal(w, "contents on shared storage", volume().Contents, "rows")
		})
	}
	inCloud(t, copying, func(w *world) {
		w.Converge(image(persistentImage))
		w.strike("one.vm.allocate", 0, sim.WorkFails)
		w.Fails(w.Apply(image(persistentImage)+vm(disks(volumeDisk))), "PROLOG_FAILURE")
		w.Converge(image(persistentImage))
	})
}

// oned puts the persistent images of a VM that ends in a failure state in ERROR.
func TestAnImageOutlivesAVMThatNeverRan(t *testing.T) {
	for _, options := range []onesim.Options{{}, copying} {
		inCloud(t, options, func(w *world) {
			w.Converge(image(persistentImage))
			w.Must(w.one.Write(w.one.Disks()[0].Identity, "rows"))
			config := image(persistentImage) + vm(disks(volumeDisk))
			w.strike("one.vm.allocate", 0, sim.WorkFails)
			w.Fails(w.Apply(config), "PROLOG_FAILURE")
			w.one.Core().Heal()
			w.Converge(config)
			equal(w, "the disk", w.one.Disks()[0].VM+" "+w.one.Disks()[0].Contents, "1 rows")
		})
	}
}

func TestAnImageThatAFailedVMLeftInErrorIsExplained(t *testing.T) {
	inProcess(t, func(w *world) {
		volume := w.withRows()
		w.Must(w.one.SetState("0", onesim.UndeployFailure))
		w.contains(strings.Join(w.Converge(image(persistentImage)).Warnings, "\n"), "oneimage enable 4")
		w.Converge(image(persistentImage) + vm(disks(bootDisk)))
		w.Fails(w.Plan(image(persistentImage)+vm(disks(bootDisk, volumeDisk))), "oneimage enable 4")
		equal(w, "contents", volume().Contents, "rows")
	})
}

func TestTheRescueCopyOutlivesAFailedDetach(t *testing.T) {
	inCloud(t, onesim.Options{WipingDetach: true}, func(w *world) {
		w.Converge(vm(disks(bootDisk, "image_id = 0")))
		w.Must(w.one.Write(w.one.Disks()[1].Identity, "rows"))
		w.strike("one.vm.detach", 0, sim.WorkFails)
		w.Fails(w.Apply(vm(disks(bootDisk), keep)), "image 4")
		equal(w, "the copy", w.one.Disks()[2].Contents, "rows")
	})
}

func TestAGrownImageKeepsItsSizeThroughADetach(t *testing.T) {
	grown := image(strings.Replace(persistentImage, "1024", "3072", 1))
	attached := func(size string) string { return grown + vm(disks(bootDisk, volumeDisk+size)) }
	for name, detach := range map[string]func(*world, sim.Disk){
		"by the provider": func(*world, sim.Disk) {},
		"by hand":         func(w *world, disk sim.Disk) { w.Must(w.one.DetachDisk(disk.Identity)) },
	} {
		for way, between := range map[string]string{"to the same VM": vm(disks(bootDisk)), "to a new VM": ""} {
			for _, size := range []string{"", "; size = 2048", "; size = 3072"} {
				t.Run(fmt.Sprint(name, " ", way, size), func(t *testing.T) {
					inCloud(t, copying, func(w *world) {
						volume := w.withRows()
						w.Converge(image(persistentImage) + vm(disks(bootDisk, volumeDisk+"; size = 3072")))
						w.Converge(attached("; size = 3072"))
						detach(w, volume())
						w.Converge(grown + vm(disks(bootDisk)))
						w.Converge(grown + between)
						w.Converge(attached(size))
						equal(w, "the disk", fmt.Sprint(volume().MiB, volume().Contents), "3072rows")
						equal(w, "its size in state", w.Get(vmAddress, "disk.1.computed_size"), "3072")
						w.Converge(attached("; size = 4096"))
						equal(w, "the disk", fmt.Sprint(volume().MiB, volume().Contents), "4096rows")
					})
				})
			}
		}
	}
}

func TestGrowthFromOutsideIsNotedBeforeADetach(t *testing.T) {
	inCloud(t, copying, func(w *world) {
		volume := w.withRows()
		w.Must(w.one.GrowDisk(volume().Identity, 3072))
		w.Converge(image(persistentImage) + vm(disks(bootDisk)))
		w.Converge(image(persistentImage) + vm(disks(bootDisk, volumeDisk+"; size = 2048")))
		equal(w, "the disk", fmt.Sprint(volume().MiB, volume().Contents), "3072rows")
	})
}

func TestAnImageInUseNamesItsVM(t *testing.T) {
	inProcess(t, func(w *world) {
		w.withRows()
		holder, held := vm(disks(bootDisk, volumeDisk)), `image 4 is in use by VM 0 ("db")`
		other := func(more ...string) string {
			return resource("opennebula_virtual_machine", "other", "cpu = 1\nmemory = 64", disks(append([]string{bootDisk}, more...)...))
		}
		w.Fails(w.Apply(holder), held)
		w.Fails(w.Apply(holder+image(strings.Replace(persistentImage, "true", "false", 1))), held)
		held = `image 4 is attached to the VM "db" (id 0)`
		w.Fails(w.Apply(holder+image(persistentImage)+other(volumeDisk)), held)
		w.Converge(holder + image(persistentImage) + other())
		w.Fails(w.Apply(holder+image(persistentImage)+other(volumeDisk)), held)
	})
}

func TestANameIsAwaitedWhileItsImageIsBeingDeleted(t *testing.T) {
	for _, source := range []string{"size = 10", `clone_from_image = "1"`} {
		inProcess(t, func(w *world) {
			w.one.Core().SetPace(time.Minute, sim.DeleteDisk)
			w.Converge(image(`name = "a"`, source))
			// Terraform deletes the one and creates the other at the same time.
			w.Converge(resource("opennebula_image", "moved", "datastore_id = 1", `name = "a"`, source))
			images, err := w.admin.Images(w.Context(), api.Anyone)
			w.Must(err)
			equal(w, "images", len(images), 5)
		})
	}
}
