package opennebula

import (
	"context"
	"fmt"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func (c *connection) groupID(ctx context.Context, name string) (int, error) {
	return c.groups.Get(ctx, name, func() (int, error) {
		groups, err := c.Groups(ctx)
		if err != nil {
			return 0, err
		}
		for _, group := range groups {
			if group.Name == name {
				return group.ID, nil
			}
		}
		return 0, fmt.Errorf("group: %s sees no group named %q", c.Username(), name)
	})
}

// mayBeOS reports whether an image has the type OS, or cannot be seen to have another.
func (c *connection) mayBeOS(ctx context.Context, id int) (bool, error) {
	return c.osImages.Get(ctx, id, func() (bool, error) {
		image, err := c.Image(api.ForPlan(ctx), id) // the read of its disk may just have asked
		if api.Inaccessible(err) {
			return true, nil
		}
		return err == nil && image.Type() == "OS", err
	})
}

// readsOf tells the client what a request's reads are for.
func readsOf(ctx context.Context, req *request.Request) context.Context {
	switch req.Phase {
	case request.Refreshing:
		return api.ForRefresh(ctx)
	case request.Planning:
		return api.ForPlan(ctx)
	default:
		return ctx
	}
}

func parseID(text string) (int, error) {
	id, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("id: %q is not an OpenNebula id, which is a number such as 42", text)
	}
	return int(id), nil
}

// creationCheck returns [lifecycle.ErrGone] for an object that only shares its id with the resource.
type creationCheck func(created string) error

// anyCreationTime is the check for an object that is not the request's own.
func anyCreationTime(string) error { return nil }

// createdAsIn is the check for a plan. An operation has RecordCreationTime.
func createdAsIn(state attr.Object) creationCheck {
	return func(created string) error { return lifecycle.CheckCreationTime(state, created) }
}

// findVM reads a resource's own VM. Every read of it comes through here.
func (c *connection) findVM(ctx context.Context, id int, check creationCheck) (*api.VM, error) {
	vm, err := c.VM(ctx, id)
	if err != nil {
		return nil, goneIfNotFound(err)
	}
	if err := check(vm.Created); err != nil {
		return nil, err
	}
	if vm.State() == api.Done {
		return nil, fmt.Errorf("%w: VM %d has been terminated", lifecycle.ErrGone, id)
	}
	return vm, nil
}

// findImage reads a resource's own image. Every read of it comes through here.
func (c *connection) findImage(ctx context.Context, id int, check creationCheck) (*api.Image, error) {
	image, err := c.Image(ctx, id)
	if err != nil {
		return nil, goneIfNotFound(err)
	}
	if err := check(image.Created); err != nil {
		return nil, err
	}
	return image, nil
}

func goneIfNotFound(err error) error {
	if api.NotFound(err) {
		return fmt.Errorf("%w: %w", lifecycle.ErrGone, err)
	}
	return err
}
