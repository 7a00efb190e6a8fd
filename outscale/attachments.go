package outscale

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

// The kinds of attachment.
const (
	tagKind   = "tag"
	groupKind = "group"
	nicKind   = "nic"
)

// attachment is something that other tools may put on a resource too: a tag, a
// security group or a network interface. Its JSON form is stored in state.
type attachment struct {
	Kind string `json:"kind"`
	// Name is a tag's key or a group's id.
	Name string `json:"name,omitempty"`
	// Device is the number of an interface, or of the one that has the group.
	Device string `json:"device,omitempty"`
}

func (a attachment) String() string {
	switch {
	case a.Kind == tagKind:
		return fmt.Sprintf("the tag %q", a.Name)
	case a.Kind == nicKind:
		return "the network interface " + a.Device
	case a.Device == "":
		return "the security group " + a.Name
	default:
		return fmt.Sprintf("the security group %s of the network interface %s", a.Name, a.Device)
	}
}

func tagAttachment(tag attr.Object) attachment {
	return attachment{Kind: tagKind, Name: tag.String("key")}
}

func isVM(resource attr.Object) bool { return resource.Has("nics") }

// attachmentsOf lists the known attachments in a state, a plan or a configuration.
func attachmentsOf(resource attr.Object) []attachment {
	var all []attachment
	for _, tag := range resource.Blocks("tags") {
		all = append(all, tagAttachment(tag))
	}
	if !isVM(resource) {
		return all
	}
	for _, id := range resource.Strings("security_group_ids") {
		all = append(all, attachment{Kind: groupKind, Name: id})
	}
	for _, nic := range slices.Concat(expandNICs(resource, "nics"), expandNICs(resource, "primary_nic")) {
		device := strconv.Itoa(int(nic.GetDeviceNumber()))
		all = append(all, attachment{Kind: nicKind, Device: device})
		for _, id := range nic.GetSecurityGroupIds() {
			all = append(all, attachment{Kind: groupKind, Name: id, Device: device})
		}
	}
	return without(all, nil)
}

// declaredAttachments adds to the attachments of wanted the groups in state that it gives by name.
func declaredAttachments(wanted, state attr.Object) []attachment {
	all := attachmentsOf(wanted)
	if !isVM(wanted) {
		return all
	}
	for _, id := range namedGroups(wanted, state) {
		all = append(all, attachment{Kind: groupKind, Name: id})
	}
	return all
}

// namedGroups returns the ids of the groups in a VM's state that wanted gives by name.
func namedGroups(wanted, state attr.Object) []string {
	names := wanted.Strings("security_group_names")
	var ids []string
	for _, group := range state.Blocks("security_groups") {
		if slices.Contains(names, group.String("security_group_name")) {
			ids = append(ids, group.String("security_group_id"))
		}
	}
	return ids
}

// without returns the attachments that are not among others, each once.
func without(all, others []attachment) []attachment {
	var rest []attachment
	for _, a := range all {
		if !slices.Contains(others, a) && !slices.Contains(rest, a) {
			rest = append(rest, a)
		}
	}
	return rest
}

func ofKind(kind string, all []attachment) []attachment {
	return slices.DeleteFunc(slices.Clone(all), func(a attachment) bool { return a.Kind != kind })
}

// tagsAmong returns those of a resource's tag blocks that are among some attachments.
func tagsAmong(resource attr.Object, all []attachment) []attr.Object {
	return slices.DeleteFunc(resource.Blocks("tags"), func(tag attr.Object) bool {
		return !slices.Contains(all, tagAttachment(tag))
	})
}

// groupsAmong returns the ids of the VM's own groups among some attachments.
func groupsAmong(all []attachment) []string {
	var ids []string
	for _, group := range ofKind(groupKind, all) {
		if group.Device == "" {
			ids = append(ids, group.Name)
		}
	}
	return ids
}

// listsItsKind reports whether a configuration has a list in which an attachment would stand.
func listsItsKind(config attr.Object, a attachment) bool {
	switch {
	case a.Kind == tagKind:
		return config.Known("tags")
	case a.Kind == nicKind:
		return len(config.Elements("nics")) > 0
	case a.Device == "":
		return len(config.Elements("security_group_ids")) > 0 || len(config.Elements("security_group_names")) > 0
	default:
		groups := ofKind(groupKind, attachmentsOf(config))
		return slices.ContainsFunc(groups, func(group attachment) bool { return group.Device == a.Device })
	}
}
