package outscale_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim"
)

const (
	small = "tinav5.c1r1p2"
	large = "tinav5.c2r4p2"
)

func typed(vmType string, parts ...string) string {
	return vm(append(parts, `vm_type = "`+vmType+`"`)...)
}

func TestVMStartedSinceThePlanIsNotStoppedUnannounced(t *testing.T) {
	inProcess(t, func(w *world) {
		w.converge(typed(small, `state = "stopped"`))
		// The plan's refresh ends with ReadAccounts.
		w.intercept = func(call, _ string, _ http.ResponseWriter, _ *http.Request) bool {
			if call == "ReadAccounts" {
				w.intercept = nil
				minitf.Apply(w.ctx, w.state, w.settings, typed(small))
			}
			return false
		}
		w.fails(w.apply(typed(large, block("disk_policy", `on_downtime = "error"`), mapping("/dev/sdb", "volume_size = 5"))), "plan again")
		w.expectVM(small, true, 0)
		if disks := w.cloud.Disks(); len(disks) != 1 {
			w.Errorf("the disks are %+v, want only the root", disks)
		}
	})
}

// A read from before the edit would hide that a plain stop now terminates the VM.
func TestStopNeverTerminatesTheVMWhileReadsLag(t *testing.T) {
	inProcess(t, func(w *world) {
		w.converge(typed(small))
		before, _ := w.cloud.VM(w.get(vmAddress, "id"))
		var edited time.Time
		var stopped bool
		w.intercept = func(call, _ string, reply http.ResponseWriter, _ *http.Request) bool {
			if call == "UpdateVm" && edited.IsZero() {
				edited = time.Now()
			}
			stopped = stopped || call == "StopVms"
			if call != "ReadVms" || edited.IsZero() || time.Since(edited) > time.Second || stopped {
				return false
			}
			reply.Header().Set("Content-Type", "application/json")
			return json.NewEncoder(reply).Encode(osc.ReadVmsResponse{Vms: &[]osc.Vm{before}}) == nil
		}
		w.converge(typed(large, `vm_initiated_shutdown_behavior = "terminate"`))
		w.expectVM(large, true, 1)
	})
}

func TestInterruptedStopSaysThatTheVMIsLeftOff(t *testing.T) {
	inProcess(t, func(w *world) {
		w.converge(typed(small))
		w.cloud.Core().SetPace(time.Minute, sim.StopVM)
		ctx, interrupt := context.WithCancel(w.ctx)
		defer interrupt()
		w.intercept = func(call, _ string, _ http.ResponseWriter, _ *http.Request) bool {
			if call == "StopVms" {
				time.AfterFunc(time.Second, interrupt)
			}
			return false
		}
		result := minitf.Apply(ctx, w.state, w.settings, typed(large))
		w.fails(result, "may be left stopped")
		w.state, w.intercept = result.State, nil
		w.converge(typed(large))
		w.expectVM(large, true, 1)
	})
}

func TestEditThatCannotBeMadeFailsAtPlan(t *testing.T) {
	root := func(bsu string) string { return mapping("/dev/sda1", `volume_type = "io1"`, bsu) }
	for want, edit := range map[string]string{
		"user_data: it must be in Base64": typed(small, `user_data = "#cloud-config"`),
		`means "high"`:                    vm(`performance = "highest"`),
		"at most 3000 IOPS":               vm(root("iops = 3001")),
	} {
		t.Run(strings.Fields(want)[0], func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.converge(typed(small, root("iops = 3000")))
				w.fails(w.plan(edit), want)
			})
		})
	}
}
