package opennebula

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// contextNames are variables that every VM has.
var contextNames = strings.Fields(`NAME UID UNAME GID GNAME VMID CPU VCPU MEMORY TEMPLATE TEMPLATE_ID
	USER NETWORK IMAGE FILE DISK NIC NIC_ALIAS OS GRAPHICS CONTEXT`)

var networkKey = regexp.MustCompile(`(?i)^ETH\d+_`)

// generated reports whether oned may fill in a key of this context from a NIC.
func generated(variables api.Vector, key string) bool {
	return variables.Yes("NETWORK") && networkKey.MatchString(key)
}

// rewritten reports whether oned shows a context's value expanded or encrypted.
func rewritten(key, value string) bool {
	return strings.EqualFold(key, "PASSWORD") || len(api.ContextVariables(value)) > 0
}

func addsFirstContext(p *lifecycle.Plan) bool {
	return len(p.Prior.Map("context")) == 0 && p.Planned.Known("context") && len(p.Planned.Map("context")) > 0
}

// checkFirstContext refuses a first context for a VM that has none, not even its template's.
func checkFirstContext(p *lifecycle.Plan, vm *api.VM) error {
	if vm == nil || !addsFirstContext(p) || vm.Template.Vector("CONTEXT") != nil {
		return nil
	}
	return cty.GetAttrPath("context").NewErrorf(
		"OpenNebula cannot add a context to a VM that was made without one. %s", remakeVM)
}

// editedETHKeys returns the ETH keys that the plan adds to the context or changes, with their new values.
func editedETHKeys(p *lifecycle.Plan) api.Vector {
	if !p.Planned.Known("context") {
		return nil
	}
	edit := editOf("CONTEXT", upperKeys(p.Prior.Map("context")), upperKeys(p.Planned.Map("context")))
	maps.DeleteFunc(edit.changes, func(key, value string) bool { return value == "" || !networkKey.MatchString(key) })
	return edit.changes
}

// checkETHKeys refuses a value for an ETH key that oned would refuse, after the disks and NICs have changed.
func checkETHKeys(p *lifecycle.Plan, facts *vmFacts) error {
	if facts.vm == nil || !facts.fixedETHKeys {
		return nil
	}
	has, edited := facts.vm.Template.Vector("CONTEXT"), editedETHKeys(p)
	maps.DeleteFunc(edited, func(key, value string) bool { return has[key] == value })
	if len(edited) == 0 {
		return nil
	}
	return cty.GetAttrPath("context").NewErrorf(
		"this OpenNebula does not let %s be added to a VM's context or changed there. Undo the edit, and set the "+
			`value in the NIC's network, or have an administrator set CONTEXT_ALLOW_ETH_UPDATES = "YES" in oned.conf`,
		strings.Join(slices.Sorted(maps.Keys(edited)), ", "))
}

// warnOfVariables points out text such as $HOME, which oned would quietly drop.
func warnOfVariables(p *lifecycle.Plan) {
	own := customAttributes(p.Config, allTags(p.Config, configuredDefaultTags(p)), userArguments...)
	inherited := overlaid(p.Prior.Map("template_tags"), p.Prior.Map("template_section_names"))
	templateUnread := p.Creating() && p.Planned.Int("template_id") != -1
	undefined := func(name string) bool {
		if slices.Contains(contextNames, name) || len(own.Named(name)) > 0 || hasKey(inherited, name) {
			return false
		}
		templateMayDefine := templateUnread && api.CheckKey(name) == nil
		return !templateMayDefine
	}

	var keys []string
	for key, value := range p.Config.Map("context") {
		if slices.ContainsFunc(api.ContextVariables(value), undefined) {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return
	}
	slices.Sort(keys)
	p.Warn("OpenNebula will drop text from the context", "The value of "+strings.Join(keys, ", ")+
		" has a $ before a name that is no attribute of the VM, and OpenNebula replaces both with nothing. "+
		"Pass such text encoded, as in START_SCRIPT_BASE64 or PASSWORD_BASE64.")
}

// flattenContext leaves as written the values that no apply could make oned show.
func flattenContext(op *lifecycle.Operation, has api.Vector, written map[string]string) map[string]string {
	variables := readBack(has, written)
	var overridden []string
	for key := range written {
		value, present := variables[key]
		switch {
		case present && rewritten(key, written[key]):
			variables[key] = written[key]
		case generated(has, key) && value != written[key]:
			variables[key] = written[key]
			overridden = append(overridden, key)
		}
	}
	if len(overridden) > 0 && op.Phase != request.Refreshing {
		slices.Sort(overridden)
		op.Warn("OpenNebula overrides a part of the context",
			`With NETWORK = "YES" it takes `+strings.Join(overridden, ", ")+" from the NIC and its network, "+
				"and the guest does not get the configured value. Set it there instead.")
	}
	return variables
}

// hiddenInContext reports whether a context cannot show that a key got a value, or was removed for "".
func hiddenInContext(has api.Vector, key, value string) bool {
	if generated(has, key) {
		return true
	}
	if value == "" {
		return key == "TARGET" // every context has one, asked for or not
	}
	return rewritten(key, value)
}
