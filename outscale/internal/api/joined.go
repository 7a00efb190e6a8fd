package api

import (
	"context"
	"slices"
	"strings"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
)

// idsPerRequest bounds a joint request's filter, whose limit the cloud does not publish.
const idsPerRequest = 200

// batches joins the reads of many resources. Whatever they lack, the caller asks for directly.
type batches struct {
	vms   fleet.Batch[VM]
	tasks fleet.Batch[osc.VolumeUpdateTask]
	// volumes is asked for ids with commas between them, so that all of a VM's are one read.
	volumes fleet.Batch[map[string]Volume]
	// tagged is asked for "key=value".
	tagged fleet.Batch[[]Volume]
}

// listEach reads the objects that a filter selects by some values.
func listEach[T any](ctx context.Context, values []string, list func(*[]string) pager[T]) (all []T, _ error) {
	for some := range slices.Chunk(values, idsPerRequest) {
		items, err := pages(aheadOfQueue(ctx), list(&some))
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}

func byID[T any](items []T, id func(T) string) map[string]T {
	all := make(map[string]T, len(items))
	for _, item := range items {
		all[id(item)] = item
	}
	return all
}

func (c *Client) joinedVM(ctx context.Context, id string) (VM, bool) {
	c.pacer.gather(ctx)
	return c.batches.vms.Find(ctx, id, func(ctx context.Context, ids []string) (map[string]VM, error) {
		vms, err := listEach(ctx, ids, func(ids *[]string) pager[VM] { return c.vms(osc.FiltersVm{VmIds: ids}) })
		return byID(vms, VM.id), err
	})
}

func (c *Client) joinedTask(ctx context.Context, id string) (osc.VolumeUpdateTask, bool) {
	type task = osc.VolumeUpdateTask
	c.pacer.gather(ctx)
	return c.batches.tasks.Find(ctx, id, func(ctx context.Context, ids []string) (map[string]task, error) {
		tasks, err := listEach(ctx, ids, c.tasks)
		return byID(tasks, func(t task) string { return t.GetTaskId() }), err
	})
}

// joinedVolumes may return other volumes too. The map is shared, and must not be changed.
func (c *Client) joinedVolumes(ctx context.Context, ids ...string) map[string]Volume {
	many := func(ctx context.Context, groups []string) (map[string]map[string]Volume, error) {
		ids := slices.Compact(slices.Sorted(strings.SplitSeq(strings.Join(groups, ","), ",")))
		volumes, err := listEach(ctx, ids, func(ids *[]string) pager[Volume] {
			return c.volumes(osc.FiltersVolume{VolumeIds: ids})
		})
		all, answers := byID(volumes, Volume.id), map[string]map[string]Volume{}
		for _, group := range groups {
			answers[group] = all
		}
		return answers, err
	}
	c.pacer.gather(ctx)
	volumes, _ := c.batches.volumes.Find(ctx, strings.Join(ids, ","), many)
	return volumes
}

func (c *Client) joinedVolume(ctx context.Context, id string) (Volume, bool) {
	volume, found := c.joinedVolumes(ctx, id)[id]
	return volume, found
}

// joinedTagged takes a "key=value" that a filter is sure to take literally.
func (c *Client) joinedTagged(ctx context.Context, tag string) []Volume {
	many := func(ctx context.Context, tags []string) (map[string][]Volume, error) {
		volumes, err := listEach(ctx, tags, func(tags *[]string) pager[Volume] {
			return c.volumes(osc.FiltersVolume{Tags: tags})
		})
		answers := map[string][]Volume{}
		for _, volume := range byID(volumes, Volume.id) {
			for _, tag := range volume.GetTags() {
				pair := tag.Key + "=" + tag.Value
				answers[pair] = append(answers[pair], volume)
			}
		}
		return answers, err
	}
	c.pacer.gather(ctx)
	volumes, _ := c.batches.tagged.Find(ctx, tag, many)
	return slices.Clone(volumes)
}
