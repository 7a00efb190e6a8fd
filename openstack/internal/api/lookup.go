package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumetypes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/memo"
)

// Flavor is a server's size. Its disks count in GiB.
type Flavor struct {
	ID, Name     string
	RootGiB      int      `json:"disk"`
	EphemeralGiB int      `json:"OS-FLV-EXT-DATA:ephemeral"`
	SwapMiB      swapSize `json:"swap"`
	Cores        int      `json:"vcpus"`
	RAMMiB       int      `json:"ram"`
	Disabled     bool     `json:"OS-FLV-DISABLED:disabled"`
}

// swapSize is a number that Nova shows as "" if it is 0.
type swapSize int

func (s *swapSize) UnmarshalJSON(data []byte) error {
	if string(data) == `""` {
		return nil
	}
	return json.Unmarshal(data, (*int)(s))
}

func (f Flavor) identity() string { return f.ID }

// Flavor reads a flavor, once a run.
func (c *Client) Flavor(ctx context.Context, id string) (Flavor, error) {
	fetch := func(ctx context.Context, nova *serviceClient) gophercloud.Result {
		return flavors.Get(ctx, nova, url.PathEscape(id)).Result
	}
	return c.flavors.Get(ctx, id, func() (Flavor, error) {
		return get[Flavor](ctx, c, Nova.base(), "flavor", id, fetch)
	})
}

// FlavorNamed finds a flavor by its name.
func (c *Client) FlavorNamed(ctx context.Context, name string) (Flavor, error) {
	pager := func(nova *serviceClient) pagination.Pager {
		// By default, an administrator is shown no private flavors.
		return flavors.ListDetail(nova, flavors.ListOpts{AccessType: flavors.AllAccess})
	}
	matches := func(f Flavor) bool { return f.Name == name }
	return findCached(ctx, &c.allFlavor, fmt.Sprintf("a flavor named %q", name), matches, func() ([]Flavor, error) {
		all, err := list[Flavor](ctx, c, Nova.base(), "flavors", pager)
		for _, flavor := range all {
			c.flavors.Put(flavor.ID, flavor)
		}
		return all, err
	})
}

// findCached searches a list that is read once a run, and again for an item that may have been made since.
func findCached[T any](
	ctx context.Context, cache *memo.Map[struct{}, []T], what string, matches func(T) bool, fetch func() ([]T, error),
) (item T, err error) {
	for again := true; ; again = false {
		all, err := cache.Get(ctx, struct{}{}, fetch)
		if err != nil {
			return item, err
		}
		item, err = exactlyOne(all, what, matches)
		if !again || !errors.Is(err, ErrNoMatch) || fleet.OnlyPlans(ctx) {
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
		shown, err := c.getServer(ctx, server.ID, embeddedFlavor.minor)
		f := shown.Flavor
		return Flavor{
			ID: server.Flavor.ID, Name: f.OriginalName, RootGiB: f.Disk, EphemeralGiB: f.Ephemeral,
			SwapMiB: f.Swap, Cores: f.VCPUs, RAMMiB: f.RAM,
		}, err
	})
}

// Image is one of Glance's images.
type Image struct {
	ID, Name, Status string
	MinDiskGiB       int   `json:"min_disk"`
	MinRAMMiB        int   `json:"min_ram"`
	Bytes            int64 `json:"size"`
	VirtualBytes     int64 `json:"virtual_size"`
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

// LeastGiB returns the size of the smallest disk that takes the image.
func (i Image) LeastGiB() int {
	const gib = 1 << 30
	return max(i.MinDiskGiB, int((max(i.Bytes, i.VirtualBytes)+gib-1)/gib))
}

func (i Image) identity() string { return i.ID }

// Image reads an image. One that is active is read once a run.
func (c *Client) Image(ctx context.Context, id string) (Image, error) {
	defer c.images.Forget(id, func(image Image) bool { return image.Status != Active })
	fetch := func(ctx context.Context, client *serviceClient) gophercloud.Result {
		return images.Get(ctx, client, url.PathEscape(id)).Result
	}
	return c.images.Get(ctx, id, func() (Image, error) {
		image, err := get[Image](ctx, c, Glance.base(), "", id, fetch)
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
		all, err := list[Image](ctx, c, Glance.base(), "images", func(client *serviceClient) pagination.Pager {
			return images.List(client, images.ListOpts{Name: name})
		})
		if err != nil {
			return "", err
		}
		matches := func(i Image) bool { return i.Name == name }
		image, err := exactlyOne(all, fmt.Sprintf("an image named %q", name), matches)
		if image.Status == Active {
			c.images.Put(image.ID, image)
		}
		return image.ID, err
	})
}

// IsDefaultType reports whether a volume that asks for no type is known to get the one with this name.
func (c *Client) IsDefaultType(ctx context.Context, name string) bool {
	return name != "" && c.DefaultType(ctx) == name
}

// DefaultType returns the name of the type that a volume gets if it asks for none, or "" if that cannot be read.
func (c *Client) DefaultType(ctx context.Context) string {
	name, _ := c.defaultType.Get(ctx, struct{}{}, func() (string, error) {
		result, err := c.fetch(ctx, Cinder.base(), func(ctx context.Context, cinder *serviceClient) gophercloud.Result {
			return volumetypes.Get(ctx, cinder, "default").Result
		})
		if err != nil {
			return "", err
		}
		var found VolumeType
		err = extract(result, "volume_type", &found)
		return found.Name, err
	})
	return name
}
