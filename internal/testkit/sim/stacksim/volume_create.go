package stacksim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// Below 3.53 Cinder ignores what it does not know, backup_id below 3.47 included.
var volumeSchema = object(
	required("volume", objectClosed(from(53),
		optional("size", nullable(integerFrom(1))),
		optional("name", nullable(shortText)), optional("display_name", nullable(shortText)),
		optional("description", nullable(shortText)), optional("display_description", nullable(shortText)),
		optional("volume_type", nullable(shortText)),
		optional("metadata", nullable(metadataMap)),
		optional("availability_zone", nullable(shortText)),
		optional("snapshot_id", nullable(uuidText)),
		optional("source_volid", nullable(uuidText)),
		optional("imageRef", nullable(anyText)), optional("image_id", nullable(anyText)),
		optional("consistencygroup_id", nullable(uuidText)),
		optional("multiattach", nullable(boolean)),
		optional("group_id", nullable(uuidText)).when(from(13)),
		optional("backup_id", nullable(uuidText)).when(from(47)),
	)),
	optional("OS-SCH-HNT:scheduler_hints", nullable(openObject(optional("local_to_instance", nullable(uuidText))))),
)

type backup struct {
	record
	gib      int64
	contents string
	metadata map[string]string
}

func (c *Cloud) createVolume(q *call) *answer {
	asked := q.body.doc("volume")
	v := &volume{
		name:        stripped(asked, "name"),
		description: stripped(asked, "description"),
		gib:         asked.number("size"),
		metadata:    asked.textMap("metadata"),
	}
	if name := asked.text("volume_type"); name != "" {
		if v.kind = byIDOrName(volumeTypes, name); v.kind == nil {
			return noVolumeType(name)
		}
	}
	contents, restores, refusal := c.resolveSource(q, asked, v)
	offeredIn := cmp.Or(v.kind, volumeTypes[0]).zone
	v.zone = cmp.Or(asked.text("availability_zone"), v.zone, offeredIn, c.options.VolumeZones[0])
	switch group := asked.text("consistencygroup_id") + asked.text("group_id"); {
	case refusal != nil:
		return refusal
	case group != "":
		return notFound("Group %s could not be found.", group)
	case asked.flag("multiattach"):
		return badRequest("multiattach parameter has been removed. The default behavior is to use multiattach enabled volume types. " +
			"Contact your administrator to create a multiattach enabled volume type and use it to create multiattach volumes.")
	case v.gib == 0:
		return badRequest("Invalid input received: Volume size 'None' must be an integer and greater than 0")
	case !slices.Contains(c.options.VolumeZones, v.zone), offeredIn != "" && offeredIn != v.zone:
		return badRequest("Availability zone '%s' is invalid.", v.zone)
	}
	if refusal := c.checkQuota(q.owner, v.kind, 1, v.gib, v.gib); refusal != nil {
		return refusal
	}
	c.addVolume(q.owner, v).contents = contents
	c.creates[v.id] = q.raw
	origin := c.volumes[v.sourceID]
	c.provision(v, q.job(createKind(asked)), func() {
		if origin != nil {
			c.finishClone(v, origin)
		}
		if restores && v.is("available") {
			c.setStatus(v, "restoring-backup")
			c.core.Later(sim.CreateDisk, func() { c.setStatus(v, "available") })
		}
	})
	return accepted(doc{"volume": c.showVolume(q, v)})
}

// snapshotKey is in the metadata of each clone that the provider makes as a snapshot.
const snapshotKey = "multidisk_snapshot_set"

func createKind(asked doc) sim.Kind {
	if asked.text("source_volid") != "" && asked.doc("metadata").has(snapshotKey) {
		return sim.SaveDisk
	}
	return sim.CreateDisk
}

// finishClone reads the source at the last moment, since Cinder promises no earlier one.
func (c *Cloud) finishClone(v, origin *volume) {
	if c.options.GenericNFS && !origin.is("available") {
		c.setStatus(v, "error")
	}
	if v.is("available") {
		v.contents, v.bootable = origin.contents, origin.bootable
	}
}

