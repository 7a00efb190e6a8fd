package diskdiff

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Unknown stands for a label, device, source or setting that is not known until apply.
const Unknown = "\x00unknown"

// MaxDisks is the most blocks that one VM may have.
const MaxDisks = 256

// SourceKind says what a disk's first contents come from.
type SourceKind string

// The kinds of source.
const (
	Blank    SourceKind = ""
	Image    SourceKind = "image"
	Snapshot SourceKind = "snapshot"
	// Volume names an existing disk by its id. That disk is borrowed: it is
	// never grown and, when its block goes, only detached.
	Volume SourceKind = "volume"
)

// Source is where a disk comes from. The zero value is a blank disk.
type Source struct {
	Kind SourceKind
	ID   string
}

func (s Source) known() bool { return s.Kind != Unknown && s.ID != Unknown }

// String gives the source as "blank" or as its kind and id.
func (s Source) String() string {
	switch {
	case !s.known():
		return "a source known after apply"
	case s.Kind == Blank:
		return "blank"
	default:
		return string(s.Kind) + " " + s.ID
	}
}

// Block is a disk as a configuration describes it. Zero values mean "not set".
type Block struct {
	Label string
	// Device is the device that the block asks for, where the cloud honours that.
	Device string
	Source Source
	Size   Size
	// Boot marks the boot block, on clouds whose blocks say which one it is.
	Boot bool
	// Fixed marks a block whose disk, if it has one, cannot be changed apart
	// from the VM, such as a flavor's local disk. It takes no part in pairing,
	// and any edit to it replaces the VM.
	Fixed bool
	// Protect refuses whatever would destroy the data of the block's disk, under any policy.
	Protect bool
	// KeepAs is a name that the cloud stores on the disk. Such a disk outlives its block
	// and its VM, and a block with that name gets it in place of a new one.
	KeepAs string
	// RestoreFrom is the id of a snapshot. Whenever it gets a new value, the block's disk gets those contents.
	RestoreFrom string
	// Adopt is the id of an attached disk without a block, which this block takes over.
	Adopt string
	// Settings holds the block's other arguments by name.
	Settings map[string]string
}

func (b Block) known() bool {
	return b.Label != Unknown && b.Device != Unknown && b.Source.known() && b.Size != UnknownSize &&
		b.KeepAs != Unknown && b.Adopt != Unknown && b.RestoreFrom != Unknown && !b.hasUnknownSetting()
}

func (b Block) hasUnknownSetting() bool {
	for _, value := range b.Settings {
		if value == Unknown {
			return true
		}
	}
	return false
}

// withoutSource also drops the setting in which a fixed block repeats its source's id.
func (b Block) withoutSource() Block {
	b.Settings = maps.Clone(b.Settings)
	maps.DeleteFunc(b.Settings, func(_, value string) bool { return value == b.Source.ID })
	b.Source = Source{}
	return b
}

// settingsKey is equal for blocks whose settings are equal.
func (b Block) settingsKey() string {
	var key strings.Builder
	if b.KeepAs != "" || b.RestoreFrom != "" {
		fmt.Fprintf(&key, "%q%q", b.KeepAs, b.RestoreFrom)
	}
	for _, name := range slices.Sorted(maps.Keys(b.Settings)) {
		if value := b.Settings[name]; value != "" {
			fmt.Fprintf(&key, "%q=%q", name, value)
		}
	}
	return key.String()
}

// Standing says whose disk it is.
type Standing int

// The standings. The first three have a block in state, and the others none.
const (
	// Managed is a disk that a block made or took over.
	Managed Standing = iota
	// Unfinished is a managed disk whose addition failed after it was attached,
	// so its block's settings may not have reached it.
	Unfinished
	// Imported is a disk whose block an import wrote. If no configured block
	// takes it, it becomes unmanaged.
	Imported
	// Unmanaged is someone else's disk.
	Unmanaged
	// Marked is a disk that an interrupted apply of this resource made. A new block may claim it.
	Marked
	// Builtin is a disk that came with the VM's image, flavor or template.
	Builtin
	// Foreign is an unmanaged disk that is known to have been made for another
	// resource, or let go by this one. No block may claim it, even by its device.
	Foreign
)

// HasBlock reports whether disks of this standing have a block in state.
func (s Standing) HasBlock() bool { return s <= Imported }

// Rescue says how a disk that dies with its VM can be kept when its block goes.
type Rescue int

// The ways to keep a disk's data.
const (
	ByDetaching Rescue = iota
	BySaving           // detaching destroys it, so it is first saved as an image
	NoRescue
)

// Disk is an attached disk as the cloud shows it.
type Disk struct {
	ID     string
	Device string
	Source Source
	Size   Size
	Boot   bool
	// Settings holds the real value of each setting that the cloud reports.
	Settings map[string]string

	DiesWithVM bool
	Rescue     Rescue
	// Reattaches says that the disk's source is the disk itself, as with a
	// persistent image: a block with that source gets this disk, data and all.
	Reattaches bool
	// KeepAs is the name that the cloud has on the disk, if any.
	KeepAs string
	// RestoredFrom is the snapshot that the disk was made from for a block's RestoreFrom, if any.
	RestoredFrom string
	// Uncopyable says why no snapshot can be taken of the disk, if that is so.
	Uncopyable string
	// Discarded says that an earlier apply has taken the disk away, after any copy, and begun to delete it.
	Discarded bool

	Standing Standing
	// Block is the disk's block as last applied, and Position is its index.
	Block    Block
	Position int
	// Ignored says that the user does not mind how the disk differs from that
	// block, so drift is neither undone nor remarked on.
	Ignored bool
}

// Name is what messages call the disk: its device, or else its id.
func (d Disk) Name() string {
	if d.Device != "" {
		return d.Device
	}
	return d.ID
}

// StoredID is the id that the disk has apart from its VM.
func (d Disk) StoredID() string {
	if d.Reattaches {
		return d.Source.ID
	}
	return d.ID
}

func (d Disk) describe() string {
	if d.Block.Label != "" {
		return fmt.Sprintf("%s (label %q)", d.Name(), d.Block.Label)
	}
	return d.Name()
}

func (d Disk) borrowed() bool { return d.Block.Source.Kind == Volume }

// canBeMadeAnew reports whether its block would get another disk if this one were removed.
func (d Disk) canBeMadeAnew() bool { return !d.comesBackBySource() && d.KeepAs == "" }

// comesBackBySource reports whether the source that its block names is the disk itself.
func (d Disk) comesBackBySource() bool { return d.Reattaches && !d.DiesWithVM }

// ours reports whether a block of the user's has described the disk before.
// Only such a disk is ever swapped or removed.
func (d Disk) ours() bool { return d.Standing == Managed || d.Standing == Unfinished }

// hasSource reports whether a block with that source can describe this disk.
func (d Disk) hasSource(source Source) bool {
	switch {
	case source.Kind == Volume:
		return source.ID == d.ID
	case d.ours():
		return source == d.Block.Source
	default:
		return source == d.Source || d.Standing == Imported && source == d.Block.Source
	}
}
