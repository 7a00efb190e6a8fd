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

// newVM checks everything that a new VM names.
func (k *checker) newVM(ctx context.Context) {
	k.makesVM = true
	declared, _ := k.plan.Blocks.Declared()
	for i, block := range declared {
		k.diskBlock(ctx, i, block)
	}
	for _, kind := range nicKinds {
		for i, block := range k.plan.Config.Blocks(kind.block) {
			k.network(ctx, i, kind.expand(block))
			k.securityGroups(ctx, i, kind.expand(block), nil)
		}
	}
	k.volumeNames(ctx)
	k.bootOrder()
	k.aliasParents()
	k.template(ctx)
	k.vmGroup(ctx)
	k.group(ctx, true)
}

// bootOrder checks os.boot against a new VM's blocks, which oned numbers from 0.
func (k *checker) bootOrder() {
	config := k.plan.Config
	for _, device := range bootDevices(strings.ToLower(config.Block("os").String("boot"))) {
		for _, block := range []string{"disk", "nic"} {
			id, err := strconv.Atoi(strings.TrimPrefix(device, block))
			if count := len(config.Blocks(block)); err == nil && count > 0 && id >= count {
				k.add(fatal, topArgument("os"), "boot names %s, and a new VM has only %s0 to %[2]s%d",
					device, block, count-1)
			}
		}
	}
}

// vmUpdate checks what an update adds to a VM.
func (k *checker) vmUpdate(ctx context.Context, disks diskdiff.Plan) {
	k.nicEdits(ctx)
	declared, _ := k.plan.Blocks.Declared() // unknown blocks have no steps
	for _, step := range disks.Steps {
		switch {
		case step.Action != diskdiff.Add, step.Reattached:
		case step.Restore != "":
			k.restoredBlock(ctx, step.Block, declared[step.Block])
		default:
			k.diskBlock(ctx, step.Block, declared[step.Block])
		}
	}
	k.volumeNames(ctx)
	k.namesInUse(disks)
	k.group(ctx, false)
}

func (k *checker) diskBlock(ctx context.Context, index int, block tfdisk.Arguments) {
	if _, _, exists := keptImage(k.plan.Blocks, block["keep_as"]); exists {
		k.keptBlock(ctx, index, block)
		return
	}
	if block["restore_from"] != "" {
		k.restoredBlock(ctx, index, block)
		return
	}
	var image *api.Image
	if block.Known("image_id") && block.Int("image_id") >= 0 {
		image = k.diskImage(ctx, blockArgument("disk", index, "image_id"), block.Int("image_id"))
	}
	if block["keep_as"] != "" && block.Known("keep_as") {
		k.newKeptBlock(ctx, index, block, image)
	}
	if image == nil || image.Persistent || !block.Known("size") || block.Int("size") <= 0 {
		return
	}
	at := blockArgument("disk", index, "size")
	switch size, least := block.Int("size"), imageMiB(image); {
	case size < least:
		k.add(fatal, at, "%s is less than the %s of image %d. Set size to %d or more, or leave it out",
			diskdiff.Size(size)*diskdiff.MiB, diskdiff.Size(least)*diskdiff.MiB, image.ID, least)
	case size > least && image.Type() == "CDROM":
		k.add(fatal, at, "a CD-ROM has the size of its image, so leave size out")
	}
}

// diskImage checks that a disk can be made from an image. One that is still being written will do.
func (k *checker) diskImage(ctx context.Context, at argument, id int) *api.Image {
	image := require(ctx, k, at, "image", id, k.conn.Image)
	switch {
	case image == nil:
	case !slices.Contains(diskImageTypes, image.Type()):
		k.add(fatal, at, "image %d has the type %s, which cannot be a disk", id, image.Type())
	case image.Persistent && image.State == api.ImageError:
		k.add(fatal, at, "image %d is in ERROR. %s", id, enableAdvice(id))
	case image.Persistent && k.spoils(ctx, image):
		k.add(fatal, at, spoiled, id)
	case k.dooms(image):
		k.add(fatal, at, "image %d is deleted with its disk on VM %d. "+
			`First remove that disk's block under on_discard = "keep"`, id, image.VMs[0])
	case image.State.Unusable():
		k.add(mendable, at, "image %d is in state %s", id, image.State)
	case isExclusive(image):
		for _, vm := range image.VMs {
			k.imageTaken(at, id, strconv.Itoa(vm))
		}
	}
	return image
}

// imageTaken never fails an update, which waits for the image before it removes any disk.
func (k *checker) imageTaken(at argument, image int, holder string) {
	text := fmt.Sprintf("image %d is persistent, and in use by VM %s", image, holder)
	switch {
	case k.makesVM:
		k.taken(at, holder, text)
	case holder != k.plan.Prior.String("id"):
		k.add(doubtful, at, "%s. The apply fails unless that VM gives it up", text)
	}
}

const spoiled = "the VM has failed, and ending it now would put persistent image %d in ERROR, " +
	"so that the new VM could not have it. Recover the VM first"

// spoils reports whether the end of the VM that is replaced leaves one of its images in ERROR.
func (k *checker) spoils(ctx context.Context, image *api.Image) bool {
	id, err := parseID(k.plan.PriorID())
	if err != nil || !k.plan.ReplacesAnother() || !slices.Contains(image.VMs, id) {
		return false
	}
	vm := peek(ctx, k, "VM", id, k.conn.VM)
	// The delete refuses a VM that checkTerminate does, or lets it end in good order.
	return vm != nil && vm.State().Failed() && !neverRan(vm) && checkTerminate(vm) == nil
}

var diskImageTypes = []string{"OS", "DATABLOCK", "CDROM"}

// templateBody returns the template of a new VM, with what oned adds to its disks, or nil.
func (k *checker) templateBody(ctx context.Context) api.Template {
	id := k.plan.Config.Int("template_id")
	if !k.plan.Config.IsSet("template_id") || id < 0 {
		return nil
	}
	return require(ctx, k, topArgument("template_id"), "template", id, k.conn.ExtendedTemplate)
}

// template checks the template, and those of its disks and NICs that no blocks displace.
func (k *checker) template(ctx context.Context) {
	config, body, at := k.plan.Config, k.templateBody(ctx), topArgument("template_id")
	inherits := func(block string) bool { return config.Get(block).IsKnown() && len(config.Blocks(block)) == 0 }
	for _, disk := range body.Vectors("DISK") {
		switch {
		case !inherits("disk"):
		case disk.Int("IMAGE_ID") >= 0:
			k.diskImage(ctx, at, disk.Int("IMAGE_ID"))
		case disk["IMAGE"] != "":
			k.add(mendable, at, "the template's image %q does not exist", disk["IMAGE"])
		}
	}
	for _, kind := range nicKinds {
		for _, arguments := range body.Vectors(kind.name) {
			if inherits(kind.block) {
				k.lease(ctx, at, arguments)
			}
		}
	}
}

func (k *checker) vmGroup(ctx context.Context) {
	block := k.plan.Config.Block("vmgroup")
	if !block.IsSet("vmgroup_id") {
		return
	}
	at, id, role := topArgument("vmgroup"), block.Int("vmgroup_id"), block.String("role")
	group := require(ctx, k, at, "VM group", id, k.conn.VMGroup)
	if group != nil && role != "" && !slices.Contains(group.Roles, role) {
		k.add(mendable, at, "VM group %d has no role %q", id, role)
	}
}
