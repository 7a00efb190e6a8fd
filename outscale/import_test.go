package outscale_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func (e *env) reimport(address string) {
	id := e.id(address)
	e.Terraform("state", "rm", address)
	e.Terraform("import", address, id)
}

func importBlock(address, id string) string {
	return block("import", fmt.Sprintf("to = %s; id = %q", address, id))
}

func TestWritingOutWhatAnObjectHasReplacesNothing(t *testing.T) {
	inProcess(t, func(w *world) {
		config := func(image, root, data string, rest ...string) string {
			return resource(vmAddress, append(rest, `image_id = "`+image+`"`, mapping("/dev/sda1", root), mapping("/dev/sdb", "volume_size = 5", data))...)
		}
		subnet := `subnet_id = "` + oscsim.Subnet + `"`
		w.Converge(config(oscsim.TwoDiskImage, "", "", subnet))
		id, disks := w.Get(vmAddress, "id"), fmt.Sprint(w.cloud.Disks())
		has := func(name string) string { return fmt.Sprintf("%s = %q", name, w.Get(vmAddress, name)) }
		first := fmt.Sprintf("device_number = 0; nic_id = %q; %s", w.Get(vmAddress, "nics.0.nic_id"), subnet)
		for _, written := range []string{
			has("boot_mode"), has("tpm_enabled"), has("placement_subregion_name"), has("placement_tenancy"), has("vm_id"),
			fmt.Sprintf("private_ips = [%q]", w.Get(vmAddress, "private_ip")), block("nics", first), block("primary_nic", first),
			block("block_device_mappings", `device_name = "/dev/sdf"; no_device = "true"`),
		} {
			w.Log(written)
			kept := w.State
			w.Converge(config(oscsim.TwoDiskImage, "", "", subnet, written))
			w.State = kept
		}
		w.Converge(config(oscsim.TwoDiskImage, `snapshot_id = "snap-00000004"`, `snapshot_id = "`+oscsim.DataSnapshot+`"`, subnet))
		if w.Get(vmAddress, "id") != id || fmt.Sprint(w.cloud.Disks()) != disks {
			w.Errorf("the disks were %s and are %v", disks, w.cloud.Disks())
		}
	})
}

func TestImportReplacesNothing(t *testing.T) {
	e := start(t, oscsim.Options{})
	copied := resource(snapshotAddress, `source_snapshot_id = outscale_snapshot.taken.id; source_region_name = "eu-west-2"`)
	config := vm(scratch, nic("nics", 0, oscsim.NetWebGroup), nic("nics", 1), `boot_mode = "legacy"`,
		block("block_device_mappings", `device_name = "/dev/sdc"; no_device = "true"`)) +
		volume(`snapshot_id = "`+oscsim.DataSnapshot+`"`) + link(`device_name = "/dev/xvdd"`) + copied +
		resource("outscale_snapshot.taken", `volume_id = outscale_volume.v.id; description = "nightly"`) +
		resource("outscale_snapshot.file", `file_location = "https://bucket.invalid/a"; snapshot_size = 3221225472`)
	e.Apply(config)
	addresses := strings.Fields(e.Terraform("state", "list"))
	var imports string
	for _, address := range addresses {
		imports += importBlock(address, e.id(address))
	}
	e.Terraform(append([]string{"state", "rm"}, addresses...)...)
	calls := e.Calls()
	for address, action := range e.Converge(config + imports).Actions {
		if action != "import" && (address != vmAddress || action != "update") {
			e.Errorf("the import of %s plans %q", address, action)
		}
	}
	calls.None()
	e.Refused(strings.Replace(config, "boot_mode", "user_data = \"b25l\"\nboot_mode", 1), "The data on /dev/sdb would be lost")

	e.Log("a source that cannot be the snapshot's is an edit")
	for from, to := range map[string]string{"outscale_snapshot.taken.id": `"snap-00000001"`, "3221225472": "9663676416"} {
		e.Contains(fmt.Sprint(e.Plan(strings.Replace(config, from, to, 1)).Actions), "replace")
	}
}

