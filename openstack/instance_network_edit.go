package openstack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// networkEdit is what an edit of a server's network blocks or of its network_mode takes.
type networkEdit struct {
	wanted []wantedNIC
	// detach holds the interfaces whose blocks have gone, and spared those of them that may be another tool's.
	detach, spared []networkBlock
	// undecided says that the plan at apply may pair more blocks, and so attach and detach less.
	undecided bool
	// doubtful says that not all the spared interfaces can be another tool's.
	doubtful bool
	// needsNewServer says that Nova is to choose a network, and has not exactly one to choose from.
	needsNewServer bool
}

func (e *networkEdit) attaches() bool {
	return slices.ContainsFunc(e.wanted, func(w wantedNIC) bool { return !w.paired() })
}

func isUnplugged(server attr.Object) bool {
	return strings.EqualFold(server.String("network_mode"), "none")
}

// editsMode reports whether network_mode has a new value that does more than describe an imported server.
func editsMode(req *request.Request) bool {
	trusted := req.FromImport("network_mode") && req.Prior.String("network_mode") == ""
	return edited(req, "network_mode") && !trusted
}

// editsNetworks reports whether the configuration may want other interfaces than state has.
// One without blocks wants those that there are, unless network_mode says otherwise.
func editsNetworks(req *request.Request) bool {
	wanted := interfacesOf(req.Config)
	switch {
	case !req.Config.Known("network"), editsMode(req) && isUnplugged(req.Config) != isUnplugged(req.Prior):
		return true
	case len(wanted) == 0:
		return false
	}
	return !slices.EqualFunc(wanted, interfacesOf(req.Prior), networkBlock.repeats)
}

func wantedInterfaces(config attr.Object) (wanted []wantedNIC) {
	blocks := config.Blocks("network")
	for i, n := range interfacesOf(config) {
		wanted = append(wanted, wantedNIC{networkBlock: n, config: blocks[i]})
	}
	return wanted
}

// askAboutNetworks works out the edit of a server's interfaces, if there is one.
func (pf preflight) askAboutNetworks(ctx context.Context) error {
	if !editsNetworks(pf.req) {
		return nil
	}
	pf.networkEdit = &networkEdit{wanted: wantedInterfaces(pf.req.Config), undecided: true}
	if !pf.req.Config.Get("network").IsKnown() {
		return nil
	}
	reply := ask(pf, func(client *api.Client) (*networkEdit, error) {
		server, err := client.Server(ctx, pf.req.Prior.String("id"))
		if err != nil {
			return nil, err
		}
		pf.servers[server.ID] = answer[api.Server]{value: server, known: true}
		return findNetworkEdit(ctx, client, pf.req, server)
	})
	if reply.err != nil {
		return invalid("network", reply.err)
	}
	if reply.known {
		pf.networkEdit = reply.value
	}
	return nil
}

func findNetworkEdit(
	ctx context.Context, client *api.Client, req *request.Request, server api.Server,
) (edit *networkEdit, err error) {
	p := pairing{wanted: wantedInterfaces(req.Config), record: networkRecordOf(req)}
	// The blocks in the state of a server without a network show what other tools have attached.
	if !isUnplugged(req.Prior) {
		p.had = interfacesOf(req.Prior)
	}
	if len(p.wanted) == 0 && !isUnplugged(req.Config) {
		choices, err := client.AutoNetworks(ctx)
		if err != nil || len(choices) != 1 {
			return &networkEdit{needsNewServer: true}, err
		}
		chosen := networkBlock{networkID: choices[0].ID}
		p.wanted = wantedInterfaces(req.Config.WithElements("network", []cty.Value{chosen.value()}))
	}
	if p.attached, err = attachedInterfaces(ctx, client, server); err != nil {
		return nil, fmt.Errorf("reading the server's interfaces: %w", err)
	}
	if err := p.learnNewNames(ctx, client); err != nil {
		return nil, err
	}
	p.pair()

	edit = &networkEdit{wanted: p.wanted, undecided: p.undecided()}
	own, others := p.left()
	if err := edit.refuseTwins(ctx, client, others); err != nil {
		return nil, err
	}
	theirs := 0
	if req.FromImport("network") && len(own) > 0 {
		if theirs, err = attachedByOthers(ctx, client, server.ID, p.attached); err != nil {
			return nil, err
		}
	}
	for _, nic := range own {
		if theirs > 0 && !nic.marked {
			edit.spared = append(edit.spared, nic.networkBlock)
		} else {
			edit.detach = append(edit.detach, nic.networkBlock)
		}
	}
	edit.doubtful = len(edit.spared) > theirs
	return edit, nil
}

// attachedInterfaces lists a server's interfaces, those with an address in Nova's order.
func attachedInterfaces(ctx context.Context, client *api.Client, server api.Server) (all []attachedNIC, err error) {
	ports, err := client.InterfacesOf(ctx, server)
	add := func(nic api.NIC, port api.Interface) {
		all = append(all, attachedNIC{networkBlock{NIC: nic, networkID: port.Network, port: port.Port}, port.Marked()})
	}
	for _, nic := range server.NICs {
		if at := slices.IndexFunc(ports, func(port api.Interface) bool { return port.MAC == nic.MAC }); at >= 0 {
			add(nic, ports[at])
			ports = slices.Delete(ports, at, at+1)
		}
	}
	for _, port := range ports {
		add(port.NIC(), port)
	}
	return all, err
}

// learnNewNames asks Neutron for the names of the attached networks if a block has a name that
// Nova does not show. Nova is slow to learn of a rename, which must not cost an interface.
func (p pairing) learnNewNames(ctx context.Context, client *api.Client) error {
	unseen := func(w wantedNIC) bool {
		return w.Network != "" &&
			!slices.ContainsFunc(p.attached, func(nic attachedNIC) bool { return nic.Network == w.Network })
	}
	nameless := func(nic attachedNIC) bool { return nic.Network == "" }
	if !slices.ContainsFunc(p.wanted, unseen) && !slices.ContainsFunc(p.attached, nameless) {
		return nil
	}
	for i, nic := range p.attached {
		network, err := client.Network(ctx, nic.networkID)
		switch {
		case err == nil:
			p.attached[i].Network = network.Name
		case !api.Withheld(err) && !errors.Is(err, api.ErrNoMatch):
			return err
		}
	}
	return nil
}

// refuseTwins refuses a new block on a cloud that cannot tell what an interrupted apply attached for it.
func (e *networkEdit) refuseTwins(ctx context.Context, client *api.Client, others []attachedNIC) error {
	readsTags, err := client.Has(ctx, api.ReadableTags)
	if readsTags || err != nil || e.undecided {
		return err
	}
	for i, w := range e.wanted {
		for _, nic := range others {
			if !w.paired() && !w.exact() && w.describes(nic.networkBlock) {
				return fmt.Errorf("the server already has %s, and only from %s on does the cloud show whether "+
					"an interrupted apply or another tool attached it; in the block at index %d, "+
					"set its address to take it, or a free address for a further interface", nic, api.ReadableTags, i)
			}
		}
	}
	return nil
}

// attachedByOthers returns how many of an imported server's interfaces another tool may have attached.
func attachedByOthers(ctx context.Context, client *api.Client, id string, attached []attachedNIC) (int, error) {
	count, err := client.PortsAttachedLater(ctx, id)
	if api.Withheld(err) {
		return len(attached), nil
	}
	for _, nic := range attached {
		if nic.marked {
			count--
		}
	}
	return count, err
}
