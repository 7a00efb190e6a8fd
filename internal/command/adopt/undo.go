package adopt

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// revert takes this provider out of one module, whether the command or a person put it there.
func (r *run) revert(m *module) {
	for _, res := range m.resources {
		if r.settings[res.cloud] == nil {
			r.refuse(res.DefRange, "upstream has no such type; remove this block first, "+
				"after `terraform state rm` if you want to keep its snapshots")
		}
	}
	if m.installed {
		r.generate(m)
		for _, res := range m.resources {
			attribute := res.attribute("provider")
			if attribute == nil {
				continue
			}
			p, _ := refOf(attribute.Expr)
			if r.isOurs(m, p.name) {
				r.refuse(attribute.Range, "this module chooses %s itself, and cannot be edited; "+
					"call a version of it that does not", p)
			}
		}
		return
	}
	for _, name := range sortedKeys(m.required) {
		req := m.required[name]
		if name != m.self && r.isOurs(m, name) {
			r.refuse(req.Range, "%s points at this provider; give it upstream's source by hand", name)
		} else if name == m.self && !r.isOurs(m, name) {
			r.refuse(req.Range, "%s means %s, and not %s (see -address)", name, req.source, r.source)
		}
	}
	for _, res := range m.resources {
		r.revertResource(m, res)
	}
	for _, c := range m.calls {
		for _, b := range c.blocks {
			r.revertCall(m, b)
		}
	}
	for _, b := range m.providers {
		if b.Labels[0] == m.self && r.editable(b, "remove this provider block") {
			r.revertConfiguration(m, b)
		}
	}
	for _, b := range m.localsBlocks {
		if !b.file.json {
			removeGuards(b, func(name string) bool { return strings.HasPrefix(name, guardPrefix) })
		}
	}
	for _, b := range m.requirementBlocks {
		entry := b.attribute(m.self)
		if entry != nil && r.editable(b, "remove "+m.self) {
			revertRequirement(b, entry)
		}
	}
}

func (r *run) revertResource(m *module, res resourceBlock) {
	attribute := res.attribute("provider")
	if attribute == nil {
		return
	}
	p, ok := refOf(attribute.Expr)
	if !ok && strings.HasPrefix(res.file.slice(attribute.Expr.Range()), m.self+".") {
		r.refuse(attribute.Range, "a provider with an instance key is moved by hand")
	}
	if !ok || p.name != m.self || !r.editable(res.block, "choose the upstream provider") {
		return
	}
	upstream := ref{m.upstreamName(res.cloud), p.alias}
	if p.alias != "" && len(m.configurations(upstream)) == 0 && !m.expects(upstream) {
		r.refuse(attribute.Range, "there is no %s to go back to; add it first", upstream)
	}
	if _, declared := m.required[upstream.name]; !declared {
		r.note(res.DefRange, "add %s to this module's required_providers", upstream.name)
	}
	r.noteAdditions(res)
	at := attribute.Expr.Range()
	argument := m.upstreamArgument(res.cloud, p.alias)
	if was := wasRef.FindStringSubmatch(res.file.text[at.End.Byte:]); was != nil {
		at.End.Byte += len(was[0])
		if parseRef(was[1]) == upstream {
			argument = was[1]
		}
	}
	if argument == "" {
		res.file.removeFromBlock(res.native, hcl.RangeBetween(attribute.Range, at), true)
	} else {
		res.file.replace(at.Start.Byte, at.End.Byte, argument)
	}
}

// blockAdditions are the arguments that this provider adds to upstream's disk blocks. Outside a block it adds only protect.
var blockAdditions = []string{
	"label", "protect", "keep_as", "adopt_id", "restore_from", "volume_name", "volume_metadata",
	"volume_retype_policy", "datastore_id",
}

// noteAdditions points at arguments that upstream will reject. They say what the user wants of a
// disk, so they are not dropped unseen.
func (r *run) noteAdditions(res resourceBlock) {
	if protect := res.native.Body.Attributes["protect"]; protect != nil {
		r.note(protect.NameRange, "upstream has no protect; remove it")
	}
	for _, b := range res.native.Body.Blocks {
		if b.Type == "disk_policy" || b.Type == "dynamic" && slices.Contains(b.Labels, "disk_policy") {
			r.note(b.TypeRange, "upstream has no disk_policy; remove it")
		}
		for _, name := range blockAdditions {
			walk(b.Body, func(node hclsyntax.Node) {
				if attribute, ok := node.(*hclsyntax.Attribute); ok && attribute.Name == name {
					r.note(attribute.NameRange, "upstream has no %s; remove it", name)
				}
			})
		}
	}
}

func (r *run) revertCall(m *module, b *block) {
	attribute := b.attribute("providers")
	if attribute == nil {
		return
	}
	items, _ := hcl.ExprMap(attribute.Expr) // anything else passes nothing
	leading := true
	for _, item := range items {
		if p, _ := refOf(item.Value); p.name != m.self {
			leading = false
		} else if r.editable(b, "remove "+p.String()+" from providers") {
			b.file.removeItem(hcl.RangeBetween(item.Key.Range(), item.Value.Range()), leading)
		}
	}
}

// revertConfiguration removes a provider block, unless settings would be lost with it.
func (r *run) revertConfiguration(m *module, b *block) {
	for _, nested := range b.native.Body.Blocks {
		if r.settings[nested.Type] == nil {
			r.note(nested.TypeRange, "upstream has no %s, so it no longer holds", nested.Type)
			continue
		}
		settings := &block{nested.AsHCLBlock(), b.file, nested}
		name := m.upstreamName(nested.Type)
		upstream := slices.DeleteFunc(slices.Clone(m.providers), func(p *block) bool { return p.Labels[0] != name })
		words := func(b *block) []string { return strings.Fields(format(settingsText(b, "\n"))) }
		sameSettings := func(p *block) bool { return !p.file.json && slices.Equal(words(p), words(settings)) }
		switch {
		case !hasSettings(settings):
		case len(upstream) == 0:
			r.refuse(nested.TypeRange, "these settings would be lost; copy them to a provider %q block first", name)
		case !slices.ContainsFunc(upstream, sameSettings):
			r.note(nested.TypeRange, "these settings differ from those of provider %q, which take over", name)
		}
	}
	b.file.removeBlock(b.native)
}

func revertRequirement(b *block, entry *hcl.Attribute) {
	inOwnFile := filepath.Base(b.file.path) == ownFileName && strings.HasPrefix(b.file.text, header)
	if inOwnFile && len(b.native.Body.Attributes) == 1 {
		for _, outer := range b.file.native {
			if slices.Equal(outer.Body.Blocks, hclsyntax.Blocks{b.native}) && len(outer.Body.Attributes) == 0 {
				b.file.removeBlock(outer)
				return
			}
		}
	}
	b.file.removeFromBlock(b.native, entry.Range, false)
}