func TestASnapshotOfKnownOriginIsReplacedForAnother(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(volume("size = 5"))
		taken := fmt.Sprintf("volume_id = %q", w.Get(volumeAddress, "id"))
		w.Converge(volume("size = 5") + resource(snapshotAddress, taken))
		if action := w.Plan(volume("size = 5") + resource(snapshotAddress, copyOfData)).Actions[snapshotAddress]; action != "replace" {
			w.Errorf("a copy in place of a snapshot of a volume plans %q", action)
		}

		copied := resource("outscale_snapshot.copy", fmt.Sprintf(`source_snapshot_id = %q; source_region_name = "eu-west-2"`, w.Get(snapshotAddress, "id")))
		w.Converge(volume("size = 5") + resource(snapshotAddress, taken) + copied)
		w.EmptyPlan(volume("size = 5") + resource(snapshotAddress, taken) + resource("outscale_snapshot.copy", taken))
	})
}

func TestGeneratedConfigurationMakesAnEquivalentVM(t *testing.T) {
	for name, network := range map[string]string{
		"no Net":     `security_group_names = ["web"]`,
		"subnet":     `subnet_id = "` + oscsim.Subnet + `"; security_group_names = ["net-web"]`,
		"interfaces": nic("nics", 0, oscsim.NetWebGroup) + block("nics", `device_number = 1; secondary_private_ip_count = 2; subnet_id = "`+oscsim.SecondSubnet+`"`),
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t, oscsim.Options{})
			e.Apply(vm(network, tag("Name", "db"), `vm_type = "tinav5.c2r4p1"; user_data = "b25l"; keypair_name = "admin"`,
				mapping("/dev/sdb", `volume_size = 7; volume_type = "gp2"; snapshot_id = "`+oscsim.DataSnapshot+`"`)))
			id, original := e.id(vmAddress), e.describeVM()
			e.Terraform("state", "rm", vmAddress)
			imported := strings.Replace(importBlock(vmAddress, id), "{\n", "{\nprovider = multidisk\n", 1)
			e.Write(imported)
			calls := e.Calls()
			generated := e.Succeed("plan", "-generate-config-out=generated.tf")
			if name == "no Net" {
				e.equal("the action", generated.Actions[vmAddress], "import")
			}
			e.Apply(imported + block(`output "id"`, "value = outscale_vm.vm.vm_id"))
			e.equal("vm_id", e.Terraform("output", "-raw", "id"), id)
			e.EmptyPlan()
			calls.None()

			e.Log(e.read(filepath.Join(e.Dir, "generated.tf")))
			e.Terraform("state", "rm", vmAddress)
			e.Contains(tfcli.Text(e.Converge("").Warnings), "vm_id has no effect")
			e.has(e.State(vmAddress), "vm_id", e.id(vmAddress))
			e.equal("VMs", len(e.cloud.VMs()), 2)
			e.equal("the new VM", e.describeVM(), original)
		})
	}
}

// describeVM gives what the cloud shows of the VM, less its ids and addresses.
func (e *env) describeVM() string {
	shown := e.cloudVM()
	parts := []any{e.groups()}
	for _, field := range []string{"ImageId", "VmType", "UserData", "KeypairName", "SubnetId", "Placement", "BootMode", "Tags"} {
		parts = append(parts, shown.Get(field))
	}
	for _, field := range []string{"SubnetId", "Description", "LinkNic.DeleteOnVmDeletion", "SecurityGroups", "PrivateIps.2.IsPrimary"} {
		parts = append(parts, each(shown.Get("Nics"), "LinkNic.DeviceNumber", field))
	}
	disks := map[string]string{}
	for _, disk := range e.cloud.Disks() {
		if disk.VM == e.id(vmAddress) {
			disks[disk.Device] = fmt.Sprint(disk.MiB, disk.Type, disk.Contents, disk.DiesWithVM)
		}
	}
	return fmt.Sprint(parts, disks)
}

func TestACopysRegionMayBeLeftOutOrWritten(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(resource(snapshotAddress, `source_snapshot_id = "`+oscsim.DataSnapshot+`"`))
		w.EmptyPlan(resource(snapshotAddress, copyOfData))
		if snapshots := w.cloud.Snapshots(); len(snapshots) != 1 || snapshots[0].Contents != oscsim.DataSnapshotContents {
			w.Errorf("the snapshots are %+v, want the copy", snapshots)
		}
	})
}
