package onesim

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

type user struct {
	id, group         int
	name, password    string
	quota, groupQuota Quota
}

func (u *user) isAdmin() bool { return u.group == 0 }

func (u *user) denied(format string, args ...any) error {
	return refuse(codeAuthorization, "User [%d] : %s", u.id, fmt.Sprintf(format, args...))
}

func (c *Cloud) users() []*user { return []*user{c.regular, c.admin} }

func (c *Cloud) authenticate(auth string) *user {
	for _, u := range c.users() {
		if auth == u.name+":"+u.password {
			return u
		}
	}
	return nil
}

func (c *Cloud) findUser(caller *user, id int) (*user, error) {
	for _, u := range c.users() {
		if u.id != id {
			continue
		}
		if u != caller && !caller.isAdmin() {
			return nil, caller.denied("Not authorized to perform USE USER [%d].", id)
		}
		return u, nil
	}
	return nil, missing("user", id)
}

func (c *Cloud) checkGroup(caller *user, id int) error {
	if id < 0 || id >= len(c.groups) {
		return missing("group", id)
	}
	if id != caller.group && !caller.isAdmin() {
		return caller.denied("Not authorized to perform USE GROUP [%d].", id)
	}
	return nil
}

func (c *Cloud) writeUser(d *document, u *user, extended bool) {
	d.element("USER", func() {
		d.fields("ID", u.id, "GID", u.group)
		d.ids("GROUPS", []int{u.group})
		d.fields("GNAME", c.groups[u.group], "NAME", u.name, "AUTH_DRIVER", "core", "ENABLED", 1, "TEMPLATE", "")
		if extended {
			writeLimits(d, "DEFAULT_USER_QUOTAS", u.quota, c.usedBy(u))
		}
	})
}

func (c *Cloud) writeGroup(d *document, id int, extended bool) {
	var quota, used Quota
	var members []int
	for _, u := range c.users() {
		if u.group == id {
			members = append(members, u.id)
			quota, used = u.groupQuota, c.usedBy(u)
		}
	}
	d.element("GROUP", func() {
		d.fields("ID", id, "NAME", c.groups[id], "TEMPLATE", "")
		d.ids("USERS", members)
		d.ids("ADMINS", nil)
		if extended {
			writeLimits(d, "DEFAULT_GROUP_QUOTAS", quota, used)
		}
	})
}

// writeQuotas writes the element that follows each entry of a user or group
// pool. It has an ID too, which a careless reader takes for an entry's.
func writeQuotas(d *document, id int) {
	d.element("QUOTAS", func() {
		d.fields("ID", id, "DATASTORE_QUOTA", "", "NETWORK_QUOTA", "", "VM_QUOTA", "", "IMAGE_QUOTA", "")
	})
}

func (c *Cloud) userInfo(q *call) (any, error) {
	id := q.int(0)
	if id == -1 {
		id = q.user.id
	}
	u, err := c.findUser(q.user, id)
	if err != nil {
		return nil, err
	}
	var d document
	c.writeUser(&d, u, true)
	return d.String(), nil
}

func (c *Cloud) groupInfo(q *call) (any, error) {
	id := q.int(0)
	if id == -1 {
		id = q.user.group
	}
	if err := c.checkGroup(q.user, id); err != nil {
		return nil, err
	}
	var d document
	c.writeGroup(&d, id, true)
	return d.String(), nil
}

func (c *Cloud) userPool(q *call) (any, error) {
	var d document
	d.element("USER_POOL", func() {
		for _, u := range c.users() {
			if q.fault != sim.EmptyList && (q.user.isAdmin() || u == q.user) {
				c.writeUser(&d, u, false)
				writeQuotas(&d, u.id)
			}
		}
	})
	return d.String(), nil
}

func (c *Cloud) groupPool(q *call) (any, error) {
	var d document
	d.element("GROUP_POOL", func() {
		for id := range slices.Backward(c.groups) {
			if q.fault != sim.EmptyList && c.checkGroup(q.user, id) == nil {
				c.writeGroup(&d, id, false)
				writeQuotas(&d, id)
			}
		}
	})
	return d.String(), nil
}

var restrictedVMPattern = regexp.MustCompile(`^(` +
	`DISK/(ORIGINAL_SIZE|SIZE_PREV|(TOTAL|READ|WRITE)_(BYTES|IOPS)_SEC(_MAX|_MAX_LENGTH)?|SIZE_IOPS_SEC)|` +
	`NIC(_ALIAS|_DEFAULT)?/(MAC|VLAN_ID|BRIDGE|FILTER.*|(IN|OUT)BOUND_.*)|NIC/(EXTERNAL|VLAN_TAGGED_ID)|` +
	`CONTEXT/FILES|RAW/DATA|(DEPLOY_ID|CPU_COST|MEMORY_COST|DISK_COST|EMULATOR)/)$`)

// restrictedInVM and restrictedInImage tell what only an administrator may set.
// The key is empty for an attribute that is no vector.
func (c *Cloud) restrictedInVM(name, key string) bool {
	path := name + "/" + key
	return restrictedVMPattern.MatchString(path) || c.options.RestrictedSerial && path == "DISK/SERIAL"
}

func restrictedInImage(name, _ string) bool { return name == "SOURCE" }

// setsRestricted returns the first attribute of t that the user may not set.
func (u *user) setsRestricted(t template, restricted func(name, key string) bool) string {
	if u.isAdmin() {
		return ""
	}
	for _, a := range t {
		if a.vector == nil && restricted(a.name, "") {
			return a.name
		}
		for _, key := range slices.Sorted(maps.Keys(a.vector)) {
			if restricted(a.name, key) {
				return key
			}
		}
	}
	return ""
}

// changesRestricted returns the name of an attribute whose restricted values
// differ between two templates. Dropping one is a change; repeating it is none.
func (u *user) changesRestricted(before, after template, restricted func(name, key string) bool) string {
	if u.isAdmin() {
		return ""
	}
	values := func(t template, name string) (found []string) {
		for _, a := range t {
			if a.name != name {
				continue
			}
			if a.vector == nil && restricted(name, "") {
				found = append(found, a.value)
			}
			for key, value := range a.vector {
				if restricted(name, key) {
					found = append(found, key+"="+strconv.Quote(value))
				}
			}
		}
		slices.Sort(found)
		return found
	}
	for _, a := range slices.Concat(before, after) {
		if !slices.Equal(values(before, a.name), values(after, a.name)) {
			return a.name
		}
	}
	return ""
}
