package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/memo"
)

// networking holds what Neutron has answered in this run.
type networking struct {
	networks     memo.Map[[2]string, Network]
	autoNetworks memo.Map[struct{}, []Network]
	// subnets is by network, and securityGroups by the list's query.
	subnets        memo.Map[string, []subnet]
	securityGroups memo.Map[string, []Group]
}

// absentError is an [ErrNoMatch] for an object that another one names. As an
// [ErrNotFound] it would be taken for the loss of that other one.
type absentError string

func (e absentError) Error() string { return string(e) + " does not exist" }

func (absentError) Is(target error) bool { return target == ErrNoMatch }

func absent(err error, what string) error {
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrNoMatch) {
		return absentError(what)
	}
	return err
}

// Withheld reports whether a read failed because the cloud does not offer it, to this user or at all.
func Withheld(err error) bool {
	noSuchCall := hasStatus(err, http.StatusNotFound) && !errors.Is(err, ErrNotFound)
	return errors.Is(err, ErrForbidden) || noSuchCall || hasStatus(err, http.StatusNotImplemented)
}

// Lists reports whether the catalog or an override says where a service is.
func (c *Client) Lists(ctx context.Context, service *Service) (bool, error) {
	current, err := c.session.login(ctx)
	if err != nil {
		return false, err
	}
	urls, _ := c.candidates(current, service) // its errors all say that there is no one URL
	return len(urls) > 0, nil
}

// keptIf is [memo.Map.Get] for an answer that another resource may yet change for the better.
// One that does not suffice is asked for again, unless it is new or nothing is being applied.
func keptIf[K comparable, V any](
	ctx context.Context, cache *memo.Map[K, V], key K, suffices func(V) bool, fetch func() (V, error),
) (V, error) {
	fresh := false
	value, err := cache.Get(ctx, key, func() (V, error) {
		fresh = true
		return fetch()
	})
	if err != nil || fresh || suffices(value) || fleet.OnlyPlans(ctx) {
		return value, err
	}
	cache.Forget(key, func(kept V) bool { return !suffices(kept) })
	return cache.Get(ctx, key, fetch)
}

// Network is one of Neutron's networks.
type Network struct {
	ID, Name string
	Subnets  []string
	// PortSecurity is nil on a cloud that always has it.
	PortSecurity *bool `json:"port_security_enabled"`
}

func (n Network) identity() string { return n.ID }

// HasSubnet reports whether the network can give a port an address.
func (n Network) HasSubnet() bool { return len(n.Subnets) > 0 }

// TakesGroups reports whether new ports on the network can have security groups.
func (n Network) TakesGroups() bool { return n.PortSecurity == nil || *n.PortSecurity }

// Network reads a network, once a run. It is [ErrNoMatch] if there is none.
func (c *Client) Network(ctx context.Context, id string) (Network, error) {
	fetch := func(ctx context.Context, neutron *serviceClient) gophercloud.Result {
		return networks.Get(ctx, neutron, url.PathEscape(id)).Result
	}
	return keptIf(ctx, &c.networks, [2]string{"id", id}, Network.HasSubnet, func() (Network, error) {
		network, err := get[Network](ctx, c, Neutron.base(), "network", id, fetch)
		return network, absent(err, "the network "+id)
	})
}

// NetworkNamed finds the one network with a name, once a run.
func (c *Client) NetworkNamed(ctx context.Context, name string) (Network, error) {
	return keptIf(ctx, &c.networks, [2]string{"name", name}, Network.HasSubnet, func() (Network, error) {
		all, err := c.listNetworks(ctx, networks.ListOpts{Name: name})
		if err != nil {
			return Network{}, err
		}
		return exactlyOne(all, fmt.Sprintf("a network named %q", name), func(n Network) bool { return n.Name == name })
	})
}

func (c *Client) listNetworks(ctx context.Context, filter networks.ListOpts) ([]Network, error) {
	return list[Network](ctx, c, Neutron.base(), "networks", func(neutron *serviceClient) pagination.Pager {
		return networks.List(neutron, filter)
	})
}

// AutoNetworks lists the networks that Nova chooses from for a server that names none:
// the project's own and the shared ones.
func (c *Client) AutoNetworks(ctx context.Context) ([]Network, error) {
	justOne := func(all []Network) bool { return len(all) == 1 }
	return keptIf(ctx, &c.autoNetworks, struct{}{}, justOne, func() ([]Network, error) {
		_, project, err := c.Where(ctx, Neutron)
		if err != nil {
			return nil, err
		}
		own, err := c.listNetworks(ctx, networks.ListOpts{TenantID: project, Shared: new(false)})
		if err != nil {
			return nil, err
		}
		shared, err := c.listNetworks(ctx, networks.ListOpts{Shared: new(true)})
		return append(own, shared...), err
	})
}

type subnet struct{ CIDR string }

// Excludes reports whether an address is certainly in none of a network's subnets. A user
// may see a network without its subnets, and then nothing is certain.
func (c *Client) Excludes(ctx context.Context, network Network, address netip.Addr) (bool, error) {
	holds := func(all []subnet) bool {
		return slices.ContainsFunc(all, func(s subnet) bool {
			prefix, err := netip.ParsePrefix(s.CIDR)
			return err != nil || prefix.Contains(address)
		})
	}
	all, err := keptIf(ctx, &c.subnets, network.ID, holds, func() ([]subnet, error) {
		return list[subnet](ctx, c, Neutron.base(), "subnets", func(neutron *serviceClient) pagination.Pager {
			return subnets.List(neutron, subnets.ListOpts{NetworkID: network.ID})
		})
	})
	return err == nil && len(all) >= len(network.Subnets) && !holds(all), err
}
