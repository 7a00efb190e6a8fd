package opennebula_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func TestEveryArgumentIsSentReadBackAndChanged(t *testing.T) {
	e := start(t, onesim.Options{})
	group := e.one.AddVMGroup("spread", "db")
	config := func(n int, group2, mode, lock string) string {
		return bareVM(strings.ReplaceAll(fmt.Sprintf(`
name = "db#"
cpu = 0.#
vcpu = #
memory = #00
description = "about #"
sched_requirements = "ID=\"#\""
sched_ds_requirements = "DS=\"#\""
group = %q
permissions = %q
lock = %q
hard_shutdown = true
tags = { env = "e#", only# = "x" }
context = { user = "u#", PASSWORD = "secret#", host = "$NAME", only# = "x" }`, group2, mode, lock)+"\n"+
			block("template_section", `name = "own"; elements = { key = "k#" }`)+
			block("template_section", `name = "features"; elements = { guest_agent = "g#" }`)+
			block("cpumodel", `model = "m#"`)+block("raw", `type = "kvm"; data = "<a>#</a>"`)+
			block("graphics", `type = "VNC"; listen = "10.0.0.#"; port = "6000"; keymap = "k#"; passwd = "p#"`)+
			block("os", `arch = "a#"; boot = "disk0"; machine = "q#"; kernel = "/k#"; initrd = "/i#"; root = "r#"; kernel_cmd = "c#"; bootloader = "/b#"; `+
				`sd_disk_bus = "s#"; uuid = "u#"; firmware = "f#"; firmware_secure = true`)+
			block("vmgroup", fmt.Sprintf(`vmgroup_id = %d; role = "db"`, group))+disks(bootDisk), "#", strconv.Itoa(n)))
	}
	check := func(n int) {
		t.Helper()
		want := map[string]string{}
		for _, pair := range strings.Fields(`CPU=0.# VCPU=# MEMORY=#00 SCHED_REQUIREMENTS=ID="#" SCHED_DS_REQUIREMENTS=DS="#" ENV=e# ONLY#=x
			CONTEXT/USER=u# CONTEXT/PASSWORD=secret# CONTEXT/HOST=db# CONTEXT/ONLY#=x OWN/KEY=k# FEATURES/GUEST_AGENT=g# CPU_MODEL/MODEL=m#
			RAW/TYPE=kvm RAW/DATA=<a>#</a> GRAPHICS/TYPE=VNC GRAPHICS/LISTEN=10.0.0.# GRAPHICS/PORT=6000 GRAPHICS/KEYMAP=k# GRAPHICS/PASSWD=p#
			OS/ARCH=a# OS/BOOT=disk0 OS/MACHINE=q# OS/KERNEL=/k# OS/INITRD=/i# OS/ROOT=r# OS/KERNEL_CMD=c# OS/BOOTLOADER=/b# OS/SD_DISK_BUS=s#
			OS/UUID=u# OS/FIRMWARE=f# OS/FIRMWARE_SECURE=true VMGROUP/VMGROUP_ID=0 VMGROUP/ROLE=db`) {
			path, value, _ := strings.Cut(strings.ReplaceAll(pair, "#", strconv.Itoa(n)), "=")
			want[path] = value
		}
		want["DESCRIPTION"] = fmt.Sprint("about ", n)
		e.stored(want)
	}
	identity := func() string {
		vm := e.cloudVM()
		return fmt.Sprintf("%s %s %s %d %s", vm.Name, vm.GName, vm.Permissions, vm.Lock, vm.State())
	}

	e.Converge(config(1, "users", "660", "ALL"))
	check(1)
	equal(t, "identity", identity(), "db1 users 660 1 RUNNING")
	m := e.Machine()

	e.Plan(config(2, "oneadmin", "740", "MANAGE"))
	unknown := e.Planned(vmAddress).Get("after_unknown")
	equal(t, "gid and uid unknown", unknown.Get("gid").String()+unknown.Get("uid").String(), "true")
	equal(t, "errors", tfcli.Text(e.ApplyPlan().Errors), "")
	e.EmptyPlan()
	check(2)
	e.stored(map[string]string{"ONLY1": "", "CONTEXT/ONLY1": ""})
	equal(t, "identity", identity(), "db2 oneadmin 740 2 RUNNING")
	equal(t, "stops", e.Truth.VMs()[0].Stops, 1)
	e.Expect(m, acctest.Same(1))

	// What changes outside is read back.
	id, ctx := e.id(vmAddress), e.Context()
	handle := e.admin.VMHandle(id)
	e.Must(errors.Join(handle.SetLock(ctx, 0), handle.Rename(ctx, "other"), handle.Chgrp(ctx, 1), handle.Chmod(ctx, "600"), handle.Update(ctx, nil, false),
		e.admin.Configure(ctx, id, api.Template{
			{Name: "OS", Vector: api.Vector{"ARCH": "x"}}, {Name: "CONTEXT", Vector: api.Vector{"USER": "x"}},
			{Name: "GRAPHICS", Vector: api.Vector{"TYPE": "SPICE"}},
		})))
	e.Converge(config(2, "oneadmin", "740", "MANAGE"))
	check(2)
	equal(t, "identity", identity(), "db2 oneadmin 740 2 RUNNING")

	e.Fails([]string{"destroy"}, "locked", `lock = "UNLOCK"`)
	e.Converge(bareVM(disks(bootDisk)))
	e.stored(map[string]string{"ENV": "", "DESCRIPTION": "", "OWN/KEY": "", "GRAPHICS/TYPE": "", "RAW/DATA": "", "OS/ARCH": "", "OS/UUID": "u2", "CONTEXT/USER": ""})
	e.Succeed("destroy")
	equal(t, "VMs", len(e.Truth.VMs()), 0)
}

