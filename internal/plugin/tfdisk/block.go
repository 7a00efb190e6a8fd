package tfdisk

import (
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// block is one disk block in its three forms: Terraform's, the cloud's and diskdiff's.
type block struct {
	value     cty.Value
	arguments Arguments
	diskdiff.Block
}

// blocksIn returns a resource's blocks. While their number or the shape of one is
// unknown, which only a configuration's can be, it returns none and false.
func (l *Blocks) blocksIn(resource attr.Object) (blocks []block, known bool) {
	if !resource.Get(l.Attribute).IsKnown() {
		return nil, false
	}
	for _, value := range resource.Elements(l.Attribute) {
		if !value.IsKnown() || l.Inner != "" && !value.GetAttr(l.Inner).IsKnown() {
			return nil, false
		}
		blocks = append(blocks, l.decode(value))
	}
	return blocks, true
}

func (l *Blocks) decode(value cty.Value) block {
	arguments := l.arguments(value)
	b := block{value: value, arguments: arguments, Block: l.Describe(arguments)}
	b.Label = arguments[labelAttribute]
	// A protection that is not known yet may turn out to be one.
	b.Protect = arguments.Bool(protectAttribute) || !arguments.Known(protectAttribute)
	b.KeepAs, b.Adopt, b.RestoreFrom = arguments[keepAttribute], arguments[adoptAttribute], arguments[restoreAttribute]
	if b.KeepAs != "" && b.KeepAs != diskdiff.Unknown && l.DeleteWithVM != "" && arguments[l.DeleteWithVM] == "" {
		arguments[l.DeleteWithVM] = "false"
	}
	b.Device = arguments[l.Device]
	b.Size = arguments.size(l.Size, l.Unit)
	b.Settings = map[string]string{}
	for name, text := range arguments {
		if l.isSetting(name, b.Fixed) && !l.isUnset(name, text, b.Fixed) {
			b.Settings[name] = text
		}
	}
	return b
}

// commonFields names the arguments that are fields of a [diskdiff.Block] on every cloud.
var commonFields = []string{labelAttribute, protectAttribute, keepAttribute, adoptAttribute, restoreAttribute}

// isSetting reports whether an attribute is an argument that has no field of its own in a [diskdiff.Block].
func (l *Blocks) isSetting(name string, fixed bool) bool {
	switch {
	case !isArgument(l.attributes[name]):
		return false
	case slices.Contains(commonFields, name):
		return false
	case name == l.Device, name == l.Size:
		return false
	default:
		return fixed || !slices.Contains(l.SourceArguments, name)
	}
}

func (l *Blocks) isUnset(name, text string, fixed bool) bool {
	attribute := l.attributes[name]
	switch text {
	case "0":
		return attribute.Type == schema.TypeInt
	case "false":
		// State has false where a fixed block, which has no disk to ask, leaves a computed flag out.
		return fixed && attribute.Computed
	default:
		return text == ""
	}
}

func (l *Blocks) arguments(value cty.Value) Arguments {
	arguments := make(Arguments, len(l.attributes))
	for name := range value.Type().AttributeTypes() { // AsValueMap would sort them
		switch element := value.GetAttr(name); {
		case name == l.Inner:
			if !attr.IsZero(element) {
				maps.Copy(arguments, l.arguments(element.Index(cty.Zero)))
			}
		case l.attributes[name].Computed && element.IsNull():
			arguments[name] = ""
		default:
			arguments[name] = toText(stored(l.attributes[name], element))
		}
	}
	return arguments
}

// rewrite maps each attribute of a block and of its inner block.
func (l *Blocks) rewrite(value cty.Value, f func(name string, value cty.Value) cty.Value) cty.Value {
	if !value.IsKnown() {
		return value
	}
	values := value.AsValueMap()
	for name, element := range values {
		switch {
		case name != l.Inner:
			values[name] = f(name, element)
		case element.IsNull():
			values[name] = attr.Zero(element.Type())
		case element.IsKnown() && element.LengthInt() > 0:
			values[name] = cty.ListVal([]cty.Value{l.rewrite(element.Index(cty.Zero), f)})
		}
	}
	return cty.ObjectVal(values)
}

// withArguments returns a block in which some arguments have other values.
func (l *Blocks) withArguments(value cty.Value, arguments Arguments) cty.Value {
	return l.rewrite(value, func(name string, element cty.Value) cty.Value {
		if text, given := arguments[name]; given {
			return fromText(text, element.Type())
		}
		return element
	})
}

// emptyBlock returns a block of a type in which nothing is set.
func (l *Blocks) emptyBlock(kind cty.Type) cty.Value {
	values := map[string]cty.Value{}
	for name, attribute := range kind.AttributeTypes() {
		values[name] = cty.NullVal(attribute)
		if name == l.Inner {
			values[name] = cty.ListVal([]cty.Value{l.emptyBlock(attribute.ElementType())})
		}
	}
	return cty.ObjectVal(values)
}

func forDiff(blocks []block) []diskdiff.Block {
	all := make([]diskdiff.Block, len(blocks))
	for i, b := range blocks {
		all[i] = b.Block
	}
	return all
}

// diskID returns the id of a block's disk, or "" if it has none yet.
func (l *Blocks) diskID(b block) string {
	if b.Fixed || !b.arguments.Known(l.ID) {
		return ""
	}
	return b.arguments[l.ID]
}

// computedValue returns what a computed attribute shows of a disk.
func (l *Blocks) computedValue(name string, disk Disk, kind cty.Type) cty.Value {
	key := l.Computed[name]
	switch {
	case name == l.ID:
		return fromText(disk.ID, kind)
	case name == pathAttribute:
		return GuestPathValue(disk.GuestPath)
	case name == realSizeAttribute:
		return cty.NumberIntVal(int64(disk.Size / l.Unit))
	case key == diskdiff.DeviceSetting:
		return fromText(disk.Device, kind)
	default:
		return fromText(disk.Settings[key], kind)
	}
}
