package check

import "github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"

// A deleted snapshot is data loss, since it may be the last copy.
const copyIsLost = "a snapshot"

func takeSnapshots(c change) []step {
	var steps []step
	switch {
	case c.After.Get("stop_vm").Bool():
		steps = append(steps, step{action: "stop", note: "stop_vm stops the VM for the copies", risks: downtime})
	case c.Unknown.Get("stop_vm").Bool():
		steps = append(steps,
			step{action: "stop", note: "the VM may stop, since stop_vm is not known until apply", risks: downtime})
	}
	disks := c.After.Get("disks").List()
	if len(disks) == 0 {
		return append(steps, step{disk: c.After.Get("volume_id").String(), action: "snapshot"})
	}
	for _, disk := range disks {
		steps = append(steps, step{disk: disk.String(), action: "snapshot"})
	}
	return steps
}

func deleteSnapshots(c change) []step {
	keys := c.Before.Get("ids").Keys()
	if len(keys) == 0 {
		keys = []string{""} // a create that failed may have left copies that its state lacks
	}
	steps := make([]step, len(keys))
	for i, key := range keys {
		steps[i] = step{
			disk: key, id: c.Before.Get("ids", key).String(), action: "delete", note: copyIsLost, risks: dataLoss,
			from: size(c.Before.Get("sizes_mib", key), diskdiff.MiB),
		}
	}
	return steps
}

func deleteOutscaleSnapshot(c change) []step {
	return []step{{
		disk: c.Before.Get("id").String(), action: "delete", note: copyIsLost, risks: dataLoss,
		from: size(c.Before.Get("volume_size"), diskdiff.GiB),
	}}
}
