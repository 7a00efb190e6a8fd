package audit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/audit"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

type world struct {
	*acctest.World
	*acctest.Cloud
	sim sim.Cloud
}

func on(t *testing.T, cloud *acctest.Cloud, test func(w world)) {
	acctest.InWorld(t, cloud, cloud.NewSim, func(w *acctest.World, s sim.Cloud) { test(world{w, cloud, s}) })
}

func each(t *testing.T, test func(w world)) {
	for _, cloud := range acctest.Clouds {
		t.Run(cloud.Name, func(t *testing.T) { on(t, cloud, test) })
	}
}

type finding struct {
	Kind, File, Address, ID, Detail string
	MiB                             int64 `json:"size_mib"`
}

type result struct {
	Findings []finding
	Dies     []finding `json:"dies_with_vm"`
	Totals   map[string]struct {
		MiB int64 `json:"size_mib"`
	}
	Errors   []string
	status   int
	requests []sim.Request
}

// run runs the command on some states, and checks that it writes nothing.
func (w world) run(format string, states ...[]byte) (status int, output string, requests []sim.Request) {
	w.Helper()
	args := []string{"-format", format}
	for i, state := range states {
		args = append(args, filepath.Join(w.TempDir(), fmt.Sprint(i, ".tfstate")))
		w.Must(os.WriteFile(args[len(args)-1], state, 0o600))
	}
	w.sim.Core().Settle()
	before := len(w.sim.Core().Requests())
	var stdout, stderr strings.Builder
	status = audit.Main(w.Context(), args, bytes.NewReader(w.State.File()), &stdout, &stderr)
	requests = w.sim.Core().Requests()[before:]
	for _, request := range requests {
		if request.Kind.IsWrite() {
			w.Errorf("the audit has sent %+v", request)
		}
	}
	if (status == 2) != (stderr.Len() > 0) {
		w.Errorf("the status is %d, with the errors %q", status, stderr.String())
	}
	return status, stdout.String(), requests
}

func (w world) audit(states ...[]byte) (r result) {
	w.Helper()
	status, output, requests := w.run("json", states...)
	w.Must(json.Unmarshal([]byte(output), &r))
	r.status, r.requests = status, requests
	return r
}