// checkClone refuses a clone on another backend or in another zone than its source.
func checkClone(asked doc, kind *volumeType, origin *volume) *answer {
	if kind != nil && kind.remote != origin.kind.remote {
		return badRequest("Invalid input received: Invalid volume_type provided: %s (requested type is not compatible; "+
			"either match source volume, or omit type argument).", kind.id)
	}
	if zone := asked.text("availability_zone"); zone != "" && zone != origin.zone {
		return badRequest("Invalid input received: Volume must be in the same availability zone as the source volume")
	}
	return nil
}

// provision does the backend's work for a new volume.
func (c *Cloud) provision(v *volume, j job, then func()) {
	c.drive(j, "create", v.metadata, func(failure string) {
		c.setStatus(v, "error")
		switch {
		case j.vanishes() || v.gib > backendGiB:
			c.tell(&v.record, j, noBackendToCreate)
		case failure != "":
			c.tell(&v.record, j, driverFailedCreate)
		default:
			v.status, v.bootable = "available", v.image != nil
		}
		then()
	})
}

// resolveSource gives a new volume what it inherits from its source.
func (c *Cloud) resolveSource(q *call, asked doc, v *volume) (contents string, restores bool, refusal *answer) {
	imageRef := cmp.Or(asked.text("imageRef"), asked.text("image_id"))
	v.snapshotID, v.sourceID = asked.text("snapshot_id"), asked.text("source_volid")
	var backupID string
	if q.version >= 47 {
		backupID = asked.text("backup_id")
	}
	if len(without([]string{imageRef, v.snapshotID, v.sourceID, backupID}, "")) > 1 {
		return "", false, badRequest("Invalid input received: May specify only one of snapshot, imageRef, source volume or backup")
	}
	inherit := func(tooSmall string, gib int64, origin *volume) *answer {
		if v.gib = cmp.Or(v.gib, gib); v.gib < gib {
			return badRequest("Invalid input received: "+tooSmall, v.gib, gib)
		}
		if origin != nil {
			v.kind, v.image, v.zone = cmp.Or(v.kind, origin.kind), origin.image, origin.zone
		}
		return nil
	}
	switch {
	case imageRef != "":
		if v.image = byIDOrName(c.images, imageRef); v.image == nil {
			refusal = badRequest("Invalid image identifier or unable to access requested image.")
		} else {
			refusal = v.image.checkVolume(v.gib)
		}
	case v.snapshotID != "":
		s := find(q, c.snapshots, v.snapshotID)
		if s == nil {
			return "", false, noSnapshot(v.snapshotID)
		} else if s.status != "available" {
			return "", false, badRequest("Invalid snapshot: Originating snapshot status must be one of 'available' values")
		}
		return s.contents, false, inherit("Volume size '%d'GB cannot be smaller than the snapshot size %dGB. "+
			"They must be >= original snapshot size.", s.gib, s.volume)
	case v.sourceID != "":
		origin := find(q, c.volumes, v.sourceID)
		if origin == nil {
			return "", false, noVolume(v.sourceID)
		} else if !origin.is("available", "in-use") {
			return "", false, badRequest("Invalid volume: Originating volume status must be one of 'available, in-use' values")
		}
		if refusal := checkClone(asked, v.kind, origin); refusal != nil {
			return "", false, refusal
		}
		return "", false, inherit("Volume size '%d'GB cannot be smaller than original volume size  %dGB. "+
			"They must be >= original volume size.", origin.gib, origin)
	case backupID != "":
		b := find(q, c.backups, backupID)
		if b == nil {
			return "", false, notFound("Backup %s could not be found.", backupID)
		}
		maps.Copy(v.metadata, b.metadata)
		v.metadata["src_backup_id"] = backupID
		return b.contents, true, inherit("Volume size %dGB cannot be smaller than the backup size %dGB. "+
			"It must be >= backup size.", b.gib, nil)
	}
	return "", false, refusal
}
