package opennebula

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

const defaultKeymap = "en-us"

func vmSchema() attributes {
	cpu := attr.New(schema.TypeFloat, "The share of physical CPUs, where 1 is one CPU. "+
		"Changing it stops the VM for a while.", attr.OptionalComputed,
		attr.Validated(validation.FloatAtLeast(0.001)))
	onDiskChange := attr.String("What a disk edit that cannot be made in place does: `SWAP` exchanges the disk, "+
		"under `on_discard`, and `RECREATE` replaces the VM.",
		attr.Default("swap"), attr.OneOfAnyCase("SWAP", "RECREATE"))
	template := reference("The id of the template to make the VM from. Another id replaces the VM; "+
		"leaving it out later changes nothing.", attr.ForceNew)
	template.DiffSuppressFunc = func(_, _, wanted string, d *schema.ResourceData) bool {
		return wanted == "-1" && d.Id() != ""
	}

	return merged(objectSchema(), sectionSchemas(), nicSchemas(), diskSchemas(), attributes{
		"name": attr.String("The VM's name. OpenNebula makes one up if it is left out.",
			attr.OptionalComputed, attr.Checked(api.CheckName)),
		"template_id": template,
		"cpu":         cpu,
		"vcpu": attr.Int("The number of virtual CPUs. Changing it stops the VM for a while. "+
			"It is -1 if it was never set, and writing -1 changes nothing.", attr.OptionalComputed, countOrNone),
		"memory": attr.Int("The memory in MiB. Changing it stops the VM for a while.",
			attr.OptionalComputed, atLeast(1)),
		"pending": attr.Bool("Whether a new VM is left on hold instead of deployed. "+
			"Turning it off releases a VM that is on hold.",
			attr.Default(false)),
		"hard_shutdown": attr.Bool("Whether to cut the power instead of asking the guest to shut down.",
			attr.Default(false)),
		"on_disk_change":        onDiskChange,
		"sched_requirements":    text("The expression that a host must meet.", attr.Optional),
		"sched_ds_requirements": text("The expression that a system datastore must meet.", attr.Optional),
		"context": textMap("The variables that the guest gets, on top of those of the template. "+
			"OpenNebula expands names such as `$NAME` in them.", api.CheckContextValue, attr.Optional),
		"vmgroup": attr.Blocks(schema.TypeList, "The VM group to join. Changing it replaces the VM.", attributes{
			"vmgroup_id": attr.Int("The id of the VM group.", attr.Required, attr.ForceNew, atLeast(0)),
			"role":       filledText("The role to take in the group.", attr.Required, attr.ForceNew),
		}, attr.OptionalComputed, attr.ForceNew, attr.Single),
		"state": attr.Int("OpenNebula's `STATE`, such as 3 for active and 8 for powered off.",
			attr.Computed),
		"lcmstate": attr.Int("OpenNebula's `LCM_STATE`, such as 3 for running.", attr.Computed),
		"template_tags": attr.Strings(schema.TypeMap, "The plain attributes that the template had when the "+
			"VM was made.", attr.Computed),
		"template_section_names": attr.Strings(schema.TypeMap, "The names, as keys, of the vector attributes that "+
			"the template had when the VM was made.", attr.Computed),
	})
}

