package scenarios_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// shapes returns what two equivalent VMs have in common. A disk that nothing has written to shows its source.
func shapes(e *Env) (all []string) {
	e.Sim.Core().Settle()
	for _, vm := range e.Truth.VMs() {
		all = append(all, fmt.Sprintf("%+v", sim.VM{Name: vm.Name, Type: vm.Type, Running: vm.Running}))
	}
	for _, disk := range e.Truth.Disks() {
		disk.Identity, disk.ID, disk.VM = 0, "", ""
		all = append(all, fmt.Sprintf("%+v", disk))
	}
	slices.Sort(all)
	return all
}

func TestGeneratedConfigurationMakesAnEquivalentVM(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("it tells a disk's source by its contents")
		e.Apply(e.Config(VM{Large: true, Disks: []Disk{{GiB: 3}, {GiB: 6, OtherSource: true}, {GiB: 7, OtherType: true}}}))
		original, id, calls := shapes(e), e.State(e.Cloud.Address()).Get("id").String(), e.Calls()

		e.Terraform("state", "rm", e.Cloud.Address())
		e.Write(fmt.Sprintf("import {\nprovider = multidisk\nto = %s\nid = %q\n}\n", e.Cloud.Address(), id))
		planned := e.Succeed("plan", "-generate-config-out=generated.tf")
		generated, err := os.ReadFile(filepath.Join(e.Dir, "generated.tf"))
		e.Must(err)
		if action := planned.Actions[e.Cloud.Address()]; action != "import" {
			e.Errorf("the plan should only import, and has %q for:\n%s", action, generated)
		}
		e.Succeed("apply")
		e.EmptyPlan()
		calls.None()

		e.Write("")
		e.Succeed("destroy")
		if left := shapes(e); len(left) > 0 {
			e.Fatalf("the destroy leaves %q", left)
		}
		e.Converge("")
		if afresh := shapes(e); !slices.Equal(afresh, original) {
			e.Fatalf("the original was\n%q\nand the new VM is\n%q\nfrom:\n%s", original, afresh, generated)
		}
	})
}
