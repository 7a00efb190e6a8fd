package outscale_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

func kept(name, device string, bsu ...string) string {
	return strings.Replace(mapping(device, bsu...), "{\n", fmt.Sprintf("{\nkeep_as = %q\n", name), 1)
}

func keptData(name string, gib int) string {
	return kept(name, "/dev/sdb", fmt.Sprint("volume_size = ", gib))
}

func ofImage(image, config string) string { return strings.Replace(config, oscsim.Image, image, 1) }

// written puts data on the disk at a device.
func (w *world) written(device string) sim.Disk {
	w.Helper()
	w.Must(w.cloud.Write(w.diskAt(device).Identity, "data at "+device))
	return w.diskAt(device)
}

func (w *world) expectBack(was sim.Disk, disks int) {
	w.Helper()
	w.cloud.Core().Settle()
	now := w.diskAt(was.Device)
	if now.Identity != was.Identity || now.Contents != was.Contents || now.DiesWithVM || len(w.cloud.Disks()) != disks {
		w.Fatalf("want %+v back among %d disks, got %+v", was, disks, w.cloud.Disks())
	}
}

func (w *world) expectDisks(count int) {
	w.Helper()
	w.cloud.Core().Settle()
	if disks := w.cloud.Disks(); len(disks) != count {
		w.Fatalf("want %d disks, got %+v", count, disks)
	}
}

func (w *world) tag(id, key, value string) {
	w.Helper()
	tags := []osc.ResourceTag{{Key: key, Value: value}}
	w.Must(send(w.cloud, "CreateTags", osc.CreateTagsRequest{ResourceIds: []string{id}, Tags: tags}))
}

// deleteOrphans deletes the VMs of a killed create, as their user would.
func (w *world) deleteOrphans() {
	for _, vm := range w.cloud.VMs() {
		if vm.ID != w.Get(vmAddress, "id") {
			w.Must(w.cloud.DeleteVM(vm.ID))
		}
	}
	w.cloud.Core().Settle()
}

func TestAKeptVolumeIsLinkedWithItsNewSettingsBeforeTheFirstBoot(t *testing.T) {
	inProcessWith(t, oscsim.Options{LateTags: true}, func(w *world) {
		w.Converge(vm(keptData("db", 3)))
		data := w.written("/dev/sdb")
		w.Converge("")
		writes := w.writesOf(vm(kept("db", "/dev/sdb", `volume_size = 4; volume_type = "io1"; iops = 200`,
			`snapshot_id = "snap-99999999"`, tag("role", "data"))))
		if want := "[CreateVms UpdateVolume LinkVolume CreateTags StartVms]"; fmt.Sprint(writes) != want {
			w.Errorf("the writes are %v, want %s", writes, want)
		}
		w.expectBack(data, 2)
		w.expectVM("t2.small", true, 0)
		if now := w.diskAt("/dev/sdb"); now.MiB != 4096 || now.Type != "io1" {
			w.Errorf("got %+v", now)
		}
		if state := fmt.Sprint(w.State[vmAddress].Attributes()); strings.Contains(state, "multidisk-") {
			w.Errorf("state shows a tag of the provider's: %s", state)
		}
	})
}

func TestAStoppedVMWithAKeptVolumeNeverBoots(t *testing.T) {
	inProcess(t, func(w *world) {
		if writes := w.writesOf(vm(`state = "stopped"`, keptData("db", 3))); slices.Contains(writes, "StartVms") {
			w.Errorf("the writes are %v", writes)
		}
		w.expectVM("t2.small", false, 0)
	})
}

func TestNamesAreComparedExactly(t *testing.T) {
	inProcess(t, func(w *world) {
		names := []string{"db", "DB", "d*", "d?", `d\*`, "d=b"}
		var disks []sim.Disk
		for _, name := range names {
			w.Converge(vm(keptData(name, 3)))
			disks = append(disks, w.written("/dev/sdb"))
		}
		for i, name := range names {
			w.Converge(vm(keptData(name, 3)))
			w.expectBack(disks[i], 1+len(names))
		}
	})
}

