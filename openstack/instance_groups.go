package openstack

import (
	"context"
	"errors"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// readGroups spells each group as the state does, by its name or by its id.
func readGroups(
	ctx context.Context, op *lifecycle.Operation, client *api.Client, server api.Server, values map[string]any,
) error {
	wanted := op.State.Strings("security_groups")
	if len(server.NICs) == 0 && len(server.Groups) == 0 || networkRecordOf(op.Request).Emptied {
		values["security_groups"] = wanted // groups belong to ports
		return nil
	}
	var names []string
	for _, group := range server.Groups {
		names = append(names, group.Name)
	}
	blocks := interfacesOf(op.State)
	// Nova adds up the groups of all ports, including those that another tool has attached.
	mixed := len(blocks) > 0 && len(server.NICs) > len(blocks) && len(minus(names, wanted)) > 0
	if !mixed && !slices.ContainsFunc(minus(wanted, names), isUUID) {
		values["security_groups"] = names
		return nil
	}

	groups, err := client.ServerGroups(ctx, server.ID)
	// Lists that contradict the server prove nothing, and a group that seemed to be gone would be added to every port.
	sound := len(groups) > 0 || len(names) == 0
	if err == nil && sound && mixed {
		groups, sound, err = groupsOnOwnPorts(ctx, client, server, blocks, groups)
	}
	if !sound {
		values["security_groups"] = wanted
		return err
	}
	names = nil
	for _, group := range groups {
		if slices.Contains(wanted, group.ID) {
			names = append(names, group.ID)
		} else {
			names = append(names, group.Name)
		}
	}
	values["security_groups"] = names
	return err
}

func groupsOnOwnPorts(
	ctx context.Context, client *api.Client, server api.Server, blocks []networkBlock, groups []api.Group,
) (_ []api.Group, sound bool, err error) {
	ports, err := client.PortsOf(ctx, server.ID)
	var own []string
	for _, port := range ports {
		if hasMAC(blocks, port.MAC) {
			own = append(own, port.Groups...)
		}
	}
	groups = slices.DeleteFunc(groups, func(group api.Group) bool { return !slices.Contains(own, group.ID) })
	return groups, len(ports) > 0, err
}

// wantsNoGroups tells an empty security_groups from one that is not set.
func wantsNoGroups(config attr.Object) bool {
	return config.IsSet("security_groups") && len(config.Strings("security_groups")) == 0
}

// leaveDefaultGroup takes a new server's ports out of the group that they get if Nova is given none.
// A port that a block names keeps its own groups.
func leaveDefaultGroup(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	if !wantsNoGroups(op.Config) {
		return nil
	}
	ports, err := client.PortsOf(ctx, op.ID())
	for _, port := range ports {
		named := slices.ContainsFunc(op.Config.Blocks("network"), func(n attr.Object) bool { return n.String("port") == port.ID })
		if !named {
			err = errors.Join(err, client.SetPortGroups(ctx, port.ID, nil))
		}
	}
	return err
}

// updateGroups leaves a group alone that goes by its name and comes by its id, or the other way round.
func updateGroups(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	before, after := op.Prior.Strings("security_groups"), op.State.Strings("security_groups")
	removed, added := minus(before, after), minus(after, before)
	if len(op.Prior.Blocks("network")) == 0 {
		return nil // groups belong to ports, and a new port gets them when it is attached
	}
	if len(removed) > 0 && len(added) > 0 {
		// No group is taken away for one that cannot come.
		for _, name := range added {
			if _, err := client.SecurityGroup(ctx, name); errors.Is(err, api.ErrNoMatch) {
				return err
			}
		}
		groups, err := client.ServerGroups(ctx, op.ID())
		if err != nil {
			return err
		}
		for _, group := range groups {
			spellings := []string{group.ID, group.Name}
			if len(minus(removed, spellings)) < len(removed) && len(minus(added, spellings)) < len(added) {
				removed, added = minus(removed, spellings), minus(added, spellings)
			}
		}
	}
	for _, group := range removed {
		if err := client.SetServerGroup(ctx, op.ID(), group, false); err != nil {
			return err
		}
	}
	for _, group := range added {
		if err := client.SetServerGroup(ctx, op.ID(), group, true); err != nil {
			return err
		}
	}
	return nil
}
