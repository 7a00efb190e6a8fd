package opennebula

import (
	"context"
	"slices"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// imageFacts is what the plan of an image has asked oned.
type imageFacts struct {
	// sameSource says that the old and the new clone_from_image name one image.
	sameSource bool
	// image is read only if someone else's lock could bar the edit.
	image *api.Image
}

func preflightImage(
	ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[*connection], facts *imageFacts,
) error {
	if p.Creating() || p.Destroying() {
		return nil
	}
	var err error
	if editsSource(p) && p.Config.Given("clone_from_image") {
		facts.sameSource, err = namesSameSource(ctx, p, connect)
		if err != nil {
			return err
		}
	}
	mayUpdate := !p.Replacing() || keepsSource(p, facts)
	if mayUpdate && writesImage(p) && !mentionsLock(p) {
		facts.image, err = priorImage(ctx, p, connect)
	}
	return err
}

func writesImage(p *lifecycle.Plan) bool {
	return len(editedAttributes(p, p.Prior)) > 0 ||
		editsAny(p, imageArguments...) ||
		editsAny(p, "name", "permissions", "persistent", "type")
}

func namesSameSource(ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[*connection]) (bool, error) {
	c, err := connect()
	if err != nil {
		return false, err
	}
	images, err := c.Images(ctx, api.Anyone)
	if err != nil {
		return false, err
	}
	before, after := p.Prior.String("clone_from_image"), p.Config.String("clone_from_image")
	return slices.ContainsFunc(images, func(image api.Image) bool {
		names := []string{image.Name, strconv.Itoa(image.ID)}
		return slices.Contains(names, before) && slices.Contains(names, after)
	}), nil
}

func priorImage(ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[*connection]) (*api.Image, error) {
	c, err := connect()
	if err != nil {
		return nil, err
	}
	id, err := parseID(p.Prior.String("id"))
	if err != nil {
		return nil, err
	}
	return c.findImage(ctx, id, createdAsIn(p.Prior))
}
