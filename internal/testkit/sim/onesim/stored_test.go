package onesim

import (
	"slices"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// Each case makes a call on a cloud with VM 0, and reads the newest VM.
func TestWhatIsStored(t *testing.T) {
	tests := map[string]struct {
		call request
		want fields
	}{
		"text escapes only quotes": {
			req("vm.update", 0, "a=\"say \\\"hi\\\"\" B=\"x\\\\y\\n\nz é $NAME\" C=\"\" D=bare # note\n", 0),
			fields{"USER_TEMPLATE/A": `say "hi"`, "USER_TEMPLATE/B": "x\\\\y\\n\nz é $NAME", "USER_TEMPLATE/C": "", "USER_TEMPLATE/D": "bare"},
		},
		"XML drops empty elements and keeps the case of inner keys": {
			req("vm.update", 0, `<TEMPLATE><a>ends\</a><E></E><V><k>1</k><F/></V></TEMPLATE>`, 0),
			fields{"USER_TEMPLATE/A": `ends\`, "USER_TEMPLATE/E": absent, "USER_TEMPLATE/V/k": "1", "USER_TEMPLATE/V/F": absent},
		},
		"an update that cannot be stored succeeds": {
			req("vm.update", 0, `<TEMPLATE><A>]]&gt;</A><B>1</B></TEMPLATE>`, 0),
			fields{"USER_TEMPLATE/A": absent, "USER_TEMPLATE/B": absent},
		},
		"an update cannot mark a disk": {
			req("vm.update", 0, "DISK=[DISK_ID=0,MARK=late]", 1),
			fields{"TEMPLATE/DISK/MARK": absent, "USER_TEMPLATE/DISK/MARK": "late"},
		},
		"context variables": {
			req("vm.allocate", capacity+`NAME=db TAG=t NIC=[NETWORK_ID=0] CONTEXT=[A="$name-$VMID-$TAG",B="a$5",C="\$NAME",D="$NIC[IP]",PASSWORD=x]`),
			fields{
				"TEMPLATE/CONTEXT/A": "db-1-t", "TEMPLATE/CONTEXT/B": "a", "TEMPLATE/CONTEXT/C": `\$NAME`,
				"TEMPLATE/CONTEXT/D": "192.0.2.11", "TEMPLATE/CONTEXT/PASSWORD": "...==",
			},
		},
		"targets and drivers": {
			req("vm.allocate", capacity+"DISK=[IMAGE_ID=0,DRIVER=raw] DISK=[IMAGE_ID=1] DISK=[TYPE=swap,SIZE=1,FORMAT=qcow2,TARGET=vdx] CONTEXT=[A=1]"),
			fields{
				"TEMPLATE/DISK/TARGET": "vdb", "TEMPLATE/DISK/DRIVER": "qcow2", "TEMPLATE/DISK[1]/TARGET": "vda",
				"TEMPLATE/DISK[2]/DRIVER": "raw", "TEMPLATE/DISK[2]/DEV_PREFIX": "sd", "TEMPLATE/DISK[2]/ORIGINAL_SIZE": absent,
				"TEMPLATE/CONTEXT/DISK_ID": "3", "TEMPLATE/CONTEXT/TARGET": "hda",
			},
		},
		"an extra disk replaces the template's": {
			req("template.instantiate", 0, "", false, "DISK=[IMAGE_ID=2]", false),
			fields{"NAME": "base-1", "TEMPLATE/DISK/IMAGE_ID": "2", "TEMPLATE/DISK[1]/SIZE": absent, "TEMPLATE/TEMPLATE_ID": "0", "USER_TEMPLATE/ROLE": "web"},
		},
		"replacing the configuration deletes what is not sent": {
			req("vm.updateconf", 0, "CONTEXT=[NETWORK=YES,B=2]", 0),
			fields{
				"TEMPLATE/OS/ARCH": absent, "TEMPLATE/GRAPHICS/TYPE": absent, "TEMPLATE/CONTEXT/A": absent,
				"TEMPLATE/CONTEXT/B": "2", "TEMPLATE/CONTEXT/DISK_ID": "3", "TEMPLATE/CONTEXT/ETH0_IP": "192.0.2.10",
			},
		},
		"merging keeps it": {
			req("vm.updateconf", 0, "CONTEXT=[B=$VMID] OS=[BOOT=disk1]", 1),
			fields{"TEMPLATE/OS/ARCH": "x86_64", "TEMPLATE/CONTEXT/A": "1", "TEMPLATE/CONTEXT/B": "0", "TEMPLATE/DISK[1]/ORDER": "1"},
		},
		"an alias": {
			req("vm.attachnic", 0, "NIC_ALIAS=[NETWORK=net0,PARENT=NIC0,IP=192.0.2.50]"),
			fields{"TEMPLATE/NIC/ALIAS_IDS": "1", "TEMPLATE/NIC_ALIAS/PARENT_ID": "0", "TEMPLATE/CONTEXT/ETH0_ALIAS0_IP": "192.0.2.50"},
		},
		"the scheduler chooses a network": {
			req("vm.allocate", capacity+"NIC=[NETWORK_MODE=auto]"),
			fields{"TEMPLATE/NIC/NETWORK_ID": "0", "TEMPLATE/NIC/IP": "192.0.2.11"},
		},
		"a terminated VM lists its disks": {
			req("vm.action", "terminate", 0), fields{"STATE": "6", "TEMPLATE/DISK[1]/SIZE": "2048"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := withVM0(t, Options{})
			r.do(test.call.method, test.call.args...)
			r.expect(test.want, "vm.info", r.nextVM-1, false)
		})
	}
}

func TestOnlyAnAdministratorDecrypts(t *testing.T) {
	r := newRig(t, Options{Regular: true})
	r.do("vm.allocate", capacity+"CONTEXT=[PASSWORD=secret]")
	r.expect(fields{"TEMPLATE/CONTEXT/PASSWORD": "...=="}, "vm.info", 0, true)
	r.auth = asAdmin
	r.expect(fields{"TEMPLATE/CONTEXT/PASSWORD": "secret"}, "vm.info", 0, true)
}

func TestPools(t *testing.T) {
	// VMs 0 to 2 are oneadmin's, 3 is the regular user's, and 1 is DONE.
	tests := map[string]struct {
		auth  string
		fault sim.Fault
		call  request
		want  []string
	}{
		"newest first":        {asAdmin, "", req("vmpool.info", -2, -1, -1, -1), []string{"3", "2", "0"}},
		"range":               {asAdmin, "", req("vmpool.infoextended", -2, 1, 2, -2), []string{"2", "1"}},
		"page":                {asAdmin, "", req("vmpool.info", -2, 2, -2, -1), []string{"0"}},
		"mine":                {asAdmin, "", req("vmpool.info", -3, -1, -1, -1), []string{"2", "0"}},
		"set includes DONE":   {asAdmin, "", req("vmpool.infoset", "1,2,99", true), []string{"2", "1"}},
		"set hides another's": {asRegular, "", req("vmpool.infoset", "2,3", true), []string{"3"}},
		"empty set":           {asAdmin, sim.EmptyList, req("vmpool.infoset", "2", true), nil},
		"images":              {asRegular, "", req("imagepool.info", -2, 2, -1), []string{"3", "2"}},
		"empty images":        {asAdmin, sim.EmptyList, req("imagepool.info", -2, -1, -1), nil},
		"own group":           {asRegular, "", req("grouppool.info"), []string{"1"}},
	}
	r := newRig(t, Options{})
	_, err := r.SeedVMs(4)
	r.check(err)
	r.check(r.DeleteVM("1"))
	r.do("vm.chown", 3, 2, 1)
	r.expect(fields{"VM/TEMPLATE/DISK/SIZE": "30720", "VM/TEMPLATE/DISK/TARGET": absent}, "vmpool.infoset", "0", false)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r.t, r.auth = t, test.auth
			r.strike(test.fault)
			pool := flatten(t, r.start(test.call.method, test.call.args...))
			var got []string
			for _, index := range []string{"", "[1]", "[2]", "[3]"} {
				if id := pool["VM"+index+"/ID"] + pool["IMAGE"+index+"/ID"] + pool["GROUP"+index+"/ID"]; id != "" {
					got = append(got, id)
				}
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}
