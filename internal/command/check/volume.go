package check

import (
	"cmp"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// volume names the attributes of a type that is one disk.
type volume struct {
	unit diskdiff.Size
	// attachments lists the VMs that have it, and finalCopy asks for a snapshot before its deletion.
	attachments, finalCopy string
}

func (v volume) kind() kind {
	return kind{
		create: createDisks, update: updateDisks, destroy: v.destroy, shown: []string{"id", "size", "disk_changes"},
	}
}

func (v volume) destroy(c change) []step {
	s := step{disk: c.Before.Get("id").String(), action: "delete", from: size(c.Before.Get("size"), v.unit)}
	// Only this provider is known to wait for the snapshot, and to keep the volume if that fails.
	if c.ours() && c.Before.Get(v.finalCopy).String() != "" {
		s.note = "once its data is kept as a snapshot"
	} else {
		s.risks = dataLoss
	}
	if len(c.Before.Get(v.attachments).List()) > 0 {
		s.note, s.risks = join(", ", s.note, "still attached"), s.risks|downtime
	}
	return []step{s}
}

// attachment describes a type that attaches a volume. A plan does not say whether the VM runs, so a detach is downtime.
func attachment(device string) kind {
	describe := func(resource tfjson.Value, s step) []step {
		s.id = resource.Get("volume_id").String()
		s.disk = cmp.Or(resource.Get(device).String(), s.id)
		return []step{s}
	}
	return kind{
		create: func(c change) []step { return describe(c.After, step{action: "attach"}) },
		destroy: func(c change) []step {
			return describe(c.Before, step{action: "detach", note: "the volume is kept", risks: downtime})
		},
		shown: []string{device, "volume_id"},
	}
}
