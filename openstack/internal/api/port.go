package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
)

// Port is one of Neutron's ports.
type Port struct {
	ID, Name  string
	Created   time.Time `json:"created_at"`
	Groups    []string  `json:"security_groups"`
	FixedIPs  []FixedIP `json:"fixed_ips"`
	NetworkID string    `json:"network_id"`
	MAC       string    `json:"mac_address"`
	Project   string    `json:"tenant_id"`
	// Device is the id of the server, the router or whatever else has the port.
	Device string `json:"device_id"`
	// PortSecurity is nil on a cloud that always has it.
	PortSecurity *bool `json:"port_security_enabled"`
}

func (p Port) identity() string { return p.ID }

// FixedIP is one of a port's addresses.
type FixedIP struct {
	Address string `json:"ip_address"`
}

// Has reports whether the port has an address, however that is spelled.
func (p Port) Has(address string) bool {
	parsed, _ := netip.ParseAddr(address) // no port has what does not parse
	return slices.Contains(p.FixedIPs, FixedIP{parsed.String()})
}

func (c *Client) listPorts(ctx context.Context, filter ports.ListOpts) ([]Port, error) {
	return list[Port](ctx, c, Neutron.base(), "ports", func(neutron *serviceClient) pagination.Pager {
		return ports.List(neutron, filter)
	})
}

// PortsOf lists a server's ports.
func (c *Client) PortsOf(ctx context.Context, serverID string) ([]Port, error) {
	return c.listPorts(ctx, ports.ListOpts{DeviceID: serverID})
}

// PortAt returns the port that has an address, or the zero Port if this user sees none.
func (c *Client) PortAt(ctx context.Context, networkID string, address netip.Addr) (Port, error) {
	filter := ports.ListOpts{NetworkID: networkID, FixedIPs: []ports.FixedIPOpts{{IPAddress: address.String()}}}
	all, err := c.listPorts(ctx, filter)
	for _, port := range all {
		if port.NetworkID == networkID && port.Has(address.String()) {
			return port, nil
		}
	}
	return Port{}, err
}

// Port reads a port. It is [ErrNoMatch] if there is none.
func (c *Client) Port(ctx context.Context, id string) (Port, error) {
	fetch := func(ctx context.Context, neutron *serviceClient) gophercloud.Result {
		return ports.Get(ctx, neutron, url.PathEscape(id)).Result
	}
	port, err := get[Port](ctx, c, Neutron.base(), "port", id, fetch)
	return port, absent(err, "the port "+id)
}

// SetPortGroups gives a port these security groups, by id, and no others. A port without port security takes none.
func (c *Client) SetPortGroups(ctx context.Context, id string, groups []string) error {
	groups = append([]string{}, slices.Compact(slices.Sorted(slices.Values(groups)))...) // never null in JSON
	hasThem := func(port Port) bool { return slices.Equal(slices.Sorted(slices.Values(port.Groups)), groups) }
	port, err := c.Port(ctx, id)
	if err != nil || hasThem(port) || port.PortSecurity != nil && !*port.PortSecurity {
		return err
	}
	put := func(ctx context.Context, neutron *serviceClient) gophercloud.Result {
		return ports.Update(ctx, neutron, url.PathEscape(id), ports.UpdateOpts{SecurityGroups: &groups}).Result
	}
	port, err = get[Port](httpclient.Repeatable(ctx), c, Neutron.base(), "port", id, put)
	if err == nil && !hasThem(port) {
		err = fmt.Errorf("port %s has the security groups %q and not %q: %s", id, port.Groups, groups, noReason)
	}
	return vanished(err, "port "+id)
}

// SecurityGroup finds a group by its id or its name as Nova does: in the project, and else among the shared ones.
func (c *Client) SecurityGroup(ctx context.Context, idOrName string) (Group, error) {
	_, project, err := c.Where(ctx, Neutron)
	if err != nil {
		return Group{}, err
	}
	group, err := c.findGroup(ctx, url.Values{"tenant_id": {project}}, idOrName)
	if !errors.Is(err, ErrNoMatch) {
		return group, err
	}
	shared, sharedErr := c.findGroup(ctx, url.Values{"shared": {"true"}}, idOrName)
	// An older Neutron refuses this filter, and Nova then takes no shared group.
	if hasStatus(sharedErr, http.StatusBadRequest) {
		return group, err
	}
	return shared, sharedErr
}

func (c *Client) findGroup(ctx context.Context, filter url.Values, idOrName string) (Group, error) {
	filter["fields"] = []string{"id", "name"} // the rules are many, and slow to list
	query := filter.Encode()
	matches := func(g Group) bool { return g.ID == idOrName || g.Name == idOrName }
	hasIt := func(all []Group) bool { return slices.ContainsFunc(all, matches) }
	all, err := keptIf(ctx, &c.securityGroups, query, hasIt, func() ([]Group, error) {
		return list[Group](ctx, c, Neutron.base(), "security_groups", func(neutron *serviceClient) pagination.Pager {
			// gophercloud's options for this list have neither fields nor shared.
			return pagination.NewPager(neutron, neutron.ServiceURL("security-groups")+"?"+query, newMarkerPage)
		})
	})
	if err != nil {
		return Group{}, err
	}
	return exactlyOne(all, fmt.Sprintf("the security group %q", idOrName), matches)
}
