package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
)

// errNoSuchDisk is for a name in disks that another resource of the same apply may yet bring about.
var errNoSuchDisk = errors.New("the VM has no such disk")

// choose returns the disks that a resource's arguments ask for, by their keys. It warns of any that it leaves out.
func choose(
	ctx context.Context, req *request.Request, env tfdisk.Env, arguments attr.Object,
) (map[string]tfdisk.Disk, error) {
	cloud, err := env.Snapshots()
	if err != nil {
		return nil, err
	}
	if id := arguments.String("volume_id"); id != "" {
		disk, err := cloud.Volume(ctx, id)
		if err != nil {
			return nil, fmt.Errorf("volume_id: %w", err)
		}
		return map[string]tfdisk.Disk{id: disk}, checkCopyable(id, disk)
	}
	vm := arguments.String("vm_id")
	disks, err := cloud.Disks(ctx, vm)
	if err != nil {
		return nil, fmt.Errorf("vm_id: %w", err)
	}
	ids := arguments.Map("disk_ids")
	labels, inRun := env.Labels(vm)
	if labels.Applied {
		disks = relabelled(disks, labels.Disks)
	}

	chosen := map[string]tfdisk.Disk{}
	for _, name := range arguments.Strings("disks") {
		disk, err := find(disks, name, ids[name])
		// Only a plan gets here with labels that the apply will not have.
		if inRun && !labels.Applied && ids[name] == "" {
			err = firstError(checkLabel(name, disk, labels), err)
		}
		if err = firstError(err, checkCopyable(name, disk)); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(chosen)), func(d tfdisk.Disk) bool { return d.ID == disk.ID }) {
			return nil, fmt.Errorf("disks names the disk %q twice", name)
		}
		chosen[name] = disk
	}
	if len(chosen) > 0 {
		return chosen, nil
	}
	return allCopyable(req, disks, ids)
}

func firstError(first, second error) error {
	if first != nil {
		return first
	}
	return second
}

// relabelled gives the disks the labels that their blocks have now.
func relabelled(disks []tfdisk.Disk, labels map[string]string) []tfdisk.Disk {
	byDisk := map[string]string{}
	for label, id := range labels {
		byDisk[id] = label
	}
	disks = slices.Clone(disks)
	for i := range disks {
		disks[i].Label = byDisk[disks[i].ID]
	}
	return disks
}

// find returns the disk with an id if that is given, and else the one with a name.
func find(disks []tfdisk.Disk, name, id string) (tfdisk.Disk, error) {
	rules := []func(tfdisk.Disk) bool{
		func(d tfdisk.Disk) bool { return d.Label == name },
		func(d tfdisk.Disk) bool { return d.KeepAs == name },
		func(d tfdisk.Disk) bool { return d.Device == name || d.Device != "" && path.Base(d.Device) == name },
		func(d tfdisk.Disk) bool { return "/dev/"+d.Device == name || d.ID == name },
	}
	if id != "" {
		rules = []func(tfdisk.Disk) bool{func(d tfdisk.Disk) bool { return d.ID == id }}
	}
	for _, matches := range rules {
		found := slices.DeleteFunc(slices.Clone(disks), func(d tfdisk.Disk) bool { return !matches(d) })
		if len(found) > 1 {
			return tfdisk.Disk{}, fmt.Errorf("several disks were made with the label %q; %s", name, passIDs)
		}
		if len(found) == 1 {
			return found[0], nil
		}
	}
	keys := make([]string, len(disks))
	for i, disk := range disks {
		keys[i] = tfdisk.KeyOf(disk)
	}
	return tfdisk.Disk{}, fmt.Errorf("disks has %q, and %w. It has %s", name, errNoSuchDisk, quoted(keys))
}

const passIDs = "set this resource's disk_ids to the VM's disk_ids, or name the disk by its device"

// checkLabel refuses a label that means another disk in the VM's state than in the cloud.
func checkLabel(name string, found tfdisk.Disk, labels tfdisk.Labels) error {
	id, isLabel := labels.Disks[name]
	if isLabel && id != found.ID || !isLabel && found.Label == name && found.KeepAs != name {
		return fmt.Errorf("the cloud knows a disk only by the label that it was made with, "+
			"and %q has been given or taken since; %s", name, passIDs)
	}
	return nil
}

func checkCopyable(name string, disk tfdisk.Disk) error {
	if disk.Uncopyable != "" {
		return fmt.Errorf("the disk %q cannot be copied: %s", name, disk.Uncopyable)
	}
	return nil
}

func allCopyable(req *request.Request, disks []tfdisk.Disk, ids map[string]string) (map[string]tfdisk.Disk, error) {
	if len(ids) > 0 {
		disks = relabelled(disks, ids)
	}
	chosen := map[string]tfdisk.Disk{}
	var left []string
	for _, disk := range disks {
		key := tfdisk.KeyOf(disk)
		if _, taken := chosen[key]; taken {
			key = disk.ID
		}
		if disk.Uncopyable == "" {
			chosen[key] = disk
		} else {
			left = append(left, fmt.Sprintf("  %q: %s", key, disk.Uncopyable))
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("the VM has no disk that can be copied:\n" + strings.Join(left, "\n"))
	}
	if len(left) > 0 {
		req.Warn("Some disks are not copied", strings.Join(left, "\n")+
			"\n\nTo go without this warning, list the disks that you want in disks.")
	}
	return chosen, nil
}