func TestTextArrivesAsWritten(t *testing.T) {
	e := start(t, onesim.Options{})
	config := func(value string) string {
		quoted := strconv.Quote(value)
		return vm("description = "+quoted, "tags = { a = "+quoted+`, empty = "" }`, "context = { a = "+strings.ReplaceAll(quoted, "$", "")+" }",
			block("template_section", `name = "s"; elements = { a = `+quoted+" }"), block("raw", `type = "kvm"; data = `+quoted))
	}
	for _, value := range []string{"\"\nEVIL=\"1\"] \\\" \\n $NAME $ é 雲 <&> #", "\",EVIL=\"1\" </A><EVIL>1</EVIL> $ ends\\"} {
		e.Converge(config(value))
		e.stored(map[string]string{
			"DESCRIPTION": value, "A": value, "S/A": value, "RAW/DATA": value, "CONTEXT/A": strings.ReplaceAll(value, "$", ""),
			"EVIL": "", "S/EVIL": "", "CONTEXT/EVIL": "",
		})
	}
}

func TestBadInputFailsAtPlan(t *testing.T) {
	e := start(t, onesim.Options{})
	check := func(cases map[string]string) {
		t.Helper()
		var config string
		for i, body := range slices.Sorted(maps.Keys(cases)) {
			config += strings.Replace(body, `" {`, fmt.Sprintf(`%d" {`, i), 1)
		}
		text := tfcli.Text(e.Refused(config, slices.Collect(maps.Values(cases))...).Errors)
		if strings.Contains(text, "hunter2") {
			t.Fatalf("an error repeats a secret:\n%s", text)
		}
	}
	check(map[string]string{
		vm(`description = "a]]>b"`):                       `description: OpenNebula cannot store text that contains "]]>"`,
		vm(`tags = { "a-b" = "x" }`):                      `cannot store the key "a-b"`,
		vm(`tags = { a = "x", A = "y" }`):                 "are one key",
		vm(`context = { PASSWORD = "hunter2$" }`):         `context["PASSWORD"]: in a context`,
		vm(`context = { X = "hunter2@^_^@EVIL=1" }`):      `cannot store "@^_^@"`,
		vm(disks(bootDisk + `; cache = "\u0001"`)):        "U+0001",
		vm(block("nic", `network_id = 0; model = "]]>"`)): "nic.0.model",
		bareVM(`name = "a/b"`):                            `'/' in a name`,
		vm(`permissions = "68"`):                          "three digits",
	})
	check(map[string]string{
		vm(disks("size = 1024")):                                                  "needs an image_id or a volatile_type",
		vm(disks(`volatile_type = "fs"`)):                                         "needs a size",
		vm(disks(bootDisk + `; volatile_type = "fs"`)):                            "cannot have image_id too",
		vm(block("template_section", `name = "disk"; elements = { size = "1" }`)): "cannot be named DISK",
		vm(block("nic", `model = "virtio"`)):                                      "nic[0] needs network_id",
		bareVM("cpu = 1"):                                                         "memory must be set",
		image(`name = "a"`):                                                       "needs a path, a size or clone_from_image",
		image("name = \"a\"\npath = \"/a\"\nsize = 10"):                           "has the size of that file",
	})
	warnings := tfcli.Text(e.Plan(vm(`context = { PASSWORD = "hunter$2", HOST = "$NAME" }`)).Warnings)
	e.Contains(warnings, "The value of PASSWORD has a $")
}