func sectionSchemas() attributes {
	return attributes{
		"cpumodel": attr.Blocks(schema.TypeList, "The CPU that the guest sees.", attributes{
			"model": filledText("The model's name, such as `host-passthrough`.", attr.Required),
		}, attr.Optional, attr.Single),
		"raw": attr.Blocks(schema.TypeList, "Text that goes to the hypervisor as it is.", attributes{
			"type": attr.String("The hypervisor: `kvm`, `lxd` or `vmware`.",
				attr.Required, attr.OneOf("kvm", "lxd", "vmware")),
			"data": text("The text to add to the VM's definition.", attr.Required),
		}, attr.Optional, attr.Single),
		"graphics": attr.Blocks(schema.TypeList, "The VM's remote console.", attributes{
			"type":   filledText("The protocol, such as `VNC` or `SPICE`.", attr.Required),
			"listen": text("The address on the host to listen at.", attr.Required),
			"port": attr.String("The port to listen at. It is fixed when the VM is made.",
				attr.OptionalComputed, attr.Checked(checkPort)),
			"keymap": text("The keyboard layout.", attr.Default(defaultKeymap)),
			"passwd": text("The console's password, of which VNC keeps 8 characters.",
				attr.Optional, attr.Sensitive, attr.Conflicts("graphics.0.random_passwd")),
			"random_passwd": attr.Bool("Whether OpenNebula makes up the password. It is fixed when the VM is made.",
				attr.Optional, attr.Conflicts("graphics.0.passwd")),
		}, attr.Optional, attr.Single),
		"os": attr.Blocks(schema.TypeList, "How the VM boots.", attributes{
			"arch":    filledText("The CPU architecture, such as `x86_64`.", attr.Required),
			"boot":    text("The boot order, such as `disk0,nic0`, or empty for the default.", attr.Required),
			"machine": text("The hypervisor's machine type, such as `q35`.", attr.Optional),
			"kernel": text("The path of a kernel on the host.",
				attr.Optional, attr.Conflicts("os.0.kernel_ds")),
			"kernel_ds": text("A kernel in a file datastore, such as `$FILE[IMAGE_ID=5]`. "+
				"It is fixed when the VM is made.", attr.Optional, attr.Conflicts("os.0.kernel")),
			"initrd": text("The path of an initial RAM disk on the host.",
				attr.Optional, attr.Conflicts("os.0.initrd_ds")),
			"initrd_ds": text("An initial RAM disk in a file datastore. It is fixed when the VM is made.",
				attr.Optional, attr.Conflicts("os.0.initrd")),
			"root":            text("The device to mount as the root file system.", attr.Optional),
			"kernel_cmd":      text("The kernel's command line.", attr.Optional),
			"bootloader":      text("The path of the boot loader.", attr.Optional),
			"sd_disk_bus":     text("The bus of the disks with the prefix `sd`: `scsi` or `sata`.", attr.Optional),
			"uuid":            text("The UUID that the guest sees.", attr.OptionalComputed),
			"firmware":        text("The firmware: `BIOS`, or the path of a UEFI image.", attr.Optional),
			"firmware_secure": attr.Bool("Whether secure boot is on. It is fixed when the VM is made.", attr.Optional),
		}, attr.Optional, attr.Single),
	}
}

func diskSchemas() attributes {
	shown := func() attributes {
		return attributes{
			"disk_id": attr.Int("The disk's id within its VM, "+
				"which OpenNebula reuses once the disk is detached.", attr.Computed),
			"computed_target":     attr.String("The device that the disk really has.", attr.Computed),
			"computed_dev_prefix": attr.String("The device prefix that the disk really has.", attr.Computed),
			"computed_driver":     attr.String("The driver that the disk really has.", attr.Computed),
			"computed_volatile_format": attr.String("The format that the disk really has, "+
				"whether it is volatile or not.", attr.Computed),
			"computed_cache":   attr.String("The cache mode that the disk really has.", attr.Computed),
			"computed_discard": attr.String("The discard mode that the disk really has.", attr.Computed),
			"computed_io":      attr.String("The I/O mode that the disk really has.", attr.Computed),
		}
	}
	const swaps = " Changing it swaps the disk."
	return attributes{
		"disk": attr.Blocks(schema.TypeList, "A disk. Blocks given when the VM is made take the place of its "+
			"template's disks.", merged(shown(), attributes{
			"image_id": reference("The id of the image that the disk is a copy of, " +
				"or is itself if the image is persistent."),
			"size":   attr.Int("The size in MiB, by default the image's. It grows in place.", attr.Optional),
			"target": text("The device, such as `vdb`."+swaps, attr.Optional),
			"dev_prefix": text("The prefix of the device to pick if there is no `target`, such as `vd`.",
				attr.Optional),
			"driver": text("The driver to ask for. OpenNebula overrides it with the disk's format.",
				attr.Optional),
			"cache": text("The hypervisor's cache mode, such as `none` or `writeback`."+swaps, attr.Optional),
			"discard": text("What becomes of the guest's trim commands: `ignore` or `unmap`."+swaps,
				attr.Optional),
			"io": text("The hypervisor's I/O mode, such as `native` or `threads`."+swaps, attr.Optional),
			"datastore_id": attr.Int("The image datastore in which a disk with `keep_as` or `restore_from` "+
				"is made. Without it, or with 0, that is the datastore of its snapshot or its `image_id`, "+
				"or else of the VM's first image, or else 1. It never moves a disk that exists.",
				attr.Optional, atLeast(0)),
			"volatile_type": attr.String("The kind of a blank disk without an image: `fs` or `swap`.",
				attr.Optional, attr.OneOf("fs", "swap")),
			"volatile_format": attr.String("The format of a volatile disk: `raw` or `qcow2`."+swaps, attr.Optional,
				attr.OneOf("raw", "qcow2")),
		}), attr.Optional),
		"template_disk": attr.Blocks(schema.TypeList, "The disks that came with the template and have no `disk` "+
			"block.", merged(shown(), attributes{
			"image_id":      attr.Int("The id of the disk's image, or -1 for a volatile disk.", attr.Computed),
			"computed_size": attr.Int("The size that the disk really has, in MiB.", attr.Computed),
		}), attr.Computed),
	}
}
