package stacksim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var imageRoutes = []route{
	{"GET images", sim.Read, 0, nil, (*Cloud).listImages},
	{"GET images/*", sim.Read, 0, nil, func(c *Cloud, q *call) *answer {
		if i := byID(c.images, q.args[0]); i != nil {
			return ok(showImage(i))
		}
		return notFound("No image found with ID %s", q.args[0])
	}},
}

// DeleteImage takes an image out of Glance. Servers and volumes go on naming it.
func (c *Cloud) DeleteImage(id string) {
	c.core.Do(func() { c.images = without(c.images, byID(c.images, id)) })
}

// Image is what sets an image apart from the lab's. Zero values are as there.
type Image struct {
	Status                            string
	MinDiskGiB, MinRAMMiB, VirtualGiB int64
}

// AddImage adds an image to Glance, and returns its id.
func (c *Cloud) AddImage(name string, traits Image) string {
	i := &image{named: named{uuid.NewString(), name}, Image: traits}
	c.core.Do(func() { c.images = append(c.images, i) })
	return i.id
}

func (i *image) status() string { return cmp.Or(i.Status, "active") }

// checkBoot is Nova's check of the image for a root disk. It leaves the virtual size to the hypervisor and to Cinder.
func (i *image) checkBoot(f *flavor, root *mapping) *answer {
	switch {
	case i == nil:
	case i.status() != "active":
		return badRequest("Image %s is not active.", i.id)
	case f.ramMiB < i.MinRAMMiB:
		return badRequest("Flavor's memory is too small for requested image.")
	case root.local && f.rootGiB < i.MinDiskGiB:
		return badRequest("Flavor's disk is smaller than the minimum size specified in image metadata. "+
			"Flavor disk is %d bytes, minimum size is %d bytes.", f.rootGiB<<30, i.MinDiskGiB<<30)
	case !root.local && root.gib() < i.MinDiskGiB:
		return badRequest("Volume is smaller than the minimum size specified in image metadata. "+
			"Volume size is %d bytes, minimum size is %d bytes.", root.gib()<<30, i.MinDiskGiB<<30)
	}
	return nil
}

// checkVolume is Cinder's check of the image for a volume.
func (i *image) checkVolume(gib int64) *answer {
	switch {
	case i == nil:
	case i.status() != "active":
		return badRequest("Invalid input received: Image %s is not active.", i.id)
	case gib < i.MinDiskGiB:
		return badRequest("Invalid input received: Volume size %dGB cannot be smaller than the image minDisk size %dGB.",
			gib, i.MinDiskGiB)
	case gib < i.VirtualGiB:
		return badRequest("Image %s is unacceptable: Image virtual size is %dGB and doesn't fit in a volume of size %dGB.",
			i.id, i.VirtualGiB, gib)
	}
	return nil
}

// AddServerImage adds the image that Nova makes of a volume-backed server whose
// root has that snapshot. A server made from it shows the image, and boots from a volume.
func (c *Cloud) AddServerImage(name, snapshotID string) (id string, err error) {
	err = with(c, "snapshot", c.snapshots, snapshotID, func(root *snapshot) error {
		id = uuid.NewString()
		c.images = append(c.images, &image{named: named{id, name}, root: root})
		return nil
	})
	return id, err
}

// glanceRefusal is a refusal as WebOb writes it for a client that accepts JSON, with its markup left in.
func glanceRefusal(a *answer) doc {
	title := http.StatusText(a.status)
	return doc{"message": a.refusal + "<br /><br />\n\n\n", "code": fmt.Sprint(a.status, " ", title), "title": title}
}

func showImage(i *image) doc {
	d := doc{"id": i.id, "name": i.name, "disk_format": "raw", "container_format": "bare", "visibility": "public",
		"size": 1 << 20, "virtual_size": max(1<<20, i.VirtualGiB<<30), "status": i.status(), "checksum": imageChecksum, "protected": false,
		"min_ram": i.MinRAMMiB, "min_disk": i.MinDiskGiB, "owner": adminProjectID, "os_hidden": false, "created_at": seededAt, "updated_at": seededAt,
		"tags": []string{}, "self": "/v2/images/" + i.id, "file": "/v2/images/" + i.id + "/file", "schema": "/v2/schemas/image"}
	if i.root != nil {
		const root = `[{"boot_index": 0, "source_type": "snapshot", "destination_type": "volume", "snapshot_id": %q}]`
		d["size"], d["bdm_v2"], d["block_device_mapping"] = 0, "True", fmt.Sprintf(root, i.root.id)
	}
	return d
}

func (c *Cloud) listImages(q *call) *answer {
	list := slices.DeleteFunc(slices.Clone(c.images), func(i *image) bool {
		return !q.allows("name", i.name) || !q.allows("id", i.id) || !q.allows("status", i.status()) || !q.allows("visibility", "public")
	})
	page := pager[*image]{key: "images", size: c.options.PageSize, id: func(i *image) string { return i.id },
		show: showImage, lost: lostMarker}.page(q, list)
	if body, is := page.body.(doc); is {
		// Glance links to the next page by a path below its root.
		if links, full := body["images_links"].([]doc); full {
			body["next"] = strings.TrimPrefix(links[0].text("href"), q.root)
			delete(body, "images_links")
		}
		body["first"], body["schema"] = "/v2/images", "/v2/schemas/images"
	}
	return page
}