func TestWhatOnedTakesOnlyAtCreationIsSentThenAndRefusedLater(t *testing.T) {
	e := start(t, onesim.Options{})
	config := func(kernel, random, most string, more ...string) string {
		return vm(append(more, `tags = { vcpu_max = `+most+" }", block("graphics", `type = "VNC"; listen = "::"; random_passwd = `+random),
			block("os", `arch = "a"; boot = ""; initrd_ds = "$FILE[IMAGE_ID=9]"; kernel_ds = `+strconv.Quote(kernel)))...)
	}
	e.Converge(config("k", "true", "4"))
	e.stored(map[string]string{"OS/KERNEL_DS": "k", "OS/INITRD_DS": "$FILE[IMAGE_ID=9]", "GRAPHICS/RANDOM_PASSWD": "YES", "VCPU_MAX": "4"})
	e.Refused(config("other", "true", "4"), "os.kernel_ds", "terraform taint")
	e.Refused(config("k", "false", "4"), "graphics.random_passwd")
	e.Refused(config("k", "true", "8"), "VCPU_MAX")
	e.Refused(config("k", "true", "4", `context = { a = "b" }`), "cannot add a context")
}

func TestLockAndPowerAreRestoredAfterAFailure(t *testing.T) {
	e := start(t, onesim.Options{Regular: true})
	config := func(memory int, more ...string) string {
		return bareVM(append(more, fmt.Sprintf("cpu = 1\nmemory = %d\nlock = \"USE\"", memory), disks(bootDisk))...)
	}
	e.Apply(config(128))
	calls := e.Calls()
	e.Apply(config(128, discard))
	calls.None()

	e.one.SetQuota(onesim.Quota{MemoryMiB: 200})
	e.applyFails(config(256), "MEMORY quota")
	equal(t, "lock and state", fmt.Sprint(e.cloudVM().Lock, e.cloudVM().State()), "1 RUNNING")
	e.state(vmAddress, map[string]string{"memory": "128", "lock": "USE"})
}

func TestSomeoneElsesLockIsNotLifted(t *testing.T) {
	e := start(t, onesim.Options{})
	e.Apply(vm(disks(bootDisk)))
	e.Must(e.admin.VMHandle(e.id(vmAddress)).SetLock(e.Context(), 1))
	e.Refused(vm(disks(bootDisk+"; size = 2048")), "it is locked (USE)")
	equal(t, "lock", e.cloudVM().Lock, 1)
}

func TestAPendingVMIsHeldAndThenReleased(t *testing.T) {
	e := start(t, onesim.Options{})
	rest := disks(`volatile_type = "fs"; size = 64`) + block("graphics", `type = "VNC"; listen = "::"`) +
		block("nic", `network_mode_auto = true; sched_rank = "1"; sched_requirements = "A = 1"`)
	e.Converge(vm("pending = true", rest))
	equal(t, "state", e.cloudVM().State(), api.Hold)
	e.Converge(vm(rest))
	equal(t, "state", e.cloudVM().State(), api.Running)
	e.stored(map[string]string{"NIC/NETWORK_MODE": "auto", "NIC/SCHED_RANK": "1", "NIC/SCHED_REQUIREMENTS": "A = 1"})
	e.state(vmAddress, map[string]string{"ip": "192.0.2.10", "nic.0.computed_ip": "192.0.2.10", "nic.0.network_id": "-1"})
}

