package openstack_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const shelved, dies = `power_state = "shelved_offloaded"`, "delete_on_termination = true"

// Nova deletes a volume with delete_on_termination when it is detached from a shelved server.
func TestShelvedServerGivesUpItsVolumesWhole(t *testing.T) {
	e := anywhere(t)
	keep := block("disk_policy", `on_discard = "keep"`)
	e.Apply(server(e, shelved, blank(2, dies), blank(3, dies)))
	var kept []string
	for _, b := range e.Blocks() {
		kept = append(kept, b.Get("volume_id").String())
	}
	e.Converge(server(e, shelved, keep, blank(3, dies)))
	expect(e, call(e, "volumev3", "GET", "volumes/"+kept[0], nil), map[string]string{"volume.status": "available"})
	expect(e, call(e, "volumev3", "GET", "volumes/"+kept[1], nil), map[string]string{"volume.status": "reserved"})
	call(e, "volumev3", "DELETE", "volumes/"+kept[0], nil)

	e.Log("it takes a new one too, and wakes with both")
	e.Converge(server(e, shelved, blank(3, dies), blank(4, dies)))
	e.Converge(server(e, blank(3, dies), blank(4, dies)))
	for _, id := range []string{kept[1], e.Blocks()[1].Get("volume_id").String()} {
		expect(e, call(e, "volumev3", "GET", "volumes/"+id, nil), map[string]string{"volume.status": "in-use"})
	}
}

func TestEditsOfAShelvedServerWorkOrFailEarly(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		alone := hcl(data, "size = 1")
		w.Converge(small(blank(2)) + alone)
		w.Converge(small(blank(2)) + alone + w.link())
		w.Converge(small(shelved, blank(2)) + alone + w.link())
		w.Fails(w.Plan(small(shelved, blank(3))+alone+w.link()), "while the server is shelved")
		w.Fails(w.Plan(small(blank(2, `volume_type = "fast"`))+alone+w.link()), "while the server is shelved")
		w.Fails(w.Plan(strings.Replace(small(shelved, blank(2)), "lab.small", "lab.large", 1)+alone+w.link()), "only while it is active or shutoff")
		w.Fails(w.Apply(small(shelved, blank(2))+hcl(data, "size = 2")+w.link()), "shelved server")

		w.Converge(small(shelved, blank(2), blank(4, dies)) + alone)
		added := w.Get(vm, "block_device.1.volume_id")
		w.Converge(small(shelved, blank(2), block("disk_policy", `on_discard = "keep"`)) + alone)
		w.Converge(small(blank(2)) + alone)
		for id, want := range map[string]string{w.Get(data, "id"): "", added: "", w.Get(vm, "block_device.0.volume_id"): w.Get(vm, "id")} {
			if !slices.ContainsFunc(w.cloud.Disks(), func(d sim.Disk) bool { return d.ID == id && d.VM == want }) {
				w.Errorf("want volume %s on %q, and the cloud has %+v", id, want, w.cloud.Disks())
			}
		}
	})
}

func TestOlderCloudCannotKeepAShelvedServersDyingVolume(t *testing.T) {
	inProcess(t, stacksim.Options{MaxCompute: "2.79"}, func(w *world) {
		w.Converge(small(shelved, blank(2, dies)))
		w.Fails(w.Plan(small(shelved, block("disk_policy", `on_discard = "keep"`))), "2.85")
	})
}

// A shelved server takes no tag, so only the volume's metadata shows whose it is.
func TestAdditionToAShelvedServerIsResumed(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small(shelved))
		before := w.State
		w.Converge(small(shelved, blank(2)))
		made := w.Get(vm, "block_device.0.volume_id")
		w.State = before // the apply was killed
		if w.Converge(small(shelved, blank(2))); w.Get(vm, "block_device.0.volume_id") != made {
			w.Errorf("the first try made %s, and the cloud now has %+v", made, w.cloud.Disks())
		}
	})
}

func TestStoppedServerIsResizedBeforeItStarts(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		policy := block("disk_policy", `on_downtime = "error"`)
		w.Converge(small(policy, `power_state = "shutoff"`))
		before := w.cloud.VMs()[0]
		w.Converge(strings.Replace(small(policy), "lab.small", "lab.large", 1))
		if now := w.cloud.VMs()[0]; !now.Running || now.Type != "lab.large" || now.Stops != before.Stops {
			w.Errorf("the server was %+v, and is %+v", before, now)
		}
	})
}

// afterThePlan runs something between the plan and the apply, whose provider logs in anew.
func (w *world) afterThePlan(do func()) {
	logins := 0
	w.Intercept = func(_, _ string, _ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/auth/tokens") {
			if logins++; logins == 2 {
				do()
			}
		}
		return false
	}
}

func TestServerStartedSinceThePlanIsNotRestartedUnannounced(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		const off = `power_state = "shutoff"`
		w.Converge(small(off))
		before := w.cloud.VMs()[0]
		w.afterThePlan(func() { w.Converge(small()) })
		w.Fails(w.Apply(strings.Replace(small(off, blank(2)), "lab.small", "lab.large", 1)), "plan again")
		if now := w.cloud.VMs()[0]; !now.Running || now.Type != "lab.small" || now.Stops != before.Stops || len(w.Get(vm, "block_device.0.volume_id")) > 0 {
			w.Errorf("the server was %+v, and is %+v", before, now)
		}
	})
}

func TestThePreviewSaysThatAFlavorGrowsTheLocalRoot(t *testing.T) {
	for _, power := range []string{"active", "shutoff"} {
		inProcess(t, stacksim.Options{}, func(w *world) {
			config := small(`power_state = "` + power + `"`)
			w.Converge(config)
			preview := strings.Join(w.Converge(strings.Replace(config, "lab.small", "lab.large", 1)).Warnings, "\n")
			if !strings.Contains(preview, "local-root  grow  1 GiB -> 2 GiB, with the flavor") || w.cloud.Disks()[0].MiB != 2048 {
				w.Errorf("%s: the disks are %+v after the preview %q", power, w.cloud.Disks(), preview)
			}
		})
	}
}
