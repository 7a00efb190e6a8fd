package onesim

import (
	"slices"
	"strconv"
	"strings"
)

// These calls take effect at once, and the VM stays in its state.

func (c *Cloud) vmAttachGroup(q *call, v *vm) (any, error) {
	nic, group := v.nic(q.int(1)), q.int(2)
	groups := groupsOf(nic)
	switch {
	case nic == nil:
		return nil, refuse(codeInternal, "VM %d doesn't have NIC id %d", v.id, q.int(1))
	case group < 0 || group >= len(c.securityGroups):
		return nil, refuse(codeAction, "Could not attach SG %d to VM, SG does not exist", group)
	case v.state.setsUpRules():
		return nil, refuse(codeAction, "VM %d is in wrong state %s", v.id, v.state)
	case slices.Contains(groups, group):
		return nil, refuse(codeAction, "VM %d SG %d already in NIC %d", v.id, group, q.int(1))
	}
	setGroups(nic, append(groups, group))
	return v.id, nil
}

// vmDetachGroup also takes away a group that the NIC has from its network.
func (c *Cloud) vmDetachGroup(q *call, v *vm) (any, error) {
	nic, group := v.nic(q.int(1)), q.int(2)
	groups := groupsOf(nic)
	switch {
	case v.state.setsUpRules():
		return nil, refuse(codeAction, "VM %d is in wrong state %s", v.id, v.state)
	case nic == nil:
		return nil, refuse(codeAction, "VM %d doesn't have NIC id %d", v.id, q.int(1))
	case !slices.Contains(groups, group):
		return nil, refuse(codeAction, "VM %d NIC %d doesn't contain SG %d", v.id, q.int(1), group)
	}
	setGroups(nic, slices.DeleteFunc(groups, func(id int) bool { return id == group }))
	return v.id, nil
}

// setsUpRules reports whether a host may be setting up the VM's firewall in this state.
func (s State) setsUpRules() bool {
	return strings.HasPrefix(s.String(), "BOOT") ||
		slices.Contains([]State{Migrating, hotplugNIC, hotplugNICPoweroff, Unknown}, s)
}

func (v *vm) nic(id int) vector {
	for _, nic := range v.template.vectors("NIC", "NIC_ALIAS") {
		if nic.int("NIC_ID") == id {
			return nic
		}
	}
	return nil
}

func groupsOf(nic vector) (ids []int) {
	for field := range strings.SplitSeq(nic["SECURITY_GROUPS"], ",") {
		if id, err := strconv.Atoi(field); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func setGroups(nic vector, ids []int) {
	var texts []string
	for _, id := range slices.Sorted(slices.Values(ids)) {
		texts = append(texts, strconv.Itoa(id))
	}
	nic["SECURITY_GROUPS"] = strings.Join(texts, ",")
}
