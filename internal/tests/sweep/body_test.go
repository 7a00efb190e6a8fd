package sweep_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
)

// body is the inside of a block of HCL. In a path such as "disk.size", a name
// stands for the last block of that name.
type body struct {
	expressions map[string]string
	blocks      map[string][]*body
	// unknown names the blocks whose number the plan does not know.
	unknown string
}

func newBody() *body { return &body{expressions: map[string]string{}, blocks: map[string][]*body{}} }

// parseResource returns the body of the one resource in a text.
func parseResource(text string) *body {
	file, diagnostics := hclsyntax.ParseConfig([]byte(text), "main.tf", hcl.InitialPos)
	if diagnostics.HasErrors() {
		panic(fmt.Sprintf("%v in:\n%s", diagnostics, text))
	}
	return fromSyntax(file.Body.(*hclsyntax.Body).Blocks[0].Body, file.Bytes)
}

func fromSyntax(syntax *hclsyntax.Body, source []byte) *body {
	b := newBody()
	for name, attribute := range syntax.Attributes {
		b.expressions[name] = string(attribute.Expr.Range().SliceBytes(source))
	}
	for _, block := range syntax.Blocks {
		b.blocks[block.Type] = append(b.blocks[block.Type], fromSyntax(block.Body, source))
	}
	return b
}

func (b *body) clone() *body {
	c := newBody()
	maps.Copy(c.expressions, b.expressions)
	for name, blocks := range b.blocks {
		for _, block := range blocks {
			c.blocks[name] = append(c.blocks[name], block.clone())
		}
	}
	return c
}

// holder returns the block that holds what a path names, which it adds if need be, and the name there.
func (b *body) holder(path string) (*body, string) {
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		return b, name
	}
	if len(b.blocks[name]) == 0 {
		b.blocks[name] = []*body{newBody()}
	}
	return b.blocks[name][len(b.blocks[name])-1].holder(rest)
}

// get returns the expression at a path, or "".
func (b *body) get(path string) string {
	holder, name := b.clone().holder(path)
	return holder.expressions[name]
}

// edited returns a copy with a change to what a path names.
func (b *body) edited(path string, change func(holder *body, name string)) *body {
	c := b.clone()
	change(c.holder(path))
	return c
}

func (b *body) set(path, expression string) *body {
	return b.edited(path, func(holder *body, name string) { holder.expressions[name] = expression })
}

// with makes edits that semicolons separate: "PATH = EXPRESSION", "add PATH" for
// one more block, and "drop PATH" for an argument or for all the blocks of a name.
func (b *body) with(edits string) *body {
	for edit := range strings.SplitSeq(edits, ";") {
		first, rest, _ := strings.Cut(strings.TrimSpace(edit), " ")
		switch first {
		case "":
		case "add":
			b = b.edited(rest, func(holder *body, name string) {
				holder.blocks[name] = append(holder.blocks[name], newBody())
			})
		case "drop":
			b = b.edited(rest, func(holder *body, name string) {
				delete(holder.expressions, name)
				delete(holder.blocks, name)
			})
		default:
			b = b.set(first, strings.TrimPrefix(rest, "= "))
		}
	}
	return b
}

func (b *body) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(b.expressions)) {
		fmt.Fprintf(&text, "%s = %s\n", name, b.expressions[name])
	}
	for _, name := range slices.Sorted(maps.Keys(b.blocks)) {
		for _, block := range b.blocks[name] {
			if name == b.unknown {
				fmt.Fprintf(&text, "dynamic %q {\nfor_each = %s\ncontent {\n%s}\n}\n",
					name, minitf.Unknown("[1]"), block)
			} else {
				fmt.Fprintf(&text, "%s {\n%s}\n", name, block)
			}
		}
	}
	return text.String()
}
