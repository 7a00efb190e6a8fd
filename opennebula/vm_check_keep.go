package opennebula

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const borrowedImage = "a persistent image outlives its VM as it is, and belongs to its own resource. " +
	"Drop keep_as, or name an image that is not persistent"

// unkeepableSource says why no kept disk is made from an image, or returns "".
func unkeepableSource(image *api.Image) string {
	switch {
	case image.Persistent:
		return fmt.Sprintf("the block names image %d, and %s", image.ID, borrowedImage)
	case image.Type() == "CDROM":
		return fmt.Sprintf("image %d is a CD-ROM, which holds no data of the VM's. Drop keep_as", image.ID)
	default:
		return ""
	}
}

// vmDisks is what a plan and an operation both know of a VM's disks.
type vmDisks interface {
	Stored(name string) (tfdisk.StoredDisk, bool)
	Recorded() []tfdisk.Disk
}

// keptImage returns the image that has a name, on this VM or apart from it, and its size.
func keptImage(disks vmDisks, name string) (image diskdiff.Source, size diskdiff.Size, exists bool) {
	if stored, exists := disks.Stored(name); exists {
		return diskdiff.Source{Kind: diskdiff.Image, ID: stored.ID}, stored.Size, true
	}
	own := disks.Recorded()
	if at := slices.IndexFunc(own, func(disk tfdisk.Disk) bool { return name != "" && disk.KeepAs == name }); at >= 0 {
		return own[at].Source, own[at].Size, true
	}
	return image, 0, false
}

// keptBlock checks a block that gets the image with its name, and so needs no source.
func (k *checker) keptBlock(ctx context.Context, index int, block tfdisk.Arguments) {
	from, size, _ := keptImage(k.plan.Blocks, block["keep_as"])
	k.growsOnHold(index, block, size)
	k.keptBootSource(ctx, index, block)
	wanted := block.Int("datastore_id")
	if wanted == 0 && !k.plan.ReplacesAnother() {
		return
	}
	image := k.sourceImage(ctx, from)
	switch {
	case image == nil:
	case k.spoils(ctx, image):
		k.add(fatal, blockArgument("disk", index, "keep_as"), spoiled, image.ID)
	case wanted > 0 && wanted != image.Datastore:
		k.plan.Warn("datastore_id has no effect", fmt.Sprintf("The disk %q exists as image %d, and stays in "+
			"datastore %d, since OpenNebula cannot move an image.", block["keep_as"], image.ID, image.Datastore))
	}
}

// keptBootSource refuses a new VM that would boot a kept disk in place of the image that its block names.
func (k *checker) keptBootSource(ctx context.Context, index int, block tfdisk.Arguments) {
	stored, _ := k.plan.Blocks.Stored(block["keep_as"])
	wanted := blockSource(block)
	differs := stored.Source.Kind == diskdiff.Image && wanted != stored.Source && wanted.ID != stored.ID
	if !k.makesVM || !differs || wanted.ID == diskdiff.Unknown || k.bootBlock(ctx) != index {
		return
	}
	k.add(fatal, blockArgument("disk", index, "image_id"), "the boot disk %q was made from %s, and its block now "+
		"says %s. Choose one: to go on booting from that disk, put the source back; to boot from the new source, "+
		"give keep_as another name or remove it. The old disk then stays under its name",
		block["keep_as"], stored.Source, wanted)
}

// bootBlock foresees which block of a new VM has its boot disk.
func (k *checker) bootBlock(ctx context.Context) int {
	for _, device := range bootDevices(strings.ToLower(k.plan.Config.Block("os").String("boot"))) {
		if index, err := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(device), "disk")); err == nil {
			return index
		}
	}
	declared, _ := k.plan.Blocks.Declared()
	return max(0, slices.IndexFunc(declared, func(block tfdisk.Arguments) bool {
		from, _, kept := keptImage(k.plan.Blocks, block["keep_as"])
		if !kept {
			from = blockSource(block)
		}
		image := k.sourceImage(ctx, from)
		return image != nil && image.Type() == "OS"
	}))
}

