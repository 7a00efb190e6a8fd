package stacksim

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"
)

var mappingSchema = object(
	optional("source_type", oneOf("volume", "image", "snapshot", "blank")),
	optional("destination_type", oneOf("local", "volume")),
	optional("uuid", matching(`^[a-zA-Z0-9._-]{1,255}$`)),
	optional("volume_size", integerFrom(1)),
	optional("boot_index", nullable(integerFrom(-1<<31))),
	optional("delete_on_termination", boolean),
	optional("device_name", matching(`^[a-zA-Z0-9._/-]{1,255}$`)),
	optional("device_type", shortText), optional("disk_bus", shortText), optional("guest_format", shortText),
	optional("tag", tagText).when(taggable(32)),
	optional("volume_type", nullable(shortText)).when(from(67)),
)

// link is how far Cinder's attachment for a mapping has come.
type link int

const (
	released link = iota
	reserved
	attached
)

// mapping is Nova's record of one of a server's disks.
type mapping struct {
	id                  string
	server              *server
	source              string
	local               bool
	bootIndex           int64
	deleteOnTermination bool
	tag, bus            string
	swap                bool
	wanted, device      string // the name asked for, and the name given

	// What to make the disk from.
	mib      int64
	kind     *volumeType
	image    *image
	snapshot *snapshot

	disk         *disk   // of a local disk, once it exists
	volume       *volume // once it exists
	link         link
	attachmentID string
	attachedAt   time.Time
}

func newMapping(s *server, source string, bootIndex int64) *mapping {
	return &mapping{id: uuid.NewString(), server: s, source: source, bootIndex: bootIndex}
}

func localMapping(s *server, source string, bootIndex, mib int64) *mapping {
	m := newMapping(s, source, bootIndex)
	m.local, m.deleteOnTermination, m.mib = true, true, mib
	return m
}

func (m *mapping) gib() int64 {
	if m.volume != nil {
		return m.volume.gib
	}
	return m.mib >> 10
}

func (s *server) root() *mapping {
	return first(s.mappings, func(m *mapping) bool { return m.bootIndex == 0 })
}

func (s *server) volumeMappings() []*mapping {
	return slices.DeleteFunc(slices.Clone(s.mappings), func(m *mapping) bool { return m.volume == nil })
}

func (s *server) mappingOf(volumeID string) *mapping {
	return first(s.mappings, func(m *mapping) bool { return m.volume != nil && m.volume.id == volumeID })
}

// reserve, complete and release move Cinder's side of a mapping.

func (c *Cloud) reserve(m *mapping, v *volume) {
	m.volume, m.link, m.attachmentID = v, reserved, uuid.NewString()
	v.mappings = append(v.mappings, m)
	c.setStatus(v, "reserved")
}

func (c *Cloud) complete(m *mapping) {
	m.link, m.attachedAt = attached, c.core.Now()
	c.setStatus(m.volume, "in-use")
}

func (c *Cloud) release(m *mapping) {
	if m.link == released {
		return
	}
	m.link = released
	if v := m.volume; !v.is("extending", "retyping") {
		c.setStatus(v, v.restingStatus())
	}
}

// forget drops Nova's record, and with it a local disk.
func (c *Cloud) forget(m *mapping) {
	m.server.mappings = without(m.server.mappings, m)
	if m.volume != nil {
		m.volume.mappings = without(m.volume.mappings, m)
	} else if m.disk != nil {
		delete(c.disks, m.disk.identity)
	}
}

func invalidMapping(why string) *answer {
	return badRequest("Block Device Mapping is Invalid: %s", why)
}

