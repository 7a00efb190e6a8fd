package api

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// RenameServer sets a server's name.
func (c *Client) RenameServer(ctx context.Context, id, name string) error {
	return c.repeat(ctx, Nova, request{method: http.MethodPut, path: path("servers", id), body: object{"server": object{"name": name}}})
}

// EditServerMetadata sets some keys and removes others. It leaves the rest alone.
func (c *Client) EditServerMetadata(ctx context.Context, id string, set map[string]string, remove []string) error {
	for _, key := range remove {
		if strings.Trim(key, ".") == "" {
			return c.rewriteMetadata(ctx, id, set, remove)
		}
		err := c.repeat(ctx, Nova, request{method: http.MethodDelete, path: path("servers", id, "metadata", key)})
		if err != nil && !hasStatus(err, http.StatusNotFound) {
			return err
		}
	}
	if len(set) == 0 {
		return nil
	}
	return c.repeat(ctx, Nova, request{method: http.MethodPost, path: path("servers", id, "metadata"), body: object{"metadata": set}})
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
	return c.repeat(ctx, Nova, request{method: http.MethodPut, path: path("servers", id, "metadata"), body: object{"metadata": metadata}})
}

// SetServerTags replaces a server's tags.
func (c *Client) SetServerTags(ctx context.Context, id string, tags []string) error {
	return c.repeat(ctx, Nova, request{
		method: http.MethodPut, path: path("servers", id, "tags"), upTo: ServerTags.minor, body: object{"tags": append([]string{}, tags...)},
	})
}

// SetAdminPassword changes the password in a running guest.
func (c *Client) SetAdminPassword(ctx context.Context, id, password string) error {
	if _, err := c.IdleServer(ctx, id); err != nil {
		return err
	}
	r := serverAction(id, "changePassword", object{"adminPass": password})
	r.secrets = []string{password}
	return c.repeat(ctx, Nova, r)
}

// RefusesTags reports whether an attach was refused because the server's hypervisor takes no device tags.
func RefusesTags(err error) bool {
	return refusedWith(err, http.StatusBadRequest, "Tagged volume attachment")
}

// Group is a security group.
type Group struct{ ID, Name string }

// ServerGroups lists a server's security groups with their ids.
func (c *Client) ServerGroups(ctx context.Context, id string) ([]Group, error) {
	return list[Group](ctx, c, Nova, "security_groups", request{path: path("servers", id, "os-security-groups")})
}

// SetServerGroup adds or removes a security group, given by name or id.
func (c *Client) SetServerGroup(ctx context.Context, id, group string, member bool) error {
	name := "removeSecurityGroup"
	if member {
		name = "addSecurityGroup"
	}
	_, err := c.write(ctx, Nova, serverAction(id, name, object{"name": group}), func(ctx context.Context) (bool, error) {
		groups, err := c.ServerGroups(ctx, id)
		return slices.ContainsFunc(groups, func(g Group) bool { return g.ID == group || g.Name == group }) == member, err
	})
	if !member && hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// Interface is a port as Nova shows it.
type Interface struct {
	Port    string `json:"port_id"`
	Network string `json:"net_id"`
	MAC     string `json:"mac_addr"`
}

func (i Interface) identity() string { return i.Port }

// Interfaces lists a server's ports.
func (c *Client) Interfaces(ctx context.Context, id string) ([]Interface, error) {
	return list[Interface](ctx, c, Nova, "interfaceAttachments", request{path: path("servers", id, "os-interface")})
}

// PortsAttachedLater counts, from a server's history, the interfaces that it has beyond those it was built with.
func (c *Client) PortsAttachedLater(ctx context.Context, id string) (count int, err error) {
	actions, err := c.actions(ctx, id)
	for _, a := range actions {
		switch {
		case a.Message != "":
		case a.Action == "attach_interface":
			count++
		case a.Action == "detach_interface":
			count--
		}
	}
	return max(count, 0), err
}

// DetachPort takes a port from a server, if it has it.
func (c *Client) DetachPort(ctx context.Context, id, port string) error {
	if _, err := c.IdleServer(ctx, id); err != nil {
		return err
	}
	gone := func(ctx context.Context) (bool, error) {
		_, err := get[Interface](ctx, c, Nova, 0, "interfaceAttachment", "servers", id, "os-interface", port)
		if hasStatus(err, http.StatusNotFound) {
			return true, nil
		}
		return false, err
	}
	requestID, err := c.write(ctx, Nova, request{method: http.MethodDelete, path: path("servers", id, "os-interface", port)}, gone)
	if hasStatus(err, http.StatusNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return wait.Until(ctx, "port "+port+" to be detached", func(ctx context.Context) (bool, string, error) {
		done, err := gone(ctx)
		if !done && err == nil {
			if failure := c.outcome(ctx, id, requestID).failure(); failure != "" {
				err = errors.New("port " + port + " was not detached: " + failure)
			}
		}
		return done, "attached", err
	})
}
