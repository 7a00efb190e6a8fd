package opennebula

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func vmSchema() attributes {
	cpu := orComputed(optional(schema.TypeFloat, "The share of physical CPUs, where 1 is one CPU. Changing it stops the VM for a while."))
	cpu.ValidateFunc = validation.FloatAtLeast(0.001)
	onDiskChange := withDefault("swap", optional(schema.TypeString,
		"What a disk edit that cannot be made in place does: `SWAP` exchanges the disk, under `on_discard`, and `RECREATE` replaces the VM."))
	onDiskChange.ValidateFunc = validation.StringInSlice([]string{"SWAP", "RECREATE"}, true)
	template := forceNew(reference("The id of the template to make the VM from. Another id replaces the VM; leaving it out later changes nothing."))
	template.DiffSuppressFunc = func(_, _, wanted string, d *schema.ResourceData) bool { return wanted == "-1" && d.Id() != "" }

	return merged(objectSchema(), sectionSchemas(), nicSchemas(), diskSchemas(), attributes{
		"name":        orComputed(checked("The VM's name. OpenNebula makes one up if it is left out.", api.CheckName)),
		"template_id": template,
		"cpu":         cpu,
		"vcpu":        orComputed(countOrNone("The number of virtual CPUs. Changing it stops the VM for a while. It is -1 if it was never set, and writing -1 changes nothing.")),
		"memory":      orComputed(atLeast(1, "The memory in MiB. Changing it stops the VM for a while.")),
		"pending": withDefault(false, optional(schema.TypeBool,
			"Whether a new VM is left on hold instead of deployed. Turning it off releases a VM that is on hold.")),
		"hard_shutdown":         withDefault(false, optional(schema.TypeBool, "Whether to cut the power instead of asking the guest to shut down.")),
		"on_disk_change":        onDiskChange,
		"sched_requirements":    text("The expression that a host must meet."),
		"sched_ds_requirements": text("The expression that a system datastore must meet."),
		"context": textMap("The variables that the guest gets, on top of those of the template. "+
			"OpenNebula expands names such as `$NAME` in them.", api.CheckContextValue),
		"vmgroup": forceNew(orComputed(block("The VM group to join. Changing it replaces the VM.", attributes{
			"vmgroup_id": forceNew(required(atLeast(0, "The id of the VM group."))),
			"role":       forceNew(required(text("The role to take in the group."))),
		}))),
		"state":                  computed(schema.TypeInt, "OpenNebula's `STATE`, such as 3 for active and 8 for powered off."),
		"lcmstate":               computed(schema.TypeInt, "OpenNebula's `LCM_STATE`, such as 3 for running."),
		"template_tags":          of(schema.TypeString, computed(schema.TypeMap, "The plain attributes that the template had when the VM was made.")),
		"template_section_names": of(schema.TypeString, computed(schema.TypeMap, "The names, as keys, of the vector attributes that the template had when the VM was made.")),
	})
}

