package tfdisk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	"golang.org/x/sync/errgroup"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Snapshots is a cloud's way to copy disks, seen from one request. A snapshot outlives its disk
// and its VM, never blocks a grow, a retype or a delete, and can be a [NewDisk]'s RestoreFrom.
type Snapshots interface {
	// Where returns the endpoint, and the project or account.
	Where(ctx context.Context) (endpoint, scope string, err error)
	// Disks returns every disk of a VM, and Volume a standalone one.
	Disks(ctx context.Context, vm string) ([]Disk, error)
	Volume(ctx context.Context, id string) (Disk, error)
	// WhileStopped stops a running VM for some work, and starts it again however that ends.
	WhileStopped(ctx context.Context, vm string, work func(context.Context) error) error

	// Start makes one snapshot, however often its call is repeated, and returns once the contents
	// no longer follow the disk. vm is empty for a standalone disk. It is called for several disks
	// at once. With an error it returns the id of whatever it has made.
	Start(ctx context.Context, vm string, disk Disk, tags Tags) (id string, err error)
	// Get returns [ErrNoSnapshot] if the cloud says for certain that there is none with that id.
	Get(ctx context.Context, id string) (Snapshot, error)
	// Find returns those with a tag of exactly that value. For [AttemptTag] that includes any
	// whose Start was cut short.
	Find(ctx context.Context, tag, value string) ([]Snapshot, error)
	SetTag(ctx context.Context, id, tag, value string) error
	// Delete waits out any work on a snapshot, and succeeds if it is gone already.
	Delete(ctx context.Context, id string) error
}

// ErrNoSnapshot says that a snapshot does not exist.
var ErrNoSnapshot = errors.New("there is no such snapshot")

// Tags is what the provider stores on a snapshot. A cloud adds a prefix of its own to the keys.
// No value is empty.
type Tags map[string]string

// The tags. They are stored in the clouds, so none may change its name or meaning.
const (
	// SetTag is the id of the snapshots that were taken together. With DiskTag it is unique.
	SetTag = "set"
	// KindTag is [Manual] or [Automatic].
	KindTag = "kind"
	NameTag = "name"
	// KeyTag is what the set calls the disk.
	KeyTag = "key"
	// TimeTag is when the copy started, more exactly than any cloud records it.
	TimeTag = "time"
	// AttemptTag is equal for all tries of one operation, so that a later try finds what an earlier one left.
	AttemptTag = "attempt"
	// PinnedTag marks an automatic snapshot from which another VM has been restored.
	PinnedTag = "pinned"

	// These describe the disk as it was.
	DiskTag   = "disk"
	VMTag     = "vm"
	LabelTag  = "label"
	KeepAsTag = "keep_as"
	DeviceTag = "device"
	// IdentityTag tells disks with one id apart, where the cloud reuses ids.
	IdentityTag = "identity"
)

func identityTag(disk Disk) string {
	if disk.Identity == "" {
		return ""
	}
	return digest(disk.Identity)
}

// The values of [KindTag].
const (
	Manual    = "manual"
	Automatic = "automatic"
)

// Snapshot is a copy of one disk. Its JSON form passes from a plan to its apply.
type Snapshot struct {
	ID   string        `json:"id"`
	Size diskdiff.Size `json:"mib"`
	Tags Tags          `json:"tags,omitempty"`
	// Ready says that it can be restored, and Failed that it never will be.
	Ready  bool `json:"-"`
	Failed bool `json:"-"`
	// Status is what the cloud shows, with its progress or its reason.
	Status string `json:"-"`
	// Obstacle says why the request's VM cannot be restored from it, such as its zone.
	Obstacle string `json:"-"`
}

// Time is when the copy started.
func (s Snapshot) Time() time.Time {
	started, _ := time.Parse(time.RFC3339Nano, s.Tags[TimeTag]) // without the tag it counts as the oldest
	return started
}

// NewestFirst orders snapshots.
func NewestFirst(a, b Snapshot) int { return b.Time().Compare(a.Time()) }

