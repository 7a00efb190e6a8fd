package adopt

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

const defaultName = "multidisk"

// wasRef matches the comment that keeps a provider argument which the way back could not work out.
var wasRef = regexp.MustCompile(`^[ \t]*/\* was (\S+) \*/`)

// neededConfig is a configuration of this provider that something uses.
type neededConfig struct {
	// from gives, for each cloud, the alias of the upstream configuration whose settings it needs.
	from map[string]string
	at   hcl.Range
}

func (r *run) need(m *module, alias, cloud, from string, at hcl.Range) {
	if m.needed[alias] == nil {
		m.needed[alias] = &neededConfig{map[string]string{}, at}
	}
	other, set := m.needed[alias].from[cloud]
	if set && other != from {
		name := m.upstreamName(cloud)
		r.refuse(at, "%s would need the settings of both %s and %s; give one of them an alias of its own",
			ref{m.self, alias}, ref{name, other}, ref{name, from})
	}
	m.needed[alias].from[cloud] = from
}

// convert moves one module, after those that it calls.
func (r *run) convert(m *module) {
	for _, res := range m.resources {
		r.convertResource(m, res)
	}
	for _, c := range m.calls {
		r.convertCall(m, c)
		r.guard(m, c)
	}
	for _, alias := range sortedKeys(m.needed) {
		r.configure(m, alias)
	}
	if len(m.needed) > 0 {
		r.require(m)
		r.noteTestFiles(m)
	}
	if m.installed {
		r.generate(m)
	}
}

func (r *run) convertResource(m *module, res resourceBlock) {
	attribute := res.attribute("provider")
	old := ref{name: res.cloud}
	if attribute != nil {
		var ok bool
		old, ok = refOf(attribute.Expr)
		if !ok {
			r.refuse(attribute.Range,
				"provider must be a name with at most an alias; one with an instance key is moved by hand")
			return
		}
	} else if res.file.override || res.Type == "import" && m.declares(res) {
		return // it follows the resource's own block
	}
	if r.isOurs(m, old.name) {
		if old.name == m.self {
			r.need(m, old.alias, res.cloud, old.alias, res.DefRange)
		}
		return
	}
	req, declared := m.required[old.name]
	if old.name != m.upstreamName(res.cloud) || declared && req.address.Type != res.cloud {
		r.refuse(res.DefRange, "this block uses the provider %q, "+
			"which is neither the module's %s provider nor %s (see -address)", old.name, res.cloud, r.source)
		return
	}
	if m.installed && res.inCheck {
		r.note(res.DefRange, "no override reaches into a check block, so this data source stays with %s", old)
		return
	}
	r.need(m, old.alias, res.cloud, old.alias, res.DefRange)
	next := ref{m.self, old.alias}.String()
	switch {
	case m.installed:
		r.override(m, res.block, "provider = "+next)
	case !r.editable(res.block, fmt.Sprintf(`set "provider": %q`, next)):
	case attribute == nil:
		res.file.insertInBlock(res.native, []string{"provider = " + next}, true)
	default:
		at := attribute.Expr.Range()
		written := res.file.slice(at)
		if written != m.upstreamArgument(res.cloud, old.alias) {
			next += " /* was " + strings.Join(strings.Fields(written), "") + " */"
		}
		res.file.replace(at.Start.Byte, at.End.Byte, next)
	}
}

// upstreamArgument is the usual way to choose an upstream configuration, which for the default is to write nothing.
func (m *module) upstreamArgument(cloud, alias string) string {
	p := ref{m.upstreamName(cloud), alias}
	if p != (ref{name: cloud}) {
		return p.String()
	}
	return ""
}

// declares reports whether an import's resource has a block, rather than one still to be generated.
func (m *module) declares(imported resourceBlock) bool {
	typ, name := importTarget(imported.block)
	return slices.ContainsFunc(m.resources, func(res resourceBlock) bool {
		return res.Type == "resource" && slices.Equal(res.Labels, []string{typ, name})
	})
}

// editable refuses a block in JSON, which a program wrote and would write again.
func (r *run) editable(b *block, change string) bool {
	if b.file.json {
		r.refuse(b.DefRange, "JSON is not rewritten; %s here, or in whatever generates the file", change)
	}
	return !b.file.json
}

