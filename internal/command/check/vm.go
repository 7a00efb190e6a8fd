package check

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// vm names the attributes of a type of VM.
type vm struct {
	// blocks is the list of disk blocks. A block has the device, and its inner block, if any, the id and the size.
	blocks, inner, device, id string
	unit                      diskdiff.Size
	// others, if set, describes attached disks that may have no block.
	others func(before tfjson.Value) []step
	// power is the argument, if any, that stops the VM, and running and stopped are values of it.
	power, running string
	stopped        []string
}

func (v vm) kind() kind {
	return kind{
		create: createDisks, update: v.update, destroy: v.destroy,
		shown: []string{v.blocks, "disk_changes", "disk_fates", "template_disk", "block_device_mappings_created"},
	}
}

func (v vm) update(c change) []step {
	steps := updateDisks(c)
	// disk_changes has only the device of a disk that exists. An id alone may be an image's and another disk's.
	labelled := map[[2]string]string{}
	for _, block := range c.Before.Get(v.blocks).List() {
		disk := v.diskOf(block)
		labelled[[2]string{block.Get(v.device).String(), disk.id}] = disk.disk
	}
	for i, s := range steps {
		if s.id != "" {
			steps[i].disk = cmp.Or(labelled[[2]string{s.disk, s.id}], s.disk)
		}
	}
	if why := v.stops(c); why != "" {
		steps = append(steps, step{action: "stop", note: why, risks: downtime})
	}
	return steps
}

// stops says why an update stops the VM or may do so, if that is the case.
func (v vm) stops(c change) string {
	from, to := strings.ToLower(c.Before.Get(v.power).String()), strings.ToLower(c.After.Get(v.power).String())
	up := v.power != "" && !slices.Contains(v.stopped, from)
	switch stops := c.After.Get("stops_vm"); {
	case up && c.Unknown.Get(v.power).Bool():
		return "the VM may stop, since " + v.power + " is not known until apply"
	case up && to != from && to != v.running:
		return "the new " + v.power + " stops the VM"
	case stops.Bool():
		return "the edit stops the VM"
	case !stops.IsBool():
		return "the VM may stop, since the plan does not give stops_vm"
	}
	return ""
}

func (v vm) destroy(c change) []step {
	end := step{action: "stop", note: "the VM is destroyed", risks: downtime}
	fates := c.Before.Get("disk_fates")
	if len(fates.Keys()) == 0 {
		why := "its state has no disk_fates, as after -refresh=false"
		if !c.ours() {
			why = c.whoseIs()
		}
		return []step{end, {action: "delete", note: "every disk counts as lost: " + why, risks: dataLoss}}
	}
	steps := []step{end}
	for _, disk := range v.attached(c.Before) {
		switch fate := fates.Get(disk.id).String(); fate {
		case "keep":
			disk.action, disk.note = fate, "kept by its keep_as name"
		case "detach":
			disk.action, disk.note = fate, "left behind"
		case "delete":
			disk.action, disk.risks = fate, dataLoss
		default:
			disk.action, disk.risks = "delete", dataLoss
			disk.note = cmp.Or(disk.note, "counts as lost, since disk_fates does not tell")
		}
		steps = append(steps, disk)
	}
	return steps
}

// attached describes each disk of a state once: those of the blocks first, and then the rest.
func (v vm) attached(before tfjson.Value) []step {
	var disks []step
	listed := map[string]bool{}
	for _, block := range before.Get(v.blocks).List() {
		disk := v.diskOf(block)
		switch {
		case block.Get("virtual_device_name").String() != "":
			disk.note = "ephemeral"
		case disk.id == "" || block.Get("destination_type").String() == "local":
			continue // it has no disk, or one that disk_fates knows by another name
		}
		disks, listed[disk.id] = append(disks, disk), true
	}
	others := map[string]step{}
	if v.others != nil {
		for _, disk := range v.others(before) {
			others[disk.id] = disk
		}
	}
	for _, id := range before.Get("disk_fates").Keys() {
		if !listed[id] {
			disks = append(disks, step{disk: cmp.Or(others[id].disk, id), id: id, from: others[id].from})
		}
	}
	return disks
}

func (v vm) diskOf(block tfjson.Value) step {
	inner := block
	if v.inner != "" {
		inner = block.Get(v.inner)
	}
	id := inner.Get(v.id).String()
	name := cmp.Or(block.Get(v.device).String(), id)
	if label := cmp.Or(block.Get("label").String(), block.Get("keep_as").String()); label != "" {
		name += " " + strconv.Quote(label)
	}
	return step{disk: name, id: id, from: size(inner.Get("computed_size"), v.unit)}
}
