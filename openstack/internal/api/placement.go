package api

import (
	"context"
	"net/url"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/availabilityzones"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/memo"
)

// placement holds what Nova has answered in this run about the things that a new server names.
type placement struct {
	keyPairs     memo.Map[struct{}, []keyPair]
	serverGroups memo.Map[string, serverGroup]
	serverZones  memo.Map[struct{}, []serverZone]
}

type keyPair struct{ KeyPair struct{ Name string } }

// RequireKeyPair is [ErrNoMatch] unless the user has a key pair of that name.
func (c *Client) RequireKeyPair(ctx context.Context, name string) error {
	hasIt := func(all []keyPair) bool {
		return slices.ContainsFunc(all, func(k keyPair) bool { return k.KeyPair.Name == name })
	}
	all, err := keptIf(ctx, &c.keyPairs, struct{}{}, hasIt, func() ([]keyPair, error) {
		return list[keyPair](ctx, c, Nova.base(), "keypairs", func(nova *serviceClient) pagination.Pager {
			return keypairs.List(nova, nil)
		})
	})
	if err == nil && !hasIt(all) {
		return absentError("the key pair " + name)
	}
	return err
}

type serverGroup struct{ ID string }

func (g serverGroup) identity() string { return g.ID }

// RequireServerGroup is [ErrNoMatch] unless the project has that server group.
func (c *Client) RequireServerGroup(ctx context.Context, id string) error {
	fetch := func(ctx context.Context, nova *serviceClient) gophercloud.Result {
		return servergroups.Get(ctx, nova, url.PathEscape(id)).Result
	}
	_, err := c.serverGroups.Get(ctx, id, func() (serverGroup, error) {
		return get[serverGroup](ctx, c, Nova.base(), "server_group", id, fetch)
	})
	return absent(err, "the server group "+id)
}

type serverZone struct {
	ZoneName  string
	ZoneState struct{ Available bool }
}

// BuildsIn reports whether Nova takes new servers in an availability zone.
func (c *Client) BuildsIn(ctx context.Context, zone string) (bool, error) {
	open, err := c.openZones(ctx, zone)
	return slices.Contains(open, zone), err
}

// OneOfSeveralZones reports whether Nova takes new servers in a zone, and in others too.
func (c *Client) OneOfSeveralZones(ctx context.Context, zone string) (bool, error) {
	open, err := c.openZones(ctx, zone)
	return len(open) > 1 && slices.Contains(open, zone), err
}

// openZones returns the zones that take new servers. It asks again if an earlier answer lacks the given one.
func (c *Client) openZones(ctx context.Context, zone string) (open []string, err error) {
	hasIt := func(all []serverZone) bool {
		return slices.ContainsFunc(all, func(z serverZone) bool { return z.ZoneName == zone && z.ZoneState.Available })
	}
	all, err := keptIf(ctx, &c.serverZones, struct{}{}, hasIt, func() ([]serverZone, error) {
		return list[serverZone](ctx, c, Nova.base(), "availabilityZoneInfo", availabilityzones.List)
	})
	for _, z := range all {
		if z.ZoneState.Available {
			open = append(open, z.ZoneName)
		}
	}
	return open, err
}
