package openstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// The functions here decide how a block's volume shows in the console: its name, its metadata and its label.

// builtKey holds the server that Nova made a volume for. It takes over from Nova's name as the evidence of that.
const builtKey = "multidisk_built_with"

// tooWide reports whether MySQL's "utf8", which holds three bytes a character, has no room for one.
func tooWide(r rune) bool { return r > 0xFFFF }

// storedLabel returns the label to store on a disk's volume, or "" if it has none that Cinder is sure to take.
func storedLabel(disk tfdisk.NewDisk) string {
	if strings.ContainsFunc(disk.Label, tooWide) || tfdisk.CheckStoredText(disk.Label) != nil {
		return ""
	}
	return disk.Label
}

// volumeName cuts a default name down to what Cinder takes. A block's own name has been checked.
func volumeName(disk tfdisk.NewDisk, server string) string {
	name := slices.DeleteFunc([]rune(disk.VolumeName(server)), func(r rune) bool {
		return tooWide(r) || unicode.IsControl(r)
	})
	// The end is what tells a server's volumes apart.
	return strings.TrimSpace(string(name[max(len(name)-maxText, 0):]))
}

// askedLook is what a block itself says about the name and the metadata.
func askedLook(a tfdisk.Arguments) api.Look {
	return api.Look{Name: a[tfdisk.NameSetting], Metadata: tfdisk.ParseMetadata(a[tfdisk.MetadataSetting])}
}

// newMetadata is the metadata of a volume that is made for a block.
func newMetadata(disk tfdisk.NewDisk) map[string]string {
	metadata := askedLook(disk.Arguments).Metadata
	if label := storedLabel(disk); label != "" {
		metadata[api.LabelKey] = label
	}
	return metadata
}

func isBookkeeping(key string) bool {
	return slices.Contains(bookkeeping, key) || strings.HasPrefix(key, api.TagPrefix)
}

func usersMetadata(volume api.Volume) map[string]string {
	metadata := maps.Collect(maps.All(volume.Metadata))
	maps.DeleteFunc(metadata, func(key, _ string) bool { return isBookkeeping(key) })
	return metadata
}

func validateLook(a tfdisk.Arguments) (argument string, err error) {
	errTooWide := errors.New("a character beyond U+FFFF, such as an emoji, does not fit Cinder's usual database")
	look := askedLook(a)
	if strings.ContainsFunc(look.Name, tooWide) {
		return tfdisk.NameSetting, errTooWide
	}
	for _, key := range slices.Sorted(maps.Keys(look.Metadata)) {
		if isBookkeeping(key) {
			return tfdisk.MetadataSetting, fmt.Errorf("the key %q is Cinder's or the provider's own", key)
		}
		if strings.ContainsFunc(look.Metadata[key], tooWide) {
			return tfdisk.MetadataSetting, errTooWide
		}
	}
	return tfdisk.MetadataSetting, checkVolumeMetadata(look.Metadata)
}

// changedLook is the part of a change that is about the name and the metadata.
func changedLook(change diskapply.Change) api.Look {
	look := api.Look{Name: newSetting(change, tfdisk.NameSetting)}
	for _, setting := range change.Settings {
		if setting.Setting == tfdisk.MetadataSetting {
			look.Metadata = tfdisk.ParseMetadata(setting.To)
			had := slices.Sorted(maps.Keys(tfdisk.ParseMetadata(setting.From)))
			look.Without = minus(had, slices.Collect(maps.Keys(look.Metadata)))
		}
	}
	return look
}

func madeByNova(disk tfdisk.NewDisk) bool {
	return !disk.Fixed && disk.Existing == "" && disk.Source.Kind != diskdiff.Volume
}

// nameBuilt names and labels the volumes that Nova has made for a new server, since Nova
// takes neither for them. Only what a block has asked for is a reason to taint the server.
func (s serverDisks) nameBuilt(ctx context.Context, server api.Server) error {
	disks := slices.DeleteFunc(s.op.Blocks.NewDisks(), func(disk tfdisk.NewDisk) bool { return disk.Fixed })
	if !slices.ContainsFunc(disks, madeByNova) {
		return nil
	}
	built, readErr := s.builtVolumes(ctx, server, disks)
	errs := make([]error, len(disks))
	var group errgroup.Group
	for i, disk := range disks {
		if madeByNova(disk) {
			errs[i] = readErr
		}
		if madeByNova(disk) && readErr == nil {
			group.Go(func() error {
				errs[i] = s.nameOne(ctx, server, disk, built[i])
				return nil
			})
		}
	}
	_ = group.Wait() // the errors are in errs
	for i, err := range errs {
		if err != nil && !askedLook(disks[i].Arguments).IsZero() {
			return fmt.Errorf("setting volume_name and volume_metadata: %w", err)
		}
	}
	if at := slices.IndexFunc(errs, func(err error) bool { return err != nil }); at >= 0 {
		s.op.Warn("The volumes of server "+server.ID+" may lack their names and labels",
			errs[at].Error()+"\n\nA multidisk_snapshot that names such a label needs disk_ids.")
	}
	return nil
}

func (s serverDisks) nameOne(ctx context.Context, server api.Server, disk tfdisk.NewDisk, built tfdisk.Disk) error {
	if built.ID == "" {
		return errors.New("the server does not show a volume for every block")
	}
	needed := api.Look{Name: disk.Arguments[tfdisk.NameSetting], Metadata: newMetadata(disk)}
	// One call sets the name and all metadata. Nobody has had the time to add a key since the read.
	all := maps.Clone(built.Metadata)
	maps.Copy(all, needed.Metadata)
	all[builtKey] = server.ID
	err := s.client.ReplaceLook(ctx, built.ID, volumeName(disk, server.Name), all)
	if err != nil && !errors.Is(err, api.ErrForbidden) {
		return err
	}
	// This confirms the write. For a role that may not rename, it sets the metadata alone.
	return s.client.SetLook(ctx, built.ID, needed)
}

// builtVolumes pairs a new server's blocks with its volumes, as the read that follows will.
func (s serverDisks) builtVolumes(
	ctx context.Context, server api.Server, disks []tfdisk.NewDisk,
) ([]tfdisk.Disk, error) {
	attached, err := s.list(ctx, server, false)
	if err != nil {
		return nil, err
	}
	blocks := make([]tfdisk.Arguments, len(disks))
	for i, disk := range disks {
		blocks[i] = maps.Clone(disk.Arguments)
		blocks[i]["volume_id"] = disk.Existing
	}
	ids, err := adopt(blocks, attached)
	built := make([]tfdisk.Disk, len(disks))
	for _, disk := range attached {
		if at := slices.Index(ids, disk.ID); at >= 0 {
			built[at] = disk
		}
	}
	return built, err
}
