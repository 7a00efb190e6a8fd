package opennebula

import (
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// objectClient changes what VMs and images have in common, and sees to the lock.
type objectClient struct {
	conn   *connection
	op     *lifecycle.Operation
	handle api.Handle
	// prior is the part of the prior state that the resource manages.
	prior attr.Object
	// found is the lock level before the apply, and lifted says that it may be gone.
	found  int
	lifted bool
}

func newObjectClient(op *lifecycle.Operation, c *connection, handle api.Handle) objectClient {
	return objectClient{conn: c, op: op, handle: handle, prior: op.Prior}
}

// write makes a call with the lock lifted.
func (o *objectClient) write(ctx context.Context, what string, call func() error) error {
	err := o.liftLock(ctx)
	if err == nil {
		err = call()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// edited returns an argument, and whether the plan changes it to what the cloud lacks.
func (o *objectClient) edited(name, has string) (string, bool) {
	wanted := o.op.Planned.String(name)
	return wanted, wanted != "" && wanted != has && wanted != o.prior.String(name)
}

func (o *objectClient) rename(ctx context.Context, now api.Object) error {
	if name, changed := o.edited("name", now.Name); changed {
		return o.write(ctx, "renaming", func() error { return o.handle.Rename(ctx, name) })
	}
	return nil
}

// updateAccess sets the group and the permissions. It comes last in an apply,
// since it may take away the right to do the rest.
func (o *objectClient) updateAccess(ctx context.Context, now api.Object) error {
	if name, changed := o.edited("group", now.GName); changed {
		group, err := o.conn.groupID(ctx, name)
		if err != nil {
			return err
		}
		if err := o.write(ctx, "changing the group", func() error { return o.handle.Chgrp(ctx, group) }); err != nil {
			return err
		}
	}
	if mode, changed := o.edited("permissions", string(now.Permissions)); changed {
		chmod := func() error { return o.handle.Chmod(ctx, api.Permissions(mode)) }
		return o.write(ctx, "changing the permissions", chmod)
	}
	return nil
}

// checkGroup fails before anything is made if the group does not exist.
func checkGroup(ctx context.Context, op *lifecycle.Operation, c *connection) error {
	if name := op.Planned.String("group"); name != "" {
		_, err := c.groupID(ctx, name)
		return err
	}
	return nil
}

func flattenObject(state attr.Object, now api.Object) map[string]any {
	values := map[string]any{
		"name":        now.Name,
		"permissions": string(now.Permissions),
		"uid":         now.UID,
		"uname":       now.UName,
		"gid":         now.GID,
		"gname":       now.GName,
	}
	if state.String("group") != "" {
		values["group"] = now.GName
	}
	lock := state.String("lock")
	if lock != "" && lockLevel(lock) != lockLevel(lockName(now.Lock)) {
		values["lock"] = lockName(now.Lock)
	}
	return values
}

// planGroup leaves the group's id and name open if the plan may change the group.
func planGroup(p *lifecycle.Plan) {
	group := p.Planned.String("group")
	if !p.Planned.Known("group") || group != "" && group != p.Prior.String("gname") {
		p.SetUnknown("gid", "gname")
	}
}

// editsAny reports whether one of the arguments changes for certain.
func editsAny(p *lifecycle.Plan, arguments ...string) bool {
	return slices.ContainsFunc(arguments, func(name string) bool { return p.Config.Known(name) && p.Changed(name) })
}