// expect compares the findings, each as its kind and its size in GiB.
func (w world) expect(r result, want ...string) {
	w.Helper()
	var got []string
	for _, f := range r.Findings {
		got = append(got, fmt.Sprint(f.Kind, " ", f.MiB/1024))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || r.status != min(len(want), 1) {
		w.Errorf("want %q; got the status %d with %+v and the errors %q", want, r.status, r.Findings, r.Errors)
	}
}

func (w world) expectError(r result, text string) {
	w.Helper()
	if r.status != 2 || len(r.Findings) > 0 || !strings.Contains(strings.Join(r.Errors, "\n"), text) {
		w.Errorf("want an error with %q; got the status %d with %+v and %q", text, r.status, r.Findings, r.Errors)
	}
}

func (w world) vm(disks ...acctest.Disk) string { return w.Config("db", acctest.VM{Disks: disks}) }

func (w world) diskOf(gib int64) sim.Disk {
	disks := w.sim.Disks()
	return disks[slices.IndexFunc(disks, func(d sim.Disk) bool { return d.MiB == gib*1024 })]
}

func (w world) volumeAddress() string {
	return strings.Trim(strings.Fields(w.Volume("loose"))[1], `"`) + ".loose"
}

// asUpstream takes out what upstream does not write.
func (w world) asUpstream() []byte {
	var state acctest.Value
	w.Must(json.Unmarshal(w.State.File(), &state.Raw))
	for _, resource := range state.Get("resources").List() {
		attributes := resource.Get("instances.0.attributes")
		delete(attributes.Raw.(map[string]any), "origin")
		blocks := attributes.Get("block_device").List()
		for _, mapping := range attributes.Get("block_device_mappings").List() {
			blocks = append(blocks, mapping.Get("bsu").List()...)
		}
		for _, block := range blocks {
			maps.DeleteFunc(block.Raw.(map[string]any), func(name string, _ any) bool {
				return name == "volume_id" || strings.HasPrefix(name, "computed_")
			})
		}
	}
	return []byte(state.String())
}

func TestACleanFleetShowsOnlyWhatWouldDie(t *testing.T) {
	each(t, func(w world) {
		builtin := fmt.Sprintf("resource %q \"plain\" {\n%s\n%s\n}\n",
			w.VMType, w.Arguments("plain", false), w.OwnBootDisk)
		config := w.vm(acctest.Disk{GiB: 3, Label: "data"}, acctest.Disk{GiB: 4, KeepAs: "db"}) + w.Volume("loose")
		w.Converge(config)
		r := w.audit()
		w.expect(r)
		if len(r.Dies) != 2 || r.Totals["dies_with_vm"].MiB != 13*1024 {
			w.Errorf("these would die: %+v", r.Dies)
		}
		config += builtin + w.Snapshot(fmt.Sprintf("vm_id = %q", w.Get(w.Address(), "id")), `disks = ["data"]`)
		w.Converge(config)
		w.expect(w.audit())

		restored := acctest.Disk{GiB: 3, Label: "data", RestoreFrom: w.Get("multidisk_snapshot.it", "ids.data")}
		w.Converge(config + w.Named("copy", "copy", acctest.VM{Disks: []acctest.Disk{restored}}))
		if r = w.audit(); !slices.ContainsFunc(r.Dies, func(f finding) bool {
			return f.Address == w.VMType+".copy" && f.MiB == 3*1024
		}) {
			w.Errorf("the restored disk is not among %+v", r.Dies)
		}
		w.expect(r)
	})
}

func TestChangesOutsideTerraform(t *testing.T) {
	each(t, func(w world) {
		w.Converge(w.vm(acctest.Disk{GiB: 3}, acctest.Disk{GiB: 4, KeepAs: "db"}))
		w.Must(w.sim.GrowDisk(w.diskOf(3).Identity, 6*1024))
		_, err := w.sim.AttachDisk(w.Get(w.Address(), "id"), 7*1024)
		w.Must(err)
		w.Must(w.sim.DetachDisk(w.diskOf(4).Identity))
		w.expect(w.audit(), "size_differs 6", "unmanaged 7", "detached 4")
	})
}

func TestWhatIsGone(t *testing.T) {
	each(t, func(w world) {
		config := w.vm(acctest.Sizes(3)...)
		w.Converge(config)
		w.Converge(config + w.Volume("loose") + w.Snapshot(fmt.Sprintf("vm_id = %q", w.Get(w.Address(), "id"))))
		old, upstream := w.State.File(), w.asUpstream()
		w.Converge(w.Config("db", acctest.VM{Policy: `on_discard = "delete"`}))
		want := []string{"gone 3", "gone 1", "gone 10", "gone 3"}
		w.expect(w.audit(old), want...)
		if w.Cloud == acctest.OpenStack { // upstream's block is found missing by the pairing
			w.expect(w.audit(upstream), want...)
		}

		w.Must(w.sim.DeleteVM(w.Get(w.Address(), "id")))
		if r := w.audit(); r.status != 1 || !slices.ContainsFunc(r.Findings, func(f finding) bool {
			return f.Kind == "gone" && f.ID == w.Get(w.Address(), "id") && f.Detail == "the VM is gone"
		}) {
			w.Errorf("the VM is not gone in %+v", r)
		}
		w.expectError(w.audit(w.asUpstream()), "wrong credentials")
	})
}

func TestOtherCredentialsProveNothing(t *testing.T) {
	each(t, func(w world) {
		w.Converge(w.vm(acctest.Sizes(3)...) + w.Volume("loose"))
		for name, value := range w.OtherProject {
			w.Setenv(name, value)
		}
		w.expectError(w.audit(), "the credentials lead to")
		w.expectError(w.audit(w.asUpstream()), "")
	})
}

func TestAReusedIDIsAnotherObject(t *testing.T) {
	on(t, acctest.OpenNebula, func(w world) {
		w.Converge(w.vm() + w.Volume("loose"))
		older := regexp.MustCompile(`"created":"\d+"`).ReplaceAll(w.State.File(), []byte(`"created":"1"`))
		w.expect(w.audit(older), "gone 0", "gone 1")
		w.expectError(w.audit(bytes.ReplaceAll(older, []byte("/RPC2"), []byte("/other"))), "the credentials lead to")
	})
}

func TestAnEmptyListProvesNothing(t *testing.T) {
	aboutDisks := func(r sim.Request) bool { return r.Call != "ReadAccounts" }
	each(t, func(w world) {
		w.Converge(w.vm(acctest.Disk{GiB: 3}, acctest.Disk{GiB: 4, KeepAs: "db"}) + w.Volume("loose"))
		for skip := range len(w.audit().requests) {
			w.sim.Core().Inject(sim.Rule{Fault: sim.EmptyList, Skip: skip, Times: 3, Match: aboutDisks})
			w.expect(w.audit())
			w.sim.Core().Heal()
		}
		w.sim.Core().Inject(sim.Rule{Fault: sim.EmptyList, Match: aboutDisks})
		if r := w.audit(); w.Cloud != acctest.Outscale {
			w.expect(r)
		} else if r.status != 2 {
			w.Errorf("lists that stay empty give %+v", r)
		}
	})
}

func TestAFailedRequestIsAnError(t *testing.T) {
	each(t, func(w world) {
		w.Converge(w.vm())
		for _, fault := range []sim.Fault{sim.ServerError, sim.Forbidden, sim.Hang} {
			w.sim.Core().Inject(sim.Rule{Fault: fault})
			w.expectError(w.audit(), w.Name)
			w.sim.Core().Heal()
		}
	})
}

func TestOtherStatesAreOwners(t *testing.T) {
	each(t, func(w world) {
		if w.Attachment == nil {
			w.Converge(strings.Replace(w.Volume("loose"), "size =", "persistent = true\nsize =", 1))
			image, other := w.Get(w.volumeAddress(), "id"), w.State.File()
			w.State = nil
			w.Converge(w.Config("db", acctest.VM{Extra: "disk {\nimage_id = " + image + "\n}"}))
			var state acctest.Value
			w.Must(json.Unmarshal(w.State.File(), &state.Raw))
			attributes := state.Get("resources.0.instances.0.attributes").Raw.(map[string]any)
			attributes["disk"] = attributes["disk"].([]any)[:1]
			w.expect(w.audit([]byte(state.String())), "unmanaged 1")
			w.expect(w.audit([]byte(state.String()), other))
			w.Must(w.sim.DetachDisk(w.diskOf(1).Identity))
			w.expect(w.audit(), "detached 1")
			return
		}
		w.Converge(w.vm() + w.Volume("loose"))
		_, link, _ := strings.Cut(w.Attachment("db", 1), "}\n")
		link = strings.Replace(link, w.Address()+".id", acctest.Quote(w.Get(w.Address(), "id")), 1)
		volume := acctest.Quote(w.Get(w.volumeAddress(), "id"))
		link = regexp.MustCompile(`\w+\.extra\.id`).ReplaceAllString(link, volume)
		w.Converge(w.vm() + w.Volume("loose") + link)
		own, other := minitf.State{w.Address(): w.State[w.Address()]}, maps.Clone(w.State)
		delete(other, w.Address())
		delete(other, w.volumeAddress())
		w.expect(w.audit(own.File()), "unmanaged 1")
		w.expect(w.audit(own.File(), other.File()))
		w.expect(w.audit(other.File()))
		w.Must(w.sim.DetachDisk(w.diskOf(1).Identity))
		r := w.audit(own.File(), other.File())
		if w.expect(r, "detached 1"); !strings.HasSuffix(r.Findings[0].File, "1.tfstate") {
			w.Errorf("the finding names the file %q", r.Findings[0].File)
		}
	})
}

func TestWhatNoVMHolds(t *testing.T) {
	each(t, func(w world) {
		const name = "db \u202e<b>"
		config := func(disks ...acctest.Disk) string {
			const policy = "snapshot_before = \"change\"\non_discard = \"delete\""
			return w.Config("db", acctest.VM{Disks: disks, Policy: policy})
		}
		w.Converge(config(acctest.Disk{GiB: 3, Label: "data"}, acctest.Disk{GiB: 7, KeepAs: name}))
		w.Converge(config(acctest.Disk{GiB: 4, Label: "data"}, acctest.Disk{GiB: 7, KeepAs: name}))
		w.expect(w.audit())
		w.Converge(config(acctest.Disk{GiB: 7, KeepAs: name, Slot: 'c'}))
		w.expect(w.audit(), "unheld 3", "unheld 4")
		w.Converge(w.vm())
		r := w.audit()
		if !slices.ContainsFunc(r.Findings, func(f finding) bool { return f.MiB == 7*1024 }) ||
			r.Totals["unheld"].MiB != 14*1024 {
			w.Errorf("the findings are %+v, with the totals %v", r.Findings, r.Totals)
		}
		for _, format := range []string{"table", "json"} {
			if _, output, _ := w.run(format); strings.Contains(output, "\u202e") || !strings.Contains(output, "u202e") {
				w.Errorf("the name is not shown as text:\n%s", output)
			}
		}
	})
}

// cutOff applies a configuration while every write fails that follows the first one of some kinds.
func (w world) cutOff(config string, kinds ...sim.Kind) {
	w.Helper()
	old, past := w.State, false
	w.sim.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool {
		fails := past && r.Kind.IsWrite()
		past = past || slices.Contains(kinds, r.Kind)
		return fails
	}})
	w.Fails(w.Apply(config), "")
	w.sim.Core().Heal()
	w.State = old
}

