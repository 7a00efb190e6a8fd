package adopt

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// module is one folder of configuration, however often it is called.
type module struct {
	dir string
	// installed says that Terraform downloaded it, so that its own files are not ours to change.
	root, installed bool
	files           []*file

	required map[string]requirement
	// self is this provider's local name.
	self                    string
	requirementBlocks       []*block
	providers, localsBlocks []*block
	resources               []resourceBlock
	calls                   []*call

	// needed holds, by alias, the configurations of this provider that the module uses,
	// and passed those among them that it must get from its caller.
	needed, passed map[string]*neededConfig
	// overrides and additions are the blocks of an installed module's two generated files.
	overrides, additions []string
}

// requirement is an entry of required_providers.
type requirement struct {
	*hcl.Attribute
	in      *block
	source  string
	address tfaddr.Provider
	aliases hcl.Expression
}

// resourceBlock is a resource, data or import block of one of our types.
type resourceBlock struct {
	*block
	cloud   string
	inCheck bool // it is within a check block
}

// call is a module block and those that override it.
type call struct {
	name   string
	blocks []*block
	// children has several modules where each call of the caller has its own installed copy.
	children []*module
}

// attribute returns the argument that is in force, and its block.
func (c *call) attribute(name string) (*hcl.Attribute, *block) {
	for _, b := range slices.Backward(c.blocks) {
		if attribute := b.attribute(name); attribute != nil {
			return attribute, b
		}
	}
	return nil, nil
}

// index notes what one file says. Override files must come last.
func (r *run) index(m *module, f *file) {
	for _, settings := range r.blocks(f, f.body, "terraform") {
		for _, b := range r.blocks(f, settings.Body, "required_providers") {
			r.indexRequirements(m, b)
		}
	}
	m.providers = append(m.providers, r.blocks(f, f.body, "provider", "name")...)
	m.localsBlocks = append(m.localsBlocks, r.blocks(f, f.body, "locals")...)
	use := func(body hcl.Body, kind string, inCheck bool) {
		for _, b := range r.blocks(f, body, kind, "type", "name") {
			if cloud := r.types[kind][b.Labels[0]]; cloud != "" {
				m.resources = append(m.resources, resourceBlock{b, cloud, inCheck})
			}
		}
	}
	use(f.body, "resource", false)
	use(f.body, "data", false)
	for _, check := range r.blocks(f, f.body, "check", "name") {
		use(check.Body, "data", true)
	}
	for _, b := range r.blocks(f, f.body, "import") {
		typ, _ := importTarget(b)
		if cloud := r.types["resource"][typ]; cloud != "" {
			m.resources = append(m.resources, resourceBlock{block: b, cloud: cloud})
		}
	}
	for _, b := range r.blocks(f, f.body, "module", "name") {
		if !f.override {
			m.calls = append(m.calls, &call{name: b.Labels[0]})
		}
		for _, c := range m.calls {
			if c.name == b.Labels[0] && (f.override || c.blocks == nil) {
				c.blocks = append(c.blocks, b)
			}
		}
	}
}

var addressStart = regexp.MustCompile(`^"?([\pL\d_-]+)\.([\pL\d_-]+)`)

// importTarget returns the first two steps of an import's address, which may go on with a computed key.
func importTarget(b *block) (typ, name string) {
	if to := b.attribute("to"); to != nil {
		if match := addressStart.FindStringSubmatch(b.file.slice(to.Expr.Range())); match != nil {
			return match[1], match[2]
		}
	}
	return "", ""
}

func (r *run) indexRequirements(m *module, b *block) {
	m.requirementBlocks = append(m.requirementBlocks, b)
	attributes, diagnostics := b.Body.JustAttributes()
	r.check(diagnostics)
	for _, name := range sortedKeys(attributes) {
		req := requirement{Attribute: attributes[name], in: b, source: name}
		items, _ := hcl.ExprMap(req.Expr) // the older form is a version alone
		for _, item := range items {
			switch literal(item.Key) {
			case "source":
				req.source = literal(item.Value)
			case "configuration_aliases":
				req.aliases = item.Value
			}
		}
		var err error
		req.address, err = tfaddr.ParseProviderSource(req.source)
		if err != nil {
			r.refuse(req.Range, "the source of %s is no provider address", name)
		}
		m.required[name] = req
		if r.isOurs(m, name) && r.settings[name] == nil {
			m.self = name
		}
	}
}

// isOurs reports whether a local name means this provider. A source with no
// host is on whichever registry is the default, so it matches any host.
func (r *run) isOurs(m *module, name string) bool {
	req, declared := m.required[name]
	if !declared {
		return name == m.self
	}
	return req.address.Namespace == r.address.Namespace && req.address.Type == r.address.Type &&
		(req.address.Hostname == r.address.Hostname || strings.Count(r.source, "/") < 2)
}

// upstreamName returns the module's local name for a cloud's upstream provider. That provider is known by
// the last part of its source, since mirrors and forks change the rest.
func (m *module) upstreamName(cloud string) string {
	if m.required[cloud].address.Type != cloud {
		for _, name := range sortedKeys(m.required) {
			if m.required[name].address.Type == cloud {
				return name
			}
		}
	}
	return cloud
}

// configurations returns the provider blocks that a reference names.
func (m *module) configurations(p ref) (blocks []*block) {
	for _, b := range m.providers {
		alias := ""
		if attribute := b.attribute("alias"); attribute != nil {
			alias = literal(attribute.Expr)
		}
		if (ref{b.Labels[0], alias}) == p {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// expects reports whether configuration_aliases lists a reference.
func (m *module) expects(p ref) bool {
	if m.required[p.name].aliases == nil {
		return false
	}
	list, _ := hcl.ExprList(m.required[p.name].aliases) // anything else lists nothing
	return slices.ContainsFunc(list, func(expr hcl.Expression) bool {
		listed, _ := refOf(expr)
		return listed == p
	})
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
