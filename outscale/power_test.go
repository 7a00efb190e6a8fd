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
	"github.com/multidisk/terraform-provider-multidisk/internal/sim/oscsim"
)

const (
	small = "tinav5.c1r1p2"
	large = "tinav5.c2r4p2"
)

func typed(vmType string, parts ...string) string {
	return vm(append(parts, `vm_type = "`+vmType+`"`)...)
}

func answer(reply http.ResponseWriter, body any) bool {
	reply.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(reply).Encode(body) == nil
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
			return answer(reply, osc.ReadVmsResponse{Vms: &[]osc.Vm{before}})
		}
		w.converge(typed(large, `vm_initiated_shutdown_behavior = "terminate"`))
		w.expectVM(large, true, 1)
	})
}

// Reads may still show the VM running while it stops, and the behavior counts when it has.
func TestInterruptedStopNeverTerminatesTheVM(t *testing.T) {
	inProcess(t, func(w *world) {
		const terminates = `vm_initiated_shutdown_behavior = "terminate"`
		w.converge(typed(small, terminates))
		w.cloud.Core().SetPace(time.Minute, sim.StopVM)
		ctx, interrupt := context.WithCancel(w.ctx)
		defer interrupt()
		var stale *osc.Vm
		w.intercept = func(call, _ string, reply http.ResponseWriter, _ *http.Request) bool {
			if call == "StopVms" {
				running, _ := w.cloud.VM(w.get(vmAddress, "id"))
				stale = &running
				time.AfterFunc(time.Second, interrupt)
			}
			return call == "ReadVms" && stale != nil && answer(reply, osc.ReadVmsResponse{Vms: &[]osc.Vm{*stale}})
		}
		result := minitf.Apply(ctx, w.state, w.settings, typed(large, terminates))
		w.state, w.intercept = result.State, nil
		w.expectVM(small, false, 1)
		w.fails(result, `is left at "stop"`)
		w.converge(typed(large, terminates))
		w.expectVM(large, true, 1)
		if now, _ := w.cloud.VM(w.get(vmAddress, "id")); now.GetVmInitiatedShutdownBehavior() != "terminate" {
			w.Errorf("the behavior is %q", now.GetVmInitiatedShutdownBehavior())
		}
	})
}

func TestStoppingTheVMIsDowntime(t *testing.T) {
	inProcess(t, func(w *world) {
		policy := block("disk_policy", `on_downtime = "error"`)
		w.converge(typed(small, policy))
		w.fails(w.plan(typed(small, policy, `state = "stopped"`)), `state = "stopped" stops the VM`)
	})
}

func TestAnUpdateThatIsAcceptedAndNotMadeFails(t *testing.T) {
	for want, edit := range map[string]string{
		"VmType":              typed(large),
		"UserData":            typed(small, `user_data = "c2VjcmV0"`),
		"DeletionProtection":  typed(small, "deletion_protection = true"),
		"IsSourceDestChecked": typed(small, "is_source_dest_checked = false"),
	} {
		t.Run(want, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.converge(typed(small))
				w.intercept = func(call, _ string, reply http.ResponseWriter, _ *http.Request) bool {
					return call == "UpdateVm" && answer(reply, osc.UpdateVmResponse{})
				}
				w.fails(w.apply(edit), "does not show the new "+want)
			})
		})
	}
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
		"snap-deadbeef":                   vm(root("iops = 3000"), mapping("/dev/sdb", `snapshot_id = "snap-deadbeef"`)),
		"more than volume_size = 3":       vm(root("iops = 3000"), mapping("/dev/sdb", `volume_size = 3; snapshot_id = "`+oscsim.DataSnapshot+`"`)),
	} {
		t.Run(strings.Fields(want)[0], func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.converge(typed(small, root("iops = 3000")))
				w.fails(w.plan(edit), want)
			})
		})
	}
}