func TestANameThatWasGivenUpGetsANewVolume(t *testing.T) {
	for _, options := range []oscsim.Options{{}, {TokensDieWithObjects: true}, {TokensCheckParameters: true}} {
		inProcessWith(t, options, func(w *world) {
			w.Converge(vm())
			// That is more lives than one list of tokens covers. Every third volume stays, without its name.
			for life := range 18 {
				w.Converge(vm(keptData("db", 3+life%2)))
				if now := w.diskAt("/dev/sdb"); now.Contents != "" {
					w.Fatalf("life %d got the used volume %+v", life, now)
				}
				w.written("/dev/sdb")
				fate := fmt.Sprint("delete_on_vm_deletion = ", life%3 > 0)
				w.Converge(vm(mapping("/dev/sdb", "volume_size = 4", fate)))
				w.Converge(vm(block("disk_policy", `on_discard = "delete"`)))
			}
			w.expectDisks(1 + 6)
		})
	}
}

func TestAVolumeThatNeverGotItsNameIsFinishedOrReported(t *testing.T) {
	for gib, disks := range map[int]int{3: 2, 4: 2, 2: 3} {
		inProcess(t, func(w *world) {
			w.killBefore([]string{"CreateTags"}, 0, vm(keptData("db", 3)))
			unnamed := w.cloud.Disks()[0]
			result := w.Converge(vm(keptData("db", gib)))
			w.expectDisks(disks)
			if disks == 3 {
				w.warns(result, unnamed.ID+" is left behind")
			}
		})
	}
}

func TestAKeptRootLeaksNothingThroughAnyFault(t *testing.T) {
	config := vm(kept("root", "/dev/sda1", "volume_size = 12"), keptData("db", 3))
	for name, next := range map[string]string{"apply": config, "destroy": ""} {
		t.Run(name, func(t *testing.T) {
			sweep(t, config, func(w *world) func(bool) {
				return func(bool) {
					if len(w.State) == 0 {
						w.deleteOrphans()
						w.Converge(config)
					}
					w.Converge(next)
					w.expectDisks(2)
					if next != "" && (w.diskAt("/dev/sda1").Contents != "linux" || !w.cloud.VMs()[0].Running) {
						w.Errorf("got %+v with %+v", w.cloud.VMs(), w.cloud.Disks())
					}
				}
			})
		})
	}
}

func TestAKeptRootRemembersItsImage(t *testing.T) {
	config := vm(kept("root", "/dev/sda1", "volume_size = 12"))
	for _, first := range []string{config, vm(root("")), vm()} {
		inProcess(t, func(w *world) {
			w.Converge(first)
			data := w.written("/dev/sda1")
			w.Converge(config)
			w.Fails(w.Apply(ofImage(oscsim.SecondImage, config)), "Choose one")
			w.expectBack(data, 1)
			w.Converge("")
			w.Fails(w.Plan(ofImage(oscsim.SecondImage, config)), "Choose one")
			w.Fails(w.Plan(vm(kept("root", "/dev/sda1", nextRoot))), "Choose one")
			w.Converge(config)
			w.expectBack(data, 1)

			w.Converge(ofImage(oscsim.SecondImage, vm(kept("next", "/dev/sda1", "volume_size = 12"))))
			w.expectDisks(2)
			if now := w.diskAt("/dev/sda1"); now.Contents != "linux-next" {
				w.Errorf("the root is %+v", now)
			}
		})
	}
}

func TestARebuildGivesAVMAKeptRootThroughAnyFault(t *testing.T) {
	policy := rebuilding(`on_discard = "keep"`)
	config := vm(kept("next", "/dev/sda1", "volume_size = 12", nextRoot), policy)
	sweep(t, config, func(w *world) func(bool) {
		w.Converge(vm(root(""), policy))
		id := w.Get(vmAddress, "id")
		return func(bool) {
			w.Converge(config)
			w.expectDisks(2)
			if now := w.diskAt("/dev/sda1"); now.Contents != "linux-next" || now.VM != id || !w.cloud.VMs()[0].Running {
				w.Errorf("got %+v with %+v", w.cloud.VMs(), w.cloud.Disks())
			}
		}
	})
}

func TestAKeptVolumeTakesThePlaceOfTheImagesSecondVolume(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(ofImage(oscsim.TwoDiskImage, vm(keptData("db", 6))))
		w.expectDisks(2)
		if now := w.diskAt("/dev/sdb"); now.Contents != oscsim.DataSnapshotContents {
			w.Errorf("got %+v", now)
		}
	})
}

