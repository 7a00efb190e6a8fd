package outscale

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// networkSurvey checks that the parts of a VM's network exist, and are in one Net and one subregion.
type networkSurvey struct {
	*survey
	// has lists the ids, addresses and group names that the VM has already, which need no check.
	has []string
	// net is "" outside a Net, and counts only if netKnown. subregion is "" while it is not known.
	net, subregion string
	netKnown       bool
	taken          []takenNIC
}

// takenNIC is the finding that a VM has a configured interface.
type takenNIC struct {
	finding
	vm string
}

// network checks what a configuration names and prior, which may be absent, lacks.
// It returns the interfaces that another VM has.
func (s *survey) network(config, prior attr.Object) []takenNIC {
	n := &networkSurvey{survey: s, subregion: config.String("placement_subregion_name")}
	n.netKnown = unset(config, "subnet_id") && unset(config, "nics") && unset(config, "primary_nic")
	if !prior.IsNull() {
		n.net, n.subregion, n.netKnown = prior.String("net_id"), prior.String("placement_subregion_name"), true
		n.has = namesIn(prior)
	}
	subnet := config.String("subnet_id")
	if subnet == "" && config.Known("subnet_id") {
		subnet = prior.String("subnet_id")
	}
	n.subnet(cty.GetAttrPath("subnet_id"), subnet, config.Strings("private_ips"))
	for _, name := range nicAttributes {
		for _, nic := range expandNICs(config, name) {
			n.subnet(cty.GetAttrPath(name), nic.GetSubnetId(), addressesOf(nic))
			n.nic(cty.GetAttrPath(name), nic.GetNicId())
			n.groups(cty.GetAttrPath(name), nic.GetSecurityGroupIds())
		}
	}
	n.groups(cty.GetAttrPath("security_group_ids"), config.Strings("security_group_ids"))
	n.namedGroups(config.Strings("security_group_names"))
	return n.taken
}

func namesIn(vm attr.Object) []string {
	names := slices.Concat(vm.Strings("security_group_ids"), column(vm, "security_groups", "security_group_name"))
	for _, nic := range expandNICs(vm, "nics") {
		names = slices.Concat(names, addressesOf(nic), nic.GetSecurityGroupIds())
		names = append(names, nic.GetNicId(), nic.GetSubnetId())
	}
	return names
}

func (n *networkSurvey) lacking(names ...string) []string { return except(names, n.has) }

func (n *networkSurvey) subnet(at cty.Path, id string, addresses []string) {
	addresses = n.lacking(addresses...)
	if slices.Contains(n.has, id) && len(addresses) == 0 {
		return
	}
	subnet, found := need(n.survey, at, "subnet", (*api.Client).FindSubnet, id)
	if !found {
		return
	}
	n.place(at, id, subnet.GetNetId(), subnet.GetSubregionName())
	prefix, err := netip.ParsePrefix(subnet.GetIpRange())
	for _, text := range addresses {
		address, notAddress := netip.ParseAddr(text)
		usable := prefix.Contains(address.Prev().Prev().Prev().Prev()) && prefix.Contains(address.Next())
		if err == nil && notAddress == nil && !usable {
			n.refuse(at, "%s is not a usable address of %s, which is %s without its first four addresses and its last",
				text, id, prefix)
		}
	}
}

func (n *networkSurvey) nic(at cty.Path, id string) {
	if slices.Contains(n.has, id) {
		return
	}
	nic, found := need(n.survey, at, "network interface", (*api.Client).FindNIC, id)
	if !found {
		return
	}
	n.place(at, id, nic.GetNetId(), nic.GetSubregionName())
	if vm := nic.VMID(); vm != "" {
		text := fmt.Sprintf("the network interface %s is linked to %s", id, vm)
		n.taken = append(n.taken, takenNIC{finding{at, text}, vm})
	}
}

// place holds an object to the VM's Net and subregion, or takes those from it. A group has no subregion.
func (n *networkSurvey) place(at cty.Path, id, net, subregion string) {
	if !n.netKnown && subregion != "" {
		n.net, n.netKnown = net, true
	}
	if n.subregion == "" {
		n.subregion = subregion
	}
	switch {
	case n.netKnown && net != n.net:
		n.refuse(at, "%s is %s, and the VM is %s", id, inNet(net), inNet(n.net))
	case subregion != "" && subregion != n.subregion:
		n.refuse(at, "%s is in the subregion %s, and the VM is in %s", id, subregion, n.subregion)
	}
}

func inNet(id string) string {
	if id == "" {
		return "outside any Net"
	}
	return "in the Net " + id
}

func (n *networkSurvey) groups(at cty.Path, ids []string) {
	for _, id := range n.lacking(ids...) {
		if group, found := need(n.survey, at, "security group", (*api.Client).FindGroup, id); found {
			n.place(at, id, group.GetNetId(), "")
		}
	}
}

func (n *networkSurvey) namedGroups(names []string) {
	if !n.netKnown {
		return
	}
	find := func(client *api.Client, ctx context.Context, name string) (osc.SecurityGroup, error) {
		return client.FindNamedGroup(ctx, n.net, name)
	}
	for _, name := range n.lacking(names...) {
		if _, _, absent := ask(n.survey, find, name); absent {
			n.lacks(cty.GetAttrPath("security_group_names"), "no security group named %q exists %s", name, inNet(n.net))
		}
	}
}
