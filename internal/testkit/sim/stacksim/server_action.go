package stacksim

import (
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var actionRoutes = []route{
	simple("os-stop", transition{sim.StopVM, "stop", []string{"active", "error"}, "powering-off", "stopped"}),
	simple("os-start", transition{sim.StartVM, "start", []string{"stopped"}, "powering-on", "active"}),
	simple("pause", transition{sim.StopVM, "pause", []string{"active"}, "pausing", "paused"}),
	simple("unpause", transition{sim.StartVM, "unpause", []string{"paused"}, "unpausing", "active"}),
	simple("suspend", transition{sim.StopVM, "suspend", []string{"active"}, "suspending", "suspended"}),
	simple("resume", transition{sim.StartVM, "resume", []string{"suspended"}, "resuming", "active"}),
	simple("unrescue", transition{sim.StartVM, "unrescue", []string{"rescued"}, "unrescuing", "active"}),
	{"POST servers/*/action rescue", sim.StopVM, 0, nil, onServer((*Cloud).rescue)},
	{"POST servers/*/action lock", sim.OtherWrite, 0, nil, setLock(true)},
	{"POST servers/*/action unlock", sim.OtherWrite, 0, nil, setLock(false)},
	{"POST servers/*/action shelveOffload", sim.StopVM, 0, nil, onServer((*Cloud).shelveOffload)},
	{"POST servers/*/action unshelve", sim.StartVM, 0, nil, onServer((*Cloud).unshelve)},
	{"POST servers/*/action shelve", sim.StopVM, 0, nil, onServer((*Cloud).shelve)},
	{"POST servers/*/action reboot", sim.StopVM, 0, wrapped("reboot", required("type", oneOf("HARD", "SOFT", "hard", "soft"))),
		onServer(func(c *Cloud, q *call, s *server) *answer {
			return c.run(q, s, transition{sim.StopVM, "reboot", []string{"active"}, "rebooting", "active"}, func() { s.stops++ })
		})},
	{"POST servers/*/action changePassword", sim.OtherWrite, 0, wrapped("changePassword", required("adminPass", anyText)),
		onServer(func(c *Cloud, q *call, s *server) *answer {
			if refusal := s.idleIn("changePassword", "active"); refusal != nil {
				return refusal
			}
			c.finish(c.begin(s, q.owner, q.job(sim.OtherWrite), "changePassword", "compute_set_admin_password"), "")
			return accepted(nil)
		})},
	{"POST servers/*/action forceDelete", sim.DeleteVM, 0, nil, onServer(func(c *Cloud, q *call, s *server) *answer {
		c.deleteServer(q, s)
		return accepted(nil)
	})},
	{"POST servers/*/action resize", sim.ResizeVM, 0,
		wrapped("resize", required("flavorRef", anything), optional("OS-DCF:diskConfig", oneOf("AUTO", "MANUAL"))),
		onServer((*Cloud).resize)},
	{"POST servers/*/action confirmResize", sim.OtherWrite, 0, nil, onServer((*Cloud).confirmResize)},
	{"POST servers/*/action revertResize", sim.ResizeVM, 0, nil, onServer(func(c *Cloud, q *call, s *server) *answer {
		t := transition{sim.ResizeVM, "revertResize", []string{"resized"}, "resize_reverting", s.resizedFrom.state}
		return c.run(q, s, t, func() {
			s.setFlavor(s.resizedFrom.flavor)
			c.fitLocalDisks(s)
		})
	})},
	{"POST servers/*/action rebuild", sim.OtherWrite, 0, wrapped("rebuild", required("imageRef", uuidText),
		optional("name", nameText), optional("adminPass", anyText), optional("metadata", metadataMap),
		optional("personality", personalitySchema).when(below(57)), optional("user_data", nullable(base64Text)).when(from(57))),
		onServer((*Cloud).rebuild)},
}

// transition is a task that takes a server from one state to another.
type transition struct {
	kind     sim.Kind
	name     string
	from     []string
	task, to string
}

func simple(key string, t transition) route {
	return route{"POST servers/*/action " + key, t.kind, 0, nil, onServer(func(c *Cloud, q *call, s *server) *answer {
		return c.run(q, s, t, func() {})
	})}
}

// run starts a transition, and calls done if it succeeds. If it fails, the
// server silently stays as it was.
func (c *Cloud) run(q *call, s *server, t transition, done func()) *answer {
	if refusal := s.idleIn(t.name, t.from...); refusal != nil {
		return refusal
	}
	if s.launched.IsZero() {
		return conflict("Instance %s is not ready", s.id)
	}
	j := q.job(t.kind)
	a := c.begin(s, q.owner, j, t.name, "compute_"+t.name+"_instance")
	c.setState(s, s.state, t.task)
	c.drive(j, "", nil, func(failure string) {
		c.finish(a, failure)
		switch {
		case s.dying():
		case failure != "":
			c.setState(s, s.state, "")
		default:
			if s.running() && t.to != "active" {
				s.stops++
			}
			c.setState(s, t.to, "")
			done()
		}
	})
	return accepted(nil)
}

func (c *Cloud) renewLocalDisks(s *server, which func(*mapping) bool) {
	for _, m := range s.mappings {
		if m.disk != nil && which(m) {
			delete(c.disks, m.disk.identity)
			m.disk = c.newDisk(disk{local: m})
		}
	}
}

func (s *server) setFlavor(f *flavor) {
	s.flavor = f
	if root := s.root(); root.local {
		root.mib = f.rootGiB << 10
	}
}

// fitLocalDisks follows libvirt after a resize: swap is made anew at the flavor's size,
// and an ephemeral disk appears where there was none, but never grows.
func (c *Cloud) fitLocalDisks(s *server) {
	add := func(mib int64, swap bool) {
		m := localMapping(s, "blank", -1, mib)
		m.swap, m.disk = swap, c.newDisk(disk{local: m})
		m.device, _ = s.nameFor("", "")
		s.mappings = append(s.mappings, m)
	}
	if swap := first(s.mappings, func(m *mapping) bool { return m.swap }); swap != nil {
		c.forget(swap)
	}
	ephemeral := first(s.mappings, func(m *mapping) bool { return m.local && m.source == "blank" })
	if ephemeral == nil && s.flavor.ephemeralGiB > 0 {
		add(s.flavor.ephemeralGiB<<10, false)
	}
	if s.flavor.swapMiB > 0 {
		add(s.flavor.swapMiB, true)
	}
}

func (c *Cloud) resize(q *call, s *server) *answer {
	ref := q.body.doc("resize").text("flavorRef")
	f := byID(flavors, ref)
	switch refusal := s.idleIn("resize", "active", "stopped"); {
	case refusal != nil:
		return refusal
	case f == nil:
		return badRequest("Invalid flavorRef provided.")
	case f == s.flavor:
		return badRequest("When resizing, instances must change flavor!")
	}
	if refusal := c.checkServerQuota(s.owner, 0, f.vcpus-s.flavor.vcpus, f.ramMiB-s.flavor.ramMiB); refusal != nil {
		return refusal
	}
	j := q.job(sim.ResizeVM)
	a := c.begin(s, q.owner, j, "resize", "compute_prep_resize")
	c.setState(s, s.state, "resize_prep")
	c.drive(j, "", nil, func(failure string) {
		// The lab's stub hypervisor would shrink a local disk. No real one does.
		if s.dying() {
			return
		} else if s.root().local && f.rootGiB < s.flavor.rootGiB || f.ephemeralGiB < s.flavor.ephemeralGiB {
			failure = "Resize error: Unable to resize disk down."
		}
		if failure != "" {
			c.setState(s, s.state, "")
			c.finish(a, failure)
			return
		}
		if s.running() {
			s.stops++
		}
		c.setState(s, s.state, "resize_migrating")
		c.core.Later(j.kind, func() {
			if !s.dying() {
				s.resizedFrom.state, s.resizedFrom.flavor = s.state, s.flavor
				s.setFlavor(f)
				c.fitLocalDisks(s)
				c.setState(s, "resized", "")
				c.finish(a, "")
			}
		})
	})
	return accepted(nil)
}

// confirmResize sets no task, so the server shows VERIFY_RESIZE a while longer.
func (c *Cloud) confirmResize(q *call, s *server) *answer {
	if refusal := s.idleIn("confirmResize", "resized"); refusal != nil {
		return refusal
	}
	if slices.ContainsFunc(s.actions, func(a *action) bool { return a.name == "confirmResize" && a.finished.IsZero() }) {
		return badRequest("Instance has not been resized.")
	}
	j := q.job(sim.ResizeVM)
	a := c.begin(s, q.owner, j, "confirmResize", "compute_confirm_resize")
	c.drive(j, "", nil, func(failure string) {
		if c.finish(a, failure); failure == "" && s.task == "" && s.state == "resized" {
			c.setState(s, s.resizedFrom.state, "")
		}
	})
	return noContent()
}
