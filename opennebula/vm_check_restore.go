package opennebula

import (
	"cmp"
	"context"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// snapshotOf returns the image in a block's restore_from, or nil. The shared plan reports one that is unusable.
func (k *checker) snapshotOf(ctx context.Context, block tfdisk.Arguments) *api.Image {
	if _, err := parseID(block["restore_from"]); err != nil {
		return nil
	}
	return k.sourceImage(ctx, diskdiff.Source{Kind: diskdiff.Image, ID: block["restore_from"]})
}

// restoredBlock checks a block whose disk comes from a snapshot, so that its own image need not exist.
func (k *checker) restoredBlock(ctx context.Context, index int, block tfdisk.Arguments) {
	at := blockArgument("disk", index, "restore_from")
	switch own := k.sourceImage(ctx, blockSource(block)); {
	case own == nil:
	case own.Persistent:
		k.add(fatal, at, "the block names image %d, and %s", own.ID, borrowedNotRestored)
	case own.Type() == "CDROM":
		k.add(fatal, at, "image %d is a CD-ROM, which holds no data of the VM's. Drop restore_from", own.ID)
	}
	snapshot := k.snapshotOf(ctx, block)
	if snapshot != nil {
		k.growsOnHold(index, block, diskdiff.Size(imageMiB(snapshot))*diskdiff.MiB)
	}
	k.blockDatastore(ctx, index, block, snapshot)
}

// countRestored adds the image that a block gets from a snapshot. A size of 0 is the snapshot's.
func (k *checker) countRestored(ctx context.Context, u usage, block tfdisk.Arguments, size diskdiff.Size) {
	if snapshot := k.snapshotOf(ctx, block); snapshot != nil && block.Known("datastore_id") {
		datastore := cmp.Or(block.Int("datastore_id"), snapshot.Datastore)
		k.countNewImage(ctx, u, datastore, max(int(size/diskdiff.MiB), snapshot.MiB))
	}
}
