package api

import (
	"context"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
)

// AllServers lists the project's servers, apart from deleted ones and the stubs of a cell that is down.
func (c *Client) AllServers(ctx context.Context) ([]Server, error) {
	all, err := c.searchServers(ctx, servers.ListOpts{})
	return slices.DeleteFunc(all, func(s Server) bool { return s.deleted() || s.Volumes == nil || s.State == "" }), err
}
