package openstack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func TestIgnoredUserDataLetsADiskGrow(t *testing.T) {
	e := acctest.New(t, acctest.OpenStack)
	vm := func(userData string, gib int) acctest.VM {
		const extra = "user_data = %q\nlifecycle {\nignore_changes = [user_data]\n}"
		return acctest.VM{Disks: acctest.Sizes(gib), Extra: fmt.Sprintf(extra, userData)}
	}
	m := e.Create(vm("one", 3))
	calls := e.Calls()
	result := e.Converge(e.Config(vm("two", 6)))
	if preview := tfcli.Text(result.Warnings); !strings.Contains(preview, "3 GiB -> 6 GiB") || strings.Contains(preview, "DELETE") {
		e.Errorf("want a grow and nothing else in the preview:\n%s", preview)
	}
	e.Expect(m, acctest.Same(10, 6))
	calls.Exactly(map[sim.Kind]int{sim.GrowDisk: 1})
}
