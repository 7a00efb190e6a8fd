package stacksim

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var volumeRoutes = []route{
	{"POST volumes", sim.CreateDisk, 0, volumeSchema, (*Cloud).createVolume},
	{"GET volumes", sim.Read, 0, nil, (*Cloud).listVolumes},
	{"GET volumes/detail", sim.Read, 0, nil, (*Cloud).listVolumes},
	{"GET volumes/*", sim.Read, 0, nil, onVolume(func(c *Cloud, q *call, v *volume) *answer {
		return ok(doc{"volume": c.showVolume(q, v)})
	})},
	{"PUT volumes/*", sim.ModifyDisk, 0, wrapped("volume",
		optional("name", nullable(shortText)), optional("display_name", nullable(shortText)),
		optional("description", nullable(shortText)), optional("display_description", nullable(shortText)),
		optional("metadata", nullable(metadataMap))), onVolume((*Cloud).updateVolume)},
	{"DELETE volumes/*", sim.DeleteDisk, 0, nil, onVolume((*Cloud).deleteVolume)},
	{"GET volumes/*/metadata", sim.Read, 0, nil, onVolume(func(_ *Cloud, _ *call, v *volume) *answer {
		return ok(doc{"metadata": v.metadata})
	})},
	{"POST volumes/*/metadata", sim.ModifyDisk, 0, metadataSchema, onVolume((*Cloud).setVolumeMetadata)},
	{"PUT volumes/*/metadata", sim.ModifyDisk, 0, metadataSchema, onVolume((*Cloud).setVolumeMetadata)},
	{"DELETE volumes/*/metadata/*", sim.ModifyDisk, 0, nil, onVolume(func(_ *Cloud, q *call, v *volume) *answer {
		if _, has := v.metadata[q.args[1]]; !has {
			return notFound("Volume %s has no metadata with key %s.", v.id, q.args[1])
		}
		if v.is("maintenance", "uploading") {
			return badRequest("Invalid volume: Deleting volume metadata is not allowed for volumes in %s status.", v.status)
		}
		delete(v.metadata, q.args[1])
		return ok(nil)
	})},
}

var metadataSchema = object(required("metadata", metadataMap))

type volume struct {
	record
	*disk
	name, description    any // text or null
	status               string
	gib                  int64
	kind                 *volumeType
	metadata             map[string]string
	image                *image
	bootable             bool
	snapshotID, sourceID string
	snapshots            []*snapshot
	zone, groupID        string
	// reservedGiB is the quota that an extend holds from when it is accepted until it ends.
	reservedGiB int64
	// sticksDetach makes the next detach fail after the guest has let go.
	sticksDetach bool
	// mappings are Nova's records of the volume. Each says how far Cinder's
	// own attachment has come.
	mappings []*mapping
}

func onVolume(handle func(*Cloud, *call, *volume) *answer) handler {
	return func(c *Cloud, q *call) *answer {
		v := find(q, c.volumes, q.args[0])
		if v == nil {
			return noVolume(q.args[0])
		}
		return handle(c, q, v)
	}
}

func noVolume(id string) *answer { return notFound("Volume %s could not be found.", id) }

func (v *volume) is(statuses ...string) bool { return slices.Contains(statuses, v.status) }

func (v *volume) displayName() string {
	name, _ := v.name.(string)
	return name
}

// attachments are the mappings that Cinder lists.
func (v *volume) attachments() []*mapping {
	return slices.DeleteFunc(slices.Clone(v.mappings), func(m *mapping) bool { return m.link != attached })
}

// restingStatus is the status when no work is under way.
func (v *volume) restingStatus() string {
	switch {
	case len(v.attachments()) > 0:
		return "in-use"
	case slices.ContainsFunc(v.mappings, func(m *mapping) bool { return m.link == reserved }):
		return "reserved"
	}
	return "available"
}

func (c *Cloud) setStatus(v *volume, status string) { v.status, v.updated = status, c.core.Now() }

