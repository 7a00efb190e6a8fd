package api

import (
	"context"
	"slices"
	"strings"

	osc "github.com/outscale/osc-sdk-go/v2"
)

// AllVMs lists the account's VMs that are not terminated.
func (c *Client) AllVMs(ctx context.Context) ([]VM, error) {
	vms, err := pages(ctx, c.vms(osc.FiltersVm{}))
	return slices.DeleteFunc(vms, func(vm VM) bool { return vm.GetState() == terminated }), err
}

// AllSnapshots lists the account's snapshots. Keys that may not ask which account is theirs get the public ones too.
func (c *Client) AllSnapshots(ctx context.Context) ([]Snapshot, error) {
	scope, err := c.Scope(ctx)
	if err != nil {
		return nil, err
	}
	var filters osc.FiltersSnapshot
	if words := strings.Fields(scope); words[0] == "account" {
		filters.AccountIds = &[]string{words[1]}
	}
	return c.OwnSnapshots(ctx, filters)
}

// PeekVolume is [Client.Volume] without its probe, which is a write. So it gives
// [ErrUnlisted], and never [ErrNotFound].
func (c *Client) PeekVolume(ctx context.Context, id string) (Volume, error) {
	return c.volumeLookup(id).peek(ctx, id)
}

// PeekSnapshot is the same for [Client.Snapshot].
func (c *Client) PeekSnapshot(ctx context.Context, id string) (Snapshot, error) {
	return c.snapshotLookup(id).peek(ctx, id)
}

func (l lookup[T]) peek(ctx context.Context, id string) (none T, _ error) {
	if err := l.kind.Check(id); err != nil {
		return none, err
	}
	for range maxMisses {
		items, err := pages(ctx, l.one)
		if err != nil {
			return none, err
		}
		if at := slices.IndexFunc(items, func(item T) bool { return item.id() == id }); at >= 0 {
			return items[at], nil
		}
	}
	return none, ErrUnlisted
}
