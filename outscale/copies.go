package outscale

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	// copyTagPrefix starts the keys of a snapshot's [tfdisk.Tags].
	copyTagPrefix = "multidisk-snapshot-"
	// CreateSnapshot takes no tags. Until they are there, the description has the attempt
	// after this text, and the client token has the set before the volume's id.
	copyDescription = "Taken by terraform-provider-multidisk in attempt "
	// planLimit bounds a read that waits out outages, since a plan has no time limit.
	planLimit = time.Minute
)

// copies is the [tfdisk.Snapshots] of one request.
type copies struct {
	client *api.Client
	req    *request.Request
}

func newCopies(client *api.Client, req *request.Request) tfdisk.Snapshots { return copies{client, req} }

// whyUncopyable is the [tfdisk.Disk.Uncopyable] of a volume in a state.
func whyUncopyable(state string) string {
	if state == "error" {
		return `it is in the state "error"`
	}
	return ""
}

func (c copies) Where(ctx context.Context) (endpoint, scope string, err error) {
	scope, err = c.client.Scope(ctx)
	return c.client.Endpoint(), scope, err
}

func (c copies) Disks(ctx context.Context, id string) ([]tfdisk.Disk, error) {
	if c.req.Phase == request.Planning {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, planLimit)
		defer cancel()
	}
	vm, err := c.client.VMWithVolumes(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := c.checkStop(vm.VM); err != nil {
		return nil, err
	}
	var disks []tfdisk.Disk
	for _, mapping := range vm.Mappings() {
		disks = append(disks, plainDisk(vm.Volumes[mapping.Bsu.GetVolumeId()], mapping.GetDeviceName()))
	}
	return disks, nil
}

func (c copies) checkStop(vm api.VM) error {
	stops := c.req.Config.Has("stop_vm") && c.req.Config.Bool("stop_vm") && !halted(vm.GetState())
	if devices := c.client.Ephemeral(vm.GetVmId()); stops && len(devices) > 0 {
		return fmt.Errorf("stop_vm would erase the ephemeral disk at %s, which cannot be copied. "+
			"Remove stop_vm, or stop the VM first", strings.Join(devices, " and "))
	}
	return nil
}

func (c copies) Volume(ctx context.Context, id string) (tfdisk.Disk, error) {
	read := c.client.Volume
	if c.req.Phase == request.Planning {
		read = c.client.FindVolume
	}
	volume, err := read(ctx, id)
	if err != nil {
		return tfdisk.Disk{}, fmt.Errorf("reading the volume %q: %w", id, err)
	}
	return plainDisk(volume, ""), nil
}

func (c copies) WhileStopped(ctx context.Context, id string, work func(context.Context) error) error {
	release, err := c.client.OwnPower(ctx, id)
	if err != nil {
		return err
	}
	defer release()
	vm, err := c.client.SteadyVM(ctx, id)
	if err != nil {
		return err
	}
	if vm.GetState() == api.Stopped {
		return work(ctx)
	}
	return wait.Restoring(ctx, func(ctx context.Context) error {
		if err := c.client.Stop(ctx, id); err != nil {
			return err
		}
		return work(ctx)
	}, func(ctx context.Context) error {
		if err := c.client.Start(ctx, id); err != nil {
			return fmt.Errorf("the VM %s may be left stopped; start it by hand: %w", id, err)
		}
		return nil
	})
}

func (c copies) Start(ctx context.Context, _ string, disk tfdisk.Disk, tags tfdisk.Tags) (string, error) {
	id, err := c.client.CreateSnapshot(ctx, osc.CreateSnapshotRequest{
		VolumeId:    &disk.ID,
		Description: new(copyDescription + tags[tfdisk.AttemptTag]),
		ClientToken: new(tags[tfdisk.SetTag] + "-" + disk.ID),
	})
	if err != nil {
		return id, err
	}
	prefixed := api.Tags{}
	for key, value := range tags {
		prefixed[copyTagPrefix+key] = value
	}
	if err := c.client.UpdateTags(ctx, id, nil, prefixed); err != nil {
		return id, err
	}
	return id, c.client.AwaitSnapshotStart(ctx, id)
}

// describeCopy gives no tags to a snapshot that is not the provider's.
func describeCopy(snapshot api.Snapshot) tfdisk.Snapshot {
	tags := tfdisk.Tags{}
	for _, tag := range snapshot.GetTags() {
		if key, own := strings.CutPrefix(tag.Key, copyTagPrefix); own {
			tags[key] = tag.Value
		}
	}
	attempt, described := strings.CutPrefix(snapshot.GetDescription(), copyDescription)
	set, ofVolume := strings.CutSuffix(snapshot.GetClientToken(), "-"+snapshot.GetVolumeId())
	if len(tags) == 0 && described && ofVolume {
		tags = tfdisk.Tags{tfdisk.AttemptTag: attempt, tfdisk.SetTag: set}
	}
	return tfdisk.Snapshot{
		ID:     snapshot.GetSnapshotId(),
		Size:   diskdiff.Size(snapshot.GetVolumeSize()) * diskdiff.GiB,
		Tags:   tags,
		Ready:  snapshot.Completed(),
		Failed: api.Unusable(snapshot.GetState()),
		Status: snapshot.Status(),
	}
}

func (c copies) Get(ctx context.Context, id string) (tfdisk.Snapshot, error) {
	if api.SnapshotKind.Check(id) != nil {
		return tfdisk.Snapshot{}, tfdisk.ErrNoSnapshot
	}
	read := c.client.Snapshot
	if c.req.Phase == request.Planning {
		read = c.client.FindSnapshot // it only lists, and a plan forgets nothing
	}
	snapshot, err := read(ctx, id)
	if errors.Is(err, api.ErrNotFound) || errors.Is(err, api.ErrAbsent) {
		return tfdisk.Snapshot{}, tfdisk.ErrNoSnapshot
	}
	return describeCopy(snapshot), err
}

func (c copies) Find(ctx context.Context, tag, value string) (found []tfdisk.Snapshot, _ error) {
	filters := api.SnapshotsTagged(copyTagPrefix+tag, value)
	if tag == tfdisk.AttemptTag {
		filters = osc.FiltersSnapshot{Descriptions: &[]string{copyDescription + value}}
	}
	listed, err := c.client.OwnSnapshots(ctx, filters)
	for _, snapshot := range listed {
		if described := describeCopy(snapshot); described.Tags[tag] == value {
			found = append(found, described)
		}
	}
	return found, err
}

func (c copies) SetTag(ctx context.Context, id, tag, value string) error {
	return c.client.UpdateTags(ctx, id, nil, api.Tags{copyTagPrefix + tag: value})
}

func (c copies) Delete(ctx context.Context, id string) error {
	snapshot, err := c.Get(ctx, id)
	switch {
	case errors.Is(err, tfdisk.ErrNoSnapshot):
		return nil
	case err != nil:
		return err
	case snapshot.Tags[tfdisk.SetTag] == "":
		return fmt.Errorf("%s was not taken by this provider, so it is not deleted", id)
	}
	return c.client.DeleteSnapshot(ctx, id)
}