func sectionSchemas() attributes {
	return attributes{
		"cpumodel": block("The CPU that the guest sees.", attributes{
			"model": required(text("The model's name, such as `host-passthrough`.")),
		}),
		"raw": block("Text that goes to the hypervisor as it is.", attributes{
			"type": required(oneOf("The hypervisor: `kvm`, `lxd` or `vmware`.", "kvm", "lxd", "vmware")),
			"data": required(text("The text to add to the VM's definition.")),
		}),
		"graphics": block("The VM's remote console.", attributes{
			"type":          required(text("The protocol, such as `VNC` or `SPICE`.")),
			"listen":        required(text("The address on the host to listen at.")),
			"port":          orComputed(text("The port to listen at. It is fixed when the VM is made.")),
			"keymap":        withDefault("en-us", text("The keyboard layout.")),
			"passwd":        conflicting(sensitive(text("The console's password.")), "graphics.0.random_passwd"),
			"random_passwd": conflicting(optional(schema.TypeBool, "Whether OpenNebula makes up the password. It is fixed when the VM is made."), "graphics.0.passwd"),
		}),
		"os": block("How the VM boots.", attributes{
			"arch":            required(text("The CPU architecture, such as `x86_64`.")),
			"boot":            required(text("The boot order, such as `disk0,nic0`, or empty for the default.")),
			"machine":         text("The hypervisor's machine type, such as `q35`."),
			"kernel":          conflicting(text("The path of a kernel on the host."), "os.0.kernel_ds"),
			"kernel_ds":       conflicting(text("A kernel in a file datastore, such as `$FILE[IMAGE_ID=5]`. It is fixed when the VM is made."), "os.0.kernel"),
			"initrd":          conflicting(text("The path of an initial RAM disk on the host."), "os.0.initrd_ds"),
			"initrd_ds":       conflicting(text("An initial RAM disk in a file datastore. It is fixed when the VM is made."), "os.0.initrd"),
			"root":            text("The device to mount as the root file system."),
			"kernel_cmd":      text("The kernel's command line."),
			"bootloader":      text("The path of the boot loader."),
			"sd_disk_bus":     text("The bus of the disks with the prefix `sd`: `scsi` or `sata`."),
			"uuid":            orComputed(text("The UUID that the guest sees.")),
			"firmware":        text("The firmware: `BIOS`, or the path of a UEFI image."),
			"firmware_secure": optional(schema.TypeBool, "Whether secure boot is on. It is fixed when the VM is made."),
		}),
	}
}

func diskSchemas() attributes {
	shown := func() attributes {
		return attributes{
			"disk_id":                  computed(schema.TypeInt, "The disk's id within its VM, which OpenNebula reuses once the disk is detached."),
			"computed_target":          computed(schema.TypeString, "The device that the disk really has."),
			"computed_dev_prefix":      computed(schema.TypeString, "The device prefix that the disk really has."),
			"computed_driver":          computed(schema.TypeString, "The driver that the disk really has."),
			"computed_volatile_format": computed(schema.TypeString, "The format that the disk really has, whether it is volatile or not."),
			"computed_cache":           computed(schema.TypeString, "The cache mode that the disk really has."),
			"computed_discard":         computed(schema.TypeString, "The discard mode that the disk really has."),
			"computed_io":              computed(schema.TypeString, "The I/O mode that the disk really has."),
		}
	}
	const swaps = " Changing it swaps the disk."
	return attributes{
		"disk": blocks("A disk. Blocks given when the VM is made take the place of its template's disks.", merged(shown(), attributes{
			"image_id":        reference("The id of the image that the disk is a copy of, or is itself if the image is persistent."),
			"size":            optional(schema.TypeInt, "The size in MiB, by default the image's. It grows in place."),
			"target":          text("The device, such as `vdb`." + swaps),
			"dev_prefix":      text("The prefix of the device to pick if there is no `target`, such as `vd`."),
			"driver":          text("The driver to ask for. OpenNebula overrides it with the disk's format."),
			"cache":           text("The hypervisor's cache mode, such as `none` or `writeback`." + swaps),
			"discard":         text("What becomes of the guest's trim commands: `ignore` or `unmap`." + swaps),
			"io":              text("The hypervisor's I/O mode, such as `native` or `threads`." + swaps),
			"volatile_type":   oneOf("The kind of a blank disk without an image: `fs` or `swap`.", "fs", "swap"),
			"volatile_format": oneOf("The format of a volatile disk: `raw` or `qcow2`."+swaps, "raw", "qcow2"),
		})),
		"template_disk": computedList("The disks that came with the template and have no `disk` block.", merged(shown(), attributes{
			"image_id":      computed(schema.TypeInt, "The id of the disk's image, or -1 for a volatile disk."),
			"computed_size": computed(schema.TypeInt, "The size that the disk really has, in MiB."),
		})),
	}
}
