package opennebula

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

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

func (r vmType) create(ctx context.Context, d *schema.ResourceData, c *connection) error {
	if err := checkGroup(ctx, d, c); err != nil {
		return err
	}
	var template api.Template
	from, hold := d.Get("template_id").(int), d.Get("pending").(bool)
	if from >= 0 {
		var err error
		if template, err = c.VMTemplate(ctx, from); err != nil {
			return fmt.Errorf("template_id: %w", err)
		}
	}
	wanted := r.disks.Wanted(ctx)
	first := wanted[:min(len(wanted), maxNewDisks)]
	keepsRestricted := false
	makeVM := func(persistent map[int]*api.Image) (int, error) {
		t := expandVM(ctx, d, c, template, first, persistent)
		if keepsRestricted {
			keepRestricted(template, t)
		}
		return c.makeVM(ctx, from, t, hold)
	}
	id, err := makeVM(nil)
	// An administrator's blocks replace the template's NICs outright, and a regular user's may not.
	if strings.HasPrefix(api.Restricted(err), "NIC") && from >= 0 && !errors.Is(err, httpclient.ErrOutcomeUnknown) {
		keepsRestricted = true
		id, err = makeVM(nil)
	}
	// An image's document lists every VM that uses it, so it is read only if oned
	// refuses the VM: a persistent image cannot be given a size yet.
	// The lookup after a lost reply can be refused too, and then the VM may exist.
	if _, refused := errors.AsType[*api.Error](err); refused && !errors.Is(err, httpclient.ErrOutcomeUnknown) {
		persistent, lookupErr := c.persistentImages(ctx, first, hold)
		if err = errors.Join(err, lookupErr); len(persistent) > 0 {
			id, err = makeVM(persistent)
		}
	}
	if name := api.Restricted(err); name != "" && from >= 0 {
		return fmt.Errorf("%w Only an administrator may set a restricted key of %s, or leave out one that template %d has. "+
			"Write a block for each of the template's, with its network or image, or write none", err, name, from)
	}
	if err != nil {
		return c.nameHolders(ctx, err, api.ImageInUse(err))
	}
	d.SetId(strconv.Itoa(id))
	if err := lifecycle.Set(d, flattenInherited(template)); err != nil {
		return err
	}
	return finishVM(ctx, d, c, wanted)
}

// makeVM asks for one VM, from a template unless from is negative.
func (c *connection) makeVM(ctx context.Context, from int, t api.Template, hold bool) (id int, err error) {
	token := rand.Text()
	t.Add(markerKey, token)
	err = httpclient.Write(ctx, func(ctx context.Context) (err error) {
		if from >= 0 {
			id, err = c.Instantiate(ctx, from, t, hold)
		} else {
			id, err = c.AllocateVM(ctx, t, hold)
		}
		return err
	}, func(ctx context.Context) (found bool, err error) {
		id, found, err = c.vmWithToken(ctx, t.Get("NAME"), token)
		return found, err
	})
	return id, err
}

// persistentImages returns, by the disk's index, the persistent images of disks that have a size.
// It refuses one that would have to grow on a VM on hold.
func (c *connection) persistentImages(ctx context.Context, disks []tfdisk.NewDisk, hold bool) (map[int]*api.Image, error) {
	images := map[int]*api.Image{}
	for i, disk := range disks {
		if id := disk.Arguments.Int("image_id"); id >= 0 && disk.Size > 0 {
			image, err := c.Image(ctx, id)
			if err != nil {
				return nil, fmt.Errorf("disk[%d], image_id: %w", i, err)
			}
			if !image.Persistent {
				continue
			}
			if images[i] = image; hold && disk.Size > diskdiff.Size(imageMiB(image))*diskdiff.MiB {
				return nil, fmt.Errorf("disk[%d], size: persistent image %d cannot grow on a pending VM. Leave size out until the VM runs", i, id)
			}
		}
	}
	return images, nil
}

// finishVM waits for a new VM, and gives it what oned does not take at creation.
func finishVM(ctx context.Context, d *schema.ResourceData, c *connection, disks []tfdisk.NewDisk) error {
	m, err := newMachine(ctx, d, c)
	if err != nil {
		return err
	}
	vm, err := m.settle(ctx)
	if err != nil {
		return err
	}
	if state := vm.State(); state != api.Running && (state != api.Hold || !d.Get("pending").(bool)) {
		return failure("the new VM is "+state.String(), vm, "")
	}
	return m.locking(ctx, vm.Object, func(ctx context.Context) error {
		for i, disk := range disks {
			if _, err := m.Add(ctx, disk); err != nil {
				return fmt.Errorf("disk[%d]: %w", i, err)
			}
		}
		return m.updateAccess(ctx, vm.Object)
	})
}

// expandVM returns the attributes of a new VM, which replace those of its template.
func expandVM(ctx context.Context, d *schema.ResourceData, c *connection, template api.Template, wanted []tfdisk.NewDisk, images map[int]*api.Image) api.Template {
	resource := lifecycle.CallOf(ctx).Planned
	planned := attr.ObjectOf(resource)
	defaults := maps.Clone(c.defaultTags)
	maps.DeleteFunc(defaults, func(key, _ string) bool { return hasKey(template.Values(), key) })

	t := capacity(d, func(string) bool { return true })
	t.Add("NAME", planned.String("name"))
	t = append(t, customAttributes(planned, allTags(resource, defaults), userArguments...)...)
	for _, s := range sections {
		t.AddVector(s.name, s.expand(planned))
	}
	if group := planned.Block("vmgroup"); group.IsSet("role") {
		t.AddVector("VMGROUP", api.Vector{"VMGROUP_ID": strconv.Itoa(group.Int("vmgroup_id")), "ROLE": group.String("role")})
	}
	if own := planned.Map("context"); len(own) > 0 {
		t.AddVector("CONTEXT", overlaid(template.Vector("CONTEXT"), upperKeys(own)))
	}
	for _, n := range nicsOf(resource) {
		t = append(t, n.attribute())
	}

	disks := make([]api.Vector, len(wanted))
	for i, disk := range wanted {
		disks[i] = expandDisk(disk, images[i])
		t.AddVector("DISK", disks[i])
	}
	keepLimits(template.Vectors("DISK"), disks)
	return t
}

func overlaid(base, top api.Vector) api.Vector {
	both := api.Vector{}
	maps.Copy(both, base)
	maps.Copy(both, top)
	return both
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
	if slices.Sort(ids); len(ids) == 0 {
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