// newKeptBlock checks a block whose name no image has yet. from is nil for a blank disk.
func (k *checker) newKeptBlock(ctx context.Context, index int, block tfdisk.Arguments, from *api.Image) {
	if from != nil {
		if why := unkeepableSource(from); why != "" {
			k.add(fatal, blockArgument("disk", index, "keep_as"), "%s", why)
		}
		k.growsOnHold(index, block, diskdiff.Size(imageMiB(from))*diskdiff.MiB)
	}
	k.blockDatastore(ctx, index, block, from)
}

// blockDatastore checks where a block's image is to be made. from is the image to clone, if any.
func (k *checker) blockDatastore(ctx context.Context, index int, block tfdisk.Arguments, from *api.Image) {
	id, at := block.Int("datastore_id"), blockArgument("disk", index, "datastore_id")
	if id <= 0 {
		return
	}
	switch datastore := require(ctx, k, at, "datastore", id, k.conn.Datastore); {
	case datastore == nil:
	case datastore.Type != api.ImageDatastore:
		k.add(fatal, at, "datastore %d is not an image datastore", id)
	case from != nil:
		source := peek(ctx, k, "datastore", from.Datastore, k.conn.Datastore)
		if source != nil && source.Driver != datastore.Driver {
			k.add(fatal, at, "OpenNebula clones an image only between datastores with one driver. "+
				"Image %d is in one with %q, and datastore %d has %q", from.ID, source.Driver, id, datastore.Driver)
		}
	}
}

func (k *checker) growsOnHold(index int, block tfdisk.Arguments, has diskdiff.Size) {
	if k.makesVM && k.plan.Config.Bool("pending") && diskdiff.Size(block.Int("size"))*diskdiff.MiB > has {
		k.add(fatal, blockArgument("disk", index, "size"), "the disk starts with %s, and cannot grow "+
			"on a pending VM. Leave size out until the VM runs", has)
	}
}

// dooms reports whether an image that a block names by id may be deleted before the block gets it.
func (k *checker) dooms(image *api.Image) bool {
	note := noteOf(image)
	if note.owner == "" || len(image.VMs) == 0 {
		return false
	}
	return k.makesVM || note.lastVM != k.plan.Prior.String("id") || !k.plan.Policy.OnDiscard.Keeps()
}

// countBlock adds the disk that a block gets. A size of 0 is its source's.
func (k *checker) countBlock(ctx context.Context, u usage, block tfdisk.Arguments, size diskdiff.Size) {
	name := block["keep_as"]
	if kept, has, exists := keptImage(k.plan.Blocks, name); exists {
		k.countDisk(ctx, u, kept, max(size, has))
		k.countGrowth(ctx, u, kept, size-has)
		return
	}
	if block["restore_from"] != "" {
		k.countRestored(ctx, u, block, size)
		return
	}
	if name == "" || !block.Known("keep_as", "image_id", "datastore_id") {
		k.countDisk(ctx, u, blockSource(block), size)
		return
	}
	mib := int(max(size, 0) / diskdiff.MiB)
	if image := k.sourceImage(ctx, blockSource(block)); image != nil {
		mib = max(mib, image.MiB)
	}
	read := func(ctx context.Context, id int) (*api.Image, error) {
		return ask(ctx, k, question{"image", id}, func() (*api.Image, error) { return k.conn.Image(ctx, id) })
	}
	if id, err := datastoreFor(ctx, block, k.plan.Config, read); err == nil {
		k.countNewImage(ctx, u, id, mib)
	}
}

// countNewImage adds a persistent image in the datastore with an id, and its disk.
func (k *checker) countNewImage(ctx context.Context, u usage, id, mib int) {
	u.addImage(id, mib)
	if datastore := peek(ctx, k, "datastore", id, k.conn.Datastore); datastore != nil {
		u.addAt(datastore.LinkTarget, id, float64(mib))
	}
}

// countGrowth adds what a persistent image takes in its datastore when its disk grows.
func (k *checker) countGrowth(ctx context.Context, u usage, from diskdiff.Source, growth diskdiff.Size) {
	if growth <= 0 {
		return
	}
	if image := k.sourceImage(ctx, from); image != nil && image.Persistent {
		u.add("SIZE", fmt.Sprint(image.Datastore), float64(growth/diskdiff.MiB))
	}
}
