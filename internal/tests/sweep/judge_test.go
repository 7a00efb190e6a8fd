package sweep_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var stepRow = regexp.MustCompile(`(?mi)^  \S.*?  +(add|grow|modify|rebuild|detach|delete|keep|reattach|restore|snapshot)(  |$)`)

// preview returns the plan's own "Disk plan" warning, which comes before any from the apply.
func (o outcome) preview() string {
	for _, warning := range o.warnings {
		if strings.HasPrefix(warning, "Disk plan for ") {
			return warning
		}
	}
	return ""
}

// previewFault says how the preview departs from the action that Terraform plans, or is empty.
func (o outcome) previewFault() string {
	preview, changes := o.preview(), o.planned.Get("disk_changes")
	var shown, listed []string
	for _, row := range stepRow.FindAllStringSubmatch(preview, -1) {
		shown = append(shown, strings.ToLower(row[1]))
	}
	for _, change := range changes.List() {
		listed = append(listed, change.Get("action").String())
	}
	slices.Sort(shown)
	slices.Sort(listed)
	switch saysReplaced := strings.Contains(preview, "The resource is replaced"); {
	case saysReplaced && o.action != "replace", o.action == "" && len(shown) > 0:
		return fmt.Sprintf("Terraform plans %q, and the preview is:\n%s", o.action, preview)
	case o.action == "replace" && !saysReplaced && (preview != "" || len(o.lost()) > 0):
		return fmt.Sprintf("Terraform plans a replacement that loses %+v, and the preview is:\n%s", o.lost(), preview)
	case o.action == "update" && changes.Raw != minitf.KnownAfterApply && !slices.Equal(shown, listed):
		return fmt.Sprintf("disk_changes is %s, and the preview is:\n%s", changes, preview)
	}
	return ""
}

// lost returns the disks whose data is gone.
func (o outcome) lost() []sim.Disk {
	return slices.DeleteFunc(slices.Clone(o.before), func(was sim.Disk) bool {
		return slices.ContainsFunc(o.after, func(now sim.Disk) bool {
			return now.Identity == was.Identity && now.Contents == was.Contents
		})
	})
}

// cloudSteps returns what the cloud shows to have happened to its disks, in the words of disk_changes.
func (o outcome) cloudSteps() (steps []string) {
	for _, now := range o.after {
		at := slices.IndexFunc(o.before, func(was sim.Disk) bool { return was.Identity == now.Identity })
		if at < 0 {
			steps = append(steps, "add")
			continue
		}
		if was := o.before[at]; was.MiB != now.MiB {
			steps = append(steps, fmt.Sprintf("grow from %d to %d", was.MiB, now.MiB))
		}
		if was := o.before[at]; was.VM != "" && now.VM != was.VM {
			steps = append(steps, "detach")
		}
	}
	slices.Sort(steps)
	return steps
}

func (o outcome) grew() bool {
	return slices.ContainsFunc(o.cloudSteps(), func(step string) bool { return strings.HasPrefix(step, "grow") })
}

// swappedForLarger reports whether a disk has left its VM, and a new one is larger than it. A new keep_as does that.
func (o outcome) swappedForLarger() bool {
	find := func(disks []sim.Disk, disk sim.Disk) int {
		return slices.IndexFunc(disks, func(other sim.Disk) bool { return other.Identity == disk.Identity })
	}
	return slices.ContainsFunc(o.before, func(old sim.Disk) bool {
		at := find(o.after, old)
		left := old.VM != "" && at >= 0 && o.after[at].VM == ""
		return left && slices.ContainsFunc(o.after, func(now sim.Disk) bool {
			return find(o.before, now) < 0 && now.VM == old.VM && now.MiB > old.MiB
		})
	})
}

func (o outcome) skippedGrowth() bool {
	return o.applied && o.action != "replace" && !o.grew() && !o.swappedForLarger()
}

// diskFault says how the cloud's disks depart from disk_changes in the state after an apply, or is empty.
func (o outcome) diskFault(state acctest.Value) string {
	if !o.applied || o.action == "create" || o.action == "replace" {
		return ""
	}
	rebuilt := slices.ContainsFunc(state.Get("disk_changes").List(), func(change acctest.Value) bool {
		return change.Get("action").String() == "rebuild" && change.Get("data_lost").Raw == true
	})
	lost := o.lost()
	if rebuilt && len(lost) == 1 && lost[0].Boot {
		return ""
	}
	if len(lost) > 0 {
		return fmt.Sprintf("no replacement was planned, and these disks are lost: %+v", lost)
	}
	undecided := o.planned.Get("disk_changes").Raw == minitf.KnownAfterApply
	if undecided && len(o.writes) == 0 && slices.Equal(o.before, o.after) {
		// The update turned out to be none, so state still has the list of an earlier one.
		return ""
	}
	var listed []string
	for _, change := range state.Get("disk_changes").List() {
		switch action := change.Get("action").String(); {
		case o.action == "" || action == "modify" || action == "snapshot":
		case action == "grow":
			listed = append(listed, fmt.Sprintf("grow from %s to %s", change.Get("from_mib"), change.Get("to_mib")))
		case action == "keep":
			listed = append(listed, "detach") // which is all that the cloud shows of it
		default:
			listed = append(listed, action)
		}
	}
	slices.Sort(listed)
	if happened := o.cloudSteps(); !slices.Equal(listed, happened) {
		return fmt.Sprintf("disk_changes lists %q, and the cloud shows %q", listed, happened)
	}
	return ""
}

// differences lists the attributes that a plan changes.
func differences(path string, state, planned any) (found []string) {
	before, after := acctest.Value{Raw: state}, acctest.Value{Raw: planned}
	if before.String() == after.String() && (state == nil) == (planned == nil) {
		return nil
	}
	if fields, isObject := planned.(map[string]any); isObject {
		for name, value := range fields {
			found = append(found, differences(path+"."+name, before.Get(name).Raw, value)...)
		}
	} else if len(before.List()) == len(after.List()) {
		for i, element := range after.List() {
			found = append(found, differences(fmt.Sprint(path, ".", i), before.List()[i].Raw, element.Raw)...)
		}
	}
	if len(found) == 0 && path != "" {
		return []string{fmt.Sprintf("%s: %q to %q", path[1:], before, after)}
	}
	slices.Sort(found)
	return found
}
