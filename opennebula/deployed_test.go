package opennebula_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func warnings(result minitf.Result) string { return strings.Join(result.Warnings, "\n") }

func templateSection(name, elements string) string {
	return block("template_section", fmt.Sprintf("name = %q; elements = { %s }", name, elements))
}

func TestBackupSettingsReachTheVMsBackups(t *testing.T) {
	inProcess(t, func(w *world) {
		config := func(elements string) string { return vm(disks(bootDisk), templateSection("backup_config", elements)) }
		has := func() string {
			v := w.cloudVM().Backups.Vector("BACKUP_CONFIG")
			return strings.Join([]string{v["MODE"], v["KEEP_LAST"], v["BACKUP_VOLATILE"]}, " ")
		}
		w.Converge(config(`mode = "increment", keep_last = 3`))
		equal(w, "at creation", has(), "INCREMENT 3 NO")
		w.Converge(config(`mode = "increment", backup_volatile = "yes"`))
		equal(w, "after an edit", has(), "INCREMENT  YES")
		w.Converge(vm(disks(bootDisk)))
		equal(w, "without the section", has(), "FULL  NO")
		w.Converge(config(`keep_last = 5`))
		equal(w, "added later", has(), "FULL 5 NO")
		equal(w, "in the user template", w.cloudVM().UserTemplate.Vector("BACKUP_CONFIG"), nil)
		w.Fails(w.Plan(config(`mode = "weekly"`)), "MODE must be FULL or INCREMENT")
		w.Fails(w.Plan(config(`backup_volatile = true`)), "must be YES or NO")
		w.Fails(w.Plan(config(`keep = 1`)), "does not keep KEEP")
	})
}

func TestANewSectionIsRefusedWhatOnedWouldDrop(t *testing.T) {
	inProcess(t, func(w *world) {
		const graphics = `type = "VNC"; listen = "::"`
		w.Converge(vm())
		w.Fails(w.Plan(vm(block("graphics", graphics+`; port = "6000"`))), "graphics.port")
		w.Fails(w.Plan(vm(block("graphics", graphics+"; random_passwd = true"))), "graphics.random_passwd")
		w.Fails(w.Plan(vm(templateSection("features", `gic = "3"`))), "FEATURES/GIC")
		w.Fails(w.Plan(vm(templateSection("sched_action", `action = "reboot"`))), "SCHED_ACTION")
		w.Converge(vm(block("graphics", graphics)))
	})
}

func TestALongConsolePasswordWarnsAndSettles(t *testing.T) {
	inProcess(t, func(w *world) {
		for _, password := range []string{"first-secret", "other-secret"} {
			result := w.Converge(vm(block("graphics", fmt.Sprintf(`type = "vnc"; listen = "::"; passwd = %q`, password))))
			w.contains(warnings(result), "the first 8 characters")
			equal(w, "password", w.cloudVM().Template.Vector("GRAPHICS")["PASSWD"], password[:8])
		}
	})
}

func TestARegularUsersNICsKeepTheTemplatesRestrictedKeys(t *testing.T) {
	inProcess(t, func(w *world) {
		w.one.AddNetwork("net1")
		id, err := w.one.AddTemplate("limited", `CPU="1" MEMORY="64"
			NIC=[NETWORK_ID="0",VLAN_ID="7",FILTER="clean-traffic"] NIC=[NETWORK_ID="1",INBOUND_AVG_BW="100"]`)
		w.Must(err)
		config := func(networks ...int) string {
			body := fmt.Sprintln("template_id =", id)
			for _, network := range networks {
				body += block("nic", fmt.Sprint("network_id = ", network))
			}
			return bareVM(body)
		}
		w.Converge(config(0))
		equal(w, "an administrator's filter", w.cloudVM().Template.Vector("NIC")["FILTER"], "")
		w.Converge("")

		w.Provider = strings.NewReplacer(onesim.AdminName, onesim.RegularName, onesim.AdminPassword, onesim.RegularPassword).Replace(w.Provider)
		w.Fails(w.Apply(config(1, 1)), "Write a block for each")
		w.Converge(config(1, 0))
		nics := w.cloudVM().Template.Vectors("NIC")
		equal(w, "keys", []string{nics[0]["INBOUND_AVG_BW"], nics[1]["VLAN_ID"], nics[1]["FILTER"]}, []string{"100", "7", "clean-traffic"})
	})
}