func TestLeftovers(t *testing.T) {
	each(t, func(w world) {
		w.Converge(w.vm())
		added := acctest.Disk{GiB: 3}
		if w.Cloud == acctest.OpenNebula { // it makes an image only for a kept disk
			added.KeepAs = "db"
		}
		w.cutOff(w.vm(added), sim.CreateDisk)
		if r := w.audit(); len(r.Findings) != 1 || r.Findings[0].Kind != "leftover" {
			w.Errorf("an interrupted addition gives %+v", r)
		}
		w.Converge(w.vm(added))
		w.expect(w.audit())
	})
	each(t, func(w world) {
		w.Converge(w.vm())
		config := w.vm() + w.Snapshot(fmt.Sprintf("vm_id = %q", w.Get(w.Address(), "id")))
		w.cutOff(config, sim.SaveDisk, sim.CreateDisk)
		w.expect(w.audit(), "leftover 10")
		w.Converge(config)
		w.expect(w.audit())
	})
}

func TestUpstreamsOpenStackBlocks(t *testing.T) {
	on(t, acctest.OpenStack, func(w world) {
		// Nothing shows that a volume which existed before its server was made for a block.
		w.Converge(w.vm(acctest.Disk{GiB: 2, KeepAs: "db"}))
		w.expect(w.audit(w.asUpstream()), "unpaired 0")
	})
	on(t, acctest.OpenStack, func(w world) {
		w.Converge(w.vm(acctest.Sizes(3, 4)...))
		w.expect(w.audit(w.asUpstream()))
		w.Must(w.sim.GrowDisk(w.diskOf(4).Identity, 5*1024))
		_, err := w.sim.AttachDisk(w.Get(w.Address(), "id"), 7*1024)
		w.Must(err)
		w.expect(w.audit(w.asUpstream()), "size_differs 5", "unmanaged 7")
		w.Must(w.sim.DetachDisk(w.diskOf(3).Identity))
		w.expect(w.audit(w.asUpstream()), "unpaired 0", "unmanaged 7")
	})
}

