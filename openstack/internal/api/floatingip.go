package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/attributestags"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/dns"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// FloatingIP is one of Neutron's floating IPs.
type FloatingIP struct {
	ID, Description string
	Address         string `json:"floating_ip_address"`
	NetworkID       string `json:"floating_network_id"`
	PortID          string `json:"port_id"`
	FixedIP         string `json:"fixed_ip_address"`
	ProjectID       string `json:"tenant_id"`
	DNSName         string `json:"dns_name"`
	DNSDomain       string `json:"dns_domain"`
	Tags            []string
}

func (f FloatingIP) identity() string { return f.ID }

// FloatingIP reads a floating IP.
func (c *Client) FloatingIP(ctx context.Context, id string) (FloatingIP, error) {
	page := func(ctx context.Context, neutron *serviceClient, marker string, limit int) gophercloud.Result {
		return firstPage(ctx, floatingips.List(neutron, floatingips.ListOpts{Marker: marker, Limit: limit}))
	}
	if listed, found := findListed[FloatingIP](ctx, c, Neutron.base(), "floatingips", id, page); found {
		return listed, nil
	}
	return getFloatingIP[FloatingIP](ctx, c, id)
}

func getFloatingIP[T identified](ctx context.Context, c *Client, id string) (T, error) {
	fetch := func(ctx context.Context, neutron *serviceClient) gophercloud.Result {
		return floatingips.Get(ctx, neutron, url.PathEscape(id)).Result
	}
	return get[T](ctx, c, Neutron.base(), "floatingip", id, fetch)
}

// Attributes is an object as Neutron shows it, extensions included.
type Attributes map[string]any

func (a Attributes) identity() string { return fmt.Sprint(a["id"]) }

// FloatingIPAttributes reads all that Neutron shows of a floating IP.
func (c *Client) FloatingIPAttributes(ctx context.Context, id string) (Attributes, error) {
	return getFloatingIP[Attributes](ctx, c, id)
}

func (c *Client) floatingIPs(ctx context.Context, filter floatingips.ListOpts) ([]FloatingIP, error) {
	return list[FloatingIP](ctx, c, Neutron.base(), "floatingips", func(neutron *serviceClient) pagination.Pager {
		return floatingips.List(neutron, filter)
	})
}

// FloatingIPAt finds a floating IP by its address.
func (c *Client) FloatingIPAt(ctx context.Context, address string) (FloatingIP, error) {
	all, err := c.floatingIPs(ctx, floatingips.ListOpts{FloatingIP: address})
	if err != nil {
		return FloatingIP{}, err
	}
	return exactlyOne(all, "the floating IP "+address, func(f FloatingIP) bool { return f.Address == address })
}

// floatingIPOpts adds to gophercloud's options the attributes of Neutron's extensions.
type floatingIPOpts struct {
	dns.FloatingIPCreateOptsExt
	extra map[string]string
}

// ToFloatingIPCreateMap implements [floatingips.CreateOptsBuilder].
func (o floatingIPOpts) ToFloatingIPCreateMap() (map[string]any, error) {
	body, err := o.FloatingIPCreateOptsExt.ToFloatingIPCreateMap()
	if err != nil {
		return nil, err
	}
	attributes := body["floatingip"].(map[string]any)
	for key, value := range o.extra {
		attributes[key] = value
	}
	return body, nil
}

// CreateFloatingIP allocates an address from the first of the subnets that has
// one, or from any. Extra attributes are sent as they are. Its description is a
// marker, for the caller to replace with [Client.DescribeFloatingIP].
func (c *Client) CreateFloatingIP(
	ctx context.Context, wanted FloatingIP, subnets []string, extra map[string]string,
) (id, subnet string, err error) {
	marker := newMarker()
	options := floatingIPOpts{extra: maps.Collect(maps.All(extra))}
	options.CreateOptsBuilder = floatingips.CreateOpts{
		FloatingNetworkID: wanted.NetworkID,
		FloatingIP:        wanted.Address,
		PortID:            wanted.PortID,
		FixedIP:           wanted.FixedIP,
		TenantID:          wanted.ProjectID,
	}
	options.DNSName = wanted.DNSName
	options.DNSDomain = wanted.DNSDomain
	// The marker and the subnet win over extra attributes of the same names.
	options.extra["description"] = marker
	post := func(ctx context.Context, neutron *serviceClient) gophercloud.Result {
		return floatingips.Create(ctx, neutron, options).Result
	}
	find := func(ctx context.Context) (string, error) {
		all, err := c.floatingIPs(ctx, floatingips.ListOpts{Description: marker})
		for _, f := range all {
			if f.Description == marker {
				return f.ID, nil
			}
		}
		return "", err
	}
	if len(subnets) == 0 {
		subnets = []string{""}
	}
	for _, subnet = range subnets {
		if subnet != "" {
			options.extra["subnet_id"] = subnet
		}
		id, err = c.create(ctx, Neutron.base(), "floatingip", post, find)
		// Neutron has two ways of saying that a subnet is full.
		full := hasStatus(err, http.StatusConflict) ||
			refusedWith(err, http.StatusBadRequest, "Unable to find any IP address")
		if !full {
			break
		}
	}
	return id, subnet, vanished(err, "something that the floating IP names")
}

func (c *Client) updateFloatingIP(ctx context.Context, id string, options floatingips.UpdateOpts) (FloatingIP, error) {
	put := func(ctx context.Context, neutron *serviceClient) gophercloud.Result {
		return floatingips.Update(ctx, neutron, url.PathEscape(id), options).Result
	}
	return get[FloatingIP](httpclient.Repeatable(ctx), c, Neutron.base(), "floatingip", id, put)
}

// DescribeFloatingIP sets the description.
func (c *Client) DescribeFloatingIP(ctx context.Context, id, description string) error {
	_, err := c.updateFloatingIP(ctx, id, floatingips.UpdateOpts{Description: &description})
	return err
}

// Associate points a floating IP at a port, or at none if that is empty. Its
// status is not waited for: Neutron leaves it DOWN while the port's server is off.
func (c *Client) Associate(ctx context.Context, id, port, fixedIP string) error {
	// A fixed address is sent even without a port, so that Neutron refuses it.
	now, err := c.updateFloatingIP(ctx, id, floatingips.UpdateOpts{PortID: &port, FixedIP: fixedIP})
	if err == nil && now.PortID != port {
		err = fmt.Errorf("floating IP %s points at port %q and not %q: %s", id, now.PortID, port, noReason)
	}
	return err
}

// SetFloatingIPTags replaces the tags.
func (c *Client) SetFloatingIPTags(ctx context.Context, id string, tags []string) error {
	options := attributestags.ReplaceAllOpts{Tags: append([]string{}, tags...)}
	return c.repeat(ctx, Neutron.base(), func(ctx context.Context, neutron *serviceClient) error {
		return attributestags.ReplaceAll(ctx, neutron, "floatingips", url.PathEscape(id), options).Err
	})
}

// DeleteFloatingIP releases an address. It is [ErrNotFound] if there was none.
func (c *Client) DeleteFloatingIP(ctx context.Context, id string) error {
	err := c.repeat(ctx, Neutron.base(), func(ctx context.Context, neutron *serviceClient) error {
		return floatingips.Delete(ctx, neutron, url.PathEscape(id)).Err
	})
	if err != nil {
		return err
	}
	return wait.Until(ctx, "floating IP "+id+" to be released", func(ctx context.Context) (bool, string, error) {
		_, err := c.FloatingIP(ctx, id)
		if errors.Is(err, ErrNotFound) {
			return true, "", nil
		}
		return false, "it still exists", err
	})
}