func TestValuesThatCannotWorkFailAtPlan(t *testing.T) {
	inProcess(t, func(w *world) {
		for config, text := range map[string]string{
			image(`name = ""`, "size = 1"):                                       "empty",
			image(`name = "a"`, "size = 1", `type = "CDROM"`):                    "needs a path",
			vm(block("os", `arch = ""; boot = ""`)):                              "empty",
			vm(block("cpumodel", `model = ""`)):                                  "empty",
			vm(block("vmgroup", `vmgroup_id = 0; role = ""`)):                    "empty",
			vm(block("graphics", `type = ""; listen = "::"`)):                    "empty",
			vm(block("graphics", `type = "VNC"; listen = "::"; port = "70000"`)): "up to 65535",
		} {
			w.Fails(w.Plan(config), text)
		}
		w.Fails(w.Plan(resource("opennebula_image", "image", "name = \"a\"\nsize = 1\ndatastore_id = 0")), "system datastore")
		w.Fails(w.Plan(vm(block("nic_alias", `parent = ""; network_id = 0`))), "empty")
		w.Converge(vm())
		w.Fails(w.Plan(vm(block("nic", "network_mode_auto = true"))), "only when it deploys")
	})
}

func TestThePlanSaysThatBlocksDisplaceATemplatesOSDisk(t *testing.T) {
	inProcess(t, func(w *world) {
		byName, err := w.one.AddTemplate("named", `CPU="1" MEMORY="64" DISK=[IMAGE="os"]`)
		w.Must(err)
		config := func(id int, blocks ...string) string {
			return bareVM(fmt.Sprint("template_id = ", id), disks(blocks...))
		}
		for _, id := range []int{0, byName} {
			w.contains(warnings(w.Plan(config(id, "image_id = 2"))), "will not have the OS image 1 (os)")
			equal(w, "warnings with the OS disk", warnings(w.Plan(config(id, bootDisk, "image_id = 2"))), "")
		}
		w.Converge(config(0))
		w.contains(warnings(w.Plan(config(byName, "image_id = 2"))), "will not have the OS image")
	})
}

func TestAnEditWorksOrFailsAtPlanInEveryState(t *testing.T) {
	base := vm(disks(bootDisk), block("nic", "network_id = 0"), `context = { a = "one" }`, `tags = { t = "one" }`)
	edits := map[string][2]string{
		"grow":    {bootDisk, bootDisk + "\nsize = 2048"},
		"attach":  {"cpu = 1", "cpu = 1\n" + disks("image_id = 0")},
		"memory":  {"128", "256"},
		"nic":     {"network_id = 0", "network_id = 0\nmodel = \"virtio\""},
		"context": {`a = "one"`, `a = "two"`},
		"tag":     {`t = "one"`, `t = "two"`},
	}
	const all = "grow attach memory nic context tag"
	for state, possible := range map[onesim.State]string{
		onesim.Poweroff: all, onesim.Migrating: all, onesim.Undeployed: "grow memory context tag", onesim.Hold: "memory context tag",
		onesim.Suspended: "tag", onesim.Stopped: "tag", onesim.Unknown: "tag",
		onesim.BootFailure: "context tag", onesim.EpilogFailure: "context tag",
	} {
		for name, edit := range edits {
			t.Run(state.String()+"/"+name, func(t *testing.T) {
				inProcess(t, func(w *world) {
					w.Converge(base)
					w.Must(w.one.SetState("0", state))
					w.EmptyPlan(base)
					if state == onesim.Migrating {
						time.AfterFunc(time.Minute, func() { w.Must(w.one.SetState("0", onesim.Running)) })
					}
					config := strings.Replace(base, edit[0], edit[1], 1)
					if slices.Contains(strings.Fields(possible), name) {
						w.Converge(config)
					} else {
						w.Fails(w.Plan(config), "the VM is "+state.String())
					}
				})
			})
		}
	}
}

