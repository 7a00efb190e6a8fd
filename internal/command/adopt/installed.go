package adopt

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// An override file can only change what is declared elsewhere, so the guard's output has a file of its own.
const (
	ownFileName      = "multidisk.tf"
	overrideFileName = "multidisk_override.tf"
	guardFileName    = "multidisk_guard.tf"
	header           = "# Written by `terraform-provider-multidisk adopt`."

	// guardOutput is named for the error that Terraform gives when it is gone.
	guardOutput = "run_multidisk_adopt_after_init"
	guardPrefix = "multidisk_guard_"
	guardText   = `locals {
  multidisk_override = false
}

output "` + guardOutput + `" {
  value = true

  precondition {
    condition     = local.multidisk_override
    error_message = "` + overrideFileName + " is gone. Run `terraform-provider-multidisk adopt -write`." + `"
  }
}`
)

// isGenerated reports whether a file is written afresh on every run.
func (m *module) isGenerated(f *file) bool {
	name := filepath.Base(f.path)
	return m.installed && (name == overrideFileName || name == guardFileName) && strings.HasPrefix(f.text, header)
}

// fileNamed returns one of the module's files, which is new if there is none of that name.
func (m *module) fileNamed(name string) *file {
	path := filepath.Join(m.dir, name)
	eol := "\n"
	for _, f := range m.files {
		eol = f.eol
		if f.path == path {
			return f
		}
	}
	m.files = append(m.files, &file{path: path, real: path, mode: 0o644, text: header + eol, eol: eol, create: true})
	return m.files[len(m.files)-1]
}

// ownFile holds the blocks that have no better place in an editable module.
func (m *module) ownFile() *file { return m.fileNamed(ownFileName) }

// override sets an argument of a block in an installed module.
func (r *run) override(m *module, b *block, argument string) {
	if b.file.override {
		r.refuse(b.DefRange, "the module's own override file chooses this block's provider; "+
			"keep a local copy of the module instead")
	}
	start := b.Type
	for _, label := range b.Labels {
		start += " " + quote(label)
	}
	m.overrides = appendNew(m.overrides, start+" {\n"+argument+"\n}")
}

func (m *module) guarded() bool { return len(m.overrides)+len(m.additions) > 0 }

// generate brings an installed module's two files up to date.
func (r *run) generate(m *module) {
	if !m.guarded() {
		for _, f := range m.files {
			f.remove = m.isGenerated(f)
		}
		return
	}
	write := func(name, first string, blocks []string) {
		f := m.fileNamed(name)
		if !m.isGenerated(f) {
			at := hcl.Range{Filename: f.path}
			r.refuse(at, "the module has a file of its own by this name; keep a local copy of the module instead")
		}
		f.replace(0, len(f.text), format(strings.Join(append([]string{header, first}, blocks...), "\n\n")+"\n"))
	}
	write(overrideFileName, "locals {\nmultidisk_override = true\n}", m.overrides)
	write(guardFileName, guardText, m.additions)
}

// guard makes a caller read the output of an installed child, so that a new download of the child is an error.
func (r *run) guard(m *module, c *call) {
	name := guardPrefix + c.name
	instances := "module." + c.name
	if forEach, _ := c.attribute("for_each"); forEach != nil {
		instances = "values(" + instances + ")"
	}
	value := instances + "[*]." + guardOutput
	needed := slices.ContainsFunc(c.children, (*module).guarded)
	for _, b := range m.localsBlocks {
		old := b.attribute(name)
		if old == nil {
			continue
		}
		switch {
		case m.installed || b.file.json:
		case needed:
			at := old.Expr.Range()
			b.file.replace(at.Start.Byte, at.End.Byte, value)
		default:
			removeGuards(b, func(other string) bool { return other == name })
		}
		return
	}
	text := fmt.Sprintf("locals {\n  # Fails if `terraform init` has removed the module's %s.\n  %s = %s\n}",
		overrideFileName, name, value)
	b := c.blocks[0]
	switch {
	case !needed:
	case m.installed:
		m.additions = appendNew(m.additions, text)
	case b.file.json:
		m.ownFile().appendBlock(m.ownFile().ending(text))
	default:
		b.file.insertBlock(b.native.Range().End.Byte, b.file.ending(text))
	}
}

// removeGuards removes some local values, and their block if that leaves it empty.
func removeGuards(b *block, chosen func(name string) bool) {
	all := b.native.Body.Attributes
	names := slices.DeleteFunc(sortedKeys(all), func(name string) bool { return !chosen(name) })
	if len(names) > 0 && len(names) == len(all) {
		b.file.removeBlock(b.native)
		return
	}
	for _, name := range names {
		b.file.removeItem(all[name].Range(), false)
	}
}
