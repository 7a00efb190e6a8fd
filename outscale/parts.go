package outscale

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// The kinds of part.
const (
	tagPart   = "tag"
	groupPart = "group"
	nicPart   = "nic"
)

// part is something that other tools may put on a resource too: a tag, a
// security group or a network interface. Its JSON form is stored in state.
type part struct {
	Kind string `json:"kind"`
	// Name is a tag's key or a group's id.
	Name string `json:"name,omitempty"`
	// Device is the number of an interface, or of the one that has the group.
	Device string `json:"device,omitempty"`
}

func (p part) String() string {
	switch {
	case p.Kind == tagPart:
		return fmt.Sprintf("the tag %q", p.Name)
	case p.Kind == nicPart:
		return "the network interface " + p.Device
	case p.Device == "":
		return "the security group " + p.Name
	default:
		return fmt.Sprintf("the security group %s of the network interface %s", p.Name, p.Device)
	}
}

func isVM(resource cty.Value) bool { return resource.Type().HasAttribute("nics") }

// partsOf lists the known parts in a state, a plan or a configuration.
func partsOf(resource cty.Value) (parts []part) {
	if resource.IsNull() {
		return nil
	}
	for _, tag := range attr.ObjectOf(resource).Blocks("tags") {
		parts = append(parts, part{Kind: tagPart, Name: tag.String("key")})
	}
	if !isVM(resource) {
		return parts
	}
	for _, id := range stringsIn(resource.GetAttr("security_group_ids")) {
		parts = append(parts, part{Kind: groupPart, Name: id})
	}
	for _, nic := range slices.Concat(expandNICs(resource, "nics"), expandNICs(resource, "primary_nic")) {
		device := strconv.Itoa(int(nic.GetDeviceNumber()))
		parts = append(parts, part{Kind: nicPart, Device: device})
		for _, id := range nic.GetSecurityGroupIds() {
			parts = append(parts, part{Kind: groupPart, Name: id, Device: device})
		}
	}
	return without(parts, nil)
}

// declaredParts adds to the parts of wanted the groups in state that it gives by name.
func declaredParts(wanted, state cty.Value) []part {
	parts := partsOf(wanted)
	if wanted.IsNull() || state.IsNull() || !isVM(wanted) {
		return parts
	}
	names := stringsIn(wanted.GetAttr("security_group_names"))
	for _, group := range attr.ObjectOf(state).Blocks("security_groups") {
		if slices.Contains(names, group.String("security_group_name")) {
			parts = append(parts, part{Kind: groupPart, Name: group.String("security_group_id")})
		}
	}
	return parts
}

// without returns the parts that are not among others, each once.
func without(parts, others []part) (rest []part) {
	for _, p := range parts {
		if !slices.Contains(others, p) && !slices.Contains(rest, p) {
			rest = append(rest, p)
		}
	}
	return rest
}

// undeclared returns the notes without the parts that the configuration has, which are its own from now on.
func (n notes) undeclared(call *lifecycle.Call) notes {
	declared := declaredParts(call.Config, call.Prior)
	n.Foreign, n.Inherited = without(n.Foreign, declared), without(n.Inherited, declared)
	return n
}

// leftAlone lists the parts in state that a plan or an apply is not to touch.
func leftAlone(call *lifecycle.Call) []part {
	n := notesOf(call).undeclared(call)
	return slices.Concat(n.Foreign, n.Inherited)
}

// settleTags takes the inherited tags that an applied configuration lacks for other people's.
func (n notes) settleTags() notes {
	rest := slices.DeleteFunc(slices.Clone(n.Inherited), func(p part) bool { return p.Kind == tagPart })
	n.Foreign, n.Inherited = slices.Concat(n.Foreign, without(n.Inherited, rest)), rest
	return n
}

// observe notes the parts that have appeared without being planned, and forgets those that are gone.
func (n notes) observe(call *lifecycle.Call, state cty.Value) notes {
	if call.Prior.IsNull() || n.Withheld != nil && len(elementsOf(state.GetAttr("primary_nic"))) == 0 {
		return n // the resource is new, or could not be read
	}
	now := partsOf(state)
	expected := slices.Concat(partsOf(n.restore(call.Prior)), declaredParts(call.Planned, state))
	gone := without(slices.Concat(n.Foreign, n.Inherited), now)
	n.Foreign = without(slices.Concat(n.Foreign, without(now, expected)), gone)
	n.Inherited, n.Withheld = without(n.Inherited, gone), nil
	return n
}

// withOwnTags leaves in a state only the tags that were there before or are planned.
func (n notes) withOwnTags(call *lifecycle.Call, state cty.Value) cty.Value {
	own := slices.Concat(without(partsOf(call.Prior), n.Foreign), partsOf(call.Planned))
	return withElements(state, "tags", tagsAmong(state, own))
}

func tagsAmong(resource cty.Value, parts []part) []cty.Value {
	return slices.DeleteFunc(elementsOf(resource.GetAttr("tags")), func(tag cty.Value) bool {
		return !slices.Contains(parts, part{Kind: tagPart, Name: attr.ObjectOf(tag).String("key")})
	})
}

// groupsAmong returns the ids of the VM's own groups among some parts.
func groupsAmong(parts []part) (ids []string) {
	for _, p := range parts {
		if p.Kind == groupPart && p.Device == "" {
			ids = append(ids, p.Name)
		}
	}
	return ids
}

// proposeLeftAlone plans the tags and groups that stay beside those of the configuration.
func proposeLeftAlone(call *lifecycle.Call, proposed cty.Value) cty.Value {
	parts := leftAlone(call)
	if tags := tagsAmong(call.Prior, parts); len(tags) > 0 && proposed.GetAttr("tags").IsKnown() {
		proposed = withElements(proposed, "tags", append(tags, elementsOf(proposed.GetAttr("tags"))...))
	}
	if !isVM(proposed) || len(elementsOf(call.Config.GetAttr("security_group_ids"))) == 0 {
		return proposed
	}
	ids := elementsOf(call.Config.GetAttr("security_group_ids"))
	for _, id := range groupsAmong(parts) {
		ids = append(ids, cty.StringVal(id))
	}
	return withElements(proposed, "security_group_ids", ids)
}

// warn names what stays although the user may have meant to remove it. A security
// group is named even if it is someone else's, since it opens the VM to traffic.
func (n notes) warn(call *lifecycle.Call) {
	groups := slices.DeleteFunc(slices.Clone(n.Foreign), func(p part) bool { return p.Kind != groupPart })
	var lines []string
	for _, p := range slices.Concat(n.Inherited, groups) {
		if listsItsKind(call.Config, p) {
			lines = append(lines, "  "+p.String())
		}
	}
	if len(lines) > 0 {
		const intro = "The configuration does not have these, and they may be another tool's:\n\n"
		call.Warn("Left alone on "+call.Title(), intro+
			strings.Join(lines, "\n")+"\n\nIf one is not wanted, remove it in the cloud.")
	}
}

// listsItsKind reports whether a configuration has a list in which a part would stand.
func listsItsKind(config cty.Value, p part) bool {
	lists := func(name string) bool { return len(elementsOf(config.GetAttr(name))) > 0 }
	switch {
	case p.Kind == tagPart:
		return config.GetAttr("tags").IsWhollyKnown()
	case p.Kind == nicPart:
		return lists("nics")
	case p.Device == "":
		return lists("security_group_ids") || lists("security_group_names")
	default:
		besideIt := func(q part) bool { return q.Kind == groupPart && q.Device == p.Device }
		return slices.ContainsFunc(partsOf(config), besideIt)
	}
}
