package outscale

import (
	"cmp"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func planVM(p *lifecycle.Plan, facts *vmFacts) error {
	if p.Destroying() {
		countVM(p, facts, diskdiff.Plan{})
		return refuseUncopied(ephemeralToCopy(p))
	}
	if !p.Creating() {
		planFromWholePrior(p)
	}
	if err := checkVM(p); err != nil {
		return err
	}
	plan := planExistingVM
	if p.Creating() {
		plan = planNewVM
	}
	if err := plan(p, facts); err != nil {
		return err
	}
	planOwnership(p)
	return checkEphemeralOfReplaced(p)
}

func planNewVM(p *lifecycle.Plan, facts *vmFacts) error {
	// A generated configuration has the vm_id of the VM that it was made from.
	p.SetUnknown("vm_id")
	disks := p.Blocks.Decide(mappingRules(p.Prior), tfdisk.Effects{})
	if err := checkNewVM(p.Config); err != nil {
		return err
	}
	if err := recallSuccessorsNICs(p); err != nil {
		return err
	}
	for _, taken := range facts.takenNICs {
		p.Taken(taken.at, taken.vm, taken.text)
	}
	countVM(p, facts, disks)
	return facts.report(p)
}

func planExistingVM(p *lifecycle.Plan, facts *vmFacts) error {
	p.Keep("vm_id")
	delete(p.Private, successorKey)
	// The SDK would plan a change for an argument left out, or for groups in another order.
	for _, name := range nicAttributes {
		p.Keep(name)
	}
	planNoStartIfLocked(p)
	planTags(p)
	planGroups(p)
	nics, nicRefusal := planNetwork(p)

	rules := mappingRules(p.Prior)
	newRoot, maybeNewRoot := swapsRoot(p)
	stops := stopsOf(p, newRoot)
	mayStop := len(stops) > 0 || maybeNewRoot && rules.Running
	disks := p.Blocks.Decide(rules, tfdisk.Effects{
		Stops:       stops,
		SideEffects: erasuresOf(p, stops, newRoot, mayStop),
		MayStop:     mayStop || rules.Running && !p.Planned.Known("state"),
	})
	if changesLinks(disks) {
		p.SetUnknown("block_device_mappings_created")
	}
	planComputed(p, mayStop)
	countVM(p, facts, disks)
	if p.Replacing() {
		return cmp.Or(checkImageChange(p), checkSuccessorsNICs(p))
	}
	noteSuccessorsNICs(p)
	warnOfUnplugs(p, nics)
	checkLocked(p, disks, nics)
	return cmp.Or(nicRefusal, facts.report(p), reportNetwork(p, facts, nics), checkRoom(p, disks))
}

func changedAmong(p *lifecycle.Plan, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !p.Changed(name) })
}

// halted reports whether a VM in that state needs no stop from an edit.
func halted(state string) bool { return state == api.Stopped || state == api.Stopping }

// stopsOf says why the plan stops the VM, if it does.
func stopsOf(p *lifecycle.Plan, newRoot bool) []string {
	offline := changedAmong(p, offlineArguments)
	switch {
	case halted(p.Prior.String("state")):
		return nil
	case p.Planned.String("state") == api.Stopped:
		return []string{`state = "stopped" stops the VM`}
	case newRoot:
		return []string{"a new root volume stops the VM"}
	case len(offline) > 0:
		return []string{"changing " + strings.Join(offline, " and ") + " stops the VM"}
	default:
		return nil
	}
}

// erasuresOf tells what the planned stop, if any, does to the ephemeral disks.
func erasuresOf(p *lifecycle.Plan, stops []string, newRoot, mayStop bool) []diskdiff.SideEffect {
	if halted(p.Prior.String("state")) || !mayStop && p.Planned.Known("state") {
		return nil
	}
	knownEdit := func(name string) bool { return p.Changed(name) && p.Planned.Known(name) }
	certain := newRoot || p.Planned.String("state") == api.Stopped || slices.ContainsFunc(offlineArguments, knownEdit)
	why := "it is ephemeral, so its data is lost if the VM stops"
	if certain {
		why = stops[0] + ", and ephemeral disks come back empty"
	}
	var erasures []diskdiff.SideEffect
	for _, device := range ephemeralDevices(p) {
		erasure := diskdiff.SideEffect{Kind: diskdiff.Erased, Disk: device, Why: why, Uncertain: !certain}
		erasures = append(erasures, erasure)
	}
	return erasures
}

// planComputed plans as unknown the attributes that the edits make the cloud choose anew.
func planComputed(p *lifecycle.Plan, stops bool) {
	if stops || p.Changed("state") {
		p.SetUnknown("state_reason", "actions_on_next_boot")
		// Outside a Net, each start brings a new public address.
		if p.Prior.String("net_id") == "" {
			p.SetUnknown("public_ip", "public_dns_name")
		}
	}
	if p.Changed("vm_type") && p.Config.Get("performance").IsNull() {
		p.SetUnknown("performance")
	}
	if p.Changed("secure_boot_action") {
		p.SetUnknown("actions_on_next_boot")
	}
	if p.Changed("get_admin_password") && p.Prior.String("admin_password") == "" {
		p.SetUnknown("admin_password")
	}
	sameKeypair := p.Config.Get("keypair_name_wo").RawEquals(p.Prior.Get("keypair_name"))
	if p.Config.Given("keypair_name_wo") && !sameKeypair {
		p.SetUnknown("keypair_name")
	}
}

// changesLinks reports whether a plan changes more of a volume than its size, type and IOPS.
func changesLinks(plan diskdiff.Plan) bool {
	return !plan.Decided() || slices.ContainsFunc(plan.Steps, changesLink)
}

func changesLink(step diskdiff.Step) bool {
	if step.Action != diskdiff.Modify {
		return step.Action != diskdiff.Grow
	}
	return slices.ContainsFunc(step.Changes, func(change diskdiff.Change) bool {
		return change.Setting != "volume_type" && change.Setting != "iops"
	})
}