// NewSetID returns a value for [SetTag].
func NewSetID() string { return "set-" + strings.ToLower(rand.Text()[:16]) }

// AttemptOf returns a value for [AttemptTag].
func AttemptOf(parts ...any) string { return digest(parts...) }

// Copy is a snapshot to take, and then its id.
type Copy struct {
	Disk Disk
	Tags Tags
	ID   string
}

// StartCopies starts the snapshots of some disks together, and gives each its id.
func StartCopies(ctx context.Context, cloud Snapshots, vm string, copies []Copy) error {
	var group errgroup.Group
	for i, c := range copies {
		tags := Tags{
			TimeTag: time.Now().UTC().Format(time.RFC3339Nano), VMTag: vm,
			DiskTag: c.Disk.StoredID(), KeepAsTag: c.Disk.KeepAs, DeviceTag: c.Disk.Device,
			IdentityTag: identityTag(c.Disk),
		}
		if CheckStoredText(c.Disk.Label) == nil {
			tags[LabelTag] = c.Disk.Label
		}
		maps.Copy(tags, c.Tags)
		maps.DeleteFunc(tags, func(_, value string) bool { return value == "" })
		group.Go(func() error {
			return crash.Catch(func() (err error) {
				if copies[i].ID, err = cloud.Start(ctx, vm, c.Disk, tags); err != nil {
					return fmt.Errorf("copying %s: %w", c.Disk.name(), err)
				}
				return nil
			})
		})
	}
	return group.Wait()
}

// AwaitCopies waits until every snapshot is usable.
func AwaitCopies(ctx context.Context, cloud Snapshots, copies []Copy) error {
	ctx = wait.InStages(ctx)
	for _, c := range copies {
		what := fmt.Sprintf("the snapshot %s of %s", c.ID, c.Disk.name())
		err := wait.Until(tflog.SetField(ctx, "disk", c.Disk.name()), what, func(ctx context.Context) (bool, string, error) {
			snapshot, err := cloud.Get(ctx, c.ID)
			if err == nil && snapshot.Failed {
				err = errors.New(snapshot.Status)
			}
			if err != nil {
				return false, "", fmt.Errorf("%s has failed: %w", what, err)
			}
			return snapshot.Ready, snapshot.Status, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// DropCopies deletes what a failed operation has started. The next try finds whatever stays.
func DropCopies(ctx context.Context, cloud Snapshots, copies []Copy) error {
	ctx, release := wait.Outlive(ctx)
	defer release()
	var errs []error
	for _, c := range copies {
		if c.ID == "" {
			continue
		}
		if err := cloud.Delete(ctx, c.ID); err != nil {
			errs = append(errs, fmt.Errorf("the snapshot %s stays until the next try: %w", c.ID, err))
		}
	}
	return errors.Join(errs...)
}

// PreviewCopies shows the disks that a new set of snapshots copies, by their keys, and whether it stops their VM.
func PreviewCopies(req *request.Request, disks map[string]Disk, stops bool) {
	var rows table
	for _, key := range slices.Sorted(maps.Keys(disks)) {
		rows.add(key, string(diskdiff.Copy), fmt.Sprintf("%s (id %s)", disks[key].Size, disks[key].ID))
	}
	text := rows.String()
	if stops {
		text = strings.TrimLeft(text+"\n\n  DOWNTIME: stop_vm stops the VM while the copies start.", "\n")
	}
	if text != "" && previewWanted(req) {
		req.AddWarning("Disk plan for "+req.Title(), text)
	}
}

// PreviewDeletedCopies shows the snapshots that go with their resource. how is "destroyed" or "replaced".
func PreviewDeletedCopies(req *request.Request, how string) {
	ids := req.Prior.Map("ids")
	var rows table
	for _, key := range slices.Sorted(maps.Keys(ids)) {
		rows.add(key, "DELETE", "the snapshot "+ids[key])
	}
	if len(ids) > 0 && previewWanted(req) {
		req.AddWarning("Disk plan for "+req.Title(), "The resource is "+how+".\n\n"+rows.String())
	}
}
