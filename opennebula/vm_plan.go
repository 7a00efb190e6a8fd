package opennebula

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const remakeVM = "Undo the edit, or make a new VM with `terraform taint`, " +
	"which deletes this one and the data of all its disks that are not persistent"

var (
	capacityArguments = []string{"cpu", "vcpu", "memory"}
	// reservedInVM are the names that other arguments, or oned, give their meaning.
	reservedInVM = []string{
		"NAME", "CPU", "VCPU", "MEMORY", "DISK", "NIC", "NIC_ALIAS", "CONTEXT", "VMGROUP",
		"TEMPLATE_ID", "VMID", "ERROR", markerKey, stoppedKey, bootKey, sweepKey,
	}
	// fixedInVM are the names that oned takes from a tag or a section only when it makes the VM.
	fixedInVM = strings.Fields(`VCPU_MAX MEMORY_MAX MEMORY_SLOTS MEMORY_RESIZE_MODE CPU_COST MEMORY_COST DISK_COST
		NIC_DEFAULT TOPOLOGY PCI NUMA_NODE SCHED_ACTION`)
)

// stateOf returns a VM's state at the last refresh. Plan and apply both go by it.
func stateOf(prior attr.Object) api.State {
	return api.StateOf(prior.Int("state"), prior.Int("lcmstate"))
}

func planVM(p *lifecycle.Plan, facts *vmFacts) error {
	if p.Destroying() {
		facts.quota.report(p)
		return checkVMDestroy(p.Prior, facts.vm)
	}
	if vmGroupUnknown(p) {
		p.Set("vmgroup", p.Config.Get("vmgroup"))
		p.RequireReplace("vmgroup")
	}
	effects := tfdisk.Effects{Stops: stopReasons(p), PendingDeletes: pendingDeletes(p)}
	disks := p.Blocks.Decide(diskRules(p.Prior, p.Config), effects)

	edited := editedVMAttributes(p)
	err := cmp.Or(checkVMConfig(p, edited), checkNamingOfNewDisks(p, disks), reportProblems(p, facts.problems))
	if err != nil {
		return err
	}
	facts.quota.report(p)
	if p.Creating() || p.Changed("context") {
		warnOfVariables(p)
	}
	if p.Creating() || p.Changed("graphics") || slices.Contains(edited, "GRAPHICS") {
		warnOfLongPassword(p)
	}

	switch {
	case p.Creating():
		warnOfDisplacedOS(p, facts.displacedOS)
		return checkCapacity(p.Config)
	case p.Replacing():
		warnOfDisplacedOS(p, facts.displacedOS)
	default:
		warnOfUnmanaged(p)
		if err := checkVMUpdate(p, facts, disks, edited); err != nil {
			return err
		}
		warnOfDetaches(p)
		planRestart(p, facts.vm)
		planSweep(p)
	}
	planTags(p)
	planGroup(p)
	planNICs(p)
	planComputed(p, disks)
	return nil
}

// vmGroupUnknown reports whether a VM that exists has a vmgroup block with an unknown value.
// The SDK takes an unknown vmgroup_id for 0, and so sees no change in a VM of group 0.
func vmGroupUnknown(p *lifecycle.Plan) bool {
	return !p.Creating() && p.Config.IsSet("vmgroup") && !p.Config.Known("vmgroup")
}

// stopReasons lists the edits for which the update stops the VM.
func stopReasons(p *lifecycle.Plan) []string {
	if p.Creating() || slices.Contains(resizableStates, stateOf(p.Prior)) {
		return nil
	}
	var reasons []string
	for _, name := range changedCapacity(p.Request) {
		reasons = append(reasons, "changing "+name+" stops the VM")
	}
	return reasons
}

func editedVMAttributes(p *lifecycle.Plan) []string {
	return editedAttributes(p, managedPart(p.Request, p.Config))
}

// checkVMConfig refuses what neither a create nor an update could do.
func checkVMConfig(p *lifecycle.Plan, edited []string) error {
	return cmp.Or(
		checkCustomAttributes(p, edited, reservedInVM, userArguments),
		checkNICs(p.Config),
		checkBackups(p.Config),
	)
}

func checkCapacity(config attr.Object) error {
	if config.Given("template_id") && config.Int("template_id") != -1 {
		return nil
	}
	for _, name := range []string{"cpu", "memory"} {
		if !config.Given(name) {
			return cty.GetAttrPath(name).NewErrorf("%s must be set for a VM without a template_id", name)
		}
	}
	return nil
}

// checkVMUpdate returns the first reason for which oned would refuse an update, or drop a part of it.
func checkVMUpdate(p *lifecycle.Plan, facts *vmFacts, disks diskdiff.Plan, edited []string) error {
	return cmp.Or(
		checkFixedAttributes(p, edited),
		checkAutomaticNICs(p),
		checkFixedKeys(fixedKeyEdits(p, edited), facts.vm),
		checkState(p, edited),
		checkVMLock(p, disks, edited, facts.vm),
		checkFirstContext(p, facts.vm),
		checkETHKeys(p, facts),
	)
}

func checkFixedAttributes(p *lifecycle.Plan, edited []string) error {
	if !p.Config.Known("tags", "template_section") {
		return nil
	}
	for _, name := range edited {
		if slices.Contains(fixedInVM, name) {
			return fmt.Errorf("OpenNebula takes %s only when it makes a VM. %s", name, remakeVM)
		}
	}
	return nil
}

// planComputed plans the attributes that follow from the rest of the plan.
func planComputed(p *lifecycle.Plan, disks diskdiff.Plan) {
	p.Planned = withoutOwnedDisks(p.Planned)
	if len(p.Planned.Blocks("template_disk")) > 0 && claimsUnknown(p.Config) {
		p.SetUnknown("template_disk")
	}

	state := stateOf(p.Prior)
	released := state == api.Hold && !p.Planned.Get("pending").RawEquals(p.Prior.Get("pending"))
	if released {
		// A deployment fills in ports, formats and the leases of automatic NICs.
		p.SetUnknown("template_disk", "template_nic", "state", "lcmstate")
		p.SetUnknown(addressNames()...)
	}
	updates := len(disks.Steps) > 0 || !p.Planned.Value().RawEquals(p.Prior.Value())
	if updates && !state.Stable() && !p.WrittenByUpstream {
		p.SetUnknown("state", "lcmstate")
	}
}

// claimsUnknown reports whether an unknown value leaves open which disks the blocks take over.
func claimsUnknown(config attr.Object) bool {
	if !config.Get("disk").IsKnown() {
		return true
	}
	return slices.ContainsFunc(config.Blocks("disk"), func(block attr.Object) bool {
		return !block.Get("target").IsNull() && !block.Value().IsWhollyKnown()
	})
}
