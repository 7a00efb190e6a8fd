package opennebula

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const remakeVM = "Undo the edit, or make a new VM with `terraform taint`, which deletes this one and the data of all its disks that are not persistent"

var (
	capacityArguments = []string{"cpu", "vcpu", "memory"}
	// reservedInVM are the names that other arguments, or oned, give their meaning.
	reservedInVM = []string{"NAME", "CPU", "VCPU", "MEMORY", "DISK", "NIC", "NIC_ALIAS", "CONTEXT", "VMGROUP", "TEMPLATE_ID", "VMID", "ERROR", markerKey, stoppedKey}
	// fixedInVM are the names that oned takes from a tag or a section only when it makes the VM.
	fixedInVM = strings.Fields(`VCPU_MAX MEMORY_MAX MEMORY_SLOTS MEMORY_RESIZE_MODE CPU_COST MEMORY_COST DISK_COST NIC_DEFAULT TOPOLOGY PCI
		NUMA_NODE SCHED_ACTION`)
	// contextNames are variables that every VM has.
	contextNames = strings.Fields(`NAME UID UNAME GID GNAME VMID CPU VCPU MEMORY TEMPLATE TEMPLATE_ID USER NETWORK IMAGE FILE DISK NIC NIC_ALIAS OS GRAPHICS CONTEXT`)
)

// priorState is the VM's state at the last refresh. Plan and apply both go by it.
func priorState(call *lifecycle.Call) api.State {
	prior := attr.ObjectOf(call.Prior)
	return api.StateOf(prior.Int("state"), prior.Int("lcmstate"))
}

func (r vmType) plan(ctx context.Context, d *schema.ResourceDiff, connect func() (*connection, error)) error {
	call := lifecycle.CallOf(ctx)
	// The SDK plans a replacement a second time, as a new resource.
	existing := d.Id() != ""
	if !existing && !call.Prior.IsNull() {
		return nil
	}
	var stops []string
	for _, name := range capacityArguments {
		edited := d.HasChange(name) || !call.Config.GetAttr(name).IsKnown()
		if existing && edited && !slices.Contains(resizableStates, priorState(call)) {
			stops = append(stops, "changing "+name+" stops the VM")
		}
	}
	disks := r.disks.Plan(ctx, r.rules(ctx), stops...)

	edited, err := planCustomAttributes(call, managedPart(call, call.Config), d, reservedInVM, userArguments)
	if err = cmp.Or(err, checkNICs(call.Config), checkBackups(attr.ObjectOf(call.Config))); err != nil {
		return err
	}
	if !existing || d.HasChange("context") {
		warnOfVariables(ctx, d)
	}
	if !existing || d.HasChange("graphics") || slices.Contains(edited, "GRAPHICS") {
		warnOfLongPassword(ctx, attr.ObjectOf(call.Config))
	}
	if !existing {
		r.warnOfDisplacedOS(ctx, connect)
		return checkCapacity(call.Config)
	}
	// The SDK takes an unknown vmgroup_id for 0, and so sees no change in a VM of group 0.
	if !call.Config.GetAttr("vmgroup").IsWhollyKnown() && call.Config.GetAttr("vmgroup").IsKnown() {
		return cmp.Or(d.SetNewComputed("vmgroup"), d.ForceNew("vmgroup"))
	}
	if len(disks.Replace) > 0 || d.HasChange("vmgroup") || d.HasChange("template_id") && d.Get("template_id") != -1 {
		r.warnOfDisplacedOS(ctx, connect)
		return nil
	}
	warnOfUnmanaged(ctx)
	for _, name := range edited {
		if slices.Contains(fixedInVM, name) && call.Config.GetAttr("tags").IsWhollyKnown() && call.Config.GetAttr("template_section").IsWhollyKnown() {
			return fmt.Errorf("OpenNebula takes %s only when it makes a VM. %s", name, remakeVM)
		}
	}
	return inTurn(
		func() error { return checkAutomaticNICs(call) },
		func() error { return checkSections(ctx, d, connect) },
		func() error { return checkCustomSections(ctx, d, edited, connect) },
		func() error { return checkState(ctx, d, edited) },
		func() error { return checkVMLock(ctx, d, len(disks.Steps) > 0 || len(edited) > 0, connect) },
		func() error { return planRestart(ctx, d, connect) },
		func() error { return checkContext(ctx, d, connect) },
		func() error { return r.checkAdditions(ctx, disks, connect) },
	)
}

func checkCapacity(config cty.Value) error {
	if from := config.GetAttr("template_id"); !from.IsNull() && !from.RawEquals(cty.NumberIntVal(-1)) {
		return nil
	}
	for _, name := range []string{"cpu", "memory"} {
		if config.GetAttr(name).IsNull() {
			return cty.GetAttrPath(name).NewErrorf("%s must be set for a VM without a template_id", name)
		}
	}
	return nil
}

