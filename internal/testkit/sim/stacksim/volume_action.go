package stacksim

import (
	"cmp"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var volumeActionRoutes = []route{
	{"POST volumes/*/action os-extend", sim.GrowDisk, 0,
		wrapped("os-extend", required("new_size", integerFrom(1))), onVolume((*Cloud).extend)},
	{"POST volumes/*/action os-retype", sim.ModifyDisk, 0,
		wrapped("os-retype", required("new_type", anyText), optional("migration_policy", nullable(oneOf("on-demand", "never")))),
		onVolume((*Cloud).retype)},
	{"POST volumes/*/action os-set_bootable", sim.ModifyDisk, 0,
		wrapped("os-set_bootable", required("bootable", boolean)), onVolume(func(_ *Cloud, q *call, v *volume) *answer {
			v.bootable = q.body.doc("os-set_bootable").flag("bootable")
			return ok(nil)
		})},
	{"POST volumes/*/action os-reset_status", sim.OtherWrite, 0,
		wrapped("os-reset_status", required("status", oneOf("available", "in-use", "error", "creating", "deleting",
			"error_deleting", "attaching", "detaching", "maintenance")), optional("attach_status", oneOf("attached", "detached"))),
		onVolume((*Cloud).resetStatus)},
}

func (c *Cloud) extend(q *call, v *volume) *answer {
	size := q.body.doc("os-extend").number("new_size")
	online := v.is("in-use") && q.version >= 42
	switch {
	case online && c.options.ForbidOnlineExtend && !q.admin:
		return forbidden("volume:extend_attached_volume")
	case size <= v.gib:
		return badRequest("Invalid input received: New size for extend must be greater than current size. (current: %d, extended: %d).", v.gib, size)
	case !online && !v.is("available"):
		return badRequest("Invalid volume: Volume %s status must be '{'status': 'available'}' to extend, currently %s.", v.id, v.status)
	}
	if refusal := c.checkQuota(v.owner, v.kind, 0, size-v.gib, size); refusal != nil {
		return refusal
	}
	j := q.job(sim.GrowDisk)
	c.setStatus(v, "extending")
	v.reservedGiB = size - v.gib
	if j.vanishes() || size > backendGiB || online && c.options.NoOnlineExtend {
		c.core.Later(j.kind, func() {
			v.reservedGiB = 0
			c.setStatus(v, v.restingStatus())
			c.tell(&v.record, j, noBackendToExtend)
		})
		return accepted(nil)
	}
	c.drive(j, "extend", v.metadata, func(failure string) {
		v.reservedGiB = 0
		if failure != "" || online && c.options.GenericNFS {
			c.setStatus(v, "error_extending")
			c.tell(&v.record, j, driverFailedExtend)
			return
		}
		v.gib = max(v.gib, size)
		c.setStatus(v, v.restingStatus())
		for _, m := range v.attachments() {
			c.core.Later(j.kind, func() { c.extendInGuest(m, j) })
		}
	})
	return accepted(nil)
}

// extendInGuest is Nova's part, which begins after Cinder has shown success,
// under a request id of its own.
func (c *Cloud) extendInGuest(m *mapping, extend job) {
	s := m.server
	if c.maxCompute < 51 || s.state == "shelved_offloaded" {
		c.tell(&m.volume.record, extend, computeFailedExtend)
		return
	}
	j := job{kind: sim.GrowDisk, requestID: newRequestID()}
	a := c.begin(s, owner{project: serviceProjectID, user: serviceUserID}, j, "extend_volume", "compute_extend_volume")
	c.drive(j, "extend", s.metadata, func(failure string) { c.finish(a, failure) })
}

func (c *Cloud) retype(q *call, v *volume) *answer {
	asked := q.body.doc("os-retype")
	kind := byIDOrName(volumeTypes, asked.text("new_type"))
	switch {
	case kind == nil:
		return noVolumeType(asked.text("new_type"))
	case kind.multiattach != v.kind.multiattach && !v.is("available"):
		return badRequest("Invalid input received: Invalid volume_type passed, retypes affecting multiattach are only allowed "+
			"on available volumes, the specified volume however currently has a status of: %s.", v.status)
	case kind == v.kind, !v.is("available", "in-use"), v.groupID != "", v.is("in-use") && kind.qosID != v.kind.qosID:
		return badRequest("Invalid volume: Retype needs volume to be in available or in-use state, not be part of an active " +
			"migration or a consistency group, requested type has to be different that the one from the volume, " +
			"and for in-use volumes front-end qos specs cannot change.")
	}
	mayMigrate := asked.text("migration_policy") == "on-demand" && v.movable()
	if refusal := c.checkUsage(v.owner, kind, 1, v.gib); refusal != nil {
		return refusal
	}
	c.setStatus(v, "retyping")
	// Between types with equal specs, Cinder does not call the driver.
	metadata := v.metadata
	if kind.multiattach == v.kind.multiattach && kind.remote == v.kind.remote {
		metadata = nil
	}
	c.drive(q.job(sim.ModifyDisk), "retype", metadata, func(failure string) {
		if failure == "" && (kind.remote == v.kind.remote || mayMigrate) {
			v.kind, v.zone = kind, cmp.Or(kind.zone, v.zone)
		}
		c.setStatus(v, v.restingStatus())
	})
	return accepted(nil)
}

// movable reports whether a migration can work. Nova swaps the volume in the one guest that has it.
func (v *volume) movable() bool {
	attachments := v.attachments()
	if len(v.snapshots) > 0 || len(attachments) > 1 {
		return false
	}
	return len(attachments) == 0 || slices.Contains([]string{"active", "paused", "resized"}, attachments[0].server.state)
}

func (c *Cloud) resetStatus(q *call, v *volume) *answer {
	if !q.admin {
		return forbidden("volume_extension:volume_admin_actions:reset_status")
	}
	asked := q.body.doc("os-reset_status")
	if asked.text("attach_status") == "detached" {
		for _, m := range v.mappings {
			m.link = released
		}
	}
	c.setStatus(v, asked.text("status"))
	return accepted(nil)
}