func TestRequestsDoNotGrowWithTheFleet(t *testing.T) {
	each(t, func(w world) {
		counts := map[int]int{}
		for _, n := range []int{1, 20} {
			w.Converge(w.Fleet(n, acctest.VM{Disks: acctest.Sizes(3)}))
			r := w.audit()
			w.expect(r)
			counts[n] = len(r.requests)
		}
		if counts[20] != counts[1] || counts[1] > 8 {
			w.Errorf("the requests by the number of VMs are %v", counts)
		}
	})
}

func TestNoSecretIsPrinted(t *testing.T) {
	each(t, func(w world) {
		const secret = "hunter2secret"
		w.Converge(w.Config(secret, acctest.VM{Disks: []acctest.Disk{{GiB: 3, Label: secret}}}))
		w.Must(w.sim.GrowDisk(w.diskOf(3).Identity, 4*1024))
		for _, wrongPassword := range []bool{false, true} {
			for _, name := range []string{"OS_PASSWORD", "OPENNEBULA_PASSWORD", "OSC_SECRET_KEY"} {
				if wrongPassword {
					w.Setenv(name, secret)
				}
			}
			for _, format := range []string{"table", "json"} {
				status, output, _ := w.run(format)
				if (status == 2) != wrongPassword || strings.Contains(output, secret) {
					w.Errorf("the status is %d, with:\n%s", status, output)
				}
			}
		}
	})
}
