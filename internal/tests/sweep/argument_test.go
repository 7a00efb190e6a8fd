package sweep_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
)

// argument is an attribute that a user may write, or a nested block.
type argument struct {
	// path is like "disk.size".
	path string
	// Of attribute and block, one is nil.
	attribute *tfprotov5.SchemaAttribute
	block     *tfprotov5.SchemaNestedBlock
	// within lists the blocks that hold it, the outermost first.
	within []*tfprotov5.SchemaNestedBlock
}

func argumentsOf(block *tfprotov5.SchemaBlock, prefix string, within []*tfprotov5.SchemaNestedBlock) (all []argument) {
	for _, attribute := range block.Attributes {
		// The SDK declares id as optional, and refuses it.
		if (attribute.Required || attribute.Optional) && prefix+attribute.Name != "id" {
			all = append(all, argument{path: prefix + attribute.Name, attribute: attribute, within: within})
		}
	}
	for _, nested := range block.BlockTypes {
		all = append(all, argument{path: prefix + nested.TypeName, block: nested, within: within})
		all = append(all, argumentsOf(nested.Block, prefix+nested.TypeName+".", append(slices.Clip(within), nested))...)
	}
	return all
}

func (a argument) is(kind tftypes.Type) bool { return a.attribute != nil && a.attribute.Type.Is(kind) }

func (a argument) required() bool { return a.attribute != nil && a.attribute.Required }

var quotedInDescription = regexp.MustCompile("`([^`]+)`")

// candidates returns expressions that may suit the attribute: any of its type, then those in its description.
func (a argument) candidates() (all []string) {
	switch {
	case a.is(tftypes.Bool):
		return []string{"true", "false"}
	case a.is(tftypes.Number):
		return []string{"1", "2"}
	case a.is(tftypes.Map{}):
		return []string{`{ one = "1", both = "1" }`, `{ two = "2", both = "2" }`}
	case a.is(tftypes.List{}), a.is(tftypes.Set{}):
		return []string{`["1"]`, `["2"]`}
	}
	all = []string{`"one"`, `"two"`, `"30m"`, `"40m"`}
	for _, match := range quotedInDescription.FindAllStringSubmatch(a.attribute.Description, -1) {
		all = append(all, strconv.Quote(match[1]))
	}
	return all
}

// absent returns the body with a null for the attribute, or without the last of the blocks.
func (a argument) absent(b *body) *body {
	if a.block == nil {
		return b.set(a.path, "null")
	}
	return b.edited(a.path, func(holder *body, name string) {
		holder.blocks[name] = holder.blocks[name][:len(holder.blocks[name])-1]
	})
}

// empty returns the body with the empty value of the argument's type.
func (a argument) empty(b *body) *body {
	switch {
	case a.block != nil:
		return a.absent(b).with("add " + a.path)
	case a.is(tftypes.Bool):
		return b.set(a.path, "false")
	case a.is(tftypes.Number):
		return b.set(a.path, "0")
	case a.is(tftypes.String):
		return b.set(a.path, `""`)
	case a.is(tftypes.Map{}):
		return b.set(a.path, "{}")
	default:
		return b.set(a.path, "[]")
	}
}

// unknown returns the same body, with the argument hidden from the plan.
func (a argument) unknown(b *body) *body {
	if a.block == nil {
		return b.set(a.path, minitf.Unknown(b.get(a.path)))
	}
	return b.edited(a.path, func(holder *body, name string) { holder.unknown = name })
}

// reference returns the argument as ignore_changes names it. Nothing within a set has a name, so that gives the set.
func (a argument) reference(b *body) (reference string) {
	for _, nested := range a.within {
		blocks := b.blocks[nested.TypeName]
		switch nested.Nesting {
		case tfprotov5.SchemaNestedBlockNestingModeSet:
			return reference + nested.TypeName
		case tfprotov5.SchemaNestedBlockNestingModeList:
			reference += fmt.Sprintf("%s[%d].", nested.TypeName, len(blocks)-1)
		default:
			reference += nested.TypeName + "."
		}
		b = blocks[len(blocks)-1]
	}
	return reference + a.path[strings.LastIndex(a.path, ".")+1:]
}

// statePath returns where state has the argument. A set that the sweep writes has one block.
func (a argument) statePath(b *body) (path string) {
	for _, nested := range a.within {
		blocks := b.blocks[nested.TypeName]
		path += nested.TypeName + "."
		if nested.Nesting != tfprotov5.SchemaNestedBlockNestingModeSingle {
			path += fmt.Sprint(len(blocks)-1, ".")
		}
		b = blocks[len(blocks)-1]
	}
	return path + a.path[strings.LastIndex(a.path, ".")+1:]
}
