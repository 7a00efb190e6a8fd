package bench_test

import (
	"net/http"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

// seed adds VMs that no state has, with three disks each.
func (a *account) seed(vms int) {
	var err error
	switch cloud := a.Cloud.(type) {
	case *stacksim.Cloud:
		cloud.SeedVMs(vms)
	case *onesim.Cloud:
		_, err = cloud.SeedVMs(vms)
	case *oscsim.Cloud:
		_, err = cloud.SeedVMs(vms)
	}
	check(a, err)
}

// fiveAmong returns the requests of a plan of five VMs in a project of that
// many, and those of logging in and reading the five without the provider.
func (a *account) fiveAmong(cloud *acctest.Cloud, vms int) (plan, direct traffic) {
	config := cloud.Fleet(5, threeDisks)
	a.Core().SetPace(0)
	a.seed(vms / 2)
	a.run(minitf.Apply, config)
	a.seed(vms - vms/2 - 5)
	result, plan := a.run(minitf.Plan, config)
	if got := len(a.VMs()); got != vms || len(result.Actions) > 0 {
		a.Fatalf("the project has %d VMs, and the plan %v", got, result.Actions)
	}
	return plan, a.during(func() {
		calls := bareCalls[cloud](a, &http.Client{Transport: a.network}, a.Env("http://127.0.0.1:1"))
		for _, object := range a.state {
			calls.read(acctest.Value{Raw: object.Attributes()}.Get("id").String())
		}
	})
}

func TestFiveVMsInACrowdCostLittleMoreThanReadingThem(t *testing.T) {
	eachCloud(t, func(a *account, cloud *acctest.Cloud) {
		plan, direct := a.fiveAmong(cloud, 10_000)
		a.Logf("reading them directly takes%s", direct)
		a.atMost("requests against direct reads", ratio(len(plan), len(direct)), 2, plan)
		a.atMost("bytes against direct reads", ratio(plan.bytes(), direct.bytes()), 2, nil)
	})
}
