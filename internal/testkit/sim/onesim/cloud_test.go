package onesim

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestTransport(t *testing.T) {
	tests := map[string]struct {
		suffix, password string
		chunked          bool
		fault            sim.Fault
		status           int
		code             int64
	}{
		"success":        {status: http.StatusOK},
		"wrong password": {password: "x", status: http.StatusOK, code: 256},
		"forbidden":      {fault: sim.Forbidden, status: http.StatusOK, code: 512},
		"wrong path":     {suffix: "/", status: http.StatusNotFound},
		"chunked":        {chunked: true, status: http.StatusLengthRequired},
		"throttled":      {fault: sim.Throttle, status: http.StatusTooManyRequests},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			cloud := New(Options{})
			server := httptest.NewServer(cloud)
			defer server.Close()
			cloud.Core().Inject(sim.Rule{Fault: test.fault})
			env := cloud.Env(server.URL)
			var body io.Reader = encodeCall(t, env["OPENNEBULA_USERNAME"]+":"+env["OPENNEBULA_PASSWORD"]+test.password, "vm.allocate", capacity)
			if test.chunked {
				body = io.NopCloser(body) // hides the length
			}
			response, err := server.Client().Post(env["OPENNEBULA_ENDPOINT"]+test.suffix, "text/xml", body)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			reply, err := io.ReadAll(response.Body)
			if err != nil || response.StatusCode != test.status || !response.Close {
				t.Fatalf("status %d, close %t, error %v", response.StatusCode, response.Close, err)
			}
			if test.status == http.StatusOK && decodeAnswer(t, reply).code != test.code {
				t.Errorf("got %s, want code %d", reply, test.code)
			}
			if got := response.Header.Get("Retry-After"); (got != "") != (test.fault == sim.Throttle) {
				t.Errorf("Retry-After = %q", got)
			}
			cloud.Core().Settle()
			var want []sim.VM
			if name == "success" {
				want = []sim.VM{{ID: "0", Name: "one-0", Type: "128", Running: true}}
			}
			if got := cloud.VMs(); !slices.Equal(got, want) {
				t.Errorf("VMs = %v, want %v", got, want)
			}
		})
	}
}

func TestRequestLog(t *testing.T) {
	for want, q := range map[sim.Request]request{
		{Kind: sim.Read, VM: "0"}:                  req("vm.info", 0),
		{Kind: sim.GrowDisk, VM: "0", Disk: "1"}:   req("vm.diskresize", 0, 1, "4096"),
		{Kind: sim.DetachDisk, VM: "0", Disk: "2"}: req("vm.detach", 0, 2),
		{Kind: sim.StopVM, VM: "0"}:                req("vm.action", "poweroff-hard", 0),
		{Kind: sim.DeleteVM, VM: "0"}:              req("vm.action", "terminate", 0),
		{Kind: sim.CreateVM}:                       req("template.instantiate", 0, "x"),
		{Kind: sim.DeleteDisk, Disk: "3"}:          req("image.delete", 3),
	} {
		r := withVM0(t, Options{})
		r.start(q.method, q.args...)
		got := r.Core().Requests()[1]
		want.Call, want.Number, want.ReplyBytes = "one."+q.method, 2, got.ReplyBytes
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestChangesFromOutside(t *testing.T) {
	r := withVM0(t, Options{})
	disks := r.Disks()
	r.start("vm.diskresize", 0, 1, "3072")
	r.check(r.GrowDisk(disks[1].Identity, 5000))
	added, err := r.AttachDisk("0", 64)
	r.check(err)
	r.check(r.DetachDisk(disks[2].Identity))
	r.check(r.SetState("0", Poweroff))
	r.settle()
	r.expect(fields{"STATE": "8", "TEMPLATE/DISK[1]/SIZE": "5000", "TEMPLATE/DISK[2]/TARGET": "vdc"}, "vm.info", 0)
	want := []sim.Disk{
		{Identity: disks[0].Identity, ID: "0", VM: "0", Device: "vda", MiB: 1024, Boot: true, DiesWithVM: true},
		{Identity: disks[1].Identity, ID: "1", VM: "0", Device: "vdb", MiB: 5000, DiesWithVM: true},
		{Identity: added, ID: "4", VM: "0", Device: "vdc", MiB: 64, DiesWithVM: true},
	}
	if got := r.Disks(); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := r.VMs()[0]; got.Running || got.Stops != 1 {
		t.Errorf("got %+v, want it stopped once", got)
	}
	if r.GrowDisk(added, 64) == nil {
		t.Error("a disk grew to the size it has")
	}
	r.check(r.DeleteVM("0"))
	if r.VMs() != nil || r.Disks() != nil || r.DeleteVM("0") == nil {
		t.Errorf("after deletion: %v, %v", r.VMs(), r.Disks())
	}
}

func TestLoadedVMIsLive(t *testing.T) {
	info := strings.Replace(withVM0(t, Options{}).start("vm.info", 0), "<ID>0</ID>", "<ID>58</ID>", 1)
	r := newRig(t, Options{})
	id, err := r.LoadVM(info)
	r.check(err)
	r.expect(fields{"ID": "58", "STIME": flatten(t, info)["STIME"], "LCM_STATE": "3"}, "vm.info", 58)
	r.do("vm.diskresize", 58, 1, "4096")
	system, _, err := r.VMTemplates(id)
	r.check(err)
	if disk := system.Vectors["DISK"][1]; disk["SIZE"] != "4096" || disk["MARK"] != "a" || r.Disks()[1].MiB != 4096 {
		t.Errorf("the disk is stored as %v", disk)
	}
	r.do("template.instantiate", 0, "next")
	r.expect(fields{"TEMPLATE/NIC/IP": "192.0.2.11"}, "vm.info", 59)
	for _, bad := range []string{info, "<IMAGE><ID>7</ID></IMAGE>", "no XML"} {
		if _, err := r.LoadVM(bad); err == nil {
			t.Errorf("loaded %.30q", bad)
		}
	}
}

func TestAddedObjectsAreUsable(t *testing.T) {
	r := newRig(t, Options{})
	network, group, vmGroup := r.AddNetwork("back"), r.AddGroup("dba"), r.AddVMGroup("pair", "primary")
	id, err := r.AddTemplate("db", capacity+"NIC=[NETWORK=back] VMGROUP=[VMGROUP_NAME=pair,ROLE=primary]")
	r.check(err)
	r.do("template.instantiate", id, "x")
	r.do("vm.chown", 0, -1, group)
	r.expect(fields{"GNAME": "dba", "TEMPLATE/NIC/IP": "10.0.1.10", "TEMPLATE/VMGROUP/VMGROUP_ID": "0"}, "vm.info", 0)
	if network != 1 || vmGroup != 0 {
		t.Errorf("got network %d and VM group %d", network, vmGroup)
	}
}

func BenchmarkSeedVMs(b *testing.B) {
	for b.Loop() {
		if _, err := New(Options{}).SeedVMs(10_000); err != nil {
			b.Fatal(err)
		}
	}
}
