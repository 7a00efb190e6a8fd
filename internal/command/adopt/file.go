package adopt

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

var (
	configName   = regexp.MustCompile(`^[^.].*\.(tf|tofu)(\.json)?$`)
	overrideName = regexp.MustCompile(`(^|_)override\.(tf|tofu)(\.json)?$`)
)

// file is a configuration file and what is to become of it.
type file struct {
	// path is where the module has it, and real is where its bytes are.
	path, real     string
	mode           fs.FileMode
	json, override bool
	// text is what the edits apply to. For a new file, it is the header.
	text, eol string
	edits     []udiff.Edit
	// after is the edited text.
	after          string
	create, remove bool

	body hcl.Body
	// native finds the syntax of a block by its first byte.
	native map[int]*hclsyntax.Block
}

func readFile(path string) (f *file, err error) {
	f = &file{
		path:     path,
		eol:      "\n",
		json:     strings.HasSuffix(path, ".json"),
		override: overrideName.MatchString(filepath.Base(path)),
	}
	f.real, err = realPath(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(f.real)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(f.real)
	f.mode = info.Mode().Perm()
	f.text = string(data)
	first, _, _ := strings.Cut(f.text, "\n")
	if strings.HasSuffix(first, "\r") {
		f.eol = "\r\n"
	}
	return f, err
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func parse(text, path string) (*hcl.File, hcl.Diagnostics) {
	if strings.HasSuffix(path, ".json") {
		return hcljson.Parse([]byte(text), path)
	}
	return hclsyntax.ParseConfig([]byte(text), path, hcl.InitialPos)
}

func (f *file) parse() hcl.Diagnostics {
	parsed, diagnostics := parse(f.text, f.path)
	if diagnostics.HasErrors() {
		return diagnostics
	}
	f.body = parsed.Body
	f.native = map[int]*hclsyntax.Block{}
	walk(f.body, func(node hclsyntax.Node) {
		if b, ok := node.(*hclsyntax.Block); ok {
			f.native[b.TypeRange.Start.Byte] = b
		}
	})
	return nil
}

// walk visits every node of a body in native syntax, and none in JSON.
func walk(body hcl.Body, visit func(hclsyntax.Node)) {
	if native, ok := body.(*hclsyntax.Body); ok {
		// VisitAll returns only what the function returns.
		_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
			visit(node)
			return nil
		})
	}
}

func (f *file) slice(at hcl.Range) string { return f.text[at.Start.Byte:at.End.Byte] }

// block is a block in either syntax.
type block struct {
	*hcl.Block
	file *file
	// native is nil in JSON.
	native *hclsyntax.Block
}

// blocks returns the blocks of one type in a body of the file.
func (r *run) blocks(f *file, body hcl.Body, typ string, labels ...string) (blocks []*block) {
	schema := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: typ, LabelNames: labels}}}
	content, _, diagnostics := body.PartialContent(schema)
	r.check(diagnostics)
	for _, b := range content.Blocks {
		blocks = append(blocks, &block{b, f, f.native[b.TypeRange.Start.Byte]})
	}
	return blocks
}

// attribute returns the argument of that name, or nil.
func (b *block) attribute(name string) *hcl.Attribute {
	schema := &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}}
	content, _, _ := b.Body.PartialContent(schema) // an optional argument cannot be missing
	return content.Attributes[name]
}

// literal returns the value of a constant string, or "".
func literal(expr hcl.Expression) string {
	value, diagnostics := expr.Value(nil)
	if diagnostics.HasErrors() || value.IsNull() || value.Type() != cty.String {
		return ""
	}
	return value.AsString()
}

// ref names a provider configuration, as in openstack.east.
type ref struct{ name, alias string }

func (p ref) String() string { return strings.TrimSuffix(p.name+"."+p.alias, ".") }

func parseRef(text string) ref {
	name, alias, _ := strings.Cut(strings.Trim(text, `"`), ".")
	return ref{name, alias}
}

// refOf reads a reference, quoted or not. It fails on OpenTofu's instance keys.
func refOf(expr hcl.Expression) (p ref, ok bool) {
	if text := literal(expr); text != "" {
		return parseRef(text), true
	}
	steps, diagnostics := hcl.AbsTraversalForExpr(expr)
	if diagnostics.HasErrors() || len(steps) > 2 {
		return p, false
	}
	if len(steps) == 1 {
		return ref{name: steps.RootName()}, true
	}
	alias, ok := steps[1].(hcl.TraverseAttr)
	return ref{steps.RootName(), alias.Name}, ok
}
