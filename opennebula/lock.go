package opennebula

import (
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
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

func lockName(level int) string { return lockNames[min(max(level, 0), len(lockNames)-1)] }

// barsChanges reports whether a lock bars what an owner does. ADMIN does not.
func barsChanges(level int) bool { return level > 0 && level <= lockLevel("MANAGE") }

func mentionsLock(p *lifecycle.Plan) bool {
	return p.Prior.String("lock") != "" || !p.Config.Get("lock").IsNull()
}

// checkLock refuses an edit under a lock that the configuration does not mention.
func checkLock(now api.Object) error {
	if barsChanges(now.Lock) {
		return fmt.Errorf("it is locked (%s), and a lock that the configuration does not mention is never lifted. "+
			"Unlock it, or set lock = %[1]q to have it lifted for each update", lockName(now.Lock))
	}
	return nil
}

// checkDestroyLock refuses the destroy of an object whose own lock bars it.
func checkDestroyLock(state attr.Object) error {
	lock := state.String("lock")
	if !barsChanges(lockLevel(lock)) {
		return nil
	}
	return fmt.Errorf("it is locked (%s), and a lock is not lifted for a destroy. Apply lock = %q first", lock, unlock)
}

// ownsLock is false for a lock that no configuration has mentioned, which is someone else's.
func (o *objectClient) ownsLock() bool {
	return o.prior.String("lock") != "" || o.op.Planned.String("lock") != ""
}

// liftLock comes before every write, so that an update without one leaves the lock alone.
func (o *objectClient) liftLock(ctx context.Context) error {
	if o.lifted || o.found == 0 || !o.ownsLock() {
		return nil
	}
	o.lifted = true
	return o.handle.SetLock(ctx, 0)
}

// withLockLifted runs work, and leaves the planned lock if it succeeds and the old one if not.
func (o *objectClient) withLockLifted(ctx context.Context, now api.Object, work func(context.Context) error) error {
	o.found = lockLevel(lockName(now.Lock))
	level := o.found
	return wait.Restoring(ctx, func(ctx context.Context) error {
		err := work(ctx)
		if err == nil && o.ownsLock() {
			level = lockLevel(o.op.Planned.String("lock"))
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

func hintAtLock(err error, now api.Object) error {
	if err != nil && now.Lock != 0 {
		return fmt.Errorf("%w\n\nIt is locked, and a lock is not lifted for a destroy. Apply lock = %q first",
			err, unlock)
	}
	return err
}