func TestACreationThatGoesWrongLeavesOneVMInState(t *testing.T) {
	for name, c := range map[string]struct {
		options onesim.Options
		fault   sim.Fault
		failure string
	}{
		"lost reply":     {fault: sim.LostReply},
		"server error":   {fault: sim.ServerError},
		"driver failure": {fault: sim.WorkFails, failure: "PROLOG_FAILURE: "},
		"timeout":        {options: onesim.Options{NoScheduler: true}, failure: "last seen: PENDING"},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t, c.options)
			namesake, err := e.admin.AllocateVM(e.Context(), api.Template{{Name: "NAME", Value: "db"}, {Name: "CPU", Value: "1"}, {Name: "MEMORY", Value: "1"}}, true)
			e.Must(err)
			e.failOnce(sim.CreateVM, c.fault)
			if c.failure == "" {
				e.Apply(vm(disks(bootDisk)))
			} else {
				e.applyFails(vm(disks(bootDisk), block("timeouts", `create = "2s"`)), c.failure)
			}
			equal(t, "VMs, and the one in state", [2]int{len(e.Truth.VMs()), e.id(vmAddress)}, [2]int{2, namesake + 1})
			e.Succeed("destroy")
			equal(t, "VMs", len(e.Truth.VMs()), 1)
		})
	}
}

func TestTheOldTimeoutArgumentOverridesTimeouts(t *testing.T) {
	e := start(t, onesim.Options{})
	e.Apply(vm("timeout = 5", block("timeouts", `create = "1ms"`)))
	equal(t, "state", e.cloudVM().State(), api.Running)
}

func TestAnotherVMWithTheSameIDIsNeverTouched(t *testing.T) {
	e := start(t, onesim.Options{})
	e.Apply(vm(disks(bootDisk)))
	state, err := os.ReadFile(filepath.Join(e.Dir, "terraform.tfstate"))
	e.Must(err)
	elsewhere := strings.NewReplacer(`"created": "`, `"created": "1`, `/RPC2"`, `/other"`).Replace(string(state))
	e.WriteFile("terraform.tfstate", elsewhere)
	calls := e.Calls()
	e.Write(vm(disks(bootDisk + "; size = 2048")))
	for _, command := range [][]string{{"plan"}, {"apply", "-refresh=false"}, {"destroy", "-refresh=false"}} {
		e.Fails(command, "was created at")
	}
	calls.None()
}

func TestImportOfAVMFromATemplateChangesNothing(t *testing.T) {
	e := start(t, onesim.Options{})
	_, err := e.admin.Instantiate(e.Context(), 0, nil, false)
	e.Must(err)
	e.Sim.Core().Settle()
	config := bareVM("template_id = 0", block("nic", "network_id = 0"))
	importing := func(id string) string { return config + block("import", "to = "+vmAddress+"; id = "+strconv.Quote(id)) }
	e.Refused(importing("db"), `"db" is not an OpenNebula id`)
	calls := e.Calls()
	e.Converge(importing("0"))
	calls.None()
	e.state(vmAddress, map[string]string{"nic.0.computed_ip": "192.0.2.10", "template_id": "0"})
}

func TestAnImportWithoutItsTemplateTakesNoMarkerForATag(t *testing.T) {
	e := start(t, onesim.Options{})
	_, err := e.admin.Instantiate(e.Context(), 0, api.Template{{Name: "MULTIDISK_KEY", Value: "k"}, {Name: "MULTIDISK_STOPPED", Value: "NO"}}, false)
	e.Must(err)
	e.Sim.Core().Settle()
	e.Sim.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool { return r.Call == "one.template.info" }})
	e.Write(bareVM("template_id = 0"))
	e.Terraform("import", vmAddress, "0")
	e.state(vmAddress, map[string]string{"template_tags.ROLE": "web", "template_tags.MULTIDISK_KEY": "", "template_tags.MULTIDISK_STOPPED": ""})
}

func TestHardShutdownCutsThePower(t *testing.T) {
	var hard atomic.Int32
	e := start(t, onesim.Options{}, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var body bytes.Buffer
			r.Body = io.NopCloser(io.TeeReader(r.Body, &body))
			next.ServeHTTP(w, r)
			hard.Add(int32(strings.Count(body.String(), "-hard<")))
		})
	})
	e.Apply(vm())
	e.Apply(vm("vcpu = 2"))
	equal(t, "hard actions by default", hard.Load(), 0)
	e.Apply(vm("vcpu = 3", "hard_shutdown = true"))
	e.Succeed("destroy")
	equal(t, "hard actions", hard.Load(), 2)
}