func TestANewVMGoesToTheSubregionOfItsKeptVolumes(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(`placement_subregion_name = "eu-west-2b"`, keptData("db", 3)))
		data := w.written("/dev/sdb")
		const refusal = "in the subregion eu-west-2b, and the VM is in eu-west-2a"
		w.Fails(w.Apply(vm(`placement_subregion_name = "eu-west-2a"`, keptData("db", 3))), refusal)
		w.Fails(w.Apply(vm(`subnet_id = "`+oscsim.Subnet+`"`, keptData("db", 3))), refusal)
		w.expectBack(data, 2)
		w.Converge("")

		w.Converge(vm(kept("elsewhere", "/dev/sdc", "volume_size = 1")))
		w.Fails(w.Plan(vm(keptData("db", 3))), refusal)
		w.Converge("")
		w.Fails(w.Plan(vm(kept("elsewhere", "/dev/sdc", "volume_size = 1"), keptData("db", 3))), refusal)

		w.Converge(vm(kept("new", "/dev/sdc", "volume_size = 1"), keptData("db", 3)))
		w.expectBack(data, 4)
	})
}

func TestAKeptVolumeThatCannotBeHadFailsThePlanOrTheApply(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(keptData("db", 3)))
		data := w.written("/dev/sdb")
		w.Converge(vm())
		first := w.State
		w.tag(data.ID, "multidisk-swapped-on", data.VM+":/dev/sdb")
		w.State = nil
		w.Fails(w.Apply(vm(keptData("db", 3))), data.VM)

		w.State = first
		w.Converge("")
		w.Converge(vm(keptData("db", 3)))
		w.expectBack(data, 2)

		w.Converge("")
		w.Must(w.cloud.BreakDisk(data.Identity))
		w.Fails(w.Plan(vm(keptData("db", 3))), `in the state "error"`)
	})
}

func TestAVolumeResourceNeitherShowsNorDeletesAName(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(volume("size = 3"))
		w.tag(w.Get("outscale_volume.v", "id"), "multidisk-keep-as", "db")
		w.EmptyPlan(volume("size = 3"))
		w.Fails(w.Apply(""), `it is kept as "db"`)
		w.expectDisks(1)
	})
}

func TestQuotasCountOnlyTheGrowthOfAKeptVolume(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(keptData("db", 30)))
		w.cloud.SetQuota("volume_size_limit", 42)
		check := func(image string) {
			w.Helper()
			result := w.Plan(ofImage(image, vm(keptData("db", 32))))
			if len(result.Errors) > 0 || strings.Contains(fmt.Sprint(result.Warnings), "volume_size_limit") {
				w.Errorf("got %q and %q", result.Errors, result.Warnings)
			}
			w.warns(w.Plan(ofImage(image, vm(keptData("db", 33)))), "volume_size_limit")
		}
		check(oscsim.SecondImage)
		w.Converge(vm())
		check(oscsim.Image)
		w.Converge("")
		check(oscsim.Image)
	})
}

func TestAVMWithKeptVolumesIsImportedWithAnEmptyPlan(t *testing.T) {
	e := start(t, oscsim.Options{})
	const standard = `volume_size = 12; volume_type = "standard"`
	e.Converge(vm(kept("root", "/dev/sda1", standard, nextRoot), kept("db", "/dev/sdb", standard)))
	id := e.id(vmAddress)
	e.Terraform("state", "rm", vmAddress)
	e.Terraform("import", vmAddress, id)
	e.EmptyPlan()
	e.Refused(vm(mapping("/dev/sdc", "volume_size = 1", tag("multidisk-keep-as", "db"))), "uses the key")
}

func TestAKeptVolumeThatWouldDieStopsADestroy(t *testing.T) {
	inProcessWith(t, oscsim.Options{}, func(w *world) {
		w.Converge(vm(mapping("/dev/sdb", "volume_size = 3", "delete_on_vm_deletion = true")))
		data := w.written("/dev/sdb")
		w.tag(data.ID, "multidisk-keep-as", "db")
		w.Fails(w.Apply(""), "would delete it with its VM")
		w.Converge(vm(keptData("db", 3)))
		w.Converge("")
		w.Converge(vm(keptData("db", 3)))
		w.expectBack(data, 2)
	})
}
