package adopt

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/zclconf/go-cty/cty"
)

// metaArguments are Terraform's own arguments of a provider block.
var metaArguments = []string{"alias", "version"}

// configure writes one provider block from the upstream ones, or else leaves it to the caller to pass.
func (r *run) configure(m *module, alias string) {
	w := m.needed[alias]
	self := ref{m.self, alias}
	existing := m.configurations(self)
	own := map[string][]*block{}
	var inherited []ref
	for _, cloud := range sortedKeys(w.from) {
		upstream := ref{m.upstreamName(cloud), w.from[cloud]}
		blocks := m.configurations(upstream)
		configuresCloud := func(b *block) bool { return len(r.blocks(b.file, b.Body, cloud)) > 0 }
		switch {
		case slices.ContainsFunc(existing, configuresCloud):
		// In a child module, a block with no settings only stands for one of the caller's.
		case len(blocks) > 0 && m.root || slices.ContainsFunc(blocks, hasSettings):
			own[cloud] = blocks
		case !m.root:
			inherited = append(inherited, upstream)
		case upstream.alias != "" && len(existing) == 0:
			r.refuse(w.at, "no provider block configures %s", upstream)
		}
	}
	switch {
	case len(inherited) > 0 && len(own) > 0:
		r.refuse(w.at, "%s would take some clouds from this module's provider blocks, and %s from its caller; "+
			"give this module's blocks an alias, or move them to the root module", self, inherited[0])
	case len(inherited) > 0 && len(existing) == 0:
		m.passed[alias] = w
	case len(own) > 0:
		r.writeConfiguration(m, self, existing, own)
	}
}

func hasSettings(b *block) bool {
	attributes, diagnostics := b.Body.JustAttributes()
	isSetting := func(name string) bool { return !slices.Contains(metaArguments, name) }
	return diagnostics.HasErrors() || slices.ContainsFunc(sortedKeys(attributes), isSetting)
}

func (r *run) writeConfiguration(m *module, self ref, existing []*block, own map[string][]*block) {
	host := own[sortedKeys(own)[0]][0]
	if len(existing) > 0 {
		host = existing[0]
	}
	var nested []string
	for _, cloud := range sortedKeys(own) {
		b := own[cloud][len(own[cloud])-1]
		byHand := "write the " + cloud + " block of " + self.String() + " yourself, and run this again"
		if len(own[cloud]) > 1 || b.file.override || b.file.json {
			r.refuse(b.DefRange, "settings are not copied from JSON, an override file or a second block; %s", byHand)
			return
		}
		r.checkSettings(b.native.Body, r.settings[cloud], metaArguments, byHand)
		r.checkCycle(b, m.needed[self.alias])
		if b.file != host.file && r.mask(b.file.slice(b.native.Range())) != b.file.slice(b.native.Range()) {
			r.note(b.DefRange, "a secret in this block is copied to %s; take care before you commit that file",
				r.relative(host.file.path))
		}
		nested = append(nested, cloud+" {"+settingsText(b, host.file.eol)+"}")
	}
	f := host.file
	if len(existing) > 0 {
		if m.installed {
			r.refuse(host.DefRange, "%s lacks the settings of %s, and this module cannot be edited", self,
				sortedKeys(own)[0])
		} else if r.editable(host, "add the settings of "+strings.Join(sortedKeys(own), " and ")) {
			// Laid out within a block, since indenting the lines afterwards would change a heredoc.
			text := format("block {" + f.eol + strings.Join(nested, f.eol+f.eol) + f.eol + "}")
			f.insertInBlock(host.native, []string{strings.TrimSpace(text[len("block {") : len(text)-1])}, true)
		}
		return
	}
	if self.alias != "" {
		nested = append([]string{"alias = " + quote(self.alias)}, nested...)
	}
	text := format("provider " + quote(self.name) + " {" + f.eol + strings.Join(nested, f.eol+f.eol) + f.eol + "}")
	if m.installed {
		m.additions = append(m.additions, text)
	} else {
		f.insertBlock(host.native.Range().End.Byte, text)
	}
}

// settingsText is what stands between a provider block's braces, without Terraform's own arguments.
func settingsText(b *block, eol string) string {
	scratch := &file{text: b.file.text}
	for _, name := range metaArguments {
		if attribute := b.attribute(name); attribute != nil {
			scratch.removeItem(attribute.Range, true)
		}
	}
	scratch.replace(0, b.native.OpenBraceRange.End.Byte, "")
	scratch.replace(b.native.CloseBraceRange.Start.Byte, len(scratch.text), "")
	text, _ := udiff.Apply(scratch.text, scratch.edits) // the ranges are apart
	if strings.TrimSpace(text) == "" {
		return ""
	}
	if !strings.Contains(text, "\n") {
		return eol + strings.TrimSpace(text) + eol
	}
	return text
}

// checkSettings refuses what the schema lacks, since dropping a setting could send a request elsewhere.
func (r *run) checkSettings(body *hclsyntax.Body, schema *tfprotov5.SchemaBlock, allowed []string, byHand string) {
	refuse := func(at hcl.Range, name string) {
		r.refuse(at, "this provider has no setting %q; %s", name, byHand)
	}
	for _, name := range sortedKeys(body.Attributes) {
		hasName := func(a *tfprotov5.SchemaAttribute) bool { return a.Name == name }
		if !slices.Contains(allowed, name) && !slices.ContainsFunc(schema.Attributes, hasName) {
			refuse(body.Attributes[name].NameRange, name)
		}
	}
	for _, b := range body.Blocks {
		name := b.Type
		contents := hclsyntax.Blocks{b}
		if b.Type == "dynamic" && len(b.Labels) == 1 {
			name = b.Labels[0]
			contents = b.Body.Blocks
		}
		nested := nestedSchema(schema, name)
		if nested == nil {
			refuse(b.TypeRange, name)
			continue
		}
		for _, content := range contents {
			r.checkSettings(content.Body, nested, nil, byHand)
		}
	}
}

// checkCycle refuses settings that read a resource which the merged block would itself serve.
func (r *run) checkCycle(b *block, merged *neededConfig) {
	walk(b.Body, func(node hclsyntax.Node) {
		read, ok := node.(*hclsyntax.ScopeTraversalExpr)
		if !ok {
			return
		}
		cloud := r.types["resource"][read.Traversal.RootName()]
		_, shared := merged.from[cloud]
		if shared && len(merged.from) > 1 {
			r.refuse(read.Range(), "this setting reads a resource of %s, "+
				"so one provider block for both clouds could depend on itself; "+
				"give this block an alias of its own", cloud)
		}
	})
}

func format(text string) string { return string(hclwrite.Format([]byte(text))) }

func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }
