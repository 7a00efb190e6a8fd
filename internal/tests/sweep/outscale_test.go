package sweep_test

import (
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

func outscaleFixtures() map[string]*fixture {
	vm, volume := acctest.Outscale.Config("other", acctest.VM{}), acctest.Outscale.Volume("it")
	snapshot := resource("outscale_snapshot", `volume_id = "{{volume.id}}"`)
	c := &cloud{
		newSim:    acctest.Outscale.NewSim,
		resources: map[string]string{"vm": vm, "vm2": vm, "volume": volume, "volume2": volume, "snapshot": snapshot},
	}
	return map[string]*fixture{
		"outscale_vm": vmFixture(c, acctest.Outscale, outscaleVMSamples(), outscaleVMRefusals),
		"outscale_volume": {
			cloud: c, base: resource("any", `subregion_name = "eu-west-2a"; size = 6`), size: "size", gib: 1,
			samples: map[string]sample{
				"subregion_name": texts("eu-west-2a", "eu-west-2b"),
				"size":           {one: "6", other: "7"},
				"volume_type":    texts("gp2", "standard"),
				"iops":           {one: "200", other: "300", with: `volume_type = "io1"`},
				"snapshot_id":    texts(oscsim.DataSnapshot, "{{snapshot.id}}"),
			},
			refusals: []refusal{
				emptyTagKey,
				{"empty", "iops size", "to be in the range"},
				{"null", "iops size", "a volume"},
				{"empty", "subregion_name", "not be an empty string"},
				{"empty", "volume_type", "to be one of"},
			},
		},
		"outscale_volume_link": {
			cloud: c, base: resource("any", `vm_id = "{{vm.id}}"; volume_id = "{{volume.id}}"; device_name = "/dev/sdb"`),
			samples: map[string]sample{
				"vm_id":       texts("{{vm.id}}", "{{vm2.id}}"),
				"volume_id":   texts("{{volume.id}}", "{{volume2.id}}"),
				"device_name": texts("/dev/sdb", "/dev/xvdc"),
			},
			refusals: []refusal{{"empty", "vm_id volume_id", "is not an id"}, {"empty", "device_name", "is neither"}},
		},
		"outscale_snapshot": {cloud: c, base: snapshot, samples: snapshotSamples(), refusals: snapshotRefusals},
	}
}

func outscaleVMSamples() map[string]sample {
	const inNet = `subnet_id = "` + oscsim.Subnet + `"`
	const third = `add block_device_mappings; block_device_mappings.device_name = `
	const mapping, bsu = "block_device_mappings.", "block_device_mappings.bsu."
	samples := map[string]sample{
		"image_id":                 texts(oscsim.Image, oscsim.SecondImage),
		"tpm_enabled":              {with: `boot_mode = "uefi"`},
		"vm_type":                  texts("tinav5.c1r1p2", "tinav5.c2r4p2"),
		"performance":              texts("medium", "highest").beside(`vm_type = "tinav5.c1r1"`),
		"user_data":                texts("b25l", "dHdv"),
		"nested_virtualization":    {with: `placement_tenancy = "dedicated"`},
		"get_admin_password":       {with: `image_id = "` + oscsim.WindowsImage + `"; keypair_name = "` + oscsim.Keypair + `"`},
		"keypair_name":             texts(oscsim.Keypair, oscsim.SecondKeypair),
		"keypair_name_wo":          texts(oscsim.Keypair, oscsim.SecondKeypair),
		"secure_boot_action":       {with: `boot_mode = "uefi"`},
		"placement_subregion_name": texts("eu-west-2a", "eu-west-2b"),
		"placement_tenancy":        texts("dedicated", "default"),
		"subnet_id":                texts(oscsim.Subnet, oscsim.SecondSubnet),
		"private_ips":              lists("10.0.0.77", "10.0.0.78").beside(inNet),
		"security_group_ids":       lists(oscsim.WebGroup, oscsim.DBGroup),
		"security_group_names":     lists("web", "db"),
		"is_source_dest_checked":   {one: "false", other: "true", with: inNet},
		"deletion_protection":      {one: "true", other: "false"},
		"vm_id":                    {one: `"i-00000077"`},

		mapping + "device_name":         texts("/dev/sdb", "/dev/sdx"),
		mapping + "virtual_device_name": texts("ephemeral0", "ephemeral1").beside(third + `"/dev/sdc"`),
		mapping + "no_device": text("true").beside(
			`image_id = "` + oscsim.TwoDiskImage + `"; ` + mapping +
				`device_name = "/dev/sdc"; ` + third + `"/dev/sdb"`),
		bsu + "volume_size": {one: "6", other: "7"},
		bsu + "volume_type": texts("gp2", "standard"),
		bsu + "iops":        {one: "200", other: "300", with: bsu + `volume_type = "io1"`},
		bsu + "snapshot_id": texts(oscsim.DataSnapshot, "{{snapshot.id}}"),
	}
	for _, nic := range []string{"primary_nic", "nics"} {
		samples[nic] = sample{with: nic + ".device_number = 0; " + nic + "." + inNet}
		samples[nic+".device_number"] = sample{one: "0"}
		samples[nic+".nic_id"] = text(oscsim.SpareNIC).beside("drop " + nic + ".subnet_id")
		samples[nic+".subnet_id"] = texts(oscsim.Subnet, oscsim.SecondSubnet)
		samples[nic+".security_group_ids"] = lists(oscsim.NetWebGroup, oscsim.NetDBGroup)
		// An interface that outlived its VM would keep the address from the VM's replacement.
		samples[nic+".private_ips"] = sample{with: nic + ".delete_on_vm_deletion = true; " +
			nic + `.private_ips.private_ip = "10.0.0.77"; ` + nic + ".private_ips.is_primary = true"}
		samples[nic+".private_ips.private_ip"] = texts("10.0.0.77", "10.0.0.78")
	}
	return samples
}

var emptyTagKey = refusal{"empty", "tags.key block_device_mappings.bsu.tags.key", "key cannot be empty"}

var outscaleVMRefusals = []refusal{
	emptyTagKey,
	{"empty", "image_id", "is not an id"},
	{"null empty", `nics nics.subnet_id nics.nic_id
		primary_nic primary_nic.subnet_id primary_nic.nic_id`, "needs subnet_id or nic_id"},
	{"empty", "nics.private_ips primary_nic.private_ips", "is not an IP address"},
	{"empty", `boot_mode secure_boot_action state
		shutdown_behavior_configuration.guest_action shutdown_behavior_configuration.host_action`, "to be one of"},
	{"null empty", "block_device_mappings block_device_mappings.bsu.snapshot_id", "would destroy a disk's data"},
	{"null empty", "block_device_mappings block_device_mappings.device_name", "is neither"},
	{"null empty", `block_device_mappings.bsu block_device_mappings.no_device
		block_device_mappings.virtual_device_name`, "a mapping needs a bsu block"},
	{"null empty", "block_device_mappings.bsu block_device_mappings.bsu.volume_size", "a volume needs a size"},
	{"empty", "block_device_mappings.bsu.volume_size", "to be in the range"},
	{"null empty", "block_device_mappings.bsu.iops", `"io1" needs`},
}

func snapshotSamples() map[string]sample {
	const copied = `drop volume_id; source_region_name = "` + oscsim.DefaultRegion +
		`"; source_snapshot_id = "` + oscsim.DataSnapshot + `"`
	const fetched = `drop volume_id; snapshot_size = 1073741824; file_location = "https://bucket.example/one"`
	return map[string]sample{
		"volume_id":          texts("{{volume.id}}", "{{volume2.id}}"),
		"source_snapshot_id": texts(oscsim.DataSnapshot, "{{snapshot.id}}").beside(copied),
		"source_region_name": text(oscsim.DefaultRegion).beside(copied),
		"file_location":      texts("https://bucket.example/one", "https://bucket.example/two").beside(fetched),
		"snapshot_size":      {one: "1073741824", other: "2147483648", with: fetched},
	}
}

var snapshotRefusals = []refusal{
	emptyTagKey,
	{"null", "file_location snapshot_size source_snapshot_id", "must be specified"},
	{"null empty", "volume_id source_snapshot_id file_location", "needs exactly one of"},
	{"empty", "snapshot_size", "to be in the range"},
}
