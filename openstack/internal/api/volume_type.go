package api

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/availabilityzones"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/qos"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumetypes"
	"github.com/gophercloud/gophercloud/v2/pagination"
)

// VolumeType is one of Cinder's types. Members are shown a few of its specs, or none on older clouds.
type VolumeType struct {
	ID, Name string
	Specs    map[string]string `json:"extra_specs"`
	// QoSID is shown only to administrators.
	QoSID string `json:"qos_specs_id"`
}

// Multiattach reports whether the type is known to allow several attachments.
func (t VolumeType) Multiattach() bool { return strings.EqualFold(t.Specs["multiattach"], "<is> True") }

// Backend returns the name of the backend that the type is known to be tied to, or "".
func (t VolumeType) Backend() string {
	name := t.Specs["volume_backend_name"]
	if strings.Contains(name, "<") {
		return "" // an expression, such as "<or> a <or> b"
	}
	return name
}

// OfferedIn reports whether the type may be used in a zone, as far as it shows.
func (t VolumeType) OfferedIn(zone string) bool {
	zones := t.Specs["RESKEY:availability_zones"]
	if zones == "" {
		return true
	}
	isZone := func(name string) bool { return strings.TrimSpace(name) == zone }
	return slices.ContainsFunc(strings.Split(zones, ","), isZone)
}

// VolumeType finds a type by its name or id.
func (c *Client) VolumeType(ctx context.Context, ref string) (VolumeType, error) {
	matches := func(t VolumeType) bool { return t.ID == ref || t.Name == ref }
	return findCached(ctx, &c.types, fmt.Sprintf("a volume type %q", ref), matches, func() ([]VolumeType, error) {
		return list[VolumeType](ctx, c, Cinder.base(), "volume_types", func(cinder *serviceClient) pagination.Pager {
			return volumetypes.List(cinder, volumetypes.ListOpts{IsPublic: volumetypes.VisibilityDefault})
		})
	})
}

// IsType reports whether ref, a name or an id, is the type that Cinder shows under a name.
func (c *Client) IsType(ctx context.Context, ref, shown string) (bool, error) {
	if ref == shown || ref == "" {
		return ref == shown, nil
	}
	kind, err := c.VolumeType(ctx, ref)
	if errors.Is(err, ErrNoMatch) {
		return false, nil
	}
	return kind.Name == shown || kind.ID == shown, err
}

type qosSpecs qos.QoS

func (q qosSpecs) identity() string { return q.ID }

// ChangesFrontEndQoS reports whether two types are known to differ in limits that the hypervisor enforces.
func (c *Client) ChangesFrontEndQoS(ctx context.Context, from, to VolumeType) (bool, error) {
	if from.QoSID == to.QoSID {
		return false, nil
	}
	for _, id := range []string{from.QoSID, to.QoSID} {
		if id == "" {
			continue
		}
		fetch := func(ctx context.Context, cinder *serviceClient) gophercloud.Result {
			return qos.Get(ctx, cinder, url.PathEscape(id)).Result
		}
		specs, err := get[qosSpecs](ctx, c, Cinder.base(), "qos_specs", id, fetch)
		if err != nil {
			return false, err
		}
		if specs.Consumer != "" && specs.Consumer != "back-end" {
			return true, nil
		}
	}
	return false, nil
}

// VolumeZone chooses the zone of a new volume for a server. It is the server's own, since
// a cloud may forbid attaching across zones. If Cinder does not offer the type there, it is "".
func (c *Client) VolumeZone(ctx context.Context, serverZone, typeRef string) (string, error) {
	offered, err := c.OffersZone(ctx, serverZone)
	if errors.Is(err, ErrForbidden) || err == nil && !offered {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	zone := serverZone
	if typeRef == "" {
		return zone, nil
	}
	kind, err := c.VolumeType(ctx, typeRef)
	switch {
	case errors.Is(err, ErrNoMatch), errors.Is(err, ErrForbidden):
		return zone, nil // Cinder judges the type when it is asked for the volume
	case err != nil, !kind.OfferedIn(zone):
		return "", err
	}
	return zone, nil
}

// OffersZone reports whether Cinder has a zone of that name in service.
func (c *Client) OffersZone(ctx context.Context, name string) (bool, error) {
	type zone = availabilityzones.AvailabilityZone
	return c.zones.Get(ctx, name, func() (bool, error) {
		zones, err := list[zone](ctx, c, Cinder.base(), "availabilityZoneInfo", availabilityzones.List)
		return slices.ContainsFunc(zones, func(z zone) bool { return z.ZoneName == name && z.ZoneState.Available }), err
	})
}
