package tfdisk

import (
	"context"
	"maps"
	"math"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	labelAttribute    = "label"
	realSizeAttribute = "computed_size"
)

// Blocks describes a VM type's list of disk blocks, and is its [lifecycle.Keeper].
// It adds label and computed_size to the blocks. No attribute of a block is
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
	// Fate names the argument, if any, that says whether the disk dies with its VM.
	Fate string
	// Drifts names the arguments that can change outside Terraform and be changed
	// back in place, apart from those that are computed too.
	Drifts []string
	// SourceArguments names the arguments that Describe turns into the source.
	SourceArguments []string
	// Shows maps each other computed attribute to the key in [Found.Settings]
	// that it shows, or to [diskdiff.DeviceSetting].
	Shows map[string]string
	// Follows, if set, names the other arguments, Size among them, from which
	// the cloud derives a disk's value for a key that is shown.
	Follows func(key string, disk Found) []string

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
	Adopt func(blocks []Arguments, disks []Found) ([]string, error)
	// Import gives the arguments of the block that an import writes for a disk,
	// apart from its size and device, or nil to write none.
	Import func(Found) Arguments
	// Restates, if set, reports whether a fixed block that state lacks only says
	// what is so already, and therefore needs no new VM. imported is true until
	// the first apply after an import.
	Restates func(block Arguments, disks []Found, imported bool) bool

	// attributes is the schema of a block and its inner block together.
	attributes map[string]*schema.Schema
}

// Extend implements [lifecycle.Keeper].
func (l *Blocks) Extend(attributes map[string]*schema.Schema) {
	extend(attributes)
	list := attributes[l.Attribute]
	list.MaxItems = diskdiff.MaxDisks
	outer := list.Elem.(*schema.Resource).Schema
	outer[labelAttribute] = &schema.Schema{
		Type: schema.TypeString, Optional: true,
		Description: "A name that ties the block to its disk through any edit. It is kept in state only, so labelling a block changes nothing.",
	}
	inner := outer
	if l.Inner != "" {
		inner = outer[l.Inner].Elem.(*schema.Resource).Schema
	}
	inner[realSizeAttribute] = &schema.Schema{
		Type: schema.TypeInt, Computed: true, Description: "The size that the disk really has, in the unit of `" + l.Size + "`.",
	}
	if size := inner[l.Size]; size.ValidateFunc == nil && size.ValidateDiagFunc == nil {
		size.ValidateFunc = validation.IntBetween(1, math.MaxInt32)
	}
	l.attributes = maps.Clone(outer)
	maps.Copy(l.attributes, inner)
	delete(l.attributes, l.Inner)
}

// Hidden implements [lifecycle.Keeper].
func (l *Blocks) Hidden() []string { return []string{l.Attribute, changesAttribute} }

// Propose implements [lifecycle.Keeper].
func (l *Blocks) Propose(_ *lifecycle.Call, proposed cty.Value) cty.Value { return proposed }

func isArgument(attribute *schema.Schema) bool { return attribute.Optional || attribute.Required }

// progress is what passes between the functions of one call.
type progress struct {
	memory record
	// Plan leaves the first, Observe the second, and Apply the third.
	planning *planning
	observed *[]Found
	applying *applying
}

func progressOf(call *lifecycle.Call) *progress {
	if call.Work == nil {
		work := &progress{memory: recall(call)}
		if call.Phase == lifecycle.Creating {
			work.memory = record{Epoch: newEpoch()}
		}
		call.Work = work
	}
	return call.Work.(*progress)
}

// Wanted is a disk to make.
type Wanted struct {
	diskdiff.Block
	Arguments Arguments
	// Marker is for the cloud to put on the disk, so that [Found.Marker] returns
	// it. It has 30 letters, digits and dashes. An addition that is tried again,
	// even by a later apply, has the same marker, and no other disk ever has.
	Marker string
}

// Wanted returns the planned blocks of the VM that is being created, in order.
func (l *Blocks) Wanted(ctx context.Context) []Wanted {
	call := lifecycle.CallOf(ctx)
	var wanted []Wanted
	for i, e := range l.entriesOf(call.Planned) {
		wanted = append(wanted, Wanted{e.block, e.arguments, createMarker(progressOf(call).memory.Epoch, i)})
	}
	return wanted
}

// Declared returns the arguments of the blocks that the call is about: the
// configured ones at plan, the planned ones at apply, and else those in state.
// It reports whether their number is known.
func (l *Blocks) Declared(ctx context.Context) (arguments []Arguments, known bool) {
	call := lifecycle.CallOf(ctx)
	resource := call.Prior
	switch call.Phase {
	case lifecycle.Planning:
		resource = call.Config
	case lifecycle.Creating, lifecycle.Updating:
		resource = call.Planned
	}
	blocks, known := l.list(resource)
	if known {
		for _, block := range blocks {
			arguments = append(arguments, l.arguments(block))
		}
	}
	return arguments, known
}