// plannedVM reads the VM, for the few decisions that its state cannot settle.
func plannedVM(ctx context.Context, d *schema.ResourceDiff, connect func() (*connection, error)) (*api.VM, error) {
	return vmOf(ctx, d.Id(), connect)
}

func vmOf(ctx context.Context, text string, connect func() (*connection, error)) (*api.VM, error) {
	c, err := connect()
	if err != nil {
		return nil, err
	}
	id, err := parseID(text)
	if err != nil {
		return nil, err
	}
	return c.findVM(ctx, id)
}

// checkContext refuses a first context for a VM that has none, not even its template's.
func checkContext(ctx context.Context, d *schema.ResourceDiff, connect func() (*connection, error)) error {
	if before, after := d.GetChange("context"); len(attr.TextMap(before)) > 0 || len(attr.TextMap(after)) == 0 {
		return nil
	}
	vm, err := plannedVM(ctx, d, connect)
	if err == nil && vm.Template.Vector("CONTEXT") == nil {
		return cty.GetAttrPath("context").NewErrorf("OpenNebula cannot add a context to a VM that was made without one. %s", remakeVM)
	}
	return err
}

// warnOfVariables points out text such as $HOME, which oned would quietly drop.
func warnOfVariables(ctx context.Context, d *schema.ResourceDiff) {
	call := lifecycle.CallOf(ctx)
	config := attr.ObjectOf(call.Config)
	own := customAttributes(config, allTags(call.Config, defaultTags(call.Provider.Block("opennebula"))), userArguments...)
	inherited := overlaid(attr.TextMap(d.Get("template_tags")), attr.TextMap(d.Get("template_section_names")))
	templateUnread := call.Prior.IsNull() && d.Get("template_id") != -1
	var keys []string
	for key, value := range config.Map("context") {
		if slices.ContainsFunc(api.ContextVariables(value), func(name string) bool {
			defined := slices.Contains(contextNames, name) || len(own.Named(name)) > 0 || hasKey(inherited, name)
			return !defined && (!templateUnread || api.CheckKey(name) != nil)
		}) {
			keys = append(keys, key)
		}
	}
	if slices.Sort(keys); len(keys) > 0 {
		lifecycle.Warn(ctx, "OpenNebula will drop text from the context", "The value of "+strings.Join(keys, ", ")+
			" has a $ before a name that is no attribute of the VM, and OpenNebula replaces both with nothing. "+
			"Pass such text encoded, as in START_SCRIPT_BASE64 or PASSWORD_BASE64.")
	}
}

// checkAdditions refuses a disk that oned would refuse, since the disk that it
// stands in for may be gone by then.
func (r vmType) checkAdditions(ctx context.Context, plan diskdiff.Plan, connect func() (*connection, error)) error {
	declared, _ := r.disks.Declared(ctx) // unknown blocks have no steps
	for _, step := range plan.Steps {
		if step.Action != diskdiff.Add || !declared[step.Block].Known("image_id") || declared[step.Block].Int("image_id") < 0 {
			continue
		}
		c, err := connect()
		if err != nil {
			return err
		}
		path := cty.GetAttrPath("disk").IndexInt(step.Block)
		image, err := c.Image(ctx, declared[step.Block].Int("image_id"))
		if err != nil {
			return path.NewErrorf("disk[%d], image_id: %w", step.Block, err)
		}
		if least := diskdiff.Size(imageMiB(image)) * diskdiff.MiB; step.To > 0 && step.To < least && !image.Persistent {
			return path.NewErrorf("disk[%d], size: %s is less than the %s of image %d. Set size to %d or more, or leave it out",
				step.Block, step.To, least, image.ID, imageMiB(image))
		}
	}
	return nil
}

// planShown plans the attributes that follow from the rest of the plan.
func planShown(call *lifecycle.Call, planned cty.Value) cty.Value {
	planned = withoutOwnedDisks(planned)
	if len(elements(planned.GetAttr("template_disk"))) > 0 && mayClaim(call.Config.GetAttr("disk")) {
		planned = withUnknown(planned, "template_disk")
	}
	released := priorState(call) == api.Hold && !planned.GetAttr("pending").RawEquals(call.Prior.GetAttr("pending"))
	if released {
		// A deployment fills in ports, formats and the leases of automatic NICs.
		planned = withUnknown(planned, "template_disk", "template_nic", "ip", "ip6", "ip6_ula", "ip6_global", "ip6_link")
	}
	if released || !priorState(call).Lasting() && !planned.RawEquals(call.Prior) && !call.Foreign() {
		planned = withUnknown(planned, "state", "lcmstate")
	}
	return planned
}

// mayClaim reports whether an unknown value leaves open which disks the blocks take over.
func mayClaim(blocks cty.Value) bool {
	return !blocks.IsKnown() || slices.ContainsFunc(elements(blocks), func(block cty.Value) bool {
		return !block.IsKnown() || !block.GetAttr("target").IsNull() && !block.IsWhollyKnown()
	})
}
