package opennebula_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func TestGuestPathsFollowFromTheSerialsOfVirtioDisks(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Must(w.admin.ImageHandle(2).Update(w.Context(), api.Template{{Name: "SERIAL", Value: "licensed"}}, true))
		blocks := []string{bootDisk, dataDisk + named, blankDisk, "image_id = 2"}
		w.Converge(vm(disks(blocks...)))
		w.Converge(vm(disks(append(blocks, dataDisk+`; label = "late"`)...)))
		paths := map[string]bool{}
		for i, key := range []string{"vda", "db/data", "", "", "late"} {
			serial := w.cloudVM().Disks()[i].Vector["SERIAL"]
			if key != "" {
				equal(w, key, w.Get(vmAddress, "guest_paths."+key), "/dev/disk/by-id/virtio-"+serial)
				paths[serial] = true
				equal(w, "the serial fits", regexp.MustCompile(`^\w{20}$`).MatchString(serial), true)
			}
		}
		equal(w, "different paths", len(paths), 3)
		equal(w, "the path at sda", w.Get(vmAddress, "disk.2.guest_path"), "")
		equal(w, "the image's serial", w.cloudVM().Disks()[3].Vector["SERIAL"], "licensed")
		equal(w, "its path", w.Get(vmAddress, "disk.3.guest_path"), "")

		kept := w.Get(vmAddress, "disk.1.guest_path")
		w.Converge("")
		w.Converge(vm(disks(blocks...)))
		equal(w, "the kept disk's path on the next VM", w.Get(vmAddress, "disk.1.guest_path"), kept)
	})
}

func TestAnOnedThatDropsSerialsGivesNoGuestPath(t *testing.T) {
	for version, sets := range map[string]bool{"6.10.5": false, "7.0.1": false, "7.0.10": true, "7.2.0": true} {
		inCloud(t, onesim.Options{Version: version}, func(w *world) {
			w.Converge(vm(disks(bootDisk)))
			equal(w, "a path on "+version, w.Get(vmAddress, "disk.0.guest_path") != "", sets)
		})
	}
}

func TestNamesAndAttributesThatNoImageCanHaveFailThePlan(t *testing.T) {
	inProcess(t, func(w *world) {
		persistent := w.addImage("borrowed", "DATABLOCK", "YES")
		const name, metadata = `; volume_name = "x"`, `; volume_metadata = { role = "x" }`
		for block, text := range map[string]string{
			dataDisk + name:      "none of its own",
			blankDisk + metadata: "none of its own",
			persistent + name:    "none of its own",

			dataDisk + named + `; volume_name = "a/b"`:                       "does not allow",
			dataDisk + named + `; volume_name = "multidisk-draft-1"`:         "drafts and snapshots",
			dataDisk + named + `; volume_metadata = { target = "x" }`:        "meaning of its own",
			dataDisk + named + `; volume_metadata = { "a-b" = "x" }`:         "cannot store the key",
			dataDisk + named + `; volume_metadata = { a = "" }`:              "blank",
			dataDisk + named + `; volume_metadata = { a = "x", A = "y" }`:    "differ only in case",
			dataDisk + named + `; volume_metadata = { a = "<![CDATA[x]]>" }`: "cannot store text",
		} {
			w.Fails(w.Plan(vm(disks(bootDisk, block))), text)
		}
		w.Converge(vm(disks(bootDisk, dataDisk, persistent)))
		w.Fails(w.Plan(vm(disks(bootDisk, dataDisk+name, persistent))), "none of its own")
		w.Fails(w.Plan(vm(disks(bootDisk, dataDisk, persistent+metadata))), "none of its own")
		w.Fails(w.Plan(vm(disks(bootDisk, dataDisk, persistent, blankDisk+name))), "none of its own")
		w.Fails(w.Plan(vm(disks(bootDisk+named+name, dataDisk+`; keep_as = "b"`+name, persistent))), "another block")
		w.Fails(w.Plan(vm(disks(bootDisk, dataDisk+named+`; volume_name = "borrowed"`, persistent))), "is named")

		// The way out works in one apply, and the image stays the disk's own without keep_as.
		w.Converge(vm(disks(bootDisk, dataDisk+named+name+metadata, persistent)))
		equal(w, "the image", w.image(5).Name+w.image(5).Template.Get("ROLE"), "xx")
		w.Converge(vm(disks(bootDisk, dataDisk+`; volume_name = "y"; volume_metadata = { Role = "y" }`, persistent)))
		equal(w, "the image", w.image(5).Name+w.image(5).Template.Get("ROLE"), "yy")
	})
}

func TestOutsideEditsOfAnImageAreUndoneOnlyWhereTheBlockSpeaks(t *testing.T) {
	inProcess(t, func(w *world) {
		config := vm(disks(bootDisk, dataDisk+named+`; volume_metadata = { role = "data" }`))
		w.Converge(config)
		equal(w, "updates of the image", w.count("one.image.update"), 2) // its note, and then its VM
		handle := w.admin.ImageHandle(4)
		w.Must(handle.Rename(w.Context(), "mine"))
		w.Must(handle.Update(w.Context(), api.Template{{Name: "ROLE", Value: "x"}, {Name: "TEAM", Value: "y"}}, true))
		w.Converge(config)
		equal(w, "the role", w.image(4).Template.Get("ROLE"), "data")
		w.Converge(vm(disks(bootDisk, dataDisk+named)))
		now := w.image(4)
		equal(w, "the image", []string{now.Name, now.Template.Get("ROLE"), now.Template.Get("TEAM")}, []string{"mine", "", "y"})
	})
}

