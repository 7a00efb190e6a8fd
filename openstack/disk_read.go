package openstack

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// serverDisks reads and changes one server's disks.
type serverDisks struct {
	client *api.Client
	op     *lifecycle.Operation
	id     string
}

func disksOf(op *lifecycle.Operation, client *api.Client) serverDisks {
	return serverDisks{client: client, op: op, id: op.ID()}
}

// attachedVolume is a volume that Nova has a record of.
type attachedVolume struct {
	api.Volume
	device, marker string
	dies           bool
	// declared says that a block has this volume's id, and boots that it is the boot block.
	declared, boots bool
	// away says that an offline growth has left it detached.
	away bool
}

// list returns every disk of a server. deleting says that it is about to be deleted.
func (s serverDisks) list(ctx context.Context, server api.Server, deleting bool) ([]tfdisk.Disk, error) {
	volumes, err := s.volumes(ctx, server, deleting || server.State == api.Failed || server.Task == "deleting")
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, server, volumes)
}

// Disks implements [tfdisk.VM]. Work on other people's volumes is not waited for.
func (s serverDisks) Disks(ctx context.Context) (disks []tfdisk.Disk, err error) {
	began := time.Now()
	err = wait.Until(ctx, "the work on server "+s.id+" to end", func(ctx context.Context) (bool, string, error) {
		server, err := s.client.IdleServer(ctx, s.id)
		if err != nil {
			return false, "", err
		}
		volumes, err := s.volumes(ctx, server, false)
		if err != nil {
			return false, "", err
		}
		for _, v := range volumes {
			// A volume that is stuck fails only an edit of its own.
			if v.ShiftingOn(server) && (v.declared || v.marker != "") &&
				s.client.StuckDetach(ctx, v.Volume, began) == nil {
				return false, v.Progress(), nil
			}
		}
		disks, err = s.describe(ctx, server, volumes)
		return true, "", err
	})
	return disks, err
}

