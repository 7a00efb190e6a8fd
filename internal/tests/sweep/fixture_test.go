package sweep_test

import (
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// cloud is a simulator, and the other objects that a resource may refer to.
type cloud struct {
	newSim func() sim.Cloud
	// resources holds configurations by name. "{{name.attribute}}" creates one, and reads its state.
	resources map[string]string
	// objects holds what no resource type makes. "{{name}}" makes one, and gives its id.
	objects map[string]func(*world) string
	// importPrefix comes before the resource's id in its import id.
	importPrefix string
}

// fixture says how to make a resource of one type.
type fixture struct {
	cloud *cloud
	// base is a resource that can be created.
	base string
	// disks names the type's disk blocks, if any. The base has a boot disk and a data disk.
	disks string
	// size is the path of a disk's size, within such a block or else within the resource, and gib is 1 GiB in its unit.
	size string
	gib  int
	// samples holds, by path, what cannot be derived from the schema.
	samples map[string]sample
	// refusals lists the nulls and empty values that the plan is right to refuse.
	refusals []refusal
}

// sample holds values for an argument. Those of a block apply to everything in it too.
type sample struct {
	// one and other are two expressions. A cloud that has only one value to offer leaves out the other.
	one, other string
	// with holds the edits to the base, as for [body.with], that the argument needs.
	with string
	// editBootDisk is for an argument with which the data disk cannot grow.
	editBootDisk bool
	// noDiskEdit is for one with which no disk can.
	noDiskEdit bool
	// has is a value that the object has without the argument, although state does not show it there.
	has string
	// replansWhenUnknown is for an argument whose unknown value is planned as unchanged on purpose.
	// If it turns out to differ, Terraform stops before any write, and the next plan shows the replacement.
	replansWhenUnknown bool
	// refused is part of the error, if no resource can be made with the argument.
	refused string
}

// refusal allows an error at plan, with no write to the cloud.
type refusal struct {
	// values holds "null", "empty" or both, and paths the arguments, separated by white space.
	values, paths string
	// text is part of the error.
	text string
}

func resource(kind string, lines ...string) string {
	return acctest.Block(`resource "`+kind+`" "it"`, lines...)
}

func vmFixture(c *cloud, vm *acctest.Cloud, samples map[string]sample, refusals []refusal) *fixture {
	kept := texts("one", "other")
	if vm.FateInPlace {
		kept = kept.beside(vm.Blocks + "." + vm.DeleteFlag + " = false")
	}
	samples[vm.Blocks+".keep_as"] = kept
	samples[vm.Blocks+".adopt_id"] = sample{one: `"7"`, refused: "no such disk"}
	samples[vm.Blocks+".restore_from"] = texts("{{copy}}", "{{copy2}}")
	samples["disk_policy.snapshot_before"] = texts("change", "loss")
	if c.objects == nil {
		c.objects = map[string]func(*world) string{}
	}
	c.objects["copy"], c.objects["copy2"] = copyOfVolume(vm, "copied"), copyOfVolume(vm, "copied2")
	return &fixture{
		cloud: c, base: vm.Config("db", acctest.VM{Disks: acctest.Sizes(6)}), samples: samples, refusals: refusals,
		disks: vm.Blocks, size: strings.ReplaceAll(vm.Size, ".0.", "."), gib: int(1024 / vm.Unit),
	}
}

// commonRefusals holds for every type that has these arguments.
var commonRefusals = []refusal{
	{"empty", "timeouts.create timeouts.read timeouts.update timeouts.delete", "duration"},
	{"empty", `disk_policy.on_shrink disk_policy.on_discard
		disk_policy.on_downtime disk_policy.on_destroy disk_policy.on_boot_change
		disk_policy.snapshot_before`, "to be one of"},
}

// texts returns a sample of two strings.
func texts(one, other string) sample {
	return sample{one: strconv.Quote(one), other: strconv.Quote(other)}
}

// text returns a sample of one string.
func text(one string) sample { return sample{one: strconv.Quote(one)} }

// lists returns a sample of two lists, each of one string.
func lists(one, other string) sample {
	return sample{one: "[" + strconv.Quote(one) + "]", other: "[" + strconv.Quote(other) + "]"}
}

func (s sample) beside(edits string) sample {
	s.with = edits
	return s
}
