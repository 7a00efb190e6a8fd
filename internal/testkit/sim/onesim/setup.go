package onesim

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"
)

// SetQuota limits the regular user; see Options.Regular. No quota binds oneadmin.
func (c *Cloud) SetQuota(quota Quota) { c.core.Do(func() { c.regular.quota = quota }) }

// SetGroupQuota limits the regular user's group.
func (c *Cloud) SetGroupQuota(quota Quota) { c.core.Do(func() { c.regular.groupQuota = quota }) }

// AddSecurityGroup adds a security group, and returns its id.
func (c *Cloud) AddSecurityGroup(name string) (id int) {
	c.core.Do(func() { id, c.securityGroups = len(c.securityGroups), append(c.securityGroups, name) })
	return id
}

// SetState puts a VM in a state at once. It stays there, even if it is Pending.
func (c *Cloud) SetState(vmID string, state State) error {
	return c.withVM(vmID, func(v *vm) error {
		if v.state == cloning || v.state == cloningFailure {
			return fmt.Errorf("VM %s is in state %s: its disks do not exist", vmID, v.state)
		}
		if !v.placed && state != Pending && state != Hold {
			c.place(v)
		}
		v.enter(state)
		return nil
	})
}

// AddTemplate adds a template that everyone may use, and returns its id. The
// body is in either of oned's syntaxes.
func (c *Cloud) AddTemplate(name, body string) (id int, err error) {
	parsed, err := parseTemplate(body)
	if err != nil {
		return 0, fmt.Errorf("template %q: %w", name, err)
	}
	c.core.Do(func() {
		t := c.addTemplate(c.admin, name, parsed)
		t.mode[otherUse] = 1
		id = t.id
	})
	return id, nil
}

// AddNetwork adds a network that leases 10.0.<id>.10 and up, and returns its id.
func (c *Cloud) AddNetwork(name string) (id int) {
	c.core.Do(func() {
		id = len(c.networks)
		c.networks = append(c.networks, &network{name, [3]byte{10, byte(id >> 8), byte(id)}, map[byte]bool{}})
	})
	return id
}

// AddDatastore adds an image datastore with a DS_MAD, and returns its id. The first one's is "dummy".
// Its images count against the quota of datastore 1.
func (c *Cloud) AddDatastore(name, driver string) (id int) {
	const firstAdded = 100
	c.core.Do(func() {
		id = firstAdded + len(c.datastores) - 1
		c.datastores[id] = datastore{name, driver}
	})
	return id
}

// AddGroup adds a group of users, and returns its id.
func (c *Cloud) AddGroup(name string) (id int) {
	c.core.Do(func() { id, c.groups = len(c.groups), append(c.groups, name) })
	return id
}

// AddVMGroup adds a group for a VM's VMGROUP attribute, and returns its id.
func (c *Cloud) AddVMGroup(name string, roles ...string) (id int) {
	c.core.Do(func() { id, c.vmGroups = len(c.vmGroups), append(c.vmGroups, vmGroup{name, roles}) })
	return id
}

// SeedVMs adds n running VMs named seed-<id> and returns their ids. Each has
// 1 CPU, 1024 MiB of memory, 30 GiB of image 1 at vda, and 10 GiB of image 0 at
// vdb and at vdc. It fails if those images are gone or changed.
func (c *Cloud) SeedVMs(n int) (ids []string, err error) {
	c.core.Do(func() {
		for range n {
			var v *vm
			v, err = c.createVM(&call{user: c.client()}, template{
				{name: "NAME", value: fmt.Sprintf("seed-%d", c.nextVM)},
				{name: "CPU", value: "1"},
				{name: "MEMORY", value: "1024"},
				{name: "DISK", vector: vector{"IMAGE_ID": "1", "SIZE": "30720"}},
				{name: "DISK", vector: vector{"IMAGE_ID": "0", "SIZE": "10240"}},
				{name: "DISK", vector: vector{"IMAGE_ID": "0", "SIZE": "10240"}},
			}, true)
			if err != nil {
				return
			}
			v.template.remove("SUBMIT_ON_HOLD")
			c.place(v)
			v.enter(Running)
			ids = append(ids, strconv.Itoa(v.id))
		}
	})
	return ids, err
}

