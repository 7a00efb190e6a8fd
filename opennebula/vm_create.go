package opennebula

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	// maxNewDisks is the most that oned gives a new VM. The rest are attached to it.
	maxNewDisks = 20
	// lookupWindow is how many of the newest VMs are searched for one whose creation had no reply.
	lookupWindow = 200
)

func createVM(ctx context.Context, op *lifecycle.Operation, c *connection) error {
	if err := checkGroup(ctx, op, c); err != nil {
		return err
	}
	spec := vmSpec{planned: op.Planned, defaultTags: c.defaultTags}
	if from := spec.templateID(); from >= 0 {
		template, err := c.VMTemplate(ctx, from)
		if err != nil {
			return fmt.Errorf("template_id: %w", err)
		}
		spec.template = template
	}
	disks := op.Blocks.NewDisks()
	spec.disks = disks[:min(len(disks), maxNewDisks)]
	for i, disk := range spec.disks {
		serial, err := c.serialFor(ctx, disk)
		if err != nil {
			return fmt.Errorf("disk[%d]: %w", i, err)
		}
		spec.serials = append(spec.serials, serial)
	}

	id, err := c.makeVMOnceFree(ctx, op, spec)
	if err != nil {
		return err
	}
	op.SetID(strconv.Itoa(id))
	if err := recordInherited(op, spec.template); err != nil {
		return err
	}
	return finishVM(ctx, op, c, disks)
}

// recordInherited puts what the template gave in the new state, and in the one that the read goes by.
func recordInherited(op *lifecycle.Operation, template api.Template) error {
	tags, names := inheritedTags(template), inheritedSections(template)
	op.State = op.State.With("template_tags", mapValue(tags))
	op.State = op.State.With("template_section_names", mapValue(names))
	return op.Set(map[string]any{"template_tags": tags, "template_section_names": names})
}

// makeVMOnceFree waits for each persistent image that another VM turns out to have.
func (c *connection) makeVMOnceFree(ctx context.Context, op *lifecycle.Operation, spec vmSpec) (int, error) {
	var awaited []int
	for {
		id, err := c.makeAcceptedVM(ctx, spec)
		busy := api.ImageInUse(err)
		if busy < 0 || slices.Contains(awaited, busy) {
			return id, err
		}
		awaited = append(awaited, busy)
		image, err := c.Image(ctx, busy)
		if err == nil {
			err = c.awaitImage(ctx, op, image)
		}
		if err != nil {
			return 0, err
		}
	}
}

// makeAcceptedVM asks for a VM, and asks again where a refusal shows what oned needs instead.
func (c *connection) makeAcceptedVM(ctx context.Context, spec vmSpec) (int, error) {
	from := spec.templateID()
	id, err := c.makeVM(ctx, spec)
	// An administrator's blocks replace the template's NICs outright, and a regular user's may not.
	if from >= 0 && certainlyRefused(err) && strings.HasPrefix(api.Restricted(err), "NIC") {
		spec.keepsRestricted = true
		id, err = c.makeVM(ctx, spec)
	}
	// An image's document lists every VM that uses it, so it is read only if oned
	// refuses the VM: a persistent image cannot be given a size yet.
	if certainlyRefused(err) {
		persistent, lookupErr := c.persistentImages(ctx, spec.disks, spec.onHold())
		err = errors.Join(err, lookupErr)
		if len(persistent) > 0 {
			spec.persistent = persistent
			id, err = c.makeVM(ctx, spec)
		}
	}

	if name := api.Restricted(err); name != "" && from >= 0 {
		return 0, fmt.Errorf("%w Only an administrator may set a restricted key of %s, "+
			"or leave out one that template %d has. "+
			"Write a block for each of the template's, with its network or image, or write none", err, name, from)
	}
	if err != nil {
		return 0, c.addImageUsers(ctx, err, api.ImageInUse(err))
	}
	return id, nil
}

