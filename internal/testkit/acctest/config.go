package acctest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Cloud is what a scenario needs to know to run on one cloud.
type Cloud struct {
	Name string
	// VariablePrefix starts the names of the cloud's environment variables.
	VariablePrefix string
	NewSim         func() sim.Cloud
	// Wrap, if set, checks a simulator's traffic.
	Wrap func(*testing.T, http.Handler) http.Handler
	// Real connects to the cloud that the environment names, and removes at the
	// test's end what the test left there.
	Real func(*Env) Truth

	// VMType and Blocks name the VM resource and its disk blocks. Size, RealSize
	// and DiskID are paths within a block, and the sizes count in Unit.
	VMType, Blocks         string
	Size, RealSize, DiskID string
	Unit                   diskdiff.Size
	// OtherType is what [sim.Disk.Type] shows for [Disk.OtherType].
	OtherType string
	// TypeInPlace says that a disk keeps its data when its type changes, and
	// FateInPlace that [Disk.Outlives] can be written at all.
	TypeInPlace, FateInPlace bool
	// DeleteFlag is the path, within a block, of the argument that [Disk.Outlives] sets.
	DeleteFlag string
	// NamesDevices says that every block names its device.
	NamesDevices bool
	// FailureReason is part of the cloud's reason when a grow meets sim.WorkFails.
	FailureReason string

	// Arguments renders the VM's own arguments, and Block the body of a disk
	// block, whose size is the given expression in Unit.
	Arguments func(name string, large bool) string
	Block     func(disk Disk, boot bool, size string) string
	// OwnBootDisk is the argument, if one is needed, that gives a VM a boot disk without a block.
	OwnBootDisk string
	// Volume renders a standalone disk of 1 GiB, as a resource of that name.
	Volume func(name string) string
	// OtherProject holds the variables that log in to another project or account of the simulator.
	OtherProject map[string]string
	// Attachment, if the cloud has attachment resources, renders a volume of
	// that size and its attachment to the VM.
	Attachment func(name string, gib int) string
	// NestedEdits gives, for each argument of a disk block, a data block's body
	// before and after a change to that argument alone.
	NestedEdits map[string][2]string
}

// VM is a configuration of one VM, in terms that fit every cloud.
type VM struct {
	// Boot is the boot disk, by default of 10 GiB.
	Boot  Disk
	Disks []Disk
	// Large chooses the larger flavor, VM type or memory.
	Large bool
	// Policy is the body of its disk_policy.
	Policy string
	// Extra is added to the resource's body.
	Extra string
}

// Disk is one disk block.
type Disk struct {
	GiB int
	// GiBFrom is an expression to use in place of GiB.
	GiBFrom string
	Label   string
	// Slot is the device's letter, on clouds whose blocks must name one. The
	// default follows from the block's position.
	Slot byte
	// OtherSource chooses a second image, or an image in place of a blank disk.
	OtherSource bool
	// NextBoot gives a boot disk a source that it can be rebuilt from, and Mistyped
	// gives any disk one that does not exist.
	NextBoot, Mistyped bool
	OtherType          bool
	// Outlives makes the disk outlive its VM.
	Outlives bool
	Protect  bool
	// KeepAs implies Outlives.
	KeepAs      string
	RestoreFrom string
	// Extra is added to the block's body.
	Extra string
}

// Sizes returns plain data disks of the given sizes in GiB.
func Sizes(gib ...int) []Disk {
	disks := make([]Disk, len(gib))
	for i, size := range gib {
		disks[i].GiB = size
	}
	return disks
}

// Address is the address of the VM that Config describes.
func (c *Cloud) Address() string { return c.VMType + ".vm" }

// Config renders a VM.
func (c *Cloud) Config(name string, vm VM) string {
	var text strings.Builder
	fmt.Fprintf(&text, "resource %q \"vm\" {\n  provider = multidisk\n%s\n", c.VMType, c.Arguments(name, vm.Large))
	if vm.Boot.GiB == 0 {
		vm.Boot.GiB = 10
	}
	for i, disk := range append([]Disk{vm.Boot}, vm.Disks...) {
		if disk.Slot == 0 {
			disk.Slot = 'a' + byte(i)
		}
		fmt.Fprintf(&text, "  %s {\n%s\n  }\n", c.Blocks, c.BlockBody(disk, i == 0))
	}
	if vm.Policy != "" {
		fmt.Fprintf(&text, "  disk_policy {\n%s\n  }\n", vm.Policy)
	}
	return text.String() + vm.Extra + "\n}\n"
}

// BlockBody renders the body of one disk block.
func (c *Cloud) BlockBody(disk Disk, boot bool) string {
	size := fmt.Sprint(int64(diskdiff.Size(disk.GiB) * diskdiff.GiB / c.Unit))
	if disk.GiBFrom != "" {
		size = fmt.Sprintf("(%s) * %d", disk.GiBFrom, diskdiff.GiB/c.Unit)
	}
	disk.Outlives = disk.Outlives || disk.KeepAs != ""
	body := c.Block(disk, boot, size)
	if disk.KeepAs != "" {
		body += "\n    keep_as = " + Quote(disk.KeepAs)
	}
	if disk.RestoreFrom != "" {
		body += "\n    restore_from = " + Quote(disk.RestoreFrom)
	}
	if disk.Extra != "" {
		body += "\n    " + disk.Extra
	}
	if disk.Protect {
		body += "\n    protect = true"
	}
	if disk.Label != "" {
		body += fmt.Sprintf("\n    label = %q", disk.Label)
	}
	return body
}

// Named renders a VM whose resource has that name too, for a configuration with several.
func (c *Cloud) Named(resource, name string, vm VM) string {
	return strings.Replace(c.Config(name, vm), `"vm"`, fmt.Sprintf("%q", resource), 1)
}

// Snapshot renders the resource multidisk_snapshot.it.
func (c *Cloud) Snapshot(arguments ...string) string {
	return fmt.Sprintf("resource \"multidisk_snapshot\" \"it\" {\ncloud = %q\n%s\n}\n", c.Name, strings.Join(arguments, "\n"))
}

// Config renders the test's VM.
func (e *Env) Config(vm VM) string { return e.Cloud.Config(e.VMName, vm) }

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// edits builds [Cloud.NestedEdits] from a block's arguments and another value
// for each. format places the arguments in the block's body.
func edits(base, others map[string]string, format string) map[string][2]string {
	render := func(arguments map[string]string) string {
		var lines strings.Builder
		for _, name := range slices.Sorted(maps.Keys(arguments)) {
			fmt.Fprintf(&lines, "%s = %s\n", name, arguments[name])
		}
		return fmt.Sprintf(format, lines.String())
	}
	all := map[string][2]string{}
	for name, value := range others {
		edited := maps.Clone(base)
		edited[name] = value
		all[name] = [2]string{render(base), render(edited)}
	}
	return all
}