// convertCall hands a child the configurations that it wants. A providers map ends inheritance,
// so it must list the default too.
func (r *run) convertCall(m *module, c *call) {
	given := map[ref]hcl.Expression{}
	at := c.blocks[0].DefRange
	var items []hcl.KeyValuePair
	attribute, in := c.attribute("providers")
	if attribute != nil {
		var diagnostics hcl.Diagnostics
		items, diagnostics = hcl.ExprMap(attribute.Expr)
		r.check(diagnostics)
		at = attribute.Range
	}
	for _, item := range items {
		key, _ := refOf(item.Key) // Terraform refuses any other key
		given[key] = item.Value
	}
	aliasOf := func(key ref) (alias string, found bool) {
		if given[key] == nil {
			return "", false
		}
		value, ok := refOf(given[key])
		if !ok {
			r.refuse(given[key].Range(), "a provider with an instance key is passed on by hand")
		}
		return value.alias, true
	}
	var added []string
	for _, child := range c.children {
		for _, childAlias := range sortedKeys(child.passed) {
			key := ref{child.self, childAlias}
			from := map[string]string{}
			alias, present := aliasOf(key)
			for _, cloud := range sortedKeys(child.passed[childAlias].from) {
				upstream := ref{child.upstreamName(cloud), child.passed[childAlias].from[cloud]}
				passed, found := aliasOf(upstream)
				from[cloud] = passed
				switch {
				case found:
				case present:
					from[cloud] = alias
				case upstream.alias != "":
					r.refuse(at, "module %q uses %s, which this call does not pass", c.name, upstream)
				}
			}
			if !present {
				alias = mergedAlias(from)
				if len(items) > 0 {
					added = appendNew(added, fmt.Sprintf("%s = %s", key, ref{m.self, alias}))
				}
			}
			for _, cloud := range sortedKeys(from) {
				r.need(m, alias, cloud, from[cloud], at)
			}
		}
	}
	switch {
	case len(added) == 0:
	case m.installed:
		for _, item := range items {
			key := strings.Trim(in.file.slice(item.Key.Range()), `"`)
			value := strings.Trim(in.file.slice(item.Value.Range()), `"`)
			added = append(added, key+" = "+value)
		}
		r.override(m, in, "providers = {\n"+strings.Join(added, "\n")+"\n}")
	case r.editable(in, "add "+strings.Join(added, " and ")+" to providers"):
		in.file.insertInObject(attribute.Expr.Range(), added)
	}
}

// mergedAlias names the configuration that joins upstream ones: by their alias, if they share one.
func mergedAlias(from map[string]string) string {
	var aliases, parts []string
	for _, cloud := range sortedKeys(from) {
		aliases = appendNew(aliases, from[cloud])
		parts = append(parts, cloud+"_"+cmp.Or(from[cloud], "default"))
	}
	if len(aliases) == 1 {
		return aliases[0]
	}
	return strings.Join(parts, "_")
}

// require declares this provider, and the aliases that the caller must pass.
func (r *run) require(m *module) {
	var aliases, missing []string
	for _, alias := range sortedKeys(m.passed) {
		if alias == "" {
			continue
		}
		p := ref{m.self, alias}
		aliases = append(aliases, p.String())
		if !m.expects(p) {
			missing = append(missing, p.String())
		}
	}
	entry := []string{m.self + " = {", "  source = " + quote(r.source), "}"}
	if len(aliases) > 0 {
		entry = []string{
			entry[0],
			"  source                = " + quote(r.source),
			"  configuration_aliases = [" + strings.Join(aliases, ", ") + "]",
			"}",
		}
	}
	whole := "terraform {\n  required_providers {\n    " + strings.Join(entry, "\n    ") + "\n  }\n}"
	req, declared := m.required[m.self]
	switch {
	case declared && !r.isOurs(m, m.self):
		r.refuse(req.Range, "%s already means %s, and not %s (see -address)", m.self, req.source, r.source)
	case declared && len(missing) == 0:
	case m.installed:
		m.overrides = append([]string{whole}, m.overrides...)
	case declared && !r.editable(req.in, "add "+strings.Join(missing, " and ")+" to configuration_aliases"):
	case declared && req.aliases == nil:
		argument := "configuration_aliases = [" + strings.Join(missing, ", ") + "]"
		req.in.file.insertInObject(req.Expr.Range(), []string{argument})
	case declared:
		at := req.aliases.Range().Start.Byte + 1
		req.in.file.replace(at, at, strings.Join(missing, ", ")+", ")
	default:
		// A module has one such block, or two where a .tofu file stands in for a .tf file.
		for _, b := range m.requirementBlocks {
			if !b.file.override {
				declared = true
				if r.editable(b, fmt.Sprintf(`add %q: {"source": %q}`, m.self, r.source)) {
					b.file.insertInBlock(b.native, entry, false)
				}
			}
		}
		if !declared {
			own := m.ownFile()
			own.appendBlock(own.ending(whole))
		}
	}
}
