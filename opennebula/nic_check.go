package opennebula

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// nicEdits checks the NICs and the security groups that an update attaches.
func (k *checker) nicEdits(ctx context.Context) {
	p, first := k.plan, len(k.problems)
	prior, wanted := nicsOf(p.Prior), nicsOf(p.Config)
	kept := pairNICs(prior, wanted, p.Config.Bool("keep_nic_order"))
	index, staying := map[*nicKind]int{}, 0
	for i, n := range wanted {
		var has []int
		if kept[i] == nil {
			k.network(ctx, index[n.kind], n)
		} else {
			has = groupIDs(kept[i].arguments[groupsKey])
			staying++
		}
		k.securityGroups(ctx, index[n.kind], n, has)
		index[n.kind]++
	}
	if staying == len(prior) || !editsNICs(p) {
		return
	}
	// A NIC is detached before its successor is attached, and its address would be gone.
	for i, found := range k.problems[first:] {
		if found.severity == mendable || found.severity == held {
			found.severity = fatal
			found.text += ". No NIC is detached for an edit that is bound to fail. " +
				"If another resource sees to that, apply that resource first"
			k.problems[first+i] = found
		}
	}
}

// aliasParents checks that each alias of a new VM names one of its NICs.
func (k *checker) aliasParents() {
	var names []string
	for i, block := range k.plan.Config.Blocks(plainNIC.block) {
		if !block.Known("name") {
			return
		}
		names = append(names, cmp.Or(block.String("name"), fmt.Sprint("NIC", i)))
	}
	for i, block := range k.plan.Config.Blocks(aliasNIC.block) {
		if parent := block.String("parent"); parent != "" && len(names) > 0 && !slices.Contains(names, parent) {
			k.add(fatal, blockArgument(aliasNIC.block, i, "parent"), "no nic block is named %q", parent)
		}
	}
}

func (k *checker) network(ctx context.Context, index int, n nic) {
	name := "network_id"
	if n.arguments["NETWORK"] != "" {
		name = "network"
	}
	k.lease(ctx, blockArgument(n.kind.block, index, name), n.arguments)
}

// lease checks the network of a NIC, and the address that it asks for.
func (k *checker) lease(ctx context.Context, at argument, arguments api.Vector) {
	id := arguments.Int("NETWORK_ID")
	if id < 0 {
		k.networkNamed(ctx, at, arguments["NETWORK"])
		return
	}
	network := require(ctx, k, at, "network", id, k.conn.Network)
	if network == nil {
		return
	}
	for _, addresses := range network.Ranges {
		for _, lease := range addresses.Leases {
			if lease.IP != "" && lease.IP == arguments["IP"] {
				k.taken(at, lease.VM, fmt.Sprintf("%s is already leased in network %d", lease.IP, id))
			}
		}
	}
}

func (k *checker) networkNamed(ctx context.Context, at argument, name string) {
	if name == "" {
		return
	}
	list := func() ([]string, error) { return k.conn.NetworkNames(ctx) }
	names, refusal := ask(ctx, k, question{kind: "networks"}, list)
	if refusal == nil && !slices.Contains(names, name) {
		k.add(mendable, at, "%s sees no network named %q", k.conn.Username(), name)
	}
}

// securityGroups checks the groups that a NIC does not have yet. oned gives a new NIC
// a group that does not exist without a word, and without any rules.
func (k *checker) securityGroups(ctx context.Context, index int, n nic, has []int) {
	at := blockArgument(n.kind.block, index, "security_groups")
	for _, id := range groupIDs(n.arguments[groupsKey]) {
		if !slices.Contains(has, id) {
			require(ctx, k, at, "security group", id, k.conn.SecurityGroup)
		}
	}
}
