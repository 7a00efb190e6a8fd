package stacksim

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// diskView shows each disk's size in GiB, device and contents.
func (w *world) diskView() []string {
	return each(w.Disks(), func(d sim.Disk) string {
		return fmt.Sprintf("%d:%s:%s", d.MiB>>10, strings.TrimPrefix(d.Device, "/dev/"), d.Contents)
	})
}

func (w *world) writeAll() {
	for i, d := range w.Disks() {
		w.must(w.Write(d.Identity, string(rune('a'+i))))
	}
}

func TestWhatSurvives(t *testing.T) {
	doomed := then(apart, attachLine(`, "delete_on_termination": true`))
	rebuild := `{"rebuild": {"imageRef": "` + SecondImageID + `"}}`
	for _, test := range []struct {
		name     string
		begin    func(*world)
		requests []string
		want     string
	}{
		{"an attached volume outlives its server", together, []string{deleteServerLine}, "[2::b]"},
		{"delete_on_termination", doomed, []string{deleteServerLine}, "[]"},
		{"delete_on_termination is skipped for a snapshot", doomed, []string{snapshotLine, deleteServerLine}, "[2::b]"},
		{"delete_on_termination is lost on detach", doomed, []string{detachLine, attachLine(""), deleteServerLine}, "[2::b]"},
		{"delete_on_termination changed in place", bootedFromVolume, []string{"PUT " + nova +
			`/servers/{s}/os-volume_attachments/{v} @2.85 {"volumeAttachment": {"volumeId": "{v}", "delete_on_termination": false}}`,
			deleteServerLine}, "[2::a]"},
		{"a stranded record dooms a detached volume", func(w *world) { doomed(w); w.must(w.StrandNextDetach(w.s)) },
			[]string{detachLine, deleteServerLine}, "[]"},
		{"a resize grows the local root", together, []string{actionLine(resizeBody), actionLine(`{"confirmResize": null}`)}, "[2:vda:a 2:vdb:b]"},
		{"a rebuild replaces the local root", together, []string{actionLine(rebuild)}, "[2:vdb:b 1:vda:]"},
		{"a rebuild at 2.93 wipes the root volume", bootedFromVolume, []string{actionLine("@2.93 " + rebuild)}, "[2:vda:]"},
		{"a clone has its source's data", apart, []string{"POST " + cinder + `/volumes {"volume": {"source_volid": "{v}"}}`}, "[1:vda:a 2::b 2::b]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, Options{})
			test.begin(w)
			w.writeAll()
			then(nothing, test.requests...)(w)
			w.equal(w.diskView(), test.want)
		})
	}
}

func TestSnapshotsAndBackupsCarryData(t *testing.T) {
	w := newWorld(t, Options{})
	w.newVolume(`"size": 2`)
	w.writeAll()
	snapshot := w.do(snapshotLine).doc("snapshot").text("id")
	backup, err := w.AddBackup(w.v)
	w.must(err)
	w.must(w.Write(w.Disks()[0].Identity, "later"))
	w.newVolume(`"size": 3, "snapshot_id": "` + snapshot + `"`)
	w.newVolume(`"size": 4, "backup_id": "` + backup + `"`)
	w.do("POST " + cinder + `/volumes @3.46 {"volume": {"size": 5, "backup_id": "` + backup + `"}}`) // silently blank
	w.equal(w.diskView(), "[2::later 3::a 4::a 5::]")
}

func TestDeviceNames(t *testing.T) {
	for _, test := range []struct{ name, fields, wanted, want string }{
		{"libvirt ignores the request", "", "/dev/vdx", "/dev/vdb"},
		{"libvirt passes over a name in use", "", "/dev/vda", "/dev/vdb"},
		{"generic naming keeps the letter", `"metadata": {"lab_devices": "generic"}`, "/dev/vdk", "/dev/sdk"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, Options{})
			w.newServer(test.fields)
			w.newVolume(`"size": 1`)
			for range 2 { // a freed name is reused
				w.equal(w.do(attachLine(`, "device": "` + test.wanted + `"`)).doc("volumeAttachment")["device"], test.want)
				w.do(detachLine)
			}
		})
	}
}

