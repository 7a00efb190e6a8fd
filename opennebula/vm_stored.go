package opennebula

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// backupSection is the one vector that oned keeps outside both of a VM's templates.
const backupSection = "BACKUP_CONFIG"

// updatableKeys lists, by vector, the keys that oned takes after it has made the VM.
var updatableKeys = map[string]string{
	"OS": "ARCH MACHINE KERNEL INITRD BOOTLOADER BOOT KERNEL_CMD ROOT SD_DISK_BUS UUID FIRMWARE " +
		"FIRMWARE_FORMAT",
	"FEATURES":    "PAE ACPI APIC LOCALTIME HYPERV GUEST_AGENT VIRTIO_SCSI_QUEUES VIRTIO_BLK_QUEUES IOTHREADS",
	"INPUT":       "TYPE BUS",
	"GRAPHICS":    "TYPE LISTEN PASSWD KEYMAP COMMAND",
	"VIDEO":       "TYPE IOMMU ATS VRAM RESOLUTION",
	"RAW":         "TYPE DATA VALIDATE DATA_VMX",
	"CPU_MODEL":   "MODEL FEATURES",
	backupSection: "FS_FREEZE KEEP_LAST BACKUP_VOLATILE INCREMENT_MODE MODE",
}

// backupChoices holds the values that oned keeps. It drops other keys, and puts a default for other values.
var backupChoices = map[string][]string{
	"FS_FREEZE": {"NONE", "AGENT", "SUSPEND"}, "BACKUP_VOLATILE": {"YES", "NO"},
	"MODE": {"FULL", "INCREMENT"}, "INCREMENT_MODE": {"CBT", "SNAPSHOT"},
}

var wholeNumber = regexp.MustCompile(`^(0|[1-9]\d{0,8})$`)

// longestPassword is where oned cuts a console's password, by protocol.
var longestPassword = map[string]int{"VNC": 8, "SPICE": 59}

func sectionOf(vm *api.VM, name string) api.Vector {
	if name == backupSection {
		return vm.Backups.Vector(name)
	}
	return vm.Template.Vector(name)
}

// storedForm returns a vector as oned keeps it.
func storedForm(name string, written api.Vector) api.Vector {
	v := maps.Clone(written)
	switch name {
	case "GRAPHICS":
		if longest := longestPassword[strings.ToUpper(v["TYPE"])]; longest > 0 && len(v["PASSWD"]) > longest {
			v["PASSWD"] = v["PASSWD"][:longest]
		}
	case backupSection:
		for key, value := range v {
			v[key] = strings.ToUpper(value)
		}
	}
	return v
}

// writtenSection returns a vector as a resource's block and template_section give it.
func writtenSection(resource attr.Object, name string) api.Vector {
	v := customAttributes(resource, nil).Vector(name)
	for _, s := range sections {
		if s.name == name {
			v = overlaid(v, s.expand(resource))
		}
	}
	return v
}

// asConfigured returns a copy of a VM whose template has the backup settings
// too, and the resource's spelling of the values that oned keeps in another.
func asConfigured(vm *api.VM, resource attr.Object) *api.VM {
	shown := *vm
	shown.UserTemplate = vm.UserTemplate.Without(backupSection) // one there has no effect
	shown.Template = slices.Concat(vm.Template, vm.Backups.Named(backupSection))
	for i, a := range shown.Template {
		if a.Name == "OS" && a.Vector["BOOT"] != "" {
			order := currentBootOrder(vm, a.Vector["BOOT"])
			if written := writtenSection(resource, "OS")["BOOT"]; currentBootOrder(vm, written) == order {
				order = written
			}
			shown.Template[i].Vector = overlaid(a.Vector, api.Vector{"BOOT": order})
		}
		if a.Vector == nil || a.Name != "GRAPHICS" && a.Name != backupSection {
			continue
		}
		written, has := writtenSection(resource, a.Name), maps.Clone(a.Vector)
		for key, stored := range storedForm(a.Name, written) {
			if has[key] == stored {
				has[key] = written[key]
			}
		}
		shown.Template[i].Vector = has
	}
	return &shown
}

// checkBackups refuses backup settings that oned would drop or replace.
func checkBackups(config attr.Object) error {
	v := storedForm(backupSection, writtenSection(config, backupSection))
	for _, key := range slices.Sorted(maps.Keys(v)) {
		choices, known := backupChoices[key]
		switch {
		case v[key] == "":
		case key == "KEEP_LAST":
			if !wholeNumber.MatchString(v[key]) {
				return fmt.Errorf("%s: KEEP_LAST must be a whole number", backupSection)
			}
		case !known:
			return fmt.Errorf("%s: OpenNebula does not keep %s. Its keys are %s",
				backupSection, key, updatableKeys[backupSection])
		case !slices.Contains(choices, v[key]):
			return fmt.Errorf("%s: %s must be %s", backupSection, key, strings.Join(choices, " or "))
		}
	}
	return nil
}

func warnOfLongPassword(p *lifecycle.Plan) {
	written := writtenSection(p.Config, "GRAPHICS")
	if kept := storedForm("GRAPHICS", written)["PASSWD"]; kept != written["PASSWD"] {
		p.Warn("OpenNebula will shorten the console's password", fmt.Sprintf(
			"It keeps the first %d characters of a %s password, and those alone open the console.",
			len(kept), written["TYPE"]))
	}
}
