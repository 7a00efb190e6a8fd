package stacksim

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/google/uuid"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// Token returns a new token of User's, scoped to Project.
func (c *Cloud) Token() (id string) {
	c.core.Do(func() { id = c.issue(&token{users[0], projects[0], "password", c.core.Now()}) })
	return id
}

// ExpireTokens ends every token issued so far.
func (c *Cloud) ExpireTokens() { c.core.Do(func() { clear(c.tokens) }) }

// SetQuota limits each project.
func (c *Cloud) SetQuota(quota Quota) { c.core.Do(func() { c.quota = quota }) }

// CreateBody returns the whole body of the request that created a server,
// volume or floating IP, even one since deleted, or nil if no request did.
func (c *Cloud) CreateBody(id string) (body map[string]any) {
	c.core.Do(func() {
		if json.Unmarshal(c.creates[id], &body) != nil {
			body = nil
		}
	})
	return body
}

// SetVolumeStatus forces a status on a volume. The empty status stands for
// "available" or "in-use", whichever its attachments call for.
func (c *Cloud) SetVolumeStatus(volumeID, status string) error {
	return with(c, "volume", c.volumes, volumeID, func(v *volume) error {
		if status == "" {
			status = v.restingStatus()
		}
		c.setStatus(v, status)
		return nil
	})
}

// ResetVolumes does an administrator's repair to every volume that is stuck
// in error_extending or error_deleting.
func (c *Cloud) ResetVolumes() {
	c.core.Do(func() {
		for _, v := range c.volumes {
			if v.is("error_extending", "error_deleting") {
				c.setStatus(v, v.restingStatus())
			}
		}
	})
}

// StrandNextDetach makes a server's next detach fail halfway: Cinder frees
// the volume, but Nova keeps its record and still obeys delete_on_termination.
func (c *Cloud) StrandNextDetach(serverID string) error {
	return with(c, "server", c.servers, serverID, func(s *server) error {
		s.strandsDetach = true
		return nil
	})
}

// AddBackup backs a volume up, and returns the backup's id.
func (c *Cloud) AddBackup(volumeID string) (id string, err error) {
	err = with(c, "volume", c.volumes, volumeID, func(v *volume) error {
		b := &backup{c.newRecord(v.owner), v.gib, v.contents, maps.Clone(v.metadata)}
		id, c.backups[b.id] = b.id, b
		return nil
	})
	return id, err
}

// AddNetwork gives Project a network with one IPv4 or IPv6 subnet, and returns
// its id. Servers must then name their networks. It panics on a malformed CIDR.
func (c *Cloud) AddNetwork(name, cidr string) string {
	n := &network{named: named{uuid.NewString(), name}, project: ProjectID, subnets: []*subnet{newSubnet(uuid.NewString(), name, cidr)}}
	c.core.Do(func() { c.networks = append(c.networks, n) })
	return n.id
}

// SeedVMs adds running lab.small servers to Project without any request, and
// returns their ids. They are named seeded-0 and so on, and each has a port on
// "private" and three volumes that die with it: 2 GiB from lab-image to boot
// from, and blank ones of 3 and 4 GiB.
func (c *Cloud) SeedVMs(count int) (ids []string) {
	c.core.Do(func() {
		for i := range count {
			name := fmt.Sprintf("seeded-%d", i)
			s := &server{record: c.newRecord(owner{ProjectID, UserID, c.options.Regions[0]}), name: name, hostname: name,
				flavor: flavors[0], metadata: map[string]string{}, tags: tagSet(nil), state: "active", placed: true, launched: c.core.Now()}
			if _, refusal := c.plugIn(s, plug{network: c.networks[0]}, securityGroups[:1]); refusal != nil {
				panic("stacksim: " + refusal.refusal)
			}
			root := newMapping(s, "image", 0)
			root.image = images[0]
			for at, m := range []*mapping{root, newMapping(s, "blank", -1), newMapping(s, "blank", -1)} {
				m.mib, m.deleteOnTermination = int64(2+at)<<10, true
				v := c.volumeFor(m)
				v.bootable = m == root
				c.attachAtOnce(m, v)
			}
			c.finish(c.begin(s, s.owner, job{kind: sim.CreateVM, requestID: newRequestID()}, "create", "compute__do_build_and_run_instance"), "")
			c.servers[s.id], ids = s, append(ids, s.id)
		}
	})
	return ids
}