func TestBootVolumesGiveTheirClues(t *testing.T) {
	w := newWorld(t, Options{})
	w.newVolume(`"size": 1, "name": "existing"`)
	w.newServer("", blankEntry, blankEntry, bootEntry, `{"source_type": "volume", "destination_type": "volume", "uuid": "{v}", "boot_index": -1}`)
	attachments := w.start("GET " + nova + "/servers/{s}/os-volume_attachments").docs("volumeAttachments")
	w.equal(column(attachments, "device"), "[/dev/vdc /dev/vdd /dev/vda /dev/vdb]")
	volumes := each(attachments, func(a doc) doc { return w.start("GET " + cinder + "/volumes/" + a.text("volumeId")).doc("volume") })
	w.equal(column(volumes, "name"), w.fill("[{s}-blank-vol {s}-blank-vol  existing]"))
	w.equal(volumes[2].doc("volume_image_metadata")["image_id"], ImageID)
	if times := each([]doc{volumes[2], volumes[0], volumes[1]}, func(v doc) string { return v.text("created_at") }); !slices.IsSorted(times) || times[1] == times[2] {
		t.Errorf("the image's volume and the blank ones were made at %v", times)
	}
}

func TestLocalDisksComeFromTheFlavor(t *testing.T) {
	w := newWorld(t, Options{})
	w.newServer(`"flavorRef": "3"`)
	w.equal(each(w.Disks(), func(d sim.Disk) string { return fmt.Sprint(d.MiB, d.Device, d.Boot, d.DiesWithVM) }),
		"[2048/dev/vdatrue true 4096/dev/vdbfalse true 512/dev/vdcfalse true]")
	w.equal(w.start("GET "+nova+"/servers/{s}/os-volume_attachments").list("volumeAttachments"), "[]")
}

func TestAnAdministratorActsAtOnceAndUnlogged(t *testing.T) {
	w := newWorld(t, Options{})
	w.s = w.SeedVMs(1)[0]
	disks := w.Disks()
	w.must(w.GrowDisk(disks[1].Identity, 7<<10))
	w.must(w.DetachDisk(disks[2].Identity))
	_, err := w.AttachDisk(w.s, 5<<10)
	w.must(err)
	w.equal(w.diskView(), "[2:vda: 7:vdb: 4:: 5:vdc:]")
	if w.DetachDisk(disks[0].Identity) == nil || w.GrowDisk(disks[1].Identity, 1<<10) == nil || w.DeleteVM(nobody) == nil {
		t.Error("an impossible change was made")
	}
	w.must(w.DeleteVM(w.s))
	w.equal(w.diskView(), "[4:: 5::]")
	w.equal(len(w.VMs())+len(w.Core().Requests()), 0)
}

func TestResetVolumesRepairsAFailedExtend(t *testing.T) {
	w := newWorld(t, Options{})
	stuck(w)
	w.ResetVolumes()
	w.equal(w.trace(sizeView), "in-use 2")
}

func TestTheLogNamesKindsAndObjects(t *testing.T) {
	w := newWorld(t, Options{})
	then(together, extendLine("3.42", 3), detachLine, actionLine(`{"os-stop": null}`), "GET "+nova+"/servers/{s}")(w)
	w.equal(each(w.Core().Requests(), func(r sim.Request) string { return string(r.Kind) + ":" + r.VM + ":" + r.Disk }),
		w.fill("[create VM:: create disk:: attach disk:{s}:{v} grow disk::{v} detach disk:{s}:{v} stop VM:{s}: read:{s}:]"))
	w.equal(w.VMs(), []sim.VM{{ID: w.s, Name: "probe", Type: "lab.small", Stops: 1}})
}
