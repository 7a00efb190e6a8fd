package stacksim

import (
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/sim"
)

var imageRoutes = []route{
	{"GET images", sim.Read, 0, nil, (*Cloud).listImages},
	{"GET images/*", sim.Read, 0, nil, func(_ *Cloud, q *call) *answer {
		if i := byID(images, q.args[0]); i != nil {
			return ok(showImage(i))
		}
		return notFound("No image found with ID %s", q.args[0])
	}},
}

func showImage(i *image) doc {
	return doc{"id": i.id, "name": i.name, "disk_format": "raw", "container_format": "bare", "visibility": "public",
		"size": 1 << 20, "virtual_size": 1 << 20, "status": "active", "checksum": imageChecksum, "protected": false,
		"min_ram": 0, "min_disk": 0, "owner": adminProjectID, "os_hidden": false, "created_at": seededAt, "updated_at": seededAt,
		"tags": []string{}, "self": "/v2/images/" + i.id, "file": "/v2/images/" + i.id + "/file", "schema": "/v2/schemas/image"}
}

func (c *Cloud) listImages(q *call) *answer {
	list := slices.DeleteFunc(slices.Clone(images), func(i *image) bool {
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
