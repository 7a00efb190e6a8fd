package stacksim

import "github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"

var snapshotRoutes = []route{
	{"POST snapshots", sim.SaveDisk, 0, wrapped("snapshot", required("volume_id", uuidText), optional("force", boolean),
		optional("name", nullable(shortText)), optional("description", nullable(shortText)),
		optional("metadata", nullable(metadataMap))), (*Cloud).createSnapshot},
	{"GET snapshots", sim.Read, 0, nil, (*Cloud).listSnapshots},
	{"GET snapshots/detail", sim.Read, 0, nil, (*Cloud).listSnapshots},
	{"GET snapshots/*", sim.Read, 0, nil, func(c *Cloud, q *call) *answer {
		if s := find(q, c.snapshots, q.args[0]); s != nil {
			return ok(doc{"snapshot": showSnapshot(q, s, true)})
		}
		return noSnapshot(q.args[0])
	}},
	{"DELETE snapshots/*", sim.OtherWrite, 0, nil, (*Cloud).deleteSnapshot},
}

type snapshot struct {
	record
	volume            *volume
	name, description string
	status, contents  string
	gib               int64
	metadata          map[string]string
}

func noSnapshot(id string) *answer { return notFound("Snapshot %s could not be found.", id) }

func (c *Cloud) createSnapshot(q *call) *answer {
	asked := q.body.doc("snapshot")
	v := find(q, c.volumes, asked.text("volume_id"))
	force := asked.flag("force") || q.version >= 66
	switch {
	case v == nil:
		return noVolume(asked.text("volume_id"))
	case !v.is("available") && (!force || !v.is("in-use")):
		return badRequest("Invalid volume: Volume %s status must be available, but current status is: %s.", v.id, v.status)
	}
	if refusal := c.checkQuota(v.owner, v.kind, 0, v.gib, 0); refusal != nil {
		return refusal
	}
	s := &snapshot{record: c.newRecord(q.owner), volume: v, name: asked.text("name"), description: asked.text("description"),
		status: "creating", contents: v.contents, gib: v.gib, metadata: asked.textMap("metadata")}
	c.snapshots[s.id], v.snapshots = s, append(v.snapshots, s)
	j := q.job(sim.SaveDisk)
	c.drive(j, "", nil, func(failure string) {
		s.status, s.updated = "error", c.core.Now()
		if failure == "" {
			s.status = "available"
		} else if !j.vanishes() {
			c.tell(&s.record, j, driverFailedSnapshot)
		}
	})
	return accepted(doc{"snapshot": showSnapshot(q, s, false)})
}

func (c *Cloud) deleteSnapshot(q *call) *answer {
	s := find(q, c.snapshots, q.args[0])
	if s == nil {
		return noSnapshot(q.args[0])
	}
	before, j := s.status, q.job(sim.OtherWrite)
	if before != "available" && before != "error" {
		return badRequest("Invalid snapshot: Snapshot status must be available or error and must not be part of a group.")
	}
	s.status = "deleting"
	c.drive(j, "", nil, func(failure string) {
		switch {
		case j.vanishes():
			s.status = before
		case failure != "":
			s.status = "error_deleting"
		default:
			delete(c.snapshots, s.id)
			s.volume.snapshots = without(s.volume.snapshots, s)
		}
	})
	return accepted(nil)
}

func showSnapshot(q *call, s *snapshot, detail bool) doc {
	d := doc{"id": s.id, "created_at": stamp(s.created), "updated_at": stamp(s.updated), "name": orNull(s.name),
		"description": orNull(s.description), "volume_id": s.volume.id, "status": s.status, "size": s.gib, "metadata": s.metadata}
	if detail {
		d["os-extended-snapshot-attributes:project_id"] = s.project
		d["os-extended-snapshot-attributes:progress"] = "0%"
		if s.status == "available" {
			d["os-extended-snapshot-attributes:progress"] = "100%"
		}
	}
	q.since(14, d, doc{"group_snapshot_id": nil})
	q.since(41, d, doc{"user_id": s.user})
	return d
}

func (c *Cloud) listSnapshots(q *call) *answer {
	if refusal := checkFilters(q, "availability_zone", "metadata", "name", "status", "volume_id"); refusal != nil {
		return refusal
	}
	hasMetadata := metadataFilter(q)
	list := listed(q, c.snapshots, func(s *snapshot) bool {
		return q.allows("name", s.name) && q.allows("status", s.status) && q.allows("volume_id", s.volume.id) &&
			q.allows("availability_zone", Zone) && (q.version < 22 || hasMetadata(s.metadata))
	})
	if refusal := sortAsAsked(q, list, func(s *snapshot) string { return s.name }); refusal != nil {
		return refusal
	}
	return pager[*snapshot]{key: "snapshots", size: c.options.PageSize, id: idOf[*snapshot], lost: noSnapshot,
		show: func(s *snapshot) doc { return showSnapshot(q, s, q.wantsDetail()) }}.page(q, list)
}
