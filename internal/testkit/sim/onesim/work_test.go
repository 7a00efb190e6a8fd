package onesim

import (
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestWorkPassesThroughStates(t *testing.T) {
	tests := map[string]struct {
		from  State
		fault sim.Fault
		call  request
		want  string // STATE/LCM_STATE right after the call, and after each stage
	}{
		"resize":            {Running, "", req("vm.diskresize", 0, 1, "4096"), "3/62 3/3"},
		"resize when off":   {Poweroff, "", req("vm.diskresize", 0, 1, "4096"), "3/63 8/0"},
		"resize undeployed": {Undeployed, "", req("vm.diskresize", 0, 1, "4096"), "3/64 9/0"},
		"attach":            {Running, "", req("vm.attach", 0, "DISK=[IMAGE_ID=0]"), "3/17 3/3"},
		"attach when off":   {Poweroff, "", req("vm.attach", 0, "DISK=[IMAGE_ID=0]"), "3/33 8/0"},
		"detach when off":   {Poweroff, "", req("vm.detach", 0, 1), "3/34 8/0"},
		"save":              {Running, "", req("vm.disksaveas", 0, 1, "x", "", -1), "3/26 3/3 3/3"},
		"NIC":               {Running, "", req("vm.detachnic", 0, 0), "3/25 3/3"},
		"context":           {Running, "", req("vm.updateconf", 0, "CONTEXT=[B=2]", 1), "3/17 3/3"},
		"memory":            {Running, "", req("vm.resize", 0, "MEMORY=256", false), "3/66 3/3"},
		"poweroff":          {Running, "", req("vm.action", "poweroff-hard", 0), "3/3 3/18 8/0"},
		"resume":            {Poweroff, "", req("vm.action", "resume", 0), "8/0 3/20 3/3"},
		"release":           {Hold, "", req("vm.action", "release", 0), "2/0 1/0 3/0 3/1 3/2 3/3"},
		"terminate":         {Running, "", req("vm.action", "terminate", 0), "3/3 3/12 3/11 6/0"},
		"failed start":      {Hold, sim.WorkFails, req("vm.action", "release", 0), "2/0 1/0 3/0 3/1 3/39"},
		"failed poweroff":   {Running, sim.WorkFails, req("vm.action", "poweroff", 0), "3/3 3/18 3/3"},
		"failed terminate":  {Poweroff, sim.WorkFails, req("vm.action", "terminate", 0), "8/0 3/11 3/40"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := withVM0(t, Options{})
			r.check(r.SetState("0", test.from))
			r.strike(test.fault)
			r.start(test.call.method, test.call.args...)
			var seen []string
			for more := true; more; more = r.step() {
				info := flatten(t, r.start("vm.info", 0))
				seen = append(seen, info["STATE"]+"/"+info["LCM_STATE"])
			}
			if got := strings.Join(seen, " "); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestDriverFailureRollsBack(t *testing.T) {
	for _, fault := range []sim.Fault{sim.WorkFails, sim.WorkVanishes} {
		for _, q := range []request{
			req("vm.diskresize", 0, 1, "4096"), req("vm.attach", 0, "DISK=[IMAGE_ID=2]"), req("vm.detach", 0, 1),
			req("vm.attachnic", 0, "NIC=[NETWORK_ID=0]"), req("vm.detachnic", 0, 0), req("vm.resize", 0, "MEMORY=256", false),
			req("vm.disksnapshotcreate", 0, 1, "s"),
		} {
			t.Run(string(fault)+"/"+q.method, func(t *testing.T) {
				r := withVM0(t, Options{})
				want, disks := flatten(t, r.start("vm.info", 0)), r.Disks()
				delete(want, "USER_TEMPLATE")
				want["TEMPLATE/DISK[3]/SIZE"], want["TEMPLATE/NIC[1]/IP"], want["USER_TEMPLATE/ERROR"] = absent, absent, absent
				if fault == sim.WorkFails {
					want["USER_TEMPLATE/ERROR"] = "...: " + sim.FailureText
				}
				r.strike(fault)
				r.do(q.method, q.args...)
				r.expect(want, "vm.info", 0)
				r.expect(fields{"STATE": "1"}, "image.info", 2)
				if got := r.Disks(); !slices.Equal(got, disks) {
					t.Errorf("disks = %v, want %v", got, disks)
				}
			})
		}
	}
}

func TestErrorOutlivesLaterSuccess(t *testing.T) {
	r := withVM0(t, Options{})
	resize := func(fault sim.Fault) string {
		r.strike(fault)
		r.do("vm.diskresize", 0, 1, "4096")
		return flatten(t, r.start("vm.info", 0))["USER_TEMPLATE/ERROR"]
	}
	first, second, stale := resize(sim.WorkFails), resize(sim.WorkFails), resize(sim.NoFault)
	if first == "" || second == first || stale != second {
		t.Errorf("ERROR was %q, then %q, and after a success %q", first, second, stale)
	}
}

func TestResizeShowsItsSizeBeforeTheDiskHasIt(t *testing.T) {
	r := withVM0(t, Options{})
	r.start("vm.diskresize", 0, 1, "4096")
	r.expect(fields{"TEMPLATE/DISK[1]/SIZE": "4096", "TEMPLATE/DISK[1]/SIZE_PREV": "2048", "TEMPLATE/DISK[1]/RESIZE": "YES"}, "vm.info", 0)
	during := r.Disks()[1]
	r.settle()
	r.expect(fields{"TEMPLATE/DISK[1]/ORIGINAL_SIZE": "1024", "TEMPLATE/DISK[1]/MARK": "a", "TEMPLATE/DISK[1]/RESIZE": absent}, "vm.info", 0)
	if after := r.Disks()[1]; during.MiB != 2048 || after.MiB != 4096 || after.Identity != during.Identity {
		t.Errorf("the disk was %+v, then %+v", during, after)
	}
}

func TestDetachDestroysDataAndFreesIDAndTarget(t *testing.T) {
	r := withVM0(t, Options{})
	r.do("vm.attach", 0, "DISK=[IMAGE_ID=0]")
	old := r.Disks()[3]
	r.check(r.Write(old.Identity, "rows"))
	r.do("vm.detach", 0, 4)
	r.do("vm.attach", 0, "DISK=[IMAGE_ID=0,DISK_ID=9]")
	disks := r.Disks()
	if got := disks[3]; len(disks) != 4 || got.ID != "4" || got.Device != old.Device || got.Identity == old.Identity || got.Contents != "" {
		t.Errorf("after %+v came %+v", old, disks[3:])
	}
	if r.Write(old.Identity, "more") == nil {
		t.Error("the destroyed disk took a write")
	}
}

func TestPersistentImageKeepsDataAndGrowth(t *testing.T) {
	for name, test := range map[string]struct {
		options   Options
		sizeInUse string
		release   request
	}{
		"detach":            {Options{}, "2048", req("vm.detach", 0, 4)},
		"copying datastore": {Options{CopyingDatastore: true}, "512", req("vm.action", "terminate", 0)},
	} {
		t.Run(name, func(t *testing.T) {
			r := withVM0(t, test.options)
			r.do("image.allocate", persistentImage, 1)
			identity := r.Disks()[3].Identity
			r.do("vm.attach", 0, "DISK=[IMAGE_ID=4]")
			r.check(r.Write(identity, "rows"))
			r.do("vm.diskresize", 0, 4, "2048")
			r.expect(fields{"STATE": "8", "SIZE": test.sizeInUse}, "image.info", 4)
			want := sim.Disk{Identity: identity, ID: "4", VM: "0", Device: "vdc", MiB: 2048, Contents: "rows"}
			if got := r.Disks()[3:]; !slices.Equal(got, []sim.Disk{want}) {
				t.Errorf("attached: got %+v, want %+v", got, want)
			}
			r.do(test.release.method, test.release.args...)
			r.expect(fields{"STATE": "1", "SIZE": "2048"}, "image.info", 4)
			want.VM, want.Device = "", ""
			if got := r.Disks(); !slices.Contains(got, want) {
				t.Errorf("released: got %+v, want %+v", got, want)
			}
		})
	}
}

func TestDetachLeavesTheSizeOfACopiedImage(t *testing.T) {
	r := withVM0(t, Options{CopyingDatastore: true})
	r.do("image.allocate", persistentImage, 1)
	r.do("vm.attach", 0, "DISK=[IMAGE_ID=4]")
	r.do("vm.diskresize", 0, 4, "2048")
	r.do("vm.detach", 0, 4)
	r.expect(fields{"STATE": "1", "SIZE": "512"}, "image.info", 4)
}

func TestSavedImageCarriesContents(t *testing.T) {
	r := withVM0(t, Options{})
	r.check(r.Write(r.Disks()[1].Identity, "rows"))
	r.strike(sim.WorkFails)
	r.do("vm.disksaveas", 0, 1, "failed", "", -1)
	r.expect(fields{"STATE": "5", "TEMPLATE/ERROR": "..." + sim.FailureText}, "image.info", 4)

	r.start("vm.disksaveas", 0, 1, "kept", "", -1)
	r.step()
	r.expect(fields{"STATE": "4"}, "image.info", 5)
	r.do("vm.detach", 0, 1)
	r.do("image.clone", 5, "copy", -1)
	r.do("vm.attach", 0, "DISK=[IMAGE=copy]")
	var holders []string
	for _, d := range r.Disks() {
		if d.Contents == "rows" && d.MiB == 2048 {
			holders = append(holders, d.VM+"/"+d.ID)
		}
	}
	if want := []string{"/5", "/6", "0/4"}; !slices.Equal(holders, want) {
		t.Errorf("the contents are in %v, want %v", holders, want)
	}
}

func TestRevertPutsBackSizeAndContents(t *testing.T) {
	r := withVM0(t, Options{})
	before := r.Disks()[1]
	r.do("vm.disksnapshotcreate", 0, 1, "s")
	r.do("vm.diskresize", 0, 1, "4096")
	r.check(r.Write(before.Identity, "later"))
	r.do("vm.action", "poweroff", 0)
	r.do("vm.disksnapshotrevert", 0, 1, 0)
	r.expect(fields{"TEMPLATE/DISK[1]/SIZE": "2048"}, "vm.info", 0)
	if got := r.Disks()[1]; got != before {
		t.Errorf("got %+v, want %+v", got, before)
	}
}

func TestVMWaitsForItsImage(t *testing.T) {
	for fault, want := range map[sim.Fault]string{sim.NoFault: "3", sim.WorkVanishes: "11"} {
		r := newRig(t, Options{})
		r.strike(fault)
		r.start("image.allocate", persistentImage, 1)
		r.start("vm.allocate", capacity+"DISK=[IMAGE_ID=4]")
		r.expect(fields{"STATE": "10"}, "vm.info", 0)
		r.settle()
		r.expect(fields{"STATE": want}, "vm.info", 0)
	}
}
