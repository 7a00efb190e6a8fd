package stacksim

import (
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var volumeInfoRoutes = []route{
	{"GET messages", sim.Read, 3, nil, (*Cloud).listMessages},
	{"GET backups/*", sim.Read, 0, nil, func(c *Cloud, q *call) *answer {
		b := find(q, c.backups, q.args[0])
		if b == nil {
			return notFound("Backup %s could not be found.", q.args[0])
		}
		return ok(doc{"backup": doc{"id": b.id, "status": "available", "size": b.gib, "created_at": stamp(b.created),
			"links": q.links("backups", b.id)}})
	}},
	{"GET os-availability-zone", sim.Read, 0, nil, func(c *Cloud, q *call) *answer {
		return c.unordered(q, "availabilityZoneInfo", each(c.options.VolumeZones, func(name string) doc {
			return doc{"zoneName": name, "zoneState": doc{"available": true}}
		}))
	}},
	{"GET types", sim.Read, 0, nil, func(c *Cloud, q *call) *answer {
		return pager[*volumeType]{
			key: "volume_types", linksKey: "volume_type_links", size: c.options.PageSize,
			id: func(kind *volumeType) string { return kind.id }, show: q.showVolumeType, lost: noVolumeType,
		}.page(q, volumeTypes)
	}},
	{"GET qos-specs/*", sim.Read, 0, nil, func(_ *Cloud, q *call) *answer {
		switch {
		case !q.admin:
			return forbidden("volume_extension:qos_specs_manage:get")
		case q.args[0] != frontEndQoSID:
			return notFound("No such QoS spec %s.", q.args[0])
		}
		specs := doc{"total_iops_sec": "500"}
		return ok(doc{"qos_specs": doc{"id": frontEndQoSID, "name": "slow", "consumer": "front-end", "specs": specs}})
	}},
	{"GET types/default", sim.Read, 0, nil, func(_ *Cloud, q *call) *answer {
		return ok(doc{"volume_type": q.showVolumeType(volumeTypes[0])})
	}},
	{"GET types/*", sim.Read, 0, nil, func(_ *Cloud, q *call) *answer {
		if kind := byID(volumeTypes, q.args[0]); kind != nil {
			return ok(doc{"volume_type": q.showVolumeType(kind)})
		}
		return notFound("Volume type %s could not be found.", q.args[0])
	}},
}

func noVolumeType(ref string) *answer {
	if uuid.Validate(ref) == nil {
		return notFound("Volume type %s could not be found.", ref)
	}
	return notFound("Volume type with name %s could not be found.", ref)
}

// showVolumeType keeps the backend and the QoS from members, as the default policy does.
func (q *call) showVolumeType(kind *volumeType) doc {
	specs := doc{}
	if kind.multiattach {
		specs["multiattach"] = "<is> True"
	}
	if kind.zone != "" {
		specs["RESKEY:availability_zones"] = kind.zone
	}
	d := doc{"id": kind.id, "name": kind.name, "is_public": true, "description": nil,
		"extra_specs": specs, "os-volume-type-access:is_public": true}
	if q.admin {
		d["qos_specs_id"], specs["volume_backend_name"] = orNull(kind.qosID), "lab"
		if kind.remote {
			specs["volume_backend_name"] = kind.name
		}
	}
	return d
}

// reason is one of Cinder's fixed explanations for asynchronous failures.
type reason struct{ event, text string }

var (
	noBackendToCreate    = reason{"VOLUME_VOLUME_001_003", "schedule allocate volume:Could not find any available weighted backend."}
	driverFailedCreate   = reason{"VOLUME_VOLUME_008_012", "create volume from backend storage:Driver failed to create the volume."}
	noBackendToExtend    = reason{"VOLUME_VOLUME_007_003", "extend volume:Could not find any available weighted backend."}
	computeFailedExtend  = reason{"VOLUME_VOLUME_007_009", "extend volume:Compute service failed to extend volume."}
	driverFailedExtend   = reason{"VOLUME_VOLUME_007_010", "extend volume:Volume Driver failed to extend volume."}
	driverFailedSnapshot = reason{"VOLUME_VOLUME_SNAPSHOT_009_013", "create snapshot:Snapshot failed to create."}
)

type message struct {
	record
	reason
	resource, requestID string
}

func (m *message) resourceType() string {
	if strings.Contains(m.event, "SNAPSHOT") {
		return "VOLUME_SNAPSHOT"
	}
	return "VOLUME"
}

// tell leaves a user message about an object.
func (c *Cloud) tell(about *record, j job, why reason) {
	m := &message{c.newRecord(about.owner), why, about.id, j.requestID}
	c.messages[m.id] = m
}

func (c *Cloud) listMessages(q *call) *answer {
	if q.version < 5 {
		clear(q.query)
	}
	if refusal := checkFilters(q, "event_id", "message_level", "request_id", "resource_type", "resource_uuid"); refusal != nil {
		return refusal
	}
	list := listed(q, c.messages, func(m *message) bool {
		return q.allows("resource_uuid", m.resource) && q.allows("request_id", m.requestID) && q.allows("event_id", m.event) &&
			q.allows("resource_type", m.resourceType()) && q.allows("message_level", "ERROR")
	})
	if refusal := sortAsAsked(q, list, idOf[*message]); refusal != nil {
		return refusal
	}
	return pager[*message]{key: "messages", size: c.options.PageSize, id: idOf[*message],
		lost: func(marker string) *answer { return notFound("Message %s could not be found.", marker) },
		show: func(m *message) doc {
			return doc{"id": m.id, "event_id": m.event, "user_message": m.text, "message_level": "ERROR",
				"created_at": stamp(m.created), "guaranteed_until": stamp(m.created.Add(30 * 24 * time.Hour)),
				"request_id": m.requestID, "links": q.links("messages", m.id),
				"resource_type": m.resourceType(), "resource_uuid": m.resource}
		}}.page(q, list)
}