func TestADefaultNameNeverFailsACreate(t *testing.T) {
	config := vm(disks(bootDisk, dataDisk+named+`; label = "data"`))
	inProcess(t, func(w *world) {
		w.addImage("db-data", "DATABLOCK", "NO")
		w.Converge(config)
		equal(w, "the name", w.image(5).Name, "db-data-5")
	})
	inProcess(t, func(w *world) {
		w.strike("one.image.rename", 0, sim.Forbidden)
		w.warns(w.Apply(config), "could not be renamed")
		w.Converge(config)
		w.Fails(w.Apply(vm(disks(bootDisk, dataDisk+named+`; label = "data"; volume_name = "x"`))), "renaming image 4")
	})
}

func TestARestoredDiskTakesOverItsName(t *testing.T) {
	for _, policy := range []string{discard, keep} {
		inProcess(t, func(w *world) {
			block := dataDisk + named + `; label = "data"; volume_name = "orders"; volume_metadata = { role = "data" }`
			w.Converge(vm(policy, disks(bootDisk, block)))
			id, err := w.admin.SaveDisk(w.Context(), 0, 1, "multidisk-snapshot-manual-0-set-0-1")
			w.Must(err)
			w.one.Core().Settle()
			equal(w, "the snapshot", id, 5)
			w.Must(w.admin.SetImagePersistent(w.Context(), id, false))
			tags := api.Template{{Name: "MULTIDISK_SNAPSHOT", Vector: api.Vector{"IMAGE_ID": "5"}}}
			w.Must(w.admin.ImageHandle(id).Update(w.Context(), tags, true))
			w.Converge(vm(policy, disks(bootDisk, block+`; restore_from = "5"`)))
			equal(w, "the new image", w.image(6).Name+" "+w.image(6).Template.Get("ROLE"), "orders data")
			if policy == keep {
				equal(w, "the old image", w.image(4).Name, "orders-4")
			}
		})
	}
}

func TestNoDiskTakesTheNameOfItsNeighbour(t *testing.T) {
	inProcess(t, func(w *world) {
		kept := func(as, name string) string {
			return fmt.Sprintf("%s; keep_as = %q; volume_name = %q", dataDisk, as, name)
		}
		w.Converge(vm(disks(bootDisk, kept("a", "x"), kept("b", "y"))))
		w.Fails(w.Plan(vm(disks(bootDisk, kept("a", "y"), kept("b", "x")))), "in an earlier apply")
		w.Fails(w.Plan(vm(disks(bootDisk, kept("a", "x"), kept("c", "y")))), "in an earlier apply")
		w.Converge(vm(disks(bootDisk, kept("a", "x")+`; cache = "none"`, kept("b", "z"))))
		w.Converge(vm(discard, disks("image_id = 3", kept("a", "x"), kept("b", "z"))))
		equal(w, "the names", w.image(4).Name+w.image(5).Name, "xz")
	})
}

func TestARestrictedSerialIsLeftOut(t *testing.T) {
	for _, template := range []string{"", "template_id = 1"} {
		inCloud(t, onesim.Options{RestrictedSerial: true}, func(w *world) {
			_, err := w.one.AddTemplate("public", `CPU="1" MEMORY="128" DISK=[IMAGE_ID="1"]`)
			w.Must(err)
			w.Provider = strings.NewReplacer(onesim.AdminPassword, onesim.RegularPassword, onesim.AdminName, onesim.RegularName).Replace(w.Provider)
			w.Converge(vm(template, disks(bootDisk)))
			w.Converge(vm(template, disks(bootDisk, dataDisk)))
			equal(w, "disks", len(w.cloudVM().Disks()), 2)
			equal(w, "the paths", w.Get(vmAddress, "disk.0.guest_path")+w.Get(vmAddress, "disk.1.guest_path"), "")
		})
	}
}

func TestNamesAndAttributesArriveWhicheverWriteFails(t *testing.T) {
	kept := func(as, name string) string {
		return fmt.Sprintf("%s; keep_as = %q; volume_name = %q; volume_metadata = { %[3]s = \"1\" }", dataDisk, as, name)
	}
	for _, fault := range []sim.Fault{sim.Forbidden, sim.LostReply, sim.ServerError} {
		for skip, more := 0, true; more; skip++ {
			inProcess(t, func(w *world) {
				w.Converge(vm(disks(bootDisk, kept("a", "OLD"))))
				w.Must(w.one.Write(w.one.Disks()[0].Identity, "rows"))
				config, writes := vm(disks(bootDisk, kept("a", "X"), kept("b", "Y"))), 0
				w.one.Core().Inject(sim.Rule{Fault: fault, Match: func(r sim.Request) bool {
					if r.Kind.IsWrite() {
						writes++
					}
					return r.Kind.IsWrite() && writes == skip+1
				}})
				w.Apply(config)
				more = writes > skip
				w.one.Core().Heal()
				w.Converge(config)
				for i, name := range []string{"X", "Y"} {
					image := w.image(w.cloudVM().Disks()[i+1].Image())
					equal(w, fmt.Sprint(fault, " at write ", skip), image.Name+image.Template.Get(name)+image.Template.Get("OLD"), name+"1")
				}
				equal(w, "the data", w.places(), "rows@0/vdb")
				equal(w, "disks", len(w.one.Disks()), 3)
			})
		}
	}
}
