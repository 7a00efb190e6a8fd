package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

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
	return getAmongMany[FloatingIP](ctx, c, Neutron, 0, "floatingip", id, "floatingips")
}

// Attributes is an object as Neutron shows it, extensions included.
type Attributes map[string]any

func (a Attributes) identity() string { return fmt.Sprint(a["id"]) }

// FloatingIPAttributes reads all that Neutron shows of a floating IP.
func (c *Client) FloatingIPAttributes(ctx context.Context, id string) (Attributes, error) {
	return get[Attributes](ctx, c, Neutron, 0, "floatingip", "floatingips", id)
}

func (c *Client) floatingIPs(ctx context.Context, attribute, value string) ([]FloatingIP, error) {
	return list[FloatingIP](ctx, c, Neutron, "floatingips", request{path: path("floatingips"), query: url.Values{attribute: {value}}})
}

// FloatingIPAt finds a floating IP by its address.
func (c *Client) FloatingIPAt(ctx context.Context, address string) (FloatingIP, error) {
	all, err := c.floatingIPs(ctx, "floating_ip_address", address)
	if err != nil {
		return FloatingIP{}, err
	}
	return only(all, "the floating IP "+address, func(f FloatingIP) bool { return f.Address == address })
}

// CreateFloatingIP allocates an address from the first of the subnets that has
// one, or from any. Extra attributes are sent as they are. Its description is a
// marker, for the caller to replace with [Client.DescribeFloatingIP].
func (c *Client) CreateFloatingIP(ctx context.Context, wanted FloatingIP, subnets []string, extra map[string]string) (id, subnet string, err error) {
	marker := newMarker()
	body := object{"floating_network_id": wanted.NetworkID}
	put(body, "floating_ip_address", wanted.Address)
	put(body, "port_id", wanted.PortID)
	put(body, "fixed_ip_address", wanted.FixedIP)
	put(body, "tenant_id", wanted.ProjectID)
	put(body, "dns_name", wanted.DNSName)
	put(body, "dns_domain", wanted.DNSDomain)
	for key, value := range extra {
		body[key] = value
	}
	body["description"] = marker
	if len(subnets) == 0 {
		subnets = []string{""}
	}
	for _, subnet = range subnets {
		put(body, "subnet_id", subnet)
		id, err = c.create(ctx, Neutron, "floatingip", request{path: path("floatingips"), body: object{"floatingip": body}}, func(ctx context.Context) (string, error) {
			all, err := c.floatingIPs(ctx, "description", marker)
			for _, f := range all {
				if f.Description == marker {
					return f.ID, nil
				}
			}
			return "", err
		})
		// Neutron has two ways of saying that a subnet is full.
		if !hasStatus(err, http.StatusConflict) && !refusedWith(err, http.StatusBadRequest, "Unable to find any IP address") {
			break
		}
	}
	return id, subnet, vanished(err, "something that the floating IP names")
}

func (c *Client) updateFloatingIP(ctx context.Context, id string, attributes object) (FloatingIP, error) {
	var reply struct{ FloatingIP FloatingIP }
	err := c.repeat(ctx, Neutron, request{method: http.MethodPut, path: path("floatingips", id), body: object{"floatingip": attributes}, into: &reply})
	return reply.FloatingIP, err
}

// DescribeFloatingIP sets the description.
func (c *Client) DescribeFloatingIP(ctx context.Context, id, description string) error {
	_, err := c.updateFloatingIP(ctx, id, object{"description": description})
	return err
}

// Associate points a floating IP at a port, or at none if that is empty. Its
// status is not waited for: Neutron leaves it DOWN while the port's server is off.
func (c *Client) Associate(ctx context.Context, id, port, fixedIP string) error {
	attributes := object{"port_id": nil}
	if port != "" {
		attributes["port_id"] = port
	}
	put(attributes, "fixed_ip_address", fixedIP) // even without a port, so that Neutron refuses it
	now, err := c.updateFloatingIP(ctx, id, attributes)
	if err == nil && now.PortID != port {
		err = fmt.Errorf("floating IP %s points at port %q and not %q: %s", id, now.PortID, port, noReason)
	}
	return err
}

// SetFloatingIPTags replaces the tags.
func (c *Client) SetFloatingIPTags(ctx context.Context, id string, tags []string) error {
	return c.repeat(ctx, Neutron, request{method: http.MethodPut, path: path("floatingips", id, "tags"), body: object{"tags": append([]string{}, tags...)}})
}

// DeleteFloatingIP releases an address. It is [ErrNotFound] if there was none.
func (c *Client) DeleteFloatingIP(ctx context.Context, id string) error {
	if err := c.repeat(ctx, Neutron, request{method: http.MethodDelete, path: path("floatingips", id)}); err != nil {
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