func TestALockFailsThePlanOfWhatItBars(t *testing.T) {
	inProcess(t, func(w *world) {
		config := func(forVM, forImage string) string { return vm(forVM) + image(`name = "a"`, "size = 1", forImage) }
		const edit = `description = "new"`
		w.Converge(config("", ""))
		w.Must(w.admin.VMHandle(0).SetLock(w.Context(), 2))
		w.Must(w.admin.ImageHandle(4).SetLock(w.Context(), 2))
		w.Converge(config(discard, discard))
		w.Fails(w.Plan(config(edit, "")), "it is locked (MANAGE)")
		w.Fails(w.Plan(config("", edit)), "it is locked (MANAGE)")
		w.Converge(config(edit+"\nlock = \"MANAGE\"", edit+"\nlock = \"MANAGE\""))
		equal(w, "refused destroys", len(w.Plan("").Errors), 2)
	})
}

func TestANewBlockLeavesAnotherToolsNICAlone(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm())
		w.Must(w.admin.AttachNIC(w.Context(), 0, api.Attribute{Name: "NIC", Vector: api.Vector{"NETWORK_ID": "0"}}))
		w.Must(w.admin.VMHandle(0).Update(w.Context(), api.Template{{Name: "THEIRS", Value: "x"}}, true))
		w.one.Core().Settle()
		w.EmptyPlan(vm())

		// The first apply attaches the NIC, and never learns of it.
		config := vm(block("nic", "network_id = 0"), `tags = { ours = "y" }`)
		before := w.State
		w.Converge(config)
		w.State = before
		w.Converge(config)
		equal(w, "attaches", w.count("one.vm.attachnic"), 2)
		equal(w, "the block's NIC", w.Get(vmAddress, "nic.0.nic_id"), "1")

		w.Converge(vm())
		has := w.cloudVM()
		equal(w, "what is left", []string{has.Template.Vector("NIC")["NIC_ID"], has.UserTemplate.Get("THEIRS")}, []string{"0", "x"})
	})
}

func TestACloneStaysWhenItsSourceIsWrittenAnotherWay(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(image(`name = "a"`, `clone_from_image = "os"`))
		for _, source := range []string{`clone_from_image = "1"`, "size = 1024", `path = "dummy_path"`} {
			w.EmptyPlan(image(`name = "a"`, source))
		}
		equal(w, "another source", w.Plan(image(`name = "a"`, `clone_from_image = "2"`)).Actions[imageAddress], "replace")
	})
}

func TestWritingOutWhatAVMHasMakesNoCall(t *testing.T) {
	inProcess(t, func(w *world) {
		w.one.AddVMGroup("spread", "db")
		id, err := w.one.AddTemplate("grouped", `CPU="1" MEMORY="64" VMGROUP=[VMGROUP_NAME="spread",ROLE="db"] DISK=[IMAGE="os",CACHE="none"]`)
		w.Must(err)
		template := fmt.Sprint("template_id = ", id)
		w.Converge(bareVM(template))
		w.one.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool { return r.Kind != sim.Read }})
		w.Converge(bareVM(template, block("vmgroup", `vmgroup_id = 0; role = "db"`), `on_disk_change = "RECREATE"`,
			disks(bootDisk+`; target = "vda"; size = 1024; cache = "none"; driver = "qcow2"; dev_prefix = "vd"`)))
	})
}
