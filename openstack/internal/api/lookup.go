package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/memo"
)

// Flavor is a server's size. Its disks count in GiB.
type Flavor struct {
	ID, Name     string
	RootGiB      int `json:"disk"`
	EphemeralGiB int `json:"OS-FLV-EXT-DATA:ephemeral"`
}

func (f Flavor) identity() string { return f.ID }

// Flavor reads a flavor, once a run.
func (c *Client) Flavor(ctx context.Context, id string) (Flavor, error) {
	return c.flavors.Get(ctx, id, func() (Flavor, error) { return get[Flavor](ctx, c, Nova, 0, "flavor", "flavors", id) })
}

// FlavorNamed finds a flavor by its name.
func (c *Client) FlavorNamed(ctx context.Context, name string) (Flavor, error) {
	return pick(ctx, &c.allFlavor, fmt.Sprintf("a flavor named %q", name), func(f Flavor) bool { return f.Name == name }, func() ([]Flavor, error) {
		// Without is_public, an administrator is shown no private flavors.
		return list[Flavor](ctx, c, Nova, "flavors", request{path: path("flavors", "detail"), query: url.Values{"is_public": {"None"}}})
	})
}

// pick searches a list that is read once a run, and again for an item that may have been made since.
func pick[T any](ctx context.Context, cache *memo.Map[struct{}, []T], what string, matches func(T) bool, fetch func() ([]T, error)) (item T, err error) {
	for again := true; ; again = false {
		all, err := cache.Get(ctx, struct{}{}, fetch)
		if err != nil {
			return item, err
		}
		if item, err = only(all, what, matches); !again || !errors.Is(err, ErrNoMatch) {
			return item, err
		}
		cache.Forget(struct{}{}, func([]T) bool { return true })
	}
}

// FlavorOf returns a server's flavor, even one that has since been deleted. On a
// cloud that keeps no copy with the server, such a flavor has only its id.
func (c *Client) FlavorOf(ctx context.Context, server Server) (Flavor, error) {
	flavor, err := c.Flavor(ctx, server.Flavor.ID)
	if !errors.Is(err, ErrNotFound) {
		return flavor, err
	}
	return c.flavors.Get(ctx, server.Flavor.ID, func() (Flavor, error) {
		shown, err := get[Server](ctx, c, Nova, embeddedFlavor.minor, "server", "servers", server.ID)
		return Flavor{server.Flavor.ID, shown.Flavor.OriginalName, shown.Flavor.Disk, shown.Flavor.Ephemeral}, err
	})
}

// Image is one of Glance's images.
type Image struct {
	ID, Name string
	// Mappings is JSON text, which Nova writes into the snapshot of a volume-backed server.
	Mappings string `json:"block_device_mapping"`
}

// BringsRootVolume reports whether the image's own mappings give a server a volume to boot from.
func (i Image) BringsRootVolume() bool {
	var mappings []struct {
		BootIndex   *int   `json:"boot_index"`
		Destination string `json:"destination_type"`
	}
	_ = json.Unmarshal([]byte(i.Mappings), &mappings) // most images have none
	for _, m := range mappings {
		if m.BootIndex != nil && *m.BootIndex == 0 && m.Destination == "volume" {
			return true
		}
	}
	return false
}

func (i Image) identity() string { return i.ID }

// Image reads an image, once a run.
func (c *Client) Image(ctx context.Context, id string) (Image, error) {
	return c.images.Get(ctx, id, func() (Image, error) {
		image, err := get[Image](ctx, c, glance, 0, "", "images", id)
		// Glance follows the id with HTML markup, so it is not a word of its own.
		if refusedWith(err, http.StatusNotFound, "No image found with ID "+id) {
			err = fmt.Errorf("%w: Glance has no image %s", ErrNotFound, id)
		}
		return image, err
	})
}

// ImageNamed returns the id of the one image with a name.
func (c *Client) ImageNamed(ctx context.Context, name string) (string, error) {
	return c.imageIDs.Get(ctx, name, func() (string, error) {
		images, err := list[Image](ctx, c, glance, "images", request{path: path("images"), query: url.Values{"name": {name}}})
		if err != nil {
			return "", err
		}
		image, err := only(images, fmt.Sprintf("an image named %q", name), func(i Image) bool { return i.Name == name })
		return image.ID, err
	})
}

// IsDefaultType reports whether a volume that asks for no type is known to get the one with this name.
func (c *Client) IsDefaultType(ctx context.Context, name string) bool {
	var reply struct {
		Type VolumeType `json:"volume_type"`
	}
	_, err := c.call(ctx, Cinder, request{method: http.MethodGet, path: path("types", "default"), into: &reply})
	return err == nil && reply.Type.Name == name
}

// Network is one of Neutron's networks.
type Network struct{ ID, Name string }

func (n Network) identity() string { return n.ID }

// Network reads a network, once a run.
func (c *Client) Network(ctx context.Context, id string) (Network, error) {
	return c.networks.Get(ctx, [2]string{"id", id}, func() (Network, error) {
		network, err := get[Network](ctx, c, Neutron, 0, "network", "networks", id)
		return network, vanished(err, "network "+id)
	})
}

// NetworkNamed finds the one network with a name, once a run.
func (c *Client) NetworkNamed(ctx context.Context, name string) (Network, error) {
	return c.networks.Get(ctx, [2]string{"name", name}, func() (Network, error) {
		networks, err := list[Network](ctx, c, Neutron, "networks", request{path: path("networks"), query: url.Values{"name": {name}}})
		if err != nil {
			return Network{}, err
		}
		return only(networks, fmt.Sprintf("a network named %q", name), func(n Network) bool { return n.Name == name })
	})
}

// Port is one of Neutron's ports.
type Port struct {
	ID, Name  string
	Created   time.Time `json:"created_at"`
	Groups    []string  `json:"security_groups"`
	FixedIPs  []FixedIP `json:"fixed_ips"`
	NetworkID string    `json:"network_id"`
	MAC       string    `json:"mac_address"`
}

func (p Port) identity() string { return p.ID }

// FixedIP is one of a port's addresses.
type FixedIP struct {
	Address string `json:"ip_address"`
}

// Has reports whether the port has an address.
func (p Port) Has(address string) bool { return slices.Contains(p.FixedIPs, FixedIP{address}) }

// PortsOf lists a server's ports.
func (c *Client) PortsOf(ctx context.Context, serverID string) ([]Port, error) {
	return list[Port](ctx, c, Neutron, "ports", request{path: path("ports"), query: url.Values{"device_id": {serverID}}})
}

// Port reads a port.
func (c *Client) Port(ctx context.Context, id string) (Port, error) {
	port, err := get[Port](ctx, c, Neutron, 0, "port", "ports", id)
	return port, vanished(err, "port "+id)
}
