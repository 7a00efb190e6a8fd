package snapshot

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
)

func dataSource() lifecycle.DataSource[lifecycle.Clouds] {
	return lifecycle.DataSource[lifecycle.Clouds]{
		Description: "The newest usable snapshot of a disk, or with a name. Automatic ones count too.",
		Schema: withCommonSchema(map[string]*schema.Schema{
			"name": attr.String("The snapshot's name.", attr.Optional),
			"disk": attr.String("The disk's `keep_as` name, label, device or id, as it was when it was copied.",
				attr.Optional),
			"vm_id": attr.String("The VM that was copied. It is needed where several VMs had a disk with that "+
				"label or device.", attr.Optional),
			"snapshot_id": attr.String("The id of the one snapshot that matches, for `restore_from`. It is empty if "+
				"several disks were copied together and `disk` is not set.", attr.Computed),
			"automatic": attr.Bool("Whether `snapshot_before` took it.", attr.Computed),
		}),
		Read: readNewest,
	}
}

func readNewest(ctx context.Context, op *lifecycle.Operation, clouds lifecycle.Clouds) error {
	name, disk, vm := op.Config.String("name"), op.Config.String("disk"), op.Config.String("vm_id")
	if name == "" && disk == "" {
		return errors.New("set name or disk")
	}
	cloud, err := connect(op, clouds)
	if err != nil {
		return err
	}
	all, err := candidates(ctx, cloud, name)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(s tfdisk.Snapshot) bool {
		unfinished := s.Tags[tfdisk.KindTag] == tfdisk.Manual && s.Tags[tfdisk.AttemptTag] != finished
		return !s.Ready || unfinished || vm != "" && s.Tags[tfdisk.VMTag] != vm
	})
	matching, err := ofDisk(all, disk)
	if err != nil {
		return err
	}
	if len(matching) == 0 {
		return fmt.Errorf("no usable snapshot matches name %q, disk %q and vm_id %q", name, disk, vm)
	}

	newest := slices.MinFunc(matching, tfdisk.NewestFirst)
	op.SetID(newest.Tags[tfdisk.SetTag])
	set := slices.DeleteFunc(all, func(s tfdisk.Snapshot) bool { return s.Tags[tfdisk.SetTag] != op.ID() })
	values := flatten(set)
	values["automatic"], values["snapshot_id"] = newest.Tags[tfdisk.KindTag] == tfdisk.Automatic, ""
	if disk != "" || len(set) == 1 {
		values["snapshot_id"] = newest.ID
	}
	return op.Set(values)
}

func candidates(ctx context.Context, cloud tfdisk.Snapshots, name string) ([]tfdisk.Snapshot, error) {
	if name != "" {
		return cloud.Find(ctx, tfdisk.NameTag, name)
	}
	manual, err := cloud.Find(ctx, tfdisk.KindTag, tfdisk.Manual)
	if err != nil {
		return nil, err
	}
	automatic, err := cloud.Find(ctx, tfdisk.KindTag, tfdisk.Automatic)
	return append(manual, automatic...), err
}

// ofDisk returns the snapshots of a disk. Only a keep_as name means the same disk on every VM.
func ofDisk(all []tfdisk.Snapshot, disk string) ([]tfdisk.Snapshot, error) {
	if disk == "" {
		return all, nil
	}
	var named, others []tfdisk.Snapshot
	var vms []string
	for _, s := range all {
		t := s.Tags
		names := []string{t[tfdisk.KeyTag], t[tfdisk.LabelTag], t[tfdisk.DiskTag], t[tfdisk.DeviceTag]}
		switch {
		case t[tfdisk.KeepAsTag] == disk:
			named = append(named, s)
		case slices.Contains(names, disk) || t[tfdisk.DeviceTag] != "" && path.Base(t[tfdisk.DeviceTag]) == disk:
			others = append(others, s)
			vms = append(vms, t[tfdisk.VMTag])
		}
	}
	if len(named) > 0 {
		return named, nil
	}
	slices.Sort(vms)
	vms = slices.DeleteFunc(slices.Compact(vms), func(vm string) bool { return vm == "" })
	if len(vms) > 1 {
		return nil, fmt.Errorf("the VMs %s each had a disk %q; choose one with vm_id", quoted(vms), disk)
	}
	return others, nil
}
