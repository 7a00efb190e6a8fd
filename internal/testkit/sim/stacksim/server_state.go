package stacksim

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// ServerState is a condition in which [Cloud.SetServerState] leaves a server.
type ServerState string

// All but Migrating are values of Nova's vm_state.
const (
	Active       ServerState = "active"
	Stopped      ServerState = "stopped"
	Paused       ServerState = "paused"
	Suspended    ServerState = "suspended"
	Rescued      ServerState = "rescued"
	Shelved      ServerState = "shelved" // and still on its host, on a cloud that offloads late or never
	Offloaded    ServerState = "shelved_offloaded"
	VerifyResize ServerState = "resized" // after a cold migration, which keeps the flavor
	Failed       ServerState = "error"
	Migrating    ServerState = "migrating" // a live migration, which lasts until the state is set again
)

// SetServerState puts a server in a state at once, as somebody outside Terraform would.
func (c *Cloud) SetServerState(serverID string, state ServerState) error {
	return with(c, "server", c.servers, serverID, func(s *server) error {
		if s.launched.IsZero() || s.dying() {
			return fmt.Errorf("server %s is %s", s.id, s.state)
		}
		if s.state == "shelved_offloaded" {
			c.reconnectVolumes(s)
		}
		switch state {
		case Migrating:
			c.setState(s, "active", "migrating")
		case Offloaded:
			c.offload(s)
		case VerifyResize:
			s.resizedFrom.state, s.resizedFrom.flavor = "active", s.flavor
			c.setState(s, "resized", "")
		default:
			c.setState(s, string(state), "")
		}
		return nil
	})
}

// SetServerLock locks or unlocks a server. A lock does not hold for an administrator.
func (c *Cloud) SetServerLock(serverID string, locked bool) error {
	return with(c, "server", c.servers, serverID, func(s *server) error {
		s.locked = locked
		return nil
	})
}

// heedsLock reports whether a request about a server is one that its lock refuses.
// The name, tags, security groups and delete_on_termination stay open to change.
func (q *call) heedsLock() bool {
	_, below, _ := strings.Cut(q.URL.Path, "/servers/"+q.args[0])
	collection, _, _ := strings.Cut(strings.TrimPrefix(below, "/"), "/")
	switch {
	case q.admin, q.Method == http.MethodGet, collection == "tags":
		return false
	case collection == "action":
		open := []string{"lock", "unlock", "addSecurityGroup", "removeSecurityGroup", "createImage"}
		return !slices.ContainsFunc(open, q.body.has)
	}
	return collection == "metadata" || q.Method != http.MethodPut
}

func setLock(locked bool) handler {
	return onServer(func(_ *Cloud, _ *call, s *server) *answer {
		s.locked = locked
		return accepted(nil)
	})
}

// offload takes a shelved server from its host. Of the local disks, only the
// root is saved. Its volumes go back to "reserved", and show no attachment.
func (c *Cloud) offload(s *server) {
	c.setState(s, "shelved_offloaded", "")
	c.renewLocalDisks(s, func(m *mapping) bool { return m.bootIndex != 0 })
	for _, m := range s.volumeMappings() {
		if m.link == attached {
			m.link = reserved
			c.setStatus(m.volume, m.volume.restingStatus())
		}
	}
}

func (c *Cloud) reconnectVolumes(s *server) {
	for _, m := range s.volumeMappings() {
		if m.link == reserved {
			c.complete(m)
		}
	}
}

// shelve offloads at once, as Nova does by default.
func (c *Cloud) shelve(q *call, s *server) *answer {
	from := []string{"active", "stopped", "paused", "suspended"}
	return c.run(q, s, transition{sim.StopVM, "shelve", from, "shelving", "shelved"}, func() {
		s.task = "shelving_offloading"
		c.core.Later(sim.StopVM, func() {
			if !s.dying() {
				c.offload(s)
			}
		})
	})
}

func (c *Cloud) shelveOffload(q *call, s *server) *answer {
	if !q.admin {
		return forbidden("os_compute_api:os-shelve:shelve_offload")
	}
	t := transition{sim.StopVM, "shelveOffload", []string{"shelved"}, "shelving_offloading", "shelved"}
	return c.run(q, s, t, func() { c.offload(s) })
}

func (c *Cloud) unshelve(q *call, s *server) *answer {
	t := transition{sim.StartVM, "unshelve", []string{"shelved", "shelved_offloaded"}, "unshelving", "active"}
	return c.run(q, s, t, func() { c.reconnectVolumes(s) })
}

func (c *Cloud) rescue(q *call, s *server) *answer {
	if root := s.root(); root != nil && root.volume != nil && q.version < 87 {
		return badRequest("Instance %s cannot be rescued: Cannot rescue a volume-backed instance", s.id)
	}
	t := transition{sim.StopVM, "rescue", []string{"active", "stopped", "error"}, "rescuing", "rescued"}
	if started := c.run(q, s, t, func() {}); started.refusal != "" {
		return started
	}
	return ok(doc{"adminPass": rand.Text()[:12]})
}
