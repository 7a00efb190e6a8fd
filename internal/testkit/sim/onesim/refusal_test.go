package onesim

import (
	"strings"
	"testing"
)

type request struct {
	method string
	args   []any
}

func req(method string, args ...any) request { return request{method, args} }

const persistentImage = "NAME=p TYPE=DATABLOCK SIZE=512 DEV_PREFIX=vd PERSISTENT=YES" // becomes image 4

func TestRefusals(t *testing.T) {
	tests := map[string]struct {
		regular  bool
		quota    Quota
		finished []request
		inFlight []request
		call     request
		code     int64
		message  string
	}{
		"missing VM":       {call: req("vm.info", 9), code: 1024, message: "[one.vm.info] Error getting virtual machine [9]."},
		"unknown method":   {call: req("image.resize", 0, "2048"), code: -506, message: "not defined"},
		"size as a number": {call: req("vm.diskresize", 0, 1, 4096), code: -501, message: "a string"},
		"too few":          {call: req("vm.diskresize", 0), code: -501, message: "Not enough parameters"},
		"same size":        {call: req("vm.diskresize", 0, 1, "2048"), code: 2048, message: "greater than current"},
		"size with a unit": {call: req("vm.diskresize", 0, 1, "8G"), code: 2048, message: "not a valid integer"},
		"context as disk":  {call: req("vm.detach", 0, 3), code: 2048, message: "does not exist"},
		"target in use":    {call: req("vm.attach", 0, "DISK=[IMAGE_ID=0,TARGET=hda]"), code: 2048, message: "hda is already in use"},
		"below the image":  {call: req("vm.attach", 0, "DISK=[IMAGE_ID=0,SIZE=100]"), code: 2048, message: "less than the image"},
		"saving volatile":  {call: req("vm.disksaveas", 0, 2, "x", "", -1), code: 8192, message: "valid IMAGE_ID"},
		"saving as a taken name": {
			call: req("vm.disksaveas", 0, 1, "os", "", -1), code: 16384, message: "already taken by IMAGE 1",
		},
		"slash in a name":    {call: req("vm.rename", 0, "a/b"), code: 2048, message: "char '/'"},
		"image in use":       {call: req("image.delete", 0), code: 2048, message: "1 VMs using it"},
		"no memory":          {call: req("vm.allocate", "CPU=1"), code: 8192, message: "MEMORY attribute"},
		"21 disks":           {call: req("vm.allocate", capacity+strings.Repeat("DISK=[IMAGE_ID=0] ", 21)), code: 8192, message: "(20)"},
		"booting a phantom":  {call: req("vm.allocate", capacity+"OS=[BOOT=disk0]"), code: 8192, message: "OS/BOOT"},
		"unknown VM group":   {call: req("vm.allocate", capacity+"VMGROUP=[VMGROUP_ID=0,ROLE=a]"), code: 8192, message: "VM Group"},
		"address taken":      {call: req("vm.attachnic", 0, "NIC=[NETWORK_ID=0,IP=192.0.2.10]"), code: 2048, message: "lease"},
		"alias of nothing":   {call: req("vm.attachnic", 0, "NIC_ALIAS=[NETWORK_ID=0,PARENT=x]"), code: 2048, message: "Alias not found"},
		"bad instantiation":  {call: req("template.instantiate", 0, "x", false, "DISK=[IMAGE_ID=9]"), code: 16384, message: "ID: 9"},
		"trailing backslash": {call: req("vm.update", 0, `A="a\" B="b"`, 0), code: 2048, message: "Parse error"},
		"end of CDATA":       {call: req("vm.update", 0, `A="]]>"`, 0), code: 2048, message: "Parse error."},
		"lone dollar echoes the context": {
			call: req("vm.allocate", capacity+`CONTEXT=[A="$(date)",PASSWORD="secret"]`), code: 8192, message: "PASSWORD=secret",
		},
		"adding a context": {
			finished: []request{req("vm.allocate", capacity)},
			call:     req("vm.updateconf", 1, "CONTEXT=[A=1]", 1), code: 8192, message: "does not have context",
		},
		"terminate during a resize": {
			inFlight: []request{req("vm.diskresize", 0, 1, "4096")},
			call:     req("vm.action", "terminate", 0), code: 2048, message: "wrong state DISK_RESIZE",
		},
		"two resizes at once": {
			inFlight: []request{req("vm.diskresize", 0, 1, "4096")},
			call:     req("vm.diskresize", 0, 0, "4096"), code: 2048, message: "wrong state DISK_RESIZE",
		},
		"image not ready": {
			inFlight: []request{req("image.allocate", persistentImage, 1)},
			call:     req("vm.attach", 0, "DISK=[IMAGE_ID=4]"), code: 2048, message: "it is locked",
		},
		"persistent image resized at attach": {
			finished: []request{req("image.allocate", persistentImage, 1)},
			call:     req("vm.attach", 0, "DISK=[IMAGE_ID=4,SIZE=1024]"), code: 2048, message: "not supported for persistent",
		},
		"persistent image twice": {
			finished: []request{req("image.allocate", persistentImage, 1)},
			call:     req("vm.allocate", capacity+"DISK=[IMAGE_ID=4] DISK=[IMAGE_ID=4]"), code: 8192, message: "already in use",
		},
		"lock binds oneadmin": {
			finished: []request{req("vm.lock", 0, 2, false)},
			call:     req("vm.diskresize", 0, 1, "4096"), code: 512, message: "VM is locked",
		},
		"locked image": {
			finished: []request{req("image.lock", 2, 1, false)},
			call:     req("vm.attach", 0, "DISK=[IMAGE_ID=2]"), code: 512, message: "IMAGE is locked",
		},
		"disk quota": {
			regular: true, quota: Quota{SystemDiskMiB: 4096},
			call: req("vm.diskresize", 0, 1, "2561"), code: 512, message: "limit of 4096 reached for SYSTEM_DISK_SIZE",
		},
		"VM quota": {
			regular: true, quota: Quota{VMs: 1},
			call: req("vm.allocate", capacity), code: 512, message: "limit of 1 reached for VMS",
		},
		"memory quota": {
			regular: true, quota: Quota{MemoryMiB: 200},
			call: req("vm.resize", 0, "MEMORY=256", false), code: 512, message: "limit of 200 reached for MEMORY",
		},
		"restricted attribute": {
			regular: true, call: req("vm.attach", 0, "DISK=[IMAGE_ID=0,TOTAL_IOPS_SEC=1]"), code: 512, message: "TOTAL_IOPS_SEC",
		},
		"another's image": {regular: true, call: req("image.delete", 2), code: 512, message: "MANAGE IMAGE [2]"},
		"another's group": {regular: true, call: req("vm.chown", 0, -1, 0), code: 512, message: "USE GROUP [0]"},
		"the admin right": {regular: true, call: req("vm.chmod", 0, 1, 1, 1, 0, 0, 0, 0, 0, 0), code: 512, message: "ADMIN VM [0]"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := withVM0(t, Options{Regular: test.regular})
			r.SetQuota(test.quota)
			for _, q := range test.finished {
				r.do(q.method, q.args...)
			}
			for _, q := range test.inFlight {
				r.start(q.method, q.args...)
			}
			world := func() string {
				return r.start("vmpool.infoextended", -2, -1, -1, -2) + r.start("imagepool.info", -2, -1, -1)
			}
			before := world()
			if got := r.call(test.call.method, test.call.args...); got.code != test.code || !strings.Contains(got.value, test.message) {
				t.Errorf("got %d %q, want %d with %q", got.code, got.value, test.code, test.message)
			}
			if world() != before {
				t.Error("the refused call changed the cloud")
			}
		})
	}
}

func TestDiskCallsByState(t *testing.T) {
	for state, want := range map[State]struct{ resize, plug bool }{
		Running: {true, true}, Poweroff: {true, true}, Undeployed: {true, false},
		Pending: {}, Hold: {}, Suspended: {}, Stopped: {}, Unknown: {}, BootFailure: {}, Backup: {},
	} {
		t.Run(state.String(), func(t *testing.T) {
			r := withVM0(t, Options{})
			r.check(r.SetState("0", state))
			for _, q := range []request{req("vm.diskresize", 0, 1, "4096"), req("vm.attach", 0, "DISK=[IMAGE_ID=0]"), req("vm.detach", 0, 1)} {
				allowed := want.plug || want.resize && q.method == "vm.diskresize"
				got := r.call(q.method, q.args...)
				if allowed != (got.code == 0) || !allowed && !strings.Contains(got.value, "wrong state "+state.String()) {
					t.Errorf("%s: got %+v, want allowed = %t", q.method, got, allowed)
				}
				r.settle()
			}
		})
	}
}
