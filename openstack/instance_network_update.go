package openstack

import (
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// updateNetworks attaches first and detaches last, so that a failure costs no address.
func updateNetworks(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	had, all := interfacesOf(op.Prior), interfacesOf(op.State)
	detach := slices.DeleteFunc(networkIntentOf(op.Request).Detach, func(mac string) bool { return hasMAC(all, mac) })
	for i, block := range op.State.Blocks("network") {
		if block.Known("mac") && hasMAC(had, all[i].MAC) && !isUnplugged(op.Prior) {
			continue
		}
		if err := addInterface(ctx, op, client, &all[i]); err != nil {
			return fmt.Errorf("network[%d]: %w", i, err)
		}
	}
	for _, mac := range detach {
		port, err := portWithMAC(ctx, client, op.ID(), mac)
		if err == nil && port != "" {
			err = client.DetachPort(ctx, op.ID(), port)
		}
		if err != nil {
			return fmt.Errorf("detaching the interface %s: %w", mac, err)
		}
	}
	op.State = op.State.WithElements("network", networkValues(all))
	editNetworkRecord(op.Request, func(r *networkRecord) {
		r.Asked, r.Emptied = askedAddresses(op.Config), len(all) == 0
	})
	return nil
}

// addInterface gives a new block its interface, unless the plan has found one, and then its security groups.
func addInterface(ctx context.Context, op *lifecycle.Operation, client *api.Client, n *networkBlock) error {
	groups, err := groupsForNewPort(ctx, op, client, *n)
	if err != nil {
		return err
	}
	var made api.Interface
	if n.MAC != "" {
		made.MAC = n.MAC
		made.Port, err = portWithMAC(ctx, client, op.ID(), n.MAC)
		if err == nil && made.Port == "" {
			err = fmt.Errorf("the server no longer has %s; plan again", n)
		}
	} else {
		made, err = attachInterface(ctx, client, op.ID(), n)
	}
	if err != nil {
		return err
	}
	if len(groups) > 0 || n.port == "" && wantsNoGroups(op.Config) {
		// State cannot show that one port lacks a group. The block stays out of it, for the next apply to finish.
		if err := client.SetPortGroups(ctx, made.Port, groups); err != nil {
			return fmt.Errorf("port %s is attached, but may lack the server's security groups: %w", made.Port, err)
		}
	}
	n.MAC = made.MAC
	editNetworkRecord(op.Request, func(r *networkRecord) {
		r.Attached = append(r.Attached, attachedBlock{n.MAC, n.networkID, n.Network, n.port, n.access})
		r.Emptied = false
	})
	return client.AwaitInterface(ctx, op.ID(), made)
}

func attachInterface(ctx context.Context, client *api.Client, serverID string, n *networkBlock) (api.Interface, error) {
	plug, err := n.resolve(ctx, client)
	if err != nil {
		return api.Interface{}, err
	}
	return client.AttachInterface(ctx, serverID, plug)
}

// groupsForNewPort returns the ids of the groups that a new server's port would get. It returns none for a
// port that the block names, which keeps its own, or if the configuration leaves the groups to Neutron.
func groupsForNewPort(
	ctx context.Context, op *lifecycle.Operation, client *api.Client, n networkBlock,
) (ids []string, err error) {
	if n.port != "" {
		return nil, nil
	}
	for _, name := range op.Planned.Strings("security_groups") {
		group, err := client.SecurityGroup(ctx, name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, group.ID)
	}
	return ids, nil
}

// portWithMAC returns the id of one of a server's ports, or "" if it has no such port.
func portWithMAC(ctx context.Context, client *api.Client, serverID, mac string) (string, error) {
	server, err := client.Server(ctx, serverID)
	if err != nil {
		return "", err
	}
	ports, err := client.InterfacesOf(ctx, server)
	for _, port := range ports {
		if port.MAC == mac {
			return port.Port, nil
		}
	}
	return "", err
}

// settleNetworks ends an update. Once the configuration has had a block for each
// interface that an import found, removing a block detaches its interface.
func settleNetworks(op *lifecycle.Operation) {
	delete(op.Private, networkIntentKey)
	if n := len(op.Config.Blocks("network")); n > 0 && n == len(op.State.Blocks("network")) {
		op.MarkConfigured("network")
	}
}
