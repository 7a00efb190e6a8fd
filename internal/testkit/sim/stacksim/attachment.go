package stacksim

import (
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var attachmentRoutes = []route{
	{"POST servers/*/os-volume_attachments", sim.AttachDisk, 0, wrapped("volumeAttachment",
		required("volumeId", uuidText), optional("device", nullable(deviceText)), optional("tag", tagText).when(from(49)),
		optional("delete_on_termination", boolean).when(from(79))), onServer((*Cloud).attach)},
	{"GET servers/*/os-volume_attachments", sim.Read, 0, nil, onServer(func(c *Cloud, q *call, s *server) *answer {
		return c.unordered(q, "volumeAttachments", each(s.volumeMappings(), q.showAttachment))
	})},
	{"GET servers/*/os-volume_attachments/*", sim.Read, 0, nil, onServer(func(_ *Cloud, q *call, s *server) *answer {
		if m := s.mappingOf(q.args[1]); m != nil {
			return ok(doc{"volumeAttachment": q.showAttachment(m)})
		}
		return notAttached(s, q.args[1])
	})},
	{"PUT servers/*/os-volume_attachments/*", sim.ModifyDisk, 0, wrapped("volumeAttachment",
		required("volumeId", uuidText), optional("delete_on_termination", boolean).when(from(85)),
		optional("device", nullable(deviceText)).when(from(85)), optional("tag", tagText).when(from(85)),
		optional("serverId", uuidText).when(from(85)), optional("id", uuidText).when(from(85))),
		onServer((*Cloud).updateAttachment)},
	{"DELETE servers/*/os-volume_attachments/*", sim.DetachDisk, 0, nil, onServer((*Cloud).detach)},
}

func attachableStates(version int) []string {
	states := []string{"active", "paused", "stopped", "resized"}
	if version >= 20 {
		states = append(states, "shelved", "shelved_offloaded")
	}
	return states
}

func notAttached(s *server, volumeID string) *answer {
	return notFound("Instance %s is not attached to volume %s", s.id, volumeID)
}

// fromCinder is a refusal of Cinder's as Nova passes it on.
func fromCinder(prefix, refusal string) *answer {
	return badRequest("%sInvalid input received: Invalid volume: %s (HTTP 400) (Request-ID: %s)", prefix, refusal, newRequestID())
}

func (q *call) attachmentBasics(m *mapping) doc {
	d := doc{"id": m.volume.id, "volumeId": m.volume.id, "serverId": m.server.id, "device": orNull(m.device)}
	q.since(70, d, doc{"tag": orNull(m.tag)})
	q.since(79, d, doc{"delete_on_termination": m.deleteOnTermination})
	return d
}

func (q *call) showAttachment(m *mapping) doc {
	d := q.attachmentBasics(m)
	if q.version >= 89 {
		delete(d, "id")
		d["attachment_id"], d["bdm_uuid"] = m.attachmentID, m.id
	}
	return d
}

func checkReservable(q *call, v *volume) *answer {
	allowed := []string{"available", "downloading"}
	if v.kind.multiattach {
		if q.version < 60 {
			return badRequest("Multiattach volumes are only supported starting with compute API version 2.60.")
		}
		allowed = []string{"available", "in-use", "downloading"}
	}
	if !v.is(allowed...) {
		return fromCinder("", "Volume "+v.id+" status must be "+strings.Join(allowed, " or ")+
			" to reserve, but the current status is "+v.status+".")
	}
	return nil
}

func (c *Cloud) attach(q *call, s *server) *answer {
	asked := q.body.doc("volumeAttachment")
	if refusal := s.idleIn("attach_volume", attachableStates(q.version)...); refusal != nil {
		return refusal
	}
	v := find(q, c.volumes, asked.text("volumeId"))
	device, free := s.nameFor(asked.text("device"), "")
	switch {
	case v == nil:
		return noVolume(asked.text("volumeId"))
	case !v.kind.multiattach && len(v.mappings) > 0:
		return badRequest("Invalid volume: volume %s is already attached to instances: %s", v.id, v.mappings[0].server.id)
	case s.mappingOf(v.id) != nil:
		return badRequest("Invalid volume: volume %s already attached", v.id)
	case s.state == "shelved_offloaded" && asked.has("tag"):
		return badRequest("Tagged volume attachment is not supported for shelved-offloaded instances.")
	case s.state == "shelved_offloaded" && v.kind.multiattach:
		return badRequest("Attaching multiattach volumes is not supported for shelved-offloaded instances.")
	case c.options.NoDeviceTags && asked.has("tag"):
		return badRequest("Tagged volume attachment is not supported for this server instance.")
	case c.options.NoCrossZoneAttach && v.zone != s.zone():
		return badRequest("Invalid volume: Instance %s and volume %s are not in the same availability_zone. "+
			"Instance is in %s. Volume is in %s", s.id, v.id, s.zone(), v.zone)
	case !free:
		return conflict("The supplied device path (%s) is in use.", asked.text("device"))
	}
	if refusal := checkReservable(q, v); refusal != nil {
		return refusal
	}
	m := newMapping(s, "volume", -1)
	m.device, m.tag, m.deleteOnTermination = device, asked.text("tag"), asked.flag("delete_on_termination")
	s.mappings = append(s.mappings, m)
	c.reserve(m, v)

	j := q.job(sim.AttachDisk)
	a := c.begin(s, q.owner, j, "attach_volume", "compute_attach_volume")
	c.core.Later(j.kind, func() {
		if m.link != reserved {
			return
		}
		c.setStatus(v, "attaching")
		c.drive(j, "attach", s.metadata, func(failure string) {
			if m.link == reserved && failure == "" {
				c.complete(m)
				c.finish(a, "")
				return
			}
			c.release(m)
			c.core.Later(j.kind, func() {
				c.forget(m)
				c.finish(a, failure)
			})
		})
	})
	return ok(doc{"volumeAttachment": q.attachmentBasics(m)})
}

func (c *Cloud) detach(q *call, s *server) *answer {
	m := s.mappingOf(q.args[1])
	switch {
	case find(q, c.volumes, q.args[1]) == nil:
		return noVolume(q.args[1])
	case m == nil:
		return notAttached(s, q.args[1])
	case m.bootIndex == 0:
		return badRequest("Cannot detach a root device volume")
	}
	if refusal := s.idleIn("detach_volume", attachableStates(q.version)...); refusal != nil {
		return refusal
	}
	v := m.volume
	if s.state == "shelved_offloaded" {
		// With no host to ask, Nova cleans up as for a deleted server, and obeys delete_on_termination.
		c.release(m)
		c.forget(m)
		if m.deleteOnTermination && v.deletable(false) {
			c.removeVolume(v)
		}
		c.finish(c.begin(s, q.owner, q.job(sim.DetachDisk), "detach_volume", "api_detach_volume"), "")
		return accepted(nil)
	}
	if !v.is("in-use") || m.link != attached {
		return fromCinder("Invalid volume: ", "Unable to detach volume. Volume status must be 'in-use' and attach_status must be 'attached' to detach.")
	}
	c.setStatus(v, "detaching")

	j := q.job(sim.DetachDisk)
	a := c.begin(s, q.owner, j, "detach_volume", "compute_detach_volume")
	c.drive(j, "detach", s.metadata, func(failure string) {
		// A virtio disk leaves only when the guest gives it up, and Nova's wait for that runs out.
		if s.state == "paused" && strings.HasPrefix(m.device, "/dev/vd") {
			failure = "Device detach failed for " + strings.TrimPrefix(m.device, "/dev/")
		}
		if v.sticksDetach {
			v.sticksDetach = false
			c.finish(a, sim.FailureText)
			return
		}
		if failure != "" && m.link == attached {
			c.setStatus(v, "in-use")
			c.finish(a, failure)
			return
		}
		c.release(m)
		c.core.Later(j.kind, func() {
			if s.strandsDetach {
				s.strandsDetach = false
				c.finish(a, sim.FailureText)
				return
			}
			c.forget(m)
			c.finish(a, "")
		})
	})
	return accepted(nil)
}

// updateAttachment changes delete_on_termination. Any other use of the call
// swaps volumes, which only Cinder may ask for.
func (c *Cloud) updateAttachment(q *call, s *server) *answer {
	asked := q.body.doc("volumeAttachment")
	if q.version < 85 || asked.text("volumeId") != q.args[1] {
		return forbidden("os_compute_api:os-volumes-attachments:swap")
	}
	m := s.mappingOf(q.args[1])
	if m == nil {
		return notFound("No volume Block Device Mapping with id %s.", q.args[1])
	}
	for key, fixed := range map[string]string{"device": m.device, "tag": m.tag, "serverId": s.id, "id": m.volume.id} {
		if asked.has(key) && asked.text(key) != fixed {
			return badRequest("The %s property is not mutable", key)
		}
	}
	if asked.has("delete_on_termination") {
		m.deleteOnTermination = asked.flag("delete_on_termination")
	}
	return accepted(nil)
}
