package opennebula

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

const unlock = "UNLOCK"

// lockNames is indexed by level. oned stores ALL as USE.
var lockNames = []string{"", "USE", "MANAGE", "ADMIN", "ALL"}

func lockLevel(name string) int {
	if name == "ALL" {
		name = "USE"
	}
	return max(slices.Index(lockNames, name), 0)
}

// object changes what VMs and images have in common, and sees to the lock.
type object struct {
	conn   *connection
	handle api.Handle
	// prior and planned are the resource before and after the apply.
	prior, planned attr.Object
	// found is the lock level before the apply, and lifted says that it may be gone.
	found  int
	lifted bool
}

func newObject(ctx context.Context, c *connection, handle api.Handle) object {
	call := lifecycle.CallOf(ctx)
	return object{conn: c, handle: handle, prior: attr.ObjectOf(call.Prior), planned: attr.ObjectOf(call.Planned)}
}

// ownsLock is false for a lock that no configuration has mentioned, which is someone else's.
func (o *object) ownsLock() bool {
	return o.prior.String("lock") != "" || o.planned.String("lock") != ""
}

func mentionsLock(call *lifecycle.Call) bool {
	configured := call.Config.GetAttr("lock")
	return attr.ObjectOf(call.Prior).String("lock") != "" || !configured.IsNull()
}

// barsChanges reports whether a lock bars what an owner does. ADMIN does not.
func barsChanges(level int) bool { return level > 0 && level <= lockLevel("MANAGE") }

// checkLock refuses an edit under a lock that the configuration does not mention.
func checkLock(now api.Object) error {
	if barsChanges(now.Lock) {
		return fmt.Errorf("it is locked (%s), and a lock that the configuration does not mention is never lifted. "+
			"Unlock it, or set lock = %[1]q to have it lifted for each update", lockName(now.Lock))
	}
	return nil
}

// planDestroy refuses the destroy of an object whose own lock bars it.
func planDestroy(_ context.Context, state attr.Object, _ func() (*connection, error)) error {
	if lock := state.String("lock"); barsChanges(lockLevel(lock)) {
		return fmt.Errorf("it is locked (%s), and a lock is not lifted for a destroy. Apply lock = %q first", lock, unlock)
	}
	return nil
}

// writable comes before every write, so that an update without one leaves the lock alone.
func (o *object) writable(ctx context.Context) error {
	if o.lifted || o.found == 0 || !o.ownsLock() {
		return nil
	}
	o.lifted = true
	return o.handle.SetLock(ctx, 0)
}

// locking runs work, and leaves the planned lock if it succeeds and the old one if not.
func (o *object) locking(ctx context.Context, now api.Object, work func(context.Context) error) error {
	o.found = lockLevel(lockName(now.Lock))
	level := o.found
	return wait.Restoring(ctx, func(ctx context.Context) error {
		err := work(ctx)
		if err == nil && o.ownsLock() {
			level = lockLevel(o.planned.String("lock"))
		}
		return err
	}, func(ctx context.Context) error {
		if o.lifted && level == 0 || !o.lifted && level == o.found {
			return nil
		}
		if err := o.handle.SetLock(ctx, level); err != nil {
			return fmt.Errorf("setting the lock: %w", err)
		}
		return nil
	})
}

func lockName(level int) string { return lockNames[min(max(level, 0), len(lockNames)-1)] }

// write makes a call with the lock lifted.
func (o *object) write(ctx context.Context, what string, call func() error) error {
	err := o.writable(ctx)
	if err == nil {
		err = call()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// edited returns an argument, and whether the plan changes it to what the cloud lacks.
func (o *object) edited(name, has string) (string, bool) {
	wanted := o.planned.String(name)
	return wanted, wanted != "" && wanted != has && wanted != o.prior.String(name)
}

func (o *object) rename(ctx context.Context, now api.Object) error {
	if name, changed := o.edited("name", now.Name); changed {
		return o.write(ctx, "renaming", func() error { return o.handle.Rename(ctx, name) })
	}
	return nil
}

// updateAccess sets the group and the permissions. It comes last in an apply,
// since it may take away the right to do the rest.
func (o *object) updateAccess(ctx context.Context, now api.Object) error {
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
		return o.write(ctx, "changing the permissions", func() error { return o.handle.Chmod(ctx, api.Permissions(mode)) })
	}
	return nil
}

// checkGroup fails before anything is made if the group does not exist.
func checkGroup(ctx context.Context, d *schema.ResourceData, c *connection) error {
	if name := d.Get("group").(string); name != "" {
		_, err := c.groupID(ctx, name)
		return err
	}
	return nil
}

func flattenObject(d *schema.ResourceData, now api.Object) map[string]any {
	values := map[string]any{
		"name": now.Name, "permissions": string(now.Permissions),
		"uid": now.UID, "uname": now.UName, "gid": now.GID, "gname": now.GName,
	}
	if d.Get("group") != "" {
		values["group"] = now.GName
	}
	if lock := d.Get("lock").(string); lock != "" && lockLevel(lock) != lockLevel(lockName(now.Lock)) {
		values["lock"] = lockName(now.Lock)
	}
	return values
}
