package openstack

import (
	"context"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// readGroups spells each group as the state does, by its name or by its id.
func readGroups(
	ctx context.Context, op *lifecycle.Operation, client *api.Client, server api.Server, values map[string]any,
) error {
	wanted := op.State.Strings("security_groups")
	if len(server.NICs) == 0 && len(server.Groups) == 0 {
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
	if err == nil && mixed {
		groups, err = groupsOnOwnPorts(ctx, client, server, blocks, groups)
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
) ([]api.Group, error) {
	ports, err := client.PortsOf(ctx, server.ID)
	var own []string
	for _, port := range ports {
		if hasMAC(blocks, port.MAC) {
			own = append(own, port.Groups...)
		}
	}
	return slices.DeleteFunc(groups, func(group api.Group) bool { return !slices.Contains(own, group.ID) }), err
}

// updateGroups leaves a group alone that goes by its name and comes by its id, or the other way round.
func updateGroups(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	before, after := op.Prior.Strings("security_groups"), op.State.Strings("security_groups")
	removed, added := minus(before, after), minus(after, before)
	if len(removed) > 0 && len(added) > 0 {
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
