package sweep_test

import (
	"maps"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
)

func openNebulaFixtures() map[string]*fixture {
	c := &cloud{newSim: func() sim.Cloud {
		simulator := onesim.New(onesim.Options{})
		simulator.AddNetwork("net1")
		simulator.AddSecurityGroup("first")
		simulator.AddSecurityGroup("second")
		simulator.AddVMGroup("first", "one", "two")
		simulator.AddVMGroup("second", "one", "two")
		if _, err := simulator.AddTemplate("other", `CPU="1" MEMORY="256"`); err != nil {
			panic(err)
		}
		return simulator
	}}
	return map[string]*fixture{
		"opennebula_virtual_machine": vmFixture(c, acctest.OpenNebula, machineSamples(), machineRefusals),
		"opennebula_image": {
			cloud: c, base: acctest.OpenNebula.Volume("it"), samples: imageSamples(), refusals: imageRefusals,
		},
	}
}

func objectSamples() map[string]sample {
	return map[string]sample{
		"permissions":      texts("660", "640"),
		"group":            texts("users", "oneadmin"),
		"lock":             texts("MANAGE", "UNLOCK"),
		"timeout":          {one: "30", other: "40"},
		"template_section": {with: `template_section.elements = { key = "value" }`},
	}
}

func machineSamples() map[string]sample {
	const volatile = `drop disk.image_id; disk.volatile_type = "fs"`
	const automatic = "drop nic.network_id; nic.network_mode_auto = true"
	samples := map[string]sample{
		"template_id": {one: "0", other: "1"},
		// The disks of a VM on hold cannot grow.
		"pending": {noDiskEdit: true},
		"memory":  {one: "1024", other: "2048"},

		"vmgroup.vmgroup_id": {one: "0", other: "1"},
		"raw.type":           texts("kvm", "lxd"),
		"graphics.type":      texts("VNC", "SPICE"),
		"graphics.listen":    texts("0.0.0.0", "127.0.0.1"),
		"graphics.port":      texts("5901", "5902"),
		"os.arch":            texts("x86_64", "aarch64"),
		"os.boot":            texts("disk0", "disk1"),
		"os.kernel_ds":       texts("$FILE[IMAGE_ID=2]", "$FILE[IMAGE_ID=3]"),
		"os.initrd_ds":       texts("$FILE[IMAGE_ID=2]", "$FILE[IMAGE_ID=3]"),

		"disk.image_id":        {one: "0", other: "2"},
		"disk.size":            {one: "6144", other: "7168"},
		"disk.target":          texts("vdx", "vdy"),
		"disk.dev_prefix":      texts("sd", "vd"),
		"disk.driver":          texts("qcow2", "raw"),
		"disk.cache":           texts("writeback", "none"),
		"disk.discard":         texts("unmap", "ignore"),
		"disk.io":              texts("native", "threads"),
		"disk.datastore_id":    {with: `disk.keep_as = "kept"`, one: "1", other: "2"},
		"disk.volume_name":     {with: `disk.keep_as = "kept"`},
		"disk.volume_metadata": {with: `disk.keep_as = "kept"`},
		"disk.volatile_type":   {with: volatile},
		"disk.volatile_format": {with: volatile},

		"nic":                    {with: "nic.network_id = 0"},
		"nic.virtio_queues":      texts("2", "4").beside(`nic.model = "virtio"`),
		"nic.network_mode_auto":  {with: automatic, one: "true", other: "false"},
		"nic.sched_requirements": {with: automatic},
		"nic.sched_rank":         {with: automatic},
		"nic_alias": {with: `nic.network_id = 0; nic.name = "first"; add nic; nic.network_id = 0; nic.name = "second"
			; nic_alias.parent = "first"; nic_alias.network_id = 0`},
		"nic_alias.parent":  texts("first", "second"),
		"nic_alias.network": texts("net0", "net1").beside("drop nic_alias.network_id"),
	}
	for _, block := range []string{"nic.", "nic_alias."} {
		samples[block+"network_id"] = sample{one: "0", other: "1"}
		samples[block+"ip"] = texts("192.0.2.77", "192.0.2.78")
		samples[block+"mac"] = texts("02:00:c0:00:02:4d", "02:00:c0:00:02:4e")
	}
	maps.Copy(samples, objectSamples())
	return samples
}

var objectRefusals = []refusal{
	{"empty", "lock", "to be one of"},
	{"empty", "permissions", "three digits"},
	{"empty", "timeout", "to be in the range"},
	{"empty", "template_section.name", "cannot store the key"},
}

var machineRefusals = append([]refusal{
	{"empty", "on_disk_change raw.type disk.volatile_type disk.volatile_format", "to be one of"},
	{"empty", "memory vcpu disk.size", "to be in the range"},
	{"empty", "cpumodel.model graphics.type os.arch vmgroup.role nic_alias.parent", "cannot be empty"},
	{"null empty", "nic.sched_rank nic.sched_requirements", "picks a network only when it deploys"},
	{"empty", "cpu", "to be at least"},
	{"null", "cpu memory", "must be set for a VM without a template_id"},
	{"null", "disk", "would destroy a disk's data"},
	{"null empty", "disk disk.image_id disk.volatile_type", "needs an image_id or a volatile_type"},
	{"null empty", "nic nic.network_id nic.network_mode_auto nic_alias.network nic_alias.network_id",
		"needs network_id or"},
	{"null empty", "graphics.random_passwd os.firmware_secure os.initrd_ds os.kernel_ds",
		"takes it only when it makes a VM"},
}, objectRefusals...)

func imageSamples() map[string]sample {
	samples := map[string]sample{
		"datastore_id":     {one: "1"},
		"size":             {one: "1024", other: "2048"},
		"clone_from_image": texts("0", "data2").beside("drop size; drop type"),
		"path":             texts("/var/tmp/one.qcow2", "/var/tmp/two.qcow2").beside("drop size"),
		"format":           texts("qcow2", "raw"),
	}
	maps.Copy(samples, objectSamples())
	return samples
}

var imageRefusals = append([]refusal{
	{"empty", "name", "cannot be empty"},
	{"empty", "datastore_id", "a system datastore"},
	{"empty", "type", "to be one of"},
	{"empty", "size", "to be in the range"},
	{"null empty", "clone_from_image path size", "needs a path, a size or clone_from_image"},
}, objectRefusals...)
