package tfdisk

import (
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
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
func (v *vmDisks) ownMarkers() map[string]int {
	markers := map[string]int{}
	first := v.record.Added
	for _, b := range v.wanted {
		// A marker is made from the block as it is planned when it gets a new disk.
		planned := v.spec.decode(v.spec.rewrite(b.value, plannedBlock{spec: v.spec}.value))
		for added := first; added < first+len(v.wanted); added++ {
			markers[addMarker(v.record.MarkerSeed, added, planned.Block)] = added
		}
	}
	for _, pending := range v.record.Pending {
		markers[pending.Marker] = max(markers[pending.Marker], first)
	}
	return markers
}

// countClaims counts the additions that an apply finishes by claiming their disks,
// so that none of their markers comes up again.
func (o *BlocksOperation) countClaims(claimed []Disk) {
	if len(claimed) == 0 {
		return
	}
	markers := o.ownMarkers()
	o.record.Added += len(claimed)
	for _, disk := range claimed {
		o.record.Added = max(o.record.Added, markers[disk.Marker]+1)
	}
}

// notePending records the marker of a disk that may exist and that no block has.
func (r *record) notePending(marker, volume string) {
	at := slices.IndexFunc(r.Pending, func(pending pendingDisk) bool { return pending.Marker == marker })
	switch {
	case at < 0:
		r.Pending = append(r.Pending, pendingDisk{Marker: marker, Volume: volume})
	case volume != "":
		r.Pending[at].Volume = volume
	}
}

func (r *record) forgetPending(marker string) {
	r.Pending = slices.DeleteFunc(r.Pending, func(pending pendingDisk) bool { return pending.Marker == marker })
}

// CheckPending is for Read to call, on a cloud where a disk is made first and attached
// after. find returns the id of the unattached volume that has a marker, or "".
// It is called only after an apply has failed to add a disk.
func (o *BlocksOperation) CheckPending(ctx context.Context, find func(context.Context, string) (string, error)) {
	for i, pending := range o.record.Pending {
		// A warning is no reason to fail a refresh, so after an error what was last seen stands.
		if id, err := find(ctx, pending.Marker); err == nil {
			o.record.Pending[i].Volume = id
		}
	}
}

// reportPending forgets the pending disks that have a block now, and names the volumes of the others.
func (o *BlocksOperation) reportPending(hasBlock map[string]bool) {
	byMarker := map[string]Disk{}
	for _, disk := range o.observed {
		byMarker[disk.Marker] = disk
	}
	// A volume whose creation was under way has shown up by the next successful update.
	final := o.req.Phase == request.Updating && !o.req.Failed()
	for _, pending := range slices.Clone(o.record.Pending) {
		disk, attached := byMarker[pending.Marker]
		switch {
		case attached && hasBlock[disk.ID], !attached && final && pending.Volume == "":
			o.record.forgetPending(pending.Marker)
		case !attached && pending.Volume != "":
			o.req.AddWarning(fmt.Sprintf("Volume %s is left over from an apply of %s", pending.Volume, o.req.Title()),
				"The apply made it for a new block, and ended before it was attached. "+
					"The next apply of the same edit goes on with it. If the block has changed or gone, "+
					"nothing will use the volume: delete it in the cloud, which ends this warning.")
		}
	}
}
