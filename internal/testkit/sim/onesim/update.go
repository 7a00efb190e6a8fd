package onesim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

func (c *Cloud) vmRename(q *call, v *vm) (any, error) {
	if err := checkName(q.string(1)); err != nil {
		return nil, coded(codeAction, "", err)
	}
	v.name = q.string(1)
	return v.id, nil
}

func (c *Cloud) vmUpdate(q *call, v *vm) (_ any, err error) {
	v.userTemplate, err = updated(q, v.userTemplate, c.restrictedInVM)
	return v.id, err
}

// configurable lists what one.vm.updateconf can change besides the context.
// It ignores all other sections, and all other keys.
var configurable = map[string][]string{
	"OS":        strings.Fields("ARCH MACHINE KERNEL INITRD BOOTLOADER BOOT KERNEL_CMD ROOT SD_DISK_BUS UUID FIRMWARE FIRMWARE_FORMAT"),
	"FEATURES":  strings.Fields("PAE ACPI APIC LOCALTIME HYPERV GUEST_AGENT VIRTIO_SCSI_QUEUES VIRTIO_BLK_QUEUES IOTHREADS"),
	"INPUT":     strings.Fields("TYPE BUS"),
	"GRAPHICS":  strings.Fields("TYPE LISTEN PASSWD KEYMAP COMMAND"),
	"VIDEO":     strings.Fields("TYPE IOMMU ATS VRAM RESOLUTION"),
	"RAW":       strings.Fields("TYPE DATA VALIDATE DATA_VMX"),
	"CPU_MODEL": strings.Fields("MODEL FEATURES"),
}

func (c *Cloud) vmUpdateConf(q *call, v *vm) (any, error) {
	request, err := parseTemplate(q.string(1))
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]State{Pending, Hold, Poweroff, Undeployed, cloning, cloningFailure, Running}, v.state) && !v.state.failed() {
		return nil, refuse(codeInternal, "configuration cannot be updated in state %s", v.state)
	}
	if !request.storable() {
		return nil, invalid("Error transforming the VM to XML.")
	}
	backup := request.vector("BACKUP_CONFIG")
	if strings.EqualFold(backup["MODE"], "INCREMENT") && !v.canIncrement() {
		return nil, refuse(codeInternal, "VM cannot use backup increment mode, it has disks snapshots or disks are not qcow2.")
	}
	merge := q.int(2) == 1
	t := v.template.clone()
	for name, keys := range configurable {
		section, sent := t.vector(name), request.vector(name)
		maps.DeleteFunc(sent, func(key, value string) bool { return value == "" || !slices.Contains(keys, key) })
		if len(sent) == 0 {
			sent = nil
		}
		switch {
		case sent == nil && !merge:
			t.remove(name)
		case sent == nil:
		case section == nil:
			t.add(name, sent)
		default:
			for _, key := range keys {
				if value, ok := sent[key]; ok {
					section[key] = value
				} else if !merge {
					delete(section, key)
				}
			}
		}
	}
	sent := request.vector("CONTEXT")
	if sent != nil {
		context, err := c.updatedContext(v, sent, merge)
		if err != nil {
			return nil, err
		}
		t.remove("CONTEXT")
		t.add("CONTEXT", context)
	}
	if name := q.user.changesRestricted(v.template, t, c.restrictedInVM); name != "" {
		return nil, q.user.denied("Template includes a restricted attribute %s.", name)
	}
	if err := checkVideo(t.vector("VIDEO")); err != nil {
		return nil, err
	}
	before := v.template
	v.template = t
	if err := v.orderBoot(t.vector("OS")["BOOT"]); err != nil {
		v.template = before
		return nil, err
	}
	v.setGraphicsPassword()
	v.configureBackups(backup, merge)
	if v.state == Poweroff || v.state > active {
		v.assignPort()
	}
	if sent != nil && v.state == Running {
		// The template keeps the new context even if the guest never gets it.
		c.operate(q, v, hotplug, "UPDATECONF", func(bool) {})
	}
	return v.id, nil
}

func (c *Cloud) updatedContext(v *vm, sent vector, merge bool) (vector, error) {
	old := v.template.vector("CONTEXT")
	if old == nil {
		return nil, invalid("Virtual machine does not have context, cannot add a new one.")
	}
	// A value that comes back as oned showed it is not expanded a second time.
	same, overrides := vector{}, vector{}
	changed := vector{"TARGET": old["TARGET"], "DISK_ID": old["DISK_ID"]}
	for _, key := range slices.Sorted(maps.Keys(sent)) {
		value := sent[key]
		stored, had := old[key]
		switch {
		case had && (value == stored || key == "PASSWORD" && value == encrypted(stored)):
			same[key] = stored
		case key == "TARGET" || key == "DISK_ID":
		case !ethKey.MatchString(key):
			changed[key] = value
		case c.options.AllowETHUpdates:
			overrides[key] = value
		case had:
			return nil, invalid("Unable to update %s, update NIC to update network context", key)
		default:
			return nil, invalid("Unable to add %s, update NIC to update network context", key)
		}
	}
	if network, ok := same["NETWORK"]; ok && !merge {
		changed["NETWORK"] = network
	}
	changed, err := c.generateContext(v, changed)
	if err != nil {
		return nil, err
	}
	maps.Copy(changed, overrides)
	if !merge {
		maps.Copy(changed, same)
		return changed, nil
	}
	context := maps.Clone(old)
	maps.Copy(context, changed)
	return context, nil
}

func (c *Cloud) vmResize(q *call, v *vm) (any, error) {
	request, err := parseTemplate(q.string(1))
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]State{Pending, Hold, Poweroff, Undeployed, cloning, cloningFailure, Running}, v.state) {
		return nil, refuse(codeAction, "Cannot resize a VM in state %s", v.state)
	}
	names := []string{"CPU", "VCPU", "MEMORY"}
	t, before := slices.Clone(v.template), vector{}
	for _, name := range names {
		before[name] = cmp.Or(t.get(name), "0")
		// A value that is missing or zero stays as it is.
		if n, err := strconv.ParseFloat(request.get(name), 64); err == nil && n != 0 {
			t.set(name, strconv.FormatFloat(n, 'f', -1, 64))
		}
	}
	if err := checkCapacity(t); err != nil {
		return nil, coded(codeAction, "", err)
	}
	resized := vm{template: t}
	more := Quota{CPU: resized.cpu() - v.cpu(), MemoryMiB: resized.memory() - v.memory()}
	if err := c.checkQuota(q.user, v.owner, more); err != nil {
		return nil, err
	}
	old := v.template
	v.template = t
	if v.state == Running {
		v.template.add("RESIZE", before)
		c.operate(q, v, hotplugResize, "RESIZE", func(ok bool) {
			v.template.remove("RESIZE")
			if !ok {
				v.template = old
			}
		})
	}
	return v.id, nil
}
