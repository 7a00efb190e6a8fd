package openstack

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

var errLocked = errors.New("the server is locked; unlock it first, with `openstack server unlock`")

// serverEdit says when Nova changes an argument. The name and the security groups change in any state.
type serverEdit struct {
	argument    string
	states      []string
	despiteLock bool
}

var (
	onItsHost   = []string{api.Active, api.Stopped, api.Paused, api.Suspended}
	rebuildable = []string{api.Active, api.Stopped, api.Failed}
	serverEdits = []serverEdit{
		{argument: "flavor_id", states: []string{api.Active, api.Stopped}},
		{argument: "flavor_name", states: []string{api.Active, api.Stopped}},
		{argument: "image_id", states: rebuildable},
		{argument: "metadata", states: onItsHost},
		{argument: "tags", states: onItsHost, despiteLock: true},
		{argument: "admin_pass", states: []string{api.Active}},
	}
)

// wakesFirst reports whether an update changes the power state before its other edits, and not after them.
func wakesFirst(from, target string) bool {
	shelved := from == api.Shelved || from == api.Offloaded
	return target == api.Active || from != api.Active && target == api.Stopped || shelved && target == api.Paused
}

// checkState refuses the server's own edits that Nova would refuse in the state that it is in.
// A task, such as a migration, is no obstacle: the apply waits for its end.
func checkState(p *lifecycle.Plan, f *facts) error {
	edits := slices.DeleteFunc(slices.Clone(serverEdits), func(edit serverEdit) bool {
		return !p.Changed(edit.argument)
	})
	if edit, needed := f.networkEdit.novaEdit(); needed {
		edits = append(edits, edit)
	}
	powers := p.Changed("power_state") && p.Planned.Known("power_state")
	if len(edits) == 0 && !powers {
		return nil
	}
	server, err := f.server(p.Prior.String("id"))
	if server.ID == "" {
		return err
	}
	edits = slices.DeleteFunc(edits, func(edit serverEdit) bool { return !needsCall(p, edit.argument, server) })

	state, target := server.State, powerTarget(p.Request)
	if state == api.Resized && p.Changed("flavor_id", "flavor_name") {
		// The update begins by confirming the resize, which brings back the earlier state.
		state = novaState(p.Prior.String("power_state"))
	}
	condition := describeState(state)
	if powers && target != state {
		if server.LockedOut() {
			return invalid("power_state", errLocked)
		}
		if !slices.Contains(onItsHost, state) && state != api.Shelved && state != api.Offloaded {
			return invalid("power_state", fmt.Errorf("it cannot change while the server is %s", condition))
		}
		if wakesFirst(state, target) {
			state, condition = target, condition+" and becomes "+describeState(target)
		}
	}
	for _, edit := range edits {
		if server.LockedOut() && !edit.despiteLock {
			return invalid(edit.argument, errLocked)
		}
		if !slices.Contains(edit.states, state) && p.Planned.Known("power_state") {
			possible := strings.ReplaceAll(strings.Join(edit.states, " or "), api.Stopped, "shutoff")
			return invalid(edit.argument,
				fmt.Errorf("it changes only while it is %s, and the server is %s", possible, condition))
		}
	}
	return nil
}

// needsCall reports whether the edit of an argument asks anything of Nova. One that is not known yet is judged at
// apply.
func needsCall(p *lifecycle.Plan, argument string, server api.Server) bool {
	if !p.Config.Known(argument) {
		return false
	}
	switch argument {
	case "network":
		return true
	case "metadata":
		set, removed := metadataEdit(p.Request, server)
		return len(set)+len(removed) > 0
	case "image_id":
		return p.Config.Known("image_name")
	case "tags":
		_, changed := tagEdit(p.Request, server)
		return changed
	}
	return p.Planned.String(argument) != ""
}

// describeState names a state, with the way out where power_state offers none.
func describeState(state string) string {
	switch state {
	case api.Stopped:
		return "shutoff"
	case api.Rescued:
		return "rescued; unrescue it first"
	case api.Resized:
		return "resized (VERIFY_RESIZE); confirm or revert the resize first"
	case api.Failed:
		return "in error; recover it first, as with a hard reboot"
	}
	return state
}

// checkUnlocked refuses what Nova would. It deletes a server in any state, but not one that is locked.
func checkUnlocked(p *lifecycle.Plan, f *facts) error {
	// If the server cannot be read now, the delete finds out for itself.
	server, _ := f.server(p.Prior.String("id"))
	if server.LockedOut() {
		return errLocked
	}
	return nil
}
