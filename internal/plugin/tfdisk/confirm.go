package tfdisk

import (
	"encoding/json"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// Confirms implements [lifecycle.Keeper]. State does not show the disks that have no block.
func (l *Blocks) Confirms(call *lifecycle.Call, before json.RawMessage) bool {
	return slices.EqualFunc(recall(&lifecycle.Call{Memory: before}).Disks, recall(call).Disks, func(then, now Found) bool {
		return then.is(now) && then.Size == now.Size && then.DiesWithVM == now.DiesWithVM
	})
}

// Confirms implements [lifecycle.Keeper]. State shows all that is read of a volume.
func (v *Volume) Confirms(*lifecycle.Call, json.RawMessage) bool { return true }
