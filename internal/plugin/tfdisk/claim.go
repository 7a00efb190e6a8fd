package tfdisk

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// pendingDisk is a disk that a failed apply began to add, and that no block has.
type pendingDisk struct {
	Marker string `json:"marker"`
	// Volume is the id of the volume that was made for it, once that has been seen unattached.
	Volume string `json:"volume,omitempty"`
}

// ownMarkers returns the markers of the disks that interrupted applies of this
// resource may have made, each with the number of disks that were added before it.
//
// Any other marker is another state's, or that of a disk that this resource has let
// go. An apply that was killed has recorded nothing, so its markers are worked out
// again from the blocks.
func (l *Blocks) ownMarkers(memory record, wanted []entry) map[string]int {
	markers := map[string]int{}
	for _, e := range wanted {
		block := l.asNew(e)
		for added := memory.Adds; added < memory.Adds+len(wanted); added++ {
			markers[addMarker(memory.Epoch, added, block)] = added
		}
	}
	for _, pending := range memory.Pending {
		markers[pending.Marker] = max(markers[pending.Marker], memory.Adds)
	}
	return markers
}

// asNew returns a block as it is planned when it gets a new disk.
func (l *Blocks) asNew(e entry) diskdiff.Block {
	planned := l.rewrite(e.value, func(name string, attribute *schema.Schema, value cty.Value) cty.Value {
		return l.plannedValue(forecast{}, name, attribute, value)
	})
	return l.entries([]cty.Value{planned})[0].block
}

// countClaims counts the additions that an apply finishes by claiming their disks,
// so that none of their markers comes up again.
func (l *Blocks) countClaims(a *applying, claimed []string) {
	if len(claimed) == 0 {
		return
	}
	markers, attached := l.ownMarkers(*a.memory, a.wanted), byID(a.before)
	a.memory.Adds += len(claimed)
	for _, id := range claimed {
		a.memory.Adds = max(a.memory.Adds, markers[attached[id].Marker]+1)
	}
}

// notePending records the marker of a disk that may exist and that no block has.
func (r *record) notePending(marker, volume string) {
	at := slices.IndexFunc(r.Pending, func(pending pendingDisk) bool { return pending.Marker == marker })
	if at < 0 {
		r.Pending = append(r.Pending, pendingDisk{Marker: marker, Volume: volume})
	} else if volume != "" {
		r.Pending[at].Volume = volume
	}
}

// CheckPending is for Read to call, on a cloud where a disk is made first and attached
// after. find returns the id of the unattached volume that has a marker, or "".
// It is called only after an apply has failed to add a disk.
func (l *Blocks) CheckPending(ctx context.Context, find func(ctx context.Context, marker string) (string, error)) {
	memory := &progressOf(lifecycle.CallOf(ctx)).memory
	for i, pending := range memory.Pending {
		// A warning is no reason to fail a refresh, so after an error what was last seen stands.
		if id, err := find(ctx, pending.Marker); err == nil {
			memory.Pending[i].Volume = id
		}
	}
}

// settlePending forgets the pending disks that have a block now, and names the volumes of the others.
func settlePending(call *lifecycle.Call, memory *record, owned map[string]bool) {
	attached := map[string]Found{}
	for _, disk := range memory.Disks {
		attached[disk.Marker] = disk
	}
	// A volume whose creation was under way has shown up by the next successful update.
	final := call.Phase == lifecycle.Updating && !call.Failed()
	memory.Pending = slices.DeleteFunc(memory.Pending, func(pending pendingDisk) bool {
		if disk, found := attached[pending.Marker]; found {
			return owned[disk.ID]
		}
		return final && pending.Volume == ""
	})
	for _, pending := range memory.Pending {
		if _, found := attached[pending.Marker]; !found && pending.Volume != "" {
			call.Warn(fmt.Sprintf("Volume %s is left over from an apply of %s", pending.Volume, call.Title()),
				"The apply made it for a new block, and ended before it was attached. The next apply of the same edit goes on with it. "+
					"If the block has changed or gone, nothing will use the volume: delete it in the cloud, which ends this warning.")
		}
	}
}