func (c *Cloud) showVolume(q *call, v *volume) doc {
	attachments := each(v.attachments(), func(m *mapping) doc {
		return doc{"id": v.id, "attachment_id": m.attachmentID, "volume_id": v.id, "server_id": m.server.id,
			"host_name": nil, "device": m.device, "attached_at": stamp(m.attachedAt)}
	})
	sim.Shuffle(&c.core, attachments)
	bootable := "false"
	if v.bootable {
		bootable = "true"
	}
	d := doc{
		"id": v.id, "status": v.status, "size": v.gib, "availability_zone": v.zone,
		"created_at": stamp(v.created), "updated_at": stamp(v.updated),
		"name": v.name, "description": v.description, "volume_type": v.kind.name,
		"snapshot_id": orNull(v.snapshotID), "source_volid": orNull(v.sourceID),
		"metadata": v.metadata, "links": q.links("volumes", v.id), "user_id": v.user,
		"bootable": bootable, "encrypted": false, "replication_status": nil, "consistencygroup_id": nil,
		"multiattach": v.kind.multiattach, "attachments": attachments,
	}
	q.since(13, d, doc{"group_id": orNull(v.groupID)})
	q.since(48, d, doc{"shared_targets": true, "service_uuid": volumeServiceID})
	q.since(63, d, doc{"volume_type_id": v.kind.id})
	q.since(65, d, doc{"consumes_quota": true})
	// Extensions add the rest, and only to answers to a GET.
	if q.Method != http.MethodGet {
		return d
	}
	d["os-vol-tenant-attr:tenant_id"] = v.project
	if q.admin {
		d["os-vol-host-attr:host"] = Hypervisor + "@lab#lab"
	}
	if v.image != nil && v.bootable {
		d["volume_image_metadata"] = doc{"image_id": v.image.id, "image_name": v.image.name, "checksum": imageChecksum,
			"container_format": "bare", "disk_format": "raw", "min_disk": "0", "min_ram": "0", "size": "1048576"}
	}
	return d
}

// stripped reads a name or a description as Cinder stores it: without the white space around it, or null.
func stripped(asked doc, key string) any {
	if text, is := cmp.Or(asked[key], asked["display_"+key]).(string); is {
		return strings.TrimSpace(text)
	}
	return nil
}

func (c *Cloud) updateVolume(q *call, v *volume) *answer {
	asked := q.body.doc("volume")
	if len(asked) == 0 && q.version >= 53 {
		return badRequest("%s", invalid("volume", map[string]any{}, "{} is not valid under any of the given schemas"))
	}
	if v.is("maintenance") {
		return badRequest("Invalid volume: The volume cannot be updated during maintenance.")
	}
	if asked.has("name") || asked.has("display_name") {
		v.name = stripped(asked, "name")
	}
	if asked.has("description") || asked.has("display_description") {
		v.description = stripped(asked, "description")
	}
	if asked["metadata"] != nil {
		v.metadata = asked.textMap("metadata")
	}
	v.updated = c.core.Now()
	return ok(doc{"volume": c.showVolume(q, v)})
}

func (c *Cloud) setVolumeMetadata(q *call, v *volume) *answer {
	if v.is("maintenance", "uploading") {
		return badRequest("Invalid volume: Updating volume metadata is not allowed for volumes in %s status.", v.status)
	}
	if q.Method == http.MethodPut {
		clear(v.metadata)
	}
	maps.Copy(v.metadata, q.body.textMap("metadata"))
	v.updated = c.core.Now()
	return ok(doc{"metadata": v.metadata})
}

func (v *volume) deletable(cascade bool) bool {
	return v.is("available", "error", "error_restoring", "error_extending", "error_managing") &&
		len(v.attachments()) == 0 && v.groupID == "" && (cascade || len(v.snapshots) == 0)
}

func (c *Cloud) deleteVolume(q *call, v *volume) *answer {
	if cascade, _ := parseFlag(q.query.Get("cascade")); !v.deletable(cascade) {
		return badRequest("Invalid volume: Volume status must be available or error or error_restoring or error_extending " +
			"or error_managing and must not be migrating, attached, belong to a group, have snapshots, awaiting a transfer, " +
			"or be disassociated from snapshots after volume transfer.")
	}
	c.startDeleting(v, q.job(sim.DeleteDisk))
	return accepted(nil)
}

func (c *Cloud) startDeleting(v *volume, j job) {
	before := v.status
	c.setStatus(v, "deleting")
	c.drive(j, "delete", v.metadata, func(failure string) {
		switch {
		case j.vanishes(): // as when the backend finds the volume busy
			c.setStatus(v, before)
		case failure != "":
			c.setStatus(v, "error_deleting")
		default:
			c.removeVolume(v)
		}
	})
}

// addVolume enters a volume in the status "creating".
func (c *Cloud) addVolume(o owner, v *volume) *volume {
	v.record, v.status = c.newRecord(o), "creating"
	v.updated = time.Time{}
	v.kind = cmp.Or(v.kind, volumeTypes[0])
	if v.zone == "" && c.options.NoCrossZoneAttach {
		v.zone = Zone // Nova names the server's
	}
	v.zone = cmp.Or(v.zone, v.kind.zone, c.options.VolumeZones[0])
	if v.metadata == nil {
		v.metadata = map[string]string{}
	}
	v.disk = c.newDisk(disk{volume: v})
	c.volumes[v.id] = v
	return v
}

func (c *Cloud) removeVolume(v *volume) {
	for _, s := range v.snapshots {
		delete(c.snapshots, s.id)
	}
	delete(c.volumes, v.id)
	delete(c.disks, v.identity)
}
