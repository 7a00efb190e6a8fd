package fleet

import "context"

type refreshKey struct{}

// ForPlan lets a plan use what the refresh has listed. It changes nothing during
// an apply, which has either refreshed no resource or dropped its Refresh.
func (r *Refresh) ForPlan(ctx context.Context) context.Context {
	if r == nil || r.resources.Load() == 0 {
		return ctx
	}
	return context.WithValue(ctx, refreshKey{}, r)
}

// OnlyPlans reports whether ctx is that of a plan which follows a refresh. Nothing is applied meanwhile.
func OnlyPlans(ctx context.Context) bool { return ctx.Value(refreshKey{}) != nil }

// Listed returns an object to a plan if [Find] has listed it, and sends no request.
// If the object looks at all unusual, the cloud must be asked directly.
// The object is shared, and must not be changed.
func Listed[T any](ctx context.Context, connection any, id string) (object T, found bool) {
	r, ok := ctx.Value(refreshKey{}).(*Refresh)
	if !ok {
		return object, false
	}
	stored, ok := r.lists.Load(kind[T]{connection})
	if !ok {
		return object, false
	}
	listed, _ := stored.(*list[T]).objects.Load(id)
	object, found = listed.(T)
	return object, found
}
