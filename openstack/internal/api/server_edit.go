package api

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/secgroups"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	servertags "github.com/gophercloud/gophercloud/v2/openstack/compute/v2/tags"
	"github.com/gophercloud/gophercloud/v2/pagination"
)

// RenameServer sets a server's name.
func (c *Client) RenameServer(ctx context.Context, id, name string) error {
	return c.repeat(ctx, Nova.base(), func(ctx context.Context, nova *serviceClient) error {
		return servers.Update(ctx, nova, url.PathEscape(id), servers.UpdateOpts{Name: name}).Err
	})
}

// EditServerMetadata sets some keys and removes others. It leaves the rest alone.
func (c *Client) EditServerMetadata(ctx context.Context, id string, set map[string]string, remove []string) error {
	for _, key := range remove {
		if strings.Trim(key, ".") == "" {
			return c.rewriteMetadata(ctx, id, set, remove)
		}
		err := c.repeat(ctx, Nova.base(), func(ctx context.Context, nova *serviceClient) error {
			return servers.DeleteMetadatum(ctx, nova, url.PathEscape(id), url.PathEscape(key)).Err
		})
		if err != nil && !hasStatus(err, http.StatusNotFound) {
			return err
		}
	}
	if len(set) == 0 {
		return nil
	}
	return c.repeat(ctx, Nova.base(), func(ctx context.Context, nova *serviceClient) error {
		return servers.UpdateMetadata(ctx, nova, url.PathEscape(id), servers.MetadataOpts(set)).Err
	})
}

// rewriteMetadata is the only way to remove a key that cannot be part of a URL.
func (c *Client) rewriteMetadata(ctx context.Context, id string, set map[string]string, remove []string) error {
	server, err := c.Server(ctx, id)
	if err != nil {
		return err
	}
	metadata := maps.Collect(maps.All(server.Metadata))
	maps.DeleteFunc(metadata, func(key, _ string) bool { return slices.Contains(remove, key) })
	maps.Copy(metadata, set)
	return c.repeat(ctx, Nova.base(), func(ctx context.Context, nova *serviceClient) error {
		return servers.ResetMetadata(ctx, nova, url.PathEscape(id), servers.MetadataOpts(metadata)).Err
	})
}

// SetServerTags replaces a server's tags.
func (c *Client) SetServerTags(ctx context.Context, id string, tags []string) error {
	options := servertags.ReplaceAllOpts{Tags: append([]string{}, tags...)}
	return c.repeat(ctx, Nova.upTo(ServerTags.minor), func(ctx context.Context, nova *serviceClient) error {
		return servertags.ReplaceAll(ctx, nova, url.PathEscape(id), options).Err
	})
}

// SetAdminPassword changes the password in a running guest.
func (c *Client) SetAdminPassword(ctx context.Context, id, password string) error {
	if _, err := c.IdleServer(ctx, id); err != nil {
		return err
	}
	to := target{service: Nova, secrets: []string{password}}
	return c.repeat(ctx, to, func(ctx context.Context, nova *serviceClient) error {
		return servers.ChangeAdminPassword(ctx, nova, url.PathEscape(id), password).Err
	})
}

// RefusesTags reports whether an attach was refused because the server's hypervisor takes no device tags.
func RefusesTags(err error) bool {
	return refusedWith(err, http.StatusBadRequest, "Tagged volume attachment")
}

// Group is a security group.
type Group struct{ ID, Name string }

// ServerGroups lists a server's security groups with their ids.
func (c *Client) ServerGroups(ctx context.Context, id string) ([]Group, error) {
	return list[Group](ctx, c, Nova.base(), "security_groups", func(nova *serviceClient) pagination.Pager {
		return secgroups.ListByServer(nova, url.PathEscape(id))
	})
}

// SetServerGroup adds or removes a security group, given by name or id.
func (c *Client) SetServerGroup(ctx context.Context, id, group string, member bool) error {
	change := func(ctx context.Context, nova *serviceClient) error {
		if member {
			return secgroups.AddServer(ctx, nova, url.PathEscape(id), group).Err
		}
		return secgroups.RemoveServer(ctx, nova, url.PathEscape(id), group).Err
	}
	_, err := c.write(ctx, Nova.base(), change, func(ctx context.Context) (bool, error) {
		groups, err := c.ServerGroups(ctx, id)
		matches := func(g Group) bool { return g.ID == group || g.Name == group }
		return slices.ContainsFunc(groups, matches) == member, err
	})
	if !member && hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}
