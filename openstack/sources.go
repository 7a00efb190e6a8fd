package openstack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// The functions here check what a new volume is made from, and a volume that is to be attached.

// newVolume is a volume that a plan makes. Whatever is not known yet is zero.
type newVolume struct {
	// kind is "image", "snapshot", "volume" or "backup", or "" for a blank volume.
	kind, source string
	gib          int
	typeRef      string
	zone         string
	// boots is the flavor of the server that boots from the volume, if any.
	boots api.Flavor
	// sourcePath and typePath are the arguments to point at.
	sourcePath, typePath cty.Path
}

// askAboutNewVolume returns what the volume takes of the quota.
func (pf preflight) askAboutNewVolume(ctx context.Context, v newVolume) volumeUse {
	use := volumeUse{typeRef: v.typeRef, gib: v.gib, inherits: v.kind == "snapshot" || v.kind == "volume"}
	if v.typeRef != "" {
		pf.checkReference(ctx, api.Cinder, v.typePath, func(client *api.Client) error {
			kind, err := client.VolumeType(ctx, v.typeRef)
			if err == nil && v.zone != "" && !kind.OfferedIn(v.zone) {
				return fmt.Errorf("the volume type %q is not offered in the zone %q", v.typeRef, v.zone)
			}
			return lacking(err, fmt.Sprintf("the volume type %q", v.typeRef))
		})
	}
	switch {
	case v.source == "":
	case v.kind == "image":
		pf.checkImage(ctx, v.sourcePath, v.source, func(image api.Image) error {
			return cmp.Or(fitsVolume(image, v.gib), fitsFlavor(image, v.boots, false))
		})
	default:
		pf.checkReference(ctx, api.Cinder, v.sourcePath, func(client *api.Client) error {
			source, err := client.Source(ctx, v.kind, v.source)
			if err != nil {
				return lacking(err, "the "+v.kind+" "+v.source)
			}
			use.gib, use.typeRef = cmp.Or(v.gib, source.GiB), cmp.Or(v.typeRef, source.Type)
			return checkSource(v, source)
		})
	}
	return use
}

func checkSource(v newVolume, source api.Source) error {
	switch {
	case v.gib > 0 && v.gib < source.GiB:
		return fmt.Errorf("the %s %s has %d GiB, and does not fit a volume of %d GiB",
			v.kind, v.source, source.GiB, v.gib)
	case !source.Usable():
		return notYetf("the %s %s is in status %s, and not available", v.kind, v.source, source.Status)
	case v.kind == "volume" && v.zone != "" && source.Zone != v.zone:
		return doubtf("the volume %s is in the zone %q, and by default Cinder copies no volume to another, such as %q",
			v.source, source.Zone, v.zone)
	}
	return nil
}

// checkImage takes an image's id or its name.
func (pf preflight) checkImage(ctx context.Context, path cty.Path, ref string, fits func(api.Image) error) {
	pf.checkReference(ctx, api.Glance, path, func(client *api.Client) (err error) {
		id, what := ref, fmt.Sprintf("the image %q", ref)
		if !isUUID(strings.ToLower(ref)) || path.Equals(cty.GetAttrPath("image_name")) {
			if id, err = client.ImageNamed(ctx, ref); err != nil {
				return lacking(err, what)
			}
		}
		image, err := client.Image(ctx, id)
		switch {
		case err != nil:
			return lacking(err, what)
		case image.Status != api.Active:
			return notYetf("%s is in status %s, and not active", what, image.Status)
		}
		return fits(image)
	})
}

func fitsVolume(image api.Image, gib int) error {
	if gib > 0 && gib < image.LeastGiB() {
		return fmt.Errorf("the image %q needs a disk of %d GiB, and the volume has %d GiB",
			image.Name, image.LeastGiB(), gib)
	}
	return nil
}

// namedVolume is an existing volume that a plan attaches.
type namedVolume struct {
	id   string
	path cty.Path
	// server is the one that has the volume by right, or gives it up first. zone is that of the server that gets it.
	server, zone string
	boots        bool
	// mayBeFreed says that the holder may give it up in this apply, and that nothing is lost otherwise. Terraform
	// may plan that server later, and gives no sign of a tainted attachment.
	mayBeFreed bool
}

func (pf preflight) askAboutNamedVolume(ctx context.Context, v namedVolume) {
	if !isUUID(v.id) {
		return
	}
	pf.askChangeable(ctx, v.id)
	reply := pf.volumes[v.id]
	pf.checkReference(ctx, api.Cinder, v.path, func(client *api.Client) error {
		volume := reply.value
		holders := minus(append(volume.Servers(), pf.shelvedHolders[v.id].value), []string{"", v.server})
		switch {
		case reply.absent:
			return notYetf("the volume %s does not exist", v.id)
		case !reply.known:
			return reply.err
		case volume.Hindrance() != nil:
			return volume.Hindrance()
		case isSnapshot(volume):
			return refuseSnapshot(volume)
		case v.boots && volume.Bootable != "true" && !volume.Busy():
			return fmt.Errorf("the volume %s is not bootable", v.id)
		case len(holders) > 0 && !volume.Multiattach && !slices.ContainsFunc(holders, v.letsGo(client)):
			held := fmt.Sprintf("the volume %s is attached to server %s", v.id, holders[0])
			if v.mayBeFreed {
				return doubt(held)
			}
			return taken{holders[0], held}
		}
		return checkZones(ctx, client, volume, v.zone)
	})
}

func (v namedVolume) letsGo(client *api.Client) func(serverID string) bool {
	return func(serverID string) bool { return client.Parting(api.Link{ServerID: serverID, VolumeID: v.id}) }
}

// checkZones can only doubt, since no call shows whether Nova attaches across zones.
func checkZones(ctx context.Context, client *api.Client, volume api.Volume, serverZone string) error {
	if serverZone == "" || serverZone == volume.Zone {
		return nil
	}
	// Where Cinder has no zone of that name, the two services' zones are unrelated.
	shared, err := client.VolumeZone(ctx, serverZone, "")
	if shared == "" {
		return err
	}
	return doubtf("the volume %s is in the zone %q and the server in %q, which some clouds refuse",
		volume.ID, volume.Zone, serverZone)
}
