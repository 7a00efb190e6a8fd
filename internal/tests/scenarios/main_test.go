package scenarios_test

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
	"github.com/multidisk/terraform-provider-multidisk/provider"
)

func TestMain(m *testing.M) { acctest.Main(m) }

type (
	Env  = acctest.Env
	VM   = acctest.VM
	Disk = acctest.Disk
)

const fresh = acctest.Fresh

var (
	each  = acctest.Each
	sizes = acctest.Sizes
	same  = acctest.Same
)

// want takes pairs of a disk's earlier index and its size in GiB.
func want(pairs ...int) (wants []acctest.Want) {
	for pair := range slices.Chunk(pairs, 2) {
		wants = append(wants, acctest.Want{Was: pair[0], GiB: pair[1]})
	}
	return wants
}

// device is a disk's device without /dev/, which some clouds show and some do not.
func device(disk sim.Disk) string { return path.Base(disk.Device) }

func expectAction(e *Env, result tfcli.Result, action string) {
	e.Helper()
	if got := result.Actions[e.Cloud.Address()]; got != action {
		e.Fatalf("the VM's action is %q, want %q", got, action)
	}
}

// preview returns the one warning that a plan must have.
func preview(e *Env, result tfcli.Result) string {
	e.Helper()
	if len(result.Warnings) != 1 {
		e.Fatalf("want one warning, got %d:\n%s", len(result.Warnings), tfcli.Text(result.Warnings))
	}
	return result.Warnings[0].String()
}

func expectNoWarning(e *Env, result tfcli.Result) {
	e.Helper()
	if len(result.Warnings) > 0 {
		e.Fatalf("want no warning, got:\n%s", tfcli.Text(result.Warnings))
	}
}

// expectLine checks the line of a preview that is about a disk.
func expectLine(e *Env, text string, disk sim.Disk, action, detail string) {
	e.Helper()
	line := fmt.Sprintf(`(?m)^  \S*%s( "\w+")? +%s +%s`, regexp.QuoteMeta(device(disk)), action, regexp.QuoteMeta(detail))
	if !regexp.MustCompile(line).MatchString(text) {
		e.Fatalf("want a line %q %q %q in:\n%s", device(disk), action, detail, text)
	}
}

// expectChanges compares disk_changes with lines such as "grow 3072 4096".
func expectChanges(e *Env, resource acctest.Value, lines ...string) {
	e.Helper()
	var got []string
	for _, change := range resource.Get("disk_changes").List() {
		line := fmt.Sprintf("%s %s %s", change.Get("action"), change.Get("from_mib"), change.Get("to_mib"))
		for _, flag := range []string{"data_lost", "downtime"} {
			if change.Get(flag).String() == "true" {
				line += " " + flag
			}
		}
		got = append(got, line)
	}
	if resource.Get("disk_changes").Raw == nil || !slices.Equal(got, lines) {
		e.Fatalf("disk_changes is %s, want:\n%s", resource.Get("disk_changes"), strings.Join(lines, "\n"))
	}
}

func applySaved(e *Env) tfcli.Result {
	e.Helper()
	result := e.ApplyPlan()
	if result.Failed {
		e.Fatalf("the apply failed:\n%s", tfcli.Text(result.Errors))
	}
	return result
}

// failCallsOn makes the calls of one kind on one disk fail.
func failCallsOn(e *Env, kind sim.Kind, disk sim.Disk, fault sim.Fault) {
	e.Sim.Core().Inject(sim.Rule{Fault: fault, Match: func(r sim.Request) bool { return r.Kind == kind && r.Disk == disk.ID }})
}

// heal ends the faults, and does the repairs that take an administrator.
func heal(e *Env) {
	e.Sim.Core().Heal()
	if cloud, ok := e.Sim.(interface{ ResetVolumes() }); ok {
		cloud.ResetVolumes()
	}
}

// later is a resource whose output is not known until apply.
func later(value string) string {
	return fmt.Sprintf("resource \"terraform_data\" \"later\" {\n  input = %s\n}\n", value)
}

const laterValue = "terraform_data.later.output"

// expression turns a path such as "bsu.0.size" into "bsu[0].size".
func expression(path string) string { return strings.ReplaceAll(path, ".0.", "[0].") }

func replaceSlot(body, letter string) string { return strings.ReplaceAll(body, "#", letter) }

// configurableArguments lists what the provider's schema lets a disk block set.
func configurableArguments(e *Env) (names []string) {
	response, err := provider.New().GetProviderSchema(e.Context(), &tfprotov5.GetProviderSchemaRequest{})
	e.Must(err)
	var walk func(block *tfprotov5.SchemaBlock, depth int)
	walk = func(block *tfprotov5.SchemaBlock, depth int) {
		for _, attribute := range block.Attributes {
			if depth > 0 && (attribute.Optional || attribute.Required) {
				names = append(names, attribute.Name)
			}
		}
		for _, nested := range block.BlockTypes {
			if depth == 0 && nested.TypeName == e.Cloud.Blocks || depth > 0 && nested.MaxItems == 1 {
				walk(nested.Block, depth+1)
			} else if depth > 0 {
				names = append(names, nested.TypeName)
			}
		}
	}
	walk(response.ResourceSchemas[e.Cloud.VMType].Block, 0)
	return names
}
