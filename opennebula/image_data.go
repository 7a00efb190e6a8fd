package opennebula

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func imageDataSource() lifecycle.DataSource[*connection] {
	return lifecycle.DataSource[*connection]{
		Description: "Finds the one image that matches all the arguments given.",
		Schema: attributes{
			"id":   attr.Int("The image's id.", attr.OptionalComputed, atLeast(-1)),
			"name": attr.String("The image's name.", attr.OptionalComputed),
			"tags": textMap("Attributes that the image must have. It returns all of its plain attributes, "+
				"with keys in upper case.", api.CheckValue, attr.OptionalComputed),
		},
		Read: readImageData,
	}
}

func readImageData(ctx context.Context, op *lifecycle.Operation, c *connection) error {
	config := op.Config
	name, tags := config.String("name"), upperKeys(config.Map("tags"))
	var criteria []string
	var images []api.Image
	id := config.Int("id")
	byID := config.IsSet("id") && id >= 0
	if byID {
		image, err := c.Image(ctx, id)
		if err != nil {
			return err
		}
		images, criteria = []api.Image{*image}, []string{fmt.Sprintf("the id %d", id)}
	} else {
		var err error
		images, err = c.Images(ctx, api.Anyone)
		if err != nil {
			return err
		}
	}
	if name != "" {
		criteria = append(criteria, fmt.Sprintf("the name %q", name))
	}
	if len(tags) > 0 {
		criteria = append(criteria, "the given "+strings.Join(slices.Sorted(maps.Keys(tags)), ", "))
	}
	image, err := onlyImage(images, cmp.Or(strings.Join(criteria, " and "), "any name"), func(image *api.Image) bool {
		// A snapshot has the tags of the image that it was cloned from.
		if name == "" && !byID && isSnapshot(image) {
			return false
		}
		return (name == "" || image.Name == name) && holds(image.Template.Values(), tags)
	})
	if err != nil {
		return err
	}
	op.SetID(strconv.Itoa(image.ID))
	return op.Set(map[string]any{"name": image.Name, "tags": image.Template.Without(markerKey).Values()})
}