// certainlyRefused reports whether oned has made no VM. The lookup after a lost
// reply can be refused too, and then the VM may exist.
func certainlyRefused(err error) bool {
	_, refused := errors.AsType[*api.Error](err)
	return refused && !errors.Is(err, httpclient.ErrOutcomeUnknown)
}

// makeVM asks for one VM.
func (c *connection) makeVM(ctx context.Context, spec vmSpec) (id int, err error) {
	t := spec.expand()
	token := rand.Text()
	t.Add(markerKey, token)
	err = httpclient.Write(ctx, func(ctx context.Context) (err error) {
		if spec.templateID() >= 0 {
			id, err = c.Instantiate(ctx, spec.templateID(), t, spec.onHold())
		} else {
			id, err = c.AllocateVM(ctx, t, spec.onHold())
		}
		return err
	}, func(ctx context.Context) (found bool, err error) {
		id, found, err = c.vmWithToken(ctx, t.Get("NAME"), token)
		return found, err
	})
	if refusesSerial(err) && strings.Join(spec.serials, "") != "" {
		spec.serials = make([]string, len(spec.disks))
		return c.makeVM(ctx, spec)
	}
	return id, err
}

// persistentImages returns, by the disk's index, the persistent images of disks that have a size.
// It refuses one that would have to grow on a VM on hold.
func (c *connection) persistentImages(
	ctx context.Context, disks []tfdisk.NewDisk, hold bool,
) (map[int]*api.Image, error) {
	images := map[int]*api.Image{}
	for i, disk := range disks {
		id := disk.Arguments.Int("image_id")
		if id < 0 || disk.Size <= 0 || disk.Existing != "" {
			continue
		}
		image, err := c.Image(ctx, id)
		if err != nil {
			return nil, fmt.Errorf("disk[%d], image_id: %w", i, err)
		}
		if !image.Persistent {
			continue
		}
		if hold && disk.Size > diskdiff.Size(imageMiB(image))*diskdiff.MiB {
			return nil, fmt.Errorf("disk[%d], size: persistent image %d cannot grow on a pending VM. "+
				"Leave size out until the VM runs", i, id)
		}
		images[i] = image
	}
	return images, nil
}

// finishVM waits for a new VM, and gives it what oned does not take at creation.
func finishVM(ctx context.Context, op *lifecycle.Operation, c *connection, disks []tfdisk.NewDisk) error {
	m, err := newVMClient(op, c)
	if err != nil {
		return err
	}
	vm, err := m.waitStable(ctx)
	if err != nil {
		return err
	}
	state := vm.State()
	leftOnHold := state == api.Hold && op.Planned.Bool("pending")
	if state != api.Running && !leftOnHold {
		return failure("the new VM is "+state.String(), vm, "")
	}
	return m.withLockLifted(ctx, vm.Object, func(ctx context.Context) error {
		for i, disk := range disks {
			if _, err := m.Add(ctx, disk); err != nil {
				return fmt.Errorf("disk[%d]: %w", i, err)
			}
		}
		return m.updateAccess(ctx, vm.Object)
	})
}

// vmWithToken looks for the VM that a call without a reply may have made.
func (c *connection) vmWithToken(ctx context.Context, name, token string) (id int, found bool, err error) {
	summaries, err := c.VMSummaries(ctx, api.Mine)
	if err != nil {
		return 0, false, err
	}
	var ids []int
	for _, vm := range summaries {
		if name == "" || vm.Name == name {
			ids = append(ids, vm.ID)
		}
	}
	slices.Sort(ids)
	if len(ids) == 0 {
		return 0, false, nil
	}
	vms, err := c.VMs(ctx, ids[max(len(ids)-lookupWindow, 0):])
	for _, vm := range vms {
		if vm.UserTemplate.Get(markerKey) == token {
			return vm.ID, true, nil
		}
	}
	return 0, false, err
}