// LoadVM makes a live VM of the XML that one.vm.info returns, with its id,
// creation time, state and disks. The images that it uses must exist.
func (c *Cloud) LoadVM(info string) (vmID string, err error) {
	var root node
	if err := xml.Unmarshal([]byte(info), &root); err != nil {
		return "", fmt.Errorf("reading the VM: %w", err)
	}
	c.core.Do(func() { err = c.load(root) })
	return root.child("ID").Text, err
}

func (c *Cloud) load(root node) error {
	fields := vector{}
	for _, field := range slices.Concat(root.Children, root.child("PERMISSIONS").Children) {
		fields[field.XMLName.Local] = field.Text
	}
	id, state := fields.int("ID"), State(fields.int("STATE"))
	if state == State(active.major()) {
		state = active + State(fields.int("LCM_STATE"))
	}
	switch {
	case root.XMLName.Local != "VM" || id < 0:
		return fmt.Errorf("the document is a %s, not a VM with an id", root.XMLName.Local)
	case c.vms[id] != nil:
		return fmt.Errorf("VM %d exists already", id)
	case state.String() == "" || state == done:
		return fmt.Errorf("VM %d cannot be loaded in state %s/%s", id, fields["STATE"], fields["LCM_STATE"])
	}
	owner, err := c.findUser(c.admin, fields.int("UID"))
	if err == nil {
		err = c.checkGroup(c.admin, fields.int("GID"))
	}
	if err != nil {
		return fmt.Errorf("owner of VM %d: %w", id, err)
	}
	v := &vm{
		object: c.newObject("VM", id, fields["NAME"], owner), state: state, deployID: fields["DEPLOY_ID"],
		template: root.child("TEMPLATE").template(true), userTemplate: root.child("USER_TEMPLATE").template(true),
		placed: len(root.child("HISTORY_RECORDS").Children) > 0, nextStart: start{prolog: prolog, boot: boot},
	}
	v.group, v.created = fields.int("GID"), int64(fields.int("STIME"))
	for i, name := range modeNames {
		v.mode[i] = bit(fields[name] == "1")
	}
	var disks []*disk
	for _, attributes := range v.template.vectors("DISK") {
		d := &disk{vector: attributes, image: c.images[attributes.int("IMAGE_ID")]}
		if !isVolatile(attributes) && (d.image == nil || d.image.phase != imageReady) {
			return fmt.Errorf("VM %d uses image %s, which is missing or not ready", id, attributes["IMAGE_ID"])
		}
		if d.image != nil && (d.persistent() != d.image.persistent || d.persistent() && d.image.holds > 0) {
			return fmt.Errorf("VM %d uses image %d, which differs in persistence or is taken", id, d.image.id)
		}
		disks = append(disks, d)
	}
	v.template.remove("DISK")
	for _, d := range disks {
		c.addDisk(v, d)
	}
	v.markBootDisk()
	for _, nic := range v.template.vectors("NIC", "NIC_ALIAS") {
		if n, host := c.leaseOf(nic); n != nil {
			n.leased[host] = true
		}
	}
	c.vms[id], c.nextVM = v, max(c.nextVM, id+1)
	return nil
}

// Stored is a template as the cloud holds it, with secrets in the clear. A name
// can repeat, so each has a list.
type Stored struct {
	Values  map[string][]string
	Vectors map[string][]map[string]string
}

// VMTemplates returns a VM's TEMPLATE and USER_TEMPLATE as they are now.
func (c *Cloud) VMTemplates(vmID string) (system, user Stored, err error) {
	c.core.Do(func() {
		if v := c.vmByText(vmID); v != nil {
			system, user = stored(v.fullTemplate()), stored(v.userTemplate)
		} else {
			err = fmt.Errorf("VM %q does not exist", vmID)
		}
	})
	return system, user, err
}

func stored(t template) Stored {
	s := Stored{map[string][]string{}, map[string][]map[string]string{}}
	for _, a := range t.clone() {
		if a.vector == nil {
			s.Values[a.name] = append(s.Values[a.name], a.value)
		} else {
			s.Vectors[a.name] = append(s.Vectors[a.name], a.vector)
		}
	}
	return s
}
