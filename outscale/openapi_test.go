package outscale_test

import (
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim/apicheck"
)

// Every test on the simulator has its traffic checked when the OpenAPI document is
// there, and runs unchecked when it is not. This one is skipped instead, so that
// the results show which it was.
func TestTrafficFollowsTheOpenAPIDocument(t *testing.T) {
	apicheck.Require(t)
	e := acctest.New(t, acctest.Outscale)
	e.NeedSim("the check wraps the simulator")
	machine := e.Create(acctest.VM{Disks: acctest.Sizes(3)})
	e.Apply(e.Config(acctest.VM{Disks: acctest.Sizes(4)}))
	e.Expect(machine, acctest.Same(10, 4))
}
