package opennebula

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

type imageReader func(ctx context.Context, id int) (*api.Image, error)

// makeImage makes a call that creates an image, and returns its id or -1. If the
// reply is lost, the caller's image of that name is the result provided that it is new.
func (c *connection) makeImage(
	ctx context.Context, name string, isNew func(*api.Image) bool, send func(context.Context) (int, error),
) (int, error) {
	var id int
	err := httpclient.Write(ctx, func(ctx context.Context) (err error) {
		id, err = c.onceNameIsFree(ctx, send)
		return err
	}, func(ctx context.Context) (bool, error) {
		images, err := c.Images(ctx, api.Mine)
		for _, image := range images {
			if image.Name == name && isNew(&image) {
				id = image.ID
				return true, nil
			}
		}
		return false, err
	})
	if err != nil {
		return -1, err
	}
	return id, nil
}

// nameGrace is how long an image with the wanted name is watched for the start of its delete.
const nameGrace = 2 * time.Second

// onceNameIsFree makes a call that names a new image. An image keeps its name
// until storage has removed it, and Terraform may delete one while it makes the next.
func (c *connection) onceNameIsFree(ctx context.Context, send func(context.Context) (int, error)) (int, error) {
	id, refusal := send(ctx)
	holder := api.NameTakenBy(refusal)
	if holder < 0 {
		return id, refusal
	}
	start := time.Now()
	what := fmt.Sprintf("image %d, which has the name, to be deleted", holder)
	err := wait.Until(ctx, what, func(ctx context.Context) (bool, string, error) {
		image, err := c.Image(ctx, holder)
		switch {
		case api.NotFound(err):
			return true, "", nil
		case err != nil, image.State != api.ImageDeleting && time.Since(start) >= nameGrace:
			return false, "", refusal
		}
		return false, image.State.String(), nil
	})
	if err != nil {
		return -1, err
	}
	return send(ctx)
}

func allocateImage(ctx context.Context, c *connection, planned attr.Object, custom api.Template) (int, error) {
	t, token := slices.Clone(custom), rand.Text()
	t.Add(markerKey, token)
	for _, name := range []string{"name", "type", "path", "format"} {
		t.Add(strings.ToUpper(name), planned.String(name))
	}
	if size := planned.Int("size"); size > 0 {
		t.Add("SIZE", strconv.Itoa(size))
	}
	if planned.Bool("persistent") {
		t.Add("PERSISTENT", "YES")
	}
	return c.makeImage(ctx, planned.String("name"),
		func(image *api.Image) bool { return image.Template.Get(markerKey) == token },
		func(ctx context.Context) (int, error) { return c.AllocateImage(ctx, t, planned.Int("datastore_id")) })
}

func cloneImage(ctx context.Context, c *connection, planned attr.Object, _ api.Template) (int, error) {
	// A clone takes no marker, so it is told from an older image of its name by this list.
	existing, err := c.Images(ctx, api.Anyone)
	if err != nil {
		return -1, err
	}
	from, name := planned.String("clone_from_image"), planned.String("name")
	source, err := parseID(from)
	if err != nil {
		hasName := func(image *api.Image) bool { return image.Name == from }
		image, err := onlyImage(existing, fmt.Sprintf("the name %q", from), hasName)
		if err != nil {
			return -1, fmt.Errorf("clone_from_image: %w", err)
		}
		source = image.ID
	}
	if _, err := c.waitForImage(ctx, source, c.Image); err != nil {
		return -1, fmt.Errorf("clone_from_image: %w", err)
	}
	return c.makeImage(ctx, name, func(image *api.Image) bool {
		existed := slices.ContainsFunc(existing, func(old api.Image) bool { return old.ID == image.ID })
		// The list holds the source at least, unless it was cut short.
		return len(existing) > 0 && !existed
	}, func(ctx context.Context) (int, error) {
		return c.CloneImage(ctx, source, name, planned.Int("datastore_id"))
	})
}

func onlyImage(images []api.Image, criteria string, matches func(*api.Image) bool) (*api.Image, error) {
	var found *api.Image
	var ids []string
	for i := range images {
		if matches(&images[i]) {
			found = &images[i]
			ids = append(ids, strconv.Itoa(images[i].ID))
		}
	}
	switch len(ids) {
	case 0:
		return nil, fmt.Errorf("no image has %s", criteria)
	case 1:
		return found, nil
	default:
		return nil, fmt.Errorf("%d images have %s (ids %s); name one by its id",
			len(ids), criteria, strings.Join(ids[:min(len(ids), 10)], ", "))
	}
}

// waitForImage waits until an image is written. It returns the image as last
// seen even with an error.
func (c *connection) waitForImage(ctx context.Context, id int, read imageReader) (image *api.Image, err error) {
	err = wait.Until(ctx, fmt.Sprintf("image %d to be ready", id), func(ctx context.Context) (bool, string, error) {
		image, err = read(ctx, id)
		if err != nil {
			return false, "", err
		}
		if image.State == api.ImageError || image.State == api.ImageDeleting {
			return false, "", imageFailure(image)
		}
		return !image.State.Unfinished(), image.State.String(), nil
	})
	return image, err
}

func imageFailure(image *api.Image) error {
	return fmt.Errorf("image %d is in state %s: %s",
		image.ID, image.State, cmp.Or(image.Template.Get("ERROR"), "it gives no reason"))
}

func (c *connection) deleteImage(ctx context.Context, image *api.Image, read imageReader) error {
	gone := func(err error) bool { return api.NotFound(err) || errors.Is(err, lifecycle.ErrGone) }
	if image.State != api.ImageDeleting {
		send := func(ctx context.Context) error { return c.DeleteImage(ctx, image.ID) }
		err := httpclient.Write(ctx, send, func(ctx context.Context) (bool, error) {
			now, err := read(ctx, image.ID)
			if gone(err) {
				return true, nil
			}
			return err == nil && now.State == api.ImageDeleting, err
		})
		if err != nil && !gone(err) {
			return c.addImageUsers(ctx, err, image.ID)
		}
	}
	what := fmt.Sprintf("image %d to be deleted", image.ID)
	return wait.Until(ctx, what, func(ctx context.Context) (bool, string, error) {
		now, err := read(ctx, image.ID)
		switch {
		case gone(err):
			return true, "", nil
		case err != nil:
			return false, "", err
		case now.State == api.ImageError:
			return false, "", imageFailure(now)
		}
		return false, now.State.String(), nil
	})
}