// volumes goes by Nova's records, since those decide what dies with the server.
// If dying, a volume that Cinder no longer knows is left out.
func (s serverDisks) volumes(ctx context.Context, server api.Server, dying bool) ([]attachedVolume, error) {
	declared, _ := s.op.Blocks.Declared()
	volumes := make([]attachedVolume, len(server.Volumes))
	group, together := errgroup.WithContext(ctx)
	for i, record := range server.Volumes {
		at := slices.IndexFunc(declared, func(a tfdisk.Arguments) bool { return a["volume_id"] == record.ID })
		group.Go(func() error {
			volume, err := s.client.Volume(together, record.ID)
			switch {
			case err == nil:
				attachment, _ := volume.On(server.ID)
				volumes[i] = attachedVolume{Volume: volume, device: attachment.Device, dies: record.DeleteOnTermination,
					declared: at >= 0, boots: at >= 0 && declared[at]["boot_index"] == "0"}
			case !errors.Is(err, api.ErrNotFound):
				return err
			case !dying:
				// It may have been detached and deleted since Nova was asked.
				if _, err := s.client.Attachment(together, server.ID, record.ID); !errors.Is(err, api.ErrNotFound) &&
					at >= 0 {
					return errors.Join(fmt.Errorf(
						"volume %s is attached according to Nova and unknown to Cinder; check the volume endpoint",
						record.ID), err)
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	volumes = slices.DeleteFunc(volumes, func(v attachedVolume) bool { return v.ID == "" })
	// A disk that has a block needs no marker, which spares most refreshes a request.
	inDoubt := func(v attachedVolume) bool { return v.device == "" || !v.declared && !s.stillUnmarked(v) }
	if !slices.ContainsFunc(volumes, inDoubt) {
		return volumes, nil
	}
	return s.withAttachments(ctx, volumes)
}

// attachmentKey is a setting of a disk without a block. It holds Cinder's id of the attachment.
const attachmentKey = "attachment"

// stillUnmarked reports whether the last read found no marker on the same attachment, whose tag cannot change.
func (s serverDisks) stillUnmarked(v attachedVolume) bool {
	attachment, _ := v.On(s.id)
	same := func(disk tfdisk.Disk) bool {
		return disk.ID == v.ID && disk.Marker == "" && disk.Settings[attachmentKey] == attachment.Serial
	}
	return attachment.Serial != "" && v.Metadata[api.MarkerKey] == "" &&
		slices.ContainsFunc(s.op.Blocks.Recorded(), same)
}

// withAttachments adds the markers, and the devices that Cinder does not show yet.
func (s serverDisks) withAttachments(ctx context.Context, volumes []attachedVolume) (kept []attachedVolume, err error) {
	listed, err := s.client.Attachments(ctx, s.id)
	if err != nil {
		return nil, err
	}
	for _, v := range volumes {
		var attachment api.Attachment
		var err error
		if at := slices.IndexFunc(listed, func(a api.Attachment) bool { return a.VolumeID == v.ID }); at >= 0 {
			attachment = listed[at]
		} else {
			attachment, err = s.client.Attachment(ctx, s.id, v.ID)
		}
		if errors.Is(err, api.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		// An existing volume has its marker in the attachment's tag, as has any volume that the first release attached.
		marker := attachment.Tag
		if !tfdisk.IsMarker(marker) && madeFor(v.Volume, s.id) {
			marker = v.Metadata[api.MarkerKey]
		}
		v.device = attachment.Device
		if tfdisk.IsMarker(marker) {
			v.marker = marker
		}
		kept = append(kept, v)
	}
	return kept, nil
}

// The ids of the disks that belong to the flavor.
const (
	localRoot      = "local-root"
	localEphemeral = "local-ephemeral"
	localSwap      = "local-swap"
)

func hasLocalRoot(disks []tfdisk.Disk) bool {
	return slices.ContainsFunc(disks, func(disk tfdisk.Disk) bool { return disk.ID == localRoot })
}

func (s serverDisks) describe(ctx context.Context, server api.Server, volumes []attachedVolume) ([]tfdisk.Disk, error) {
	flavor, err := s.client.FlavorOf(ctx, server)
	if err != nil {
		return nil, err
	}
	away, err := s.away(ctx, server)
	if err != nil {
		return nil, err
	}
	declared, _ := s.op.Blocks.Declared()
	root := rootVolume(server, volumes, declared)
	disks := localDisks(server, flavor, root)
	scsi := sdIsSCSI(declared, volumes)
	for _, v := range slices.Concat(volumes, away) {
		settings := map[string]string{
			tfdisk.NameSetting:      v.DisplayName(),
			"destination_type":      "volume",
			"volume_type":           v.Type,
			"delete_on_termination": strconv.FormatBool(v.dies),
		}
		if v.away {
			settings[awayKey] = "true"
		}
		if !v.declared {
			attachment, _ := v.On(server.ID)
			settings[attachmentKey] = attachment.Serial
			settings[createdKey] = time.Time(v.Created).Format(time.DateTime)
			settings[provenanceKey] = provenance(server, v, s.op.Phase == request.Creating)
		}
		if s.op.Importing && !s.client.IsDefaultType(ctx, v.Type) {
			settings[unusualTypeKey] = "true"
		}
		// The snapshot of a volume-backed server is an image that brings its own root volume.
		withImage := v.ID == root && server.Image.ID != "" && v.SnapshotID != "" && !declaresRootVolume(declared)
		disk := volumeDisk(v.Volume, server, v.device)
		disk.Marker, disk.Settings, disk.DiesWithVM = v.marker, settings, v.dies
		disk.Boot, disk.Builtin = v.ID == root, withImage
		disk.GuestPath, disk.Metadata = guestPath(v.ID, v.device, scsi), usersMetadata(v.Volume)
		disks = append(disks, disk)
	}
	return disks, nil
}

// volumeDisk describes a volume as far as Cinder knows it. server is empty for a standalone one.
func volumeDisk(volume api.Volume, server api.Server, device string) tfdisk.Disk {
	return tfdisk.Disk{
		ID:           volume.ID,
		Device:       device,
		Source:       blockSource(volume),
		Size:         gibibytes(volume.GiB),
		KeepAs:       volume.KeptAs(),
		Label:        volume.Metadata[api.LabelKey],
		RestoredFrom: volume.Metadata[api.RestoredKey],
		Uncopyable:   whyUncopyable(volume, server),
		Discarded:    volume.Status == "deleting",
	}
}

// localDisks returns the disks that come with a server's flavor. root is the volume that it boots from, if any.
func localDisks(server api.Server, flavor api.Flavor, root string) (disks []tfdisk.Disk) {
	add := func(name string, gib int, source diskdiff.Source) {
		disks = append(disks, tfdisk.Disk{
			ID: name, Size: gibibytes(gib), Source: source, Boot: source.Kind == diskdiff.Image,
			Settings:   map[string]string{"destination_type": "local"},
			Builtin:    true,
			DiesWithVM: true,
			Rescue:     diskdiff.NoRescue,
			Uncopyable: "it is a local disk, and Cinder copies only volumes",
		})
	}
	if root == "" && server.Image.ID != "" {
		add(localRoot, flavor.RootGiB, diskdiff.Source{Kind: diskdiff.Image, ID: server.Image.ID})
	}
	if flavor.EphemeralGiB > 0 {
		add(localEphemeral, flavor.EphemeralGiB, diskdiff.Source{})
	}
	return disks
}

var firstDevice = regexp.MustCompile(`^/dev/(v|s|xv|h)da$`)

// rootVolume returns the id of the volume that a server boots from, if it has one.
// Nova tells only an administrator. Each bus has a first device, and a CD-ROM is as a rule on the oldest bus.
func rootVolume(server api.Server, volumes []attachedVolume, declared []tfdisk.Arguments) string {
	if at := slices.IndexFunc(volumes, func(v attachedVolume) bool {
		return v.boots || v.device != "" && v.device == server.RootDevice
	}); at >= 0 {
		return volumes[at].ID
	}
	declaresLocalRoot := slices.ContainsFunc(declared, func(a tfdisk.Arguments) bool {
		return a["boot_index"] == "0" && a["destination_type"] == "local"
	})
	// Nova shows the image that it was sent, even if a volume took its place.
	inDoubt := server.Image.ID != "" && !declaresRootVolume(declared)
	if inDoubt && (declaresLocalRoot || server.RootDevice != "") {
		return ""
	}
	var root string
	var best int
	for _, v := range volumes {
		if bus := firstDevice.FindStringSubmatch(v.device); bus != nil &&
			(!inDoubt || v.displacesLocalRoot(server, declared)) {
			rank := 1 + slices.Index([]string{"h", "xv", "s", "v"}, bus[1])
			if v.Bootable == "true" {
				rank += 4
			}
			if rank > best {
				root, best = v.ID, rank
			}
		}
	}
	return root
}

// displacesLocalRoot judges a volume that is first on its bus. A local root disk would hold the first device of
// virtio's bus, as a rule. On another bus the volume must also be a copy of the server's image or of a snapshot.
func (v attachedVolume) displacesLocalRoot(server api.Server, declared []tfdisk.Arguments) bool {
	source := sourceOf(v.Volume)
	awaited := slices.ContainsFunc(declared, func(a tfdisk.Arguments) bool {
		block := describeBlock(a)
		return !isUUID(a["volume_id"]) && (block.Source == source || block.Source.ID == v.ID)
	})
	if v.Bootable != "true" || v.declared || awaited {
		return false
	}
	return v.device == "/dev/vda" || source.Kind == diskdiff.Snapshot || source.ID == server.Image.ID
}

// sourceOf asks for the image last, since copies inherit its metadata.
func sourceOf(volume api.Volume) diskdiff.Source {
	switch {
	case volume.SnapshotID != "":
		return diskdiff.Source{Kind: diskdiff.Snapshot, ID: volume.SnapshotID}
	case volume.SourceID != "":
		return diskdiff.Source{Kind: diskdiff.Volume, ID: volume.ID} // no block can make a clone
	case volume.ImageMetadata.ImageID != "":
		return diskdiff.Source{Kind: diskdiff.Image, ID: volume.ImageMetadata.ImageID}
	}
	return diskdiff.Source{}
}
