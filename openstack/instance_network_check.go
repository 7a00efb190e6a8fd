package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// checkNetworks refuses the new blocks that no cloud would take.
func checkNetworks(wanted []wantedNIC) error {
	for i, w := range wanted {
		twin := slices.IndexFunc(wanted, w.clashesWith)
		switch {
		case twin >= 0 && twin < i:
			return fmt.Errorf("the blocks at index %d and %d ask for the same port or address", twin, i)
		case w.paired(), w.config.Given("port"):
		case !w.config.Given("uuid") && !w.config.Given("name"):
			return fmt.Errorf("the block at index %d needs one of uuid, name and port", i)
		case w.IPv4 != "" && w.IPv6 != "":
			return fmt.Errorf("the block at index %d asks for two addresses, and Nova takes one; "+
				"make a port with both and name that", i)
		}
	}
	return nil
}

func (w wantedNIC) clashesWith(other wantedNIC) bool {
	same := func(a, b string) bool { return a != "" && a == b }
	sameNetwork := same(w.networkID, other.networkID) || w.networkID == "" && same(w.Network, other.Network)
	return same(w.port, other.port) || sameNetwork && (same(w.IPv4, other.IPv4) || same(w.IPv6, other.IPv6))
}

// plugCheck asks Neutron whether a server can have new interfaces.
type plugCheck struct {
	plan *lifecycle.Plan
	// replaced tells of the server that is deleted first, if there is known to be one.
	replaced networkIntent
}

func (pf preflight) askAboutPlugs(ctx context.Context, check plugCheck, wanted []wantedNIC) {
	for i, w := range wanted {
		if w.paired() || !w.config.Known("port") || w.port+w.networkID+w.Network == "" {
			continue
		}
		pf.checkReference(ctx, api.Neutron, cty.GetAttrPath("network").IndexInt(i), func(client *api.Client) error {
			if w.port != "" {
				return check.byPort(ctx, client, w)
			}
			return check.byNetwork(ctx, client, w)
		})
	}
}

func (c plugCheck) byPort(ctx context.Context, client *api.Client, w wantedNIC) error {
	port, err := client.Port(ctx, w.port)
	if err != nil {
		return lacking(err, "the port "+w.port)
	}
	_, project, err := client.Where(ctx, api.Neutron)
	switch {
	case err != nil:
		return err
	case project != "" && port.Project != "" && port.Project != project:
		return fmt.Errorf("the port %s belongs to another project", port.ID)
	case !allows(w.networkID, port.NetworkID):
		return fmt.Errorf("the port %s is on the network %s and not on %s", port.ID, port.NetworkID, w.networkID)
	case port.Device == c.replaced.Server && c.diesWithServer(port):
		return fmt.Errorf("the port %s was made by Nova for the server that is being replaced, and goes with that; "+
			"name its network and its address instead, or give the port a name if you made it yourself", port.ID)
	}
	for _, address := range w.asked() {
		if !port.Has(address.String()) {
			return notYetf("the port %s does not have the address %s", port.ID, address)
		}
	}
	if held, err := c.heldByAnother(ctx, client, port); held || err != nil {
		return cmp.Or[error](err, taken{port.Device, fmt.Sprintf("the port %s is in use by %s", port.ID, port.Device)})
	}
	w.networkID = port.NetworkID
	_, err = c.network(ctx, client, w)
	return err
}

func (c plugCheck) byNetwork(ctx context.Context, client *api.Client, w wantedNIC) error {
	if !w.config.Known("uuid") {
		return nil // the id counts, and the name may be that of other networks too
	}
	network, err := c.network(ctx, client, w)
	if err != nil {
		return err
	}
	if !network.HasSubnet() {
		return notYetf("the network %q (id %s) has no subnet", network.Name, network.ID)
	}
	for _, address := range w.asked() {
		if err := c.address(ctx, client, network, address); err != nil {
			return err
		}
	}
	return nil
}

func (c plugCheck) network(ctx context.Context, client *api.Client, w wantedNIC) (api.Network, error) {
	network, err := w.lookUpNetwork(ctx, client)
	switch {
	case err != nil && w.networkID != "":
		return network, lacking(err, "the network "+w.networkID)
	case err != nil:
		return network, lacking(err, fmt.Sprintf("the network %q", w.Network))
	case !allows(w.Network, network.Name):
		return network, notYetf("the network %s is named %q and not %q", network.ID, network.Name, w.Network)
	}
	return network, c.takesGroups(network)
}

// takesGroups follows Nova, which fails the build of a server with groups on a network without port security.
func (c plugCheck) takesGroups(network api.Network) error {
	groups := minus(c.plan.Config.Strings("security_groups"), []string{"default"})
	if c.plan.Creating() && len(groups) > 0 && !network.TakesGroups() {
		return notYetf("the network %q has no port security, which security_groups needs", network.Name)
	}
	return nil
}

func (c plugCheck) address(ctx context.Context, client *api.Client, network api.Network, address netip.Addr) error {
	if excluded, err := client.Excludes(ctx, network, address); excluded || err != nil && !api.Withheld(err) {
		return cmp.Or(err, notYetf("the address %s is in no subnet of the network %q", address, network.Name))
	}
	port, err := client.PortAt(ctx, network.ID, address)
	if err != nil || port.ID == "" {
		return err
	}
	held, err := c.heldByAnother(ctx, client, port)
	// A port that the user made keeps its address when its server goes.
	stays := port.Device == "" || port.Name != "" || port.Device == c.replaced.Server && !c.diesWithServer(port)
	inUse := fmt.Sprintf("the address %s is in use by the port %s", address, port.ID)
	switch {
	case stays:
		return notYet(inUse)
	case held:
		return taken{port.Device, inUse}
	}
	return err
}

// diesWithServer reports whether a port of the replaced server looks like Nova's own, which have no name.
func (c plugCheck) diesWithServer(port api.Port) bool {
	return port.Name == "" && slices.Contains(c.replaced.Unnamed, port.MAC)
}

// heldByAnother reports whether a port has a device other than this server and the one that it replaces.
func (c plugCheck) heldByAnother(ctx context.Context, client *api.Client, port api.Port) (bool, error) {
	p := c.plan
	switch {
	case port.Device == "", port.Device == c.replaced.Server, port.Device == p.Prior.String("id"):
		return false, nil
	case !p.Creating() || c.replaced.Server != "" || !isUUID(port.Device):
		return true, nil
	}
	// Terraform plans the successor of a tainted server as a plain create. One of the same name is spared a warning.
	holder, err := client.Server(ctx, port.Device)
	if errors.Is(err, api.ErrNotFound) {
		return true, nil
	}
	return err == nil && p.Config.Known("name") && holder.Name != p.Config.String("name"), err
}

// novasChoice checks a server that names no network. With none to choose from, Nova may have Neutron make one.
func (c plugCheck) novasChoice(ctx context.Context, client *api.Client) error {
	choices, err := client.AutoNetworks(ctx)
	switch {
	case err != nil || len(choices) == 0:
		return err
	case len(choices) == 1:
		return c.takesGroups(choices[0])
	}
	var names []string
	for _, network := range choices {
		names = append(names, fmt.Sprintf("%q", network.Name))
	}
	slices.Sort(names)
	return fmt.Errorf("the project can use the networks %s, and Nova does not choose among several; "+
		"add a network block", strings.Join(names, ", "))
}