// askedMappings reads block_device_mapping_v2 and adds the flavor's own disks.
func (c *Cloud) askedMappings(q *call, asked doc, s *server) (mappings []*mapping, refusal *answer) {
	f := s.flavor
	var bootOrder []int64
	var ephemeralMiB, swapMiB int64
	for _, entry := range asked.docs("block_device_mapping_v2") {
		m, refusal := c.askedMapping(q, entry, s)
		switch {
		case refusal != nil:
			return nil, refusal
		case m.volume != nil && slices.ContainsFunc(mappings, func(other *mapping) bool { return other.volume == m.volume }):
			return nil, invalidMapping("failed to get volume " + m.volume.id + ".")
		case m.swap && swapMiB > 0:
			return nil, invalidMapping("More than one swap drive requested.")
		case m.swap:
			swapMiB = m.mib
		case m.local && m.source == "blank":
			ephemeralMiB += max(m.mib, 1)
		}
		if m.bootIndex >= 0 {
			bootOrder = append(bootOrder, m.bootIndex)
		}
		mappings = append(mappings, m)
	}
	if s.image != nil && s.image.root != nil && !slices.Contains(bootOrder, 0) {
		root := newMapping(s, "snapshot", 0)
		root.snapshot, root.mib, root.deleteOnTermination = s.image.root, s.image.root.gib<<10, true
		mappings, bootOrder = append(mappings, root), append(bootOrder, 0)
	}
	if mappings == nil {
		mappings, bootOrder = []*mapping{localMapping(s, "image", 0, f.rootGiB<<10)}, []int64{0}
	}
	slices.Sort(bootOrder)
	count := len(bootOrder)
	switch {
	case count == 0 || bootOrder[count-1] != int64(count-1) || len(slices.Compact(bootOrder)) != count:
		return nil, invalidMapping("Boot sequence for the instance and image/block device mapping combination is not valid.")
	case ephemeralMiB > f.ephemeralGiB<<10:
		return nil, badRequest("Ephemeral disks requested are larger than the instance type allows. " +
			"If no size is given in one block device mapping, flavor ephemeral size will be used.")
	case swapMiB > f.swapMiB:
		return nil, badRequest("Swap drive requested is larger than instance type allows.")
	}
	if ephemeralMiB == 0 && f.ephemeralGiB > 0 {
		mappings = append(mappings, localMapping(s, "blank", -1, f.ephemeralGiB<<10))
	}
	if swapMiB == 0 && f.swapMiB > 0 {
		swap := localMapping(s, "blank", -1, f.swapMiB)
		swap.swap = true
		mappings = append(mappings, swap)
	}
	return mappings, nil
}

func (c *Cloud) askedMapping(q *call, entry doc, s *server) (*mapping, *answer) {
	m := newMapping(s, entry.text("source_type"), -1)
	if entry["boot_index"] != nil {
		m.bootIndex = entry.number("boot_index")
	}
	m.local, m.deleteOnTermination = entry.text("destination_type") != "volume", entry.flag("delete_on_termination")
	m.tag, m.bus, m.wanted = entry.text("tag"), entry.text("disk_bus"), entry.text("device_name")
	m.mib = entry.number("volume_size") << 10
	id, kind := entry.text("uuid"), entry.text("volume_type")
	if entry.text("device_type") == "cdrom" {
		m.bus = cmp.Or(m.bus, "ide")
	}
	switch m.kind = byIDOrName(volumeTypes, kind); {
	case m.source == "":
		return nil, invalidMapping("Invalid source_type field.")
	case m.source != "blank" && id == "":
		return nil, invalidMapping("Missing device UUID.")
	case m.source == "blank" && id != "":
		return nil, invalidMapping("Invalid device UUID.")
	case m.local && kind != "":
		return nil, invalidMapping("Specifying a volume_type with destination_type=local is not supported.")
	case m.source == "volume" && kind != "":
		return nil, invalidMapping("Specifying volume type to existing volume is not supported.")
	case kind != "" && m.kind == nil:
		return nil, badRequest("Volume type %s could not be found.", kind)
	case !slices.Contains([]string{"", "virtio", "scsi", "sata", "usb", "ide"}, m.bus):
		return nil, badRequest("Block Device Mapping is Invalid: The provided disk bus %s is invalid.", m.bus)
	case m.local:
		return m, sizeLocal(m, entry)
	}
	return m, c.findSource(q, m, id)
}

// sizeLocal sizes a disk on the hypervisor, where the flavor has the last word.
func sizeLocal(m *mapping, entry doc) *answer {
	f := m.server.flavor
	m.deleteOnTermination = true
	switch {
	case m.source == "image" && m.bootIndex == 0:
		m.mib = f.rootGiB << 10
	case m.source != "blank":
		return invalidMapping("Mapping " + m.source + " to local is not supported.")
	case entry.text("guest_format") == "swap":
		m.swap, m.mib = true, cmp.Or(entry.number("volume_size"), f.swapMiB, 1) // swap counts MiB
	default:
		m.mib = cmp.Or(m.mib, f.ephemeralGiB<<10)
	}
	return nil
}

func (c *Cloud) findSource(q *call, m *mapping, id string) *answer {
	switch m.source {
	case "blank":
		if m.mib == 0 {
			return badRequest("Blank volumes (source: 'blank', dest: 'volume') need to have non-zero size")
		}
	case "image":
		if m.image = byID(c.images, id); m.image == nil {
			return invalidMapping("failed to get image " + id + ".")
		} else if m.mib == 0 {
			return badRequest("Images with destination_type 'volume' need to have a non-zero size specified")
		}
	case "snapshot":
		if m.snapshot = find(q, c.snapshots, id); m.snapshot == nil {
			return invalidMapping("failed to get snapshot " + id + ".")
		}
		m.mib = cmp.Or(m.mib, m.snapshot.gib<<10)
	case "volume":
		switch m.volume = find(q, c.volumes, id); {
		case m.volume == nil:
			return badRequest("Volume %s could not be found.", id)
		case m.bootIndex == 0 && !m.volume.bootable:
			return badRequest("Block Device %s is not bootable.", id)
		}
		return checkReservable(q, m.volume)
	}
	return nil
}
