package tfdisk

import (
	"maps"
	"math"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	labelAttribute    = "label"
	protectAttribute  = "protect"
	keepAttribute     = diskdiff.KeepSetting
	adoptAttribute    = "adopt_id"
	restoreAttribute  = diskdiff.RestoreSetting
	realSizeAttribute = "computed_size"
)

// Blocks describes a VM type's list of disk blocks. No attribute of a block is
// ForceNew: every argument that is not named here is a setting, and a change to
// it is put to the cloud's rules.
type Blocks struct {
	// Attribute names the list, and Inner the one nested block, if any, whose
	// attributes count as the block's own.
	Attribute, Inner string
	// ID names the computed attribute that holds the disk's id.
	ID string
	// Size names the size argument, which counts in Unit.
	Size string
	Unit diskdiff.Size
	// Device names the device argument, if the cloud honours one.
	Device string
	// DeleteWithVM names the argument, if any, that says whether the disk dies with its VM.
	DeleteWithVM string
	// MayDrift names the arguments that can change outside Terraform and be changed
	// back in place, apart from those that are computed too.
	MayDrift []string
	// SourceArguments names the arguments that Describe turns into the source.
	SourceArguments []string
	// Computed maps each other computed attribute to the key in [Disk.Settings]
	// that it shows, or to [diskdiff.DeviceSetting].
	Computed map[string]string
	// DerivedFrom, if set, names the other arguments, Size among them, from which
	// the cloud derives a disk's value for a key in Computed.
	DerivedFrom func(key string, disk Disk) []string

	// Describe returns a block with its Source, Boot and Fixed set.
	Describe func(Arguments) diskdiff.Block
	// Validate, if set, checks a configured block at plan. It returns the name
	// of the argument at fault with its error.
	Validate func(Arguments) (argument string, err error)
	// Adopt finds the disk of each block that is not known to have one: in a
	// state that upstream wrote, and on a new VM whose disks show no marker.
	// It gets the disks that no other block has, and gives "" for a block whose
	// disk is not attached. Computed attributes are among the arguments, and
	// an id there is to be honoured if it is sound.
	Adopt func(blocks []Arguments, disks []Disk) ([]string, error)
	// Import gives the arguments of the block that an import writes for a disk,
	// apart from its size and device, or nil to write none.
	Import func(Disk) Arguments
	// AlreadyTrue, if set, reports whether a fixed block that state lacks only says
	// what is so already, and therefore needs no new VM. imported is true until
	// the first apply after an import.
	AlreadyTrue func(block Arguments, disks []Disk, imported bool) bool

	// attributes is the schema of a block and its inner block together.
	attributes map[string]*schema.Schema
}

// Extend adds disk_policy and disk_changes to a resource's schema, and to its blocks the
// attributes that they have on every cloud.
func (l *Blocks) Extend(attributes map[string]*schema.Schema) {
	addPolicyAndChanges(attributes)
	list := attributes[l.Attribute]
	list.MaxItems = diskdiff.MaxDisks

	outer := list.Elem.(*schema.Resource).Schema
	outer[labelAttribute] = attr.String("A name that ties the block to its disk through any edit. "+
		"Labelling an existing block changes nothing in the cloud.", attr.Optional)
	outer[protectAttribute] = protectSchema()
	outer[keepAttribute] = attr.String("A name that is stored on the disk, and is unique in its project or account. "+
		"The disk is then never deleted, and whichever block has that name gets it, contents and all. "+
		"Removing the argument gives the name up.", attr.Optional, attr.Checked(CheckStoredText))
	outer[adoptAttribute] = attr.String("The id of an attached disk without a block, which this block takes over "+
		"while it stays attached. The block must describe it as it is. Remove the argument after that apply.",
		attr.Optional)
	outer[restoreAttribute] = attr.String("The id of a snapshot. Whenever this gets a new value, the disk gets the "+
		"snapshot's contents, and its old contents go by `on_discard`. On a new block it is the first contents. "+
		"Removing it changes nothing.", attr.Optional)
	addNaming(outer)
	addOverview(attributes, outer)
	l.MayDrift = append(l.MayDrift, NameSetting, MetadataSetting)
	inner := outer
	if l.Inner != "" {
		inner = outer[l.Inner].Elem.(*schema.Resource).Schema
	}
	inner[realSizeAttribute] = attr.Int(
		"The size that the disk really has, in the unit of `"+l.Size+"`.", attr.Computed)
	requirePositive(inner[l.Size])

	l.attributes = maps.Clone(outer)
	maps.Copy(l.attributes, inner)
	delete(l.attributes, l.Inner)
}

// Hidden names the attributes that the SDK must not plan or store.
func (l *Blocks) Hidden() []string {
	return []string{l.Attribute, changesAttribute, idsAttribute, pathsAttribute, fatesAttribute, stopsAttribute}
}

func protectSchema() *schema.Schema {
	return attr.Bool("Whether to refuse any plan or delete that would destroy the disk's data, whatever the policy. "+
		"That includes `-replace` and a taint. It is lifted by an apply with `protect = false`.", attr.Optional)
}

// requirePositive validates a size that has no check of its own.
func requirePositive(size *schema.Schema) {
	if size.ValidateFunc == nil && size.ValidateDiagFunc == nil {
		attr.Between(1, math.MaxInt32)(size)
	}
}

func isArgument(attribute *schema.Schema) bool { return attribute.Optional || attribute.Required }
