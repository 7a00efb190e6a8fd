package opennebula

import (
	"context"
	"slices"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// imageFacts is what the plan of an image has asked oned.
type imageFacts struct {
	// sameSource says that the old and the new clone_from_image name one image.
	sameSource bool
	// image is read only if someone else's lock, or a VM that uses it, could bar the edit, or if it is to be copied.
	image *api.Image
	// users names the VMs that are in the way of a replacement, or of a change of persistent.
	users    string
	problems []problem
	quota    quotaFacts
}

func preflightImage(
	ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[*connection], facts *imageFacts,
) error {
	ctx = api.ForPlan(ctx)
	count := func(k *checker, q quotaFacts) { k.countImages(ctx, q) }
	if p.Destroying() {
		facts.quota = measure(ctx, p, connect, count)
		if copiesFirst(p) {
			_ = facts.readImage(ctx, p, connect, false) // the delete reads it again, and judges the error
		}
		return nil
	}
	var err error
	if editsSource(p) && p.Config.Given("clone_from_image") {
		facts.sameSource, err = namesSameSource(ctx, p, connect)
		if err != nil {
			return err
		}
	}
	isNew := p.Creating() || replacesImage(p, facts)
	if !p.Creating() && (isNew || editsAny(p, "persistent") || writesImage(p) && !mentionsLock(p)) {
		if err := facts.readImage(ctx, p, connect, isNew || editsAny(p, "persistent")); err != nil {
			return err
		}
	}
	if !isNew {
		if editsAny(p, "name", "group") {
			facts.problems, err = findProblems(p, connect, func(k *checker) { k.imageUpdate(ctx) })
		}
		return err
	}
	facts.problems, err = findProblems(p, connect, func(k *checker) { k.newImage(ctx) })
	if err == nil {
		facts.quota = measure(ctx, p, connect, count)
	}
	return err
}

// replacesImage foresees whether planImage replaces an image that exists.
func replacesImage(p *lifecycle.Plan, facts *imageFacts) bool {
	forces := func(name string) bool { return name != "clone_from_image" || !keepsSource(p, facts) }
	grows := !p.Config.Known("size") || p.Config.Int("size") > p.Prior.Int("size")
	shrinks := p.Config.IsSet("size") && p.Config.Int("size") < p.Prior.Int("size") &&
		p.Policy.OnShrink == diskdiff.ShrinkReplace && p.Changed("size")
	blank := p.Prior.String("path") == "" && !p.Prior.Bool("persistent")
	return slices.ContainsFunc(p.ReplacedBy(), forces) || blank && grows || shrinks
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

func (f *imageFacts) readImage(
	ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[*connection], withUsers bool,
) error {
	c, err := connect()
	if err != nil {
		return err
	}
	id, err := parseID(p.Prior.String("id"))
	if err != nil {
		return err
	}
	f.image, err = c.findImage(ctx, id, createdAsIn(p.Prior))
	if err == nil && withUsers {
		f.users = c.imageUsers(ctx, f.image)
	}
	return err
}
