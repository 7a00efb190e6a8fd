package tfdisk

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Env is what a resource's disk code has beyond its own request.
type Env struct {
	Cloud string
	Peers *Peers
	// Store and Snapshots connect on first use.
	Store     func() (Store, error)
	Snapshots func() (Snapshots, error)
}

// Store is a cloud's disks as they exist apart from any VM, seen from one VM's request.
type Store interface {
	// Scope tells apart the places, such as regions, in each of which a name is unique.
	Scope() string
	// Kept returns the disks that have exactly this keep_as name, oldest first. It never
	// answers from a cache during an apply.
	Kept(ctx context.Context, name string) ([]StoredDisk, error)
	// Make makes a block's disk where this VM can have it, and returns its id once it is
	// usable. The disk has its name from the first moment at which it could be left behind.
	// If an earlier try with the same marker made one, it goes on with that.
	//
	// With a RestoreFrom, the disk has that snapshot's contents and does not depend on it. Without
	// a KeepAs, it then has the ordinary fate of its block once it is attached.
	Make(ctx context.Context, disk NewDisk) (id string, err error)
	// Discard deletes a disk that Make has just made. It returns [ErrHeld] if any VM has it.
	Discard(ctx context.Context, id string) error
}

// ErrHeld says that a VM has a disk, or is taking it.
var ErrHeld = errors.New("a VM has it")

// StoredDisk is a volume or a persistent image. Its JSON form passes from a plan to its apply.
type StoredDisk struct {
	ID   string        `json:"id"`
	Size diskdiff.Size `json:"mib"`
	// Growing says that work is under way which may change Size before the apply.
	Growing bool `json:"growing,omitempty"`
	// Source is what it was made from, as a block would say it, or zero if that is not known.
	Source diskdiff.Source `json:"source,omitzero"`
	// RestoredFrom is as in [Disk].
	RestoredFrom string `json:"restored_from,omitempty"`
	// Holder is the VM that has it. That includes one which is still taking it or letting it
	// go, and one which has put it aside for a while. LastHolder is the VM that is noted on it.
	Holder     VMName `json:"holder,omitzero"`
	LastHolder VMName `json:"last_holder,omitzero"`
	// Obstacle is as in [diskdiff.Stored].
	Obstacle string `json:"obstacle,omitempty"`
}

// VMName identifies a VM in a message. Name may be empty.
type VMName struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
}

func (n VMName) String() string {
	switch {
	case n.ID == "":
		return ""
	case n.Name == "":
		return "the VM " + n.ID
	default:
		return fmt.Sprintf("the VM %q (id %s)", n.Name, n.ID)
	}
}

func describeStored(disks map[string]StoredDisk) map[string]diskdiff.Stored {
	described := make(map[string]diskdiff.Stored, len(disks))
	for name, disk := range disks {
		described[name] = diskdiff.Stored{
			ID: disk.ID, Size: disk.Size, Source: disk.Source, Obstacle: disk.Obstacle, RestoredFrom: disk.RestoredFrom,
			Holder: disk.Holder.String(), LastHolder: disk.LastHolder.String(),
		}
	}
	return described
}

// maxNameBytes is the longest value that Cinder's metadata and Outscale's tags both take.
const maxNameBytes = 255

// CheckStoredText refuses what some cloud could not store on a disk as it is.
func CheckStoredText(name string) error {
	switch {
	case len(name) > maxNameBytes:
		return fmt.Errorf("it has %d bytes, and may have at most %d", len(name), maxNameBytes)
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("it may hold no line break or other control character")
	case name != strings.TrimSpace(name):
		return errors.New("it may not start or end with a space, which some clouds drop")
	default:
		return nil
	}
}

// findKept returns the one disk with a name, if there is one.
func findKept(ctx context.Context, store Store, name string) (disk StoredDisk, found bool, err error) {
	disks, err := store.Kept(ctx, name)
	switch {
	case err != nil:
		return disk, false, fmt.Errorf("looking for the disk that is kept as %q: %w", name, err)
	case len(disks) == 0:
		return disk, false, nil
	case len(disks) == 1:
		return disks[0], true, nil
	}
	ids := make([]string, len(disks))
	for i, disk := range disks {
		ids[i] = fmt.Sprintf("%s (%s)", disk.ID, disk.Size)
	}
	return disk, false, fmt.Errorf("%d disks are kept as %q: %s. Only you can tell which one has the right data. "+
		"Take the name off the others in the cloud, or delete them", len(disks), name, strings.Join(ids, ", "))
}
