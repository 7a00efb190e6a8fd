package stacksim

import (
	"cmp"
	"crypto/rand"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// rebuild destroys the data on local disks, and from 2.93 on a root volume too.
// Nova shows the new image from the start, and goes on doing so if the work fails.
func (c *Cloud) rebuild(q *call, s *server) *answer {
	asked := q.body.doc("rebuild")
	i := byID(c.images, asked.text("imageRef"))
	if refusal := checkRebuild(q, s, i); refusal != nil {
		return refusal
	}
	root, before, reimage := s.root(), s.image, q.version >= 93
	j := q.job(sim.OtherWrite)
	a := c.begin(s, q.owner, j, "rebuild", "compute_rebuild_instance")
	if root.local {
		s.image = i
	}
	c.setState(s, s.state, "rebuilding")
	c.drive(j, "rebuild", s.metadata, func(failure string) {
		if reimage && !root.local && (c.maxVolume < 68 || i.checkVolume(root.gib()) != nil) {
			failure = "Failed to rebuild volume backed instance."
		}
		c.finish(a, failure)
		switch {
		case s.dying():
		case j.vanishes():
			s.image = before
			c.setState(s, s.state, "")
		case failure != "":
			s.fault = failure
			c.setState(s, "error", "")
		default:
			c.respawn(s, i, reimage)
		}
	})

	s.name = cmp.Or(asked.text("name"), s.name)
	if asked.has("metadata") {
		s.metadata = asked.textMap("metadata")
	}
	shown := c.showServer(q, s)
	shown["adminPass"] = cmp.Or(asked.text("adminPass"), rand.Text()[:12])
	return accepted(doc{"server": shown})
}

func checkRebuild(q *call, s *server, i *image) *answer {
	switch refusal := s.idleIn("rebuild", "active", "stopped", "error"); {
	case refusal != nil:
		return refusal
	case s.launched.IsZero():
		return conflict("Instance %s is not ready", s.id)
	case i == nil:
		return badRequest("Cannot find image for rebuild")
	case !s.root().local && s.root().volume.image != i && q.version < 93:
		return badRequest("Image %s is unacceptable: Unable to rebuild with a different image for a volume-backed server.", i.id)
	}
	for _, m := range s.volumeMappings() {
		if v := m.volume; !v.is("in-use") {
			return badRequest("Invalid volume: volume '%s' status must be 'in-use'. Currently in '%s' status", v.id, v.status)
		}
	}
	return i.checkBoot(s.flavor, s.root())
}

func (c *Cloud) respawn(s *server, i *image, reimage bool) {
	if s.running() {
		s.stops++
	}
	c.renewLocalDisks(s, func(*mapping) bool { return true })
	if root := s.root(); reimage && !root.local {
		root.volume.image, root.volume.bootable, root.volume.contents = i, true, ""
	}
	s.launched = c.core.Now()
	if s.state == "stopped" {
		c.setState(s, "stopped", "")
	} else {
		c.setState(s, "active", "")
	}
}
