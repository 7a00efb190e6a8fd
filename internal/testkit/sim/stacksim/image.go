package stacksim

import (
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

// AddServerImage adds the image that Nova makes of a volume-backed server whose
// root has that snapshot. A server made from it shows the image, and boots from a volume.
func (c *Cloud) AddServerImage(name, snapshotID string) (id string, err error) {
	err = with(c, "snapshot", c.snapshots, snapshotID, func(root *snapshot) error {
		id = uuid.NewString()
		c.images = append(c.images, &image{named{id, name}, root})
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
		"size": 1 << 20, "virtual_size": 1 << 20, "status": "active", "checksum": imageChecksum, "protected": false,
		"min_ram": 0, "min_disk": 0, "owner": adminProjectID, "os_hidden": false, "created_at": seededAt, "updated_at": seededAt,
		"tags": []string{}, "self": "/v2/images/" + i.id, "file": "/v2/images/" + i.id + "/file", "schema": "/v2/schemas/image"}
	if i.root != nil {
		const root = `[{"boot_index": 0, "source_type": "snapshot", "destination_type": "volume", "snapshot_id": %q}]`
		d["size"], d["bdm_v2"], d["block_device_mapping"] = 0, "True", fmt.Sprintf(root, i.root.id)
	}
	return d
}

func (c *Cloud) listImages(q *call) *answer {
	list := slices.DeleteFunc(slices.Clone(c.images), func(i *image) bool {
		return !q.allows("name", i.name) || !q.allows("id", i.id) || !q.allows("status", "active") || !q.allows("visibility", "public")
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
