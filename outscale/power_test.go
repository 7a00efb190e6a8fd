package outscale_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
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
		w.Converge(typed(small, `state = "stopped"`))
		// The plan's refresh ends with ReadAccounts.
		w.Intercept = func(call, _ string, _ http.ResponseWriter, _ *http.Request) bool {
			if call == "ReadAccounts" {
				w.Intercept = nil
				minitf.Apply(w.Context(), w.State, w.Provider, typed(small))
			}
			return false
		}
		w.Fails(w.Apply(typed(large, block("disk_policy", `on_downtime = "error"`), mapping("/dev/sdb", "volume_size = 5"))), "plan again")
		w.expectVM(small, true, 0)
		if disks := w.cloud.Disks(); len(disks) != 1 {
			w.Errorf("the disks are %+v, want only the root", disks)
		}
	})
}

// A read from before the edit would hide that a plain stop now terminates the VM.
func TestStopNeverTerminatesTheVMWhileReadsLag(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(typed(small))
		before, _ := w.cloud.VM(w.Get(vmAddress, "id"))
		var edited time.Time
		var stopped bool
		w.Intercept = func(call, _ string, reply http.ResponseWriter, _ *http.Request) bool {
			if call == "UpdateVm" && edited.IsZero() {
				edited = time.Now()
			}
			stopped = stopped || call == "StopVms"
			if call != "ReadVms" || edited.IsZero() || time.Since(edited) > time.Second || stopped {
				return false
			}
			return answer(reply, osc.ReadVmsResponse{Vms: &[]osc.Vm{before}})
		}
		w.Converge(typed(large, `vm_initiated_shutdown_behavior = "terminate"`))
		w.expectVM(large, true, 1)
	})
}

// Reads may still show the VM running while it stops, and the behavior counts when it has.
func TestInterruptedStopNeverTerminatesTheVM(t *testing.T) {
	inProcess(t, func(w *world) {
		const terminates = `vm_initiated_shutdown_behavior = "terminate"`
		w.Converge(typed(small, terminates))
		w.cloud.Core().SetPace(time.Minute, sim.StopVM)
		ctx, interrupt := context.WithCancel(w.Context())
		defer interrupt()
		var stale *osc.Vm
		w.Intercept = func(call, _ string, reply http.ResponseWriter, _ *http.Request) bool {
			if call == "StopVms" {
				running, _ := w.cloud.VM(w.Get(vmAddress, "id"))
				stale = &running
				time.AfterFunc(time.Second, interrupt)
			}
			return call == "ReadVms" && stale != nil && answer(reply, osc.ReadVmsResponse{Vms: &[]osc.Vm{*stale}})
		}
		result := w.ApplyUnder(ctx, typed(large, terminates))
		w.Intercept = nil
		w.expectVM(small, false, 1)
		w.Fails(result, `is left at "stop"`)
		w.Converge(typed(large, terminates))
		w.expectVM(large, true, 1)
		if now, _ := w.cloud.VM(w.Get(vmAddress, "id")); now.GetVmInitiatedShutdownBehavior() != "terminate" {
			w.Errorf("the behavior is %q", now.GetVmInitiatedShutdownBehavior())
		}
	})
}

func TestStoppingTheVMIsDowntime(t *testing.T) {
	inProcess(t, func(w *world) {
		policy := block("disk_policy", `on_downtime = "error"`)
		w.Converge(typed(small, policy))
		w.Fails(w.Plan(typed(small, policy, `state = "stopped"`)), `state = "stopped" stops the VM`)
	})
}

func TestAnUpdateThatIsAcceptedAndNotMadeFails(t *testing.T) {
	for want, edit := range map[string]string{
		"VmType":              typed(strings.TrimSuffix(small, "p2")),
		"UserData":            typed(small, `user_data = "c2VjcmV0"`),
		"DeletionProtection":  typed(small, "deletion_protection = true"),
		"IsSourceDestChecked": typed(small, "is_source_dest_checked = false"),
		"SecurityGroupIds":    typed(small, `security_group_ids = ["sg-00000004"]`),
	} {
		t.Run(want, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(typed(small, `security_group_ids = ["sg-00000004", "sg-00000005"]`))
				w.Intercept = func(call, _ string, reply http.ResponseWriter, _ *http.Request) bool {
					return call == "UpdateVm" && answer(reply, osc.UpdateVmResponse{})
				}
				w.Fails(w.Apply(edit), "does not show the new "+want)
			})
		})
	}
}

func TestInterruptedStopSaysThatTheVMIsLeftOff(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(typed(small))
		w.cloud.Core().SetPace(time.Minute, sim.StopVM)
		ctx, interrupt := context.WithCancel(w.Context())
		defer interrupt()
		w.Intercept = func(call, _ string, _ http.ResponseWriter, _ *http.Request) bool {
			if call == "StopVms" {
				time.AfterFunc(time.Second, interrupt)
			}
			return false
		}
		result := w.ApplyUnder(ctx, typed(large))
		w.Fails(result, "may be left stopped")
		w.Intercept = nil
		w.Converge(typed(large))
		w.expectVM(large, true, 1)
	})
}

func TestEditThatCannotBeMadeFailsAtPlan(t *testing.T) {
	root := func(bsu string) string { return mapping("/dev/sda1", `volume_type = "io1"`, bsu) }
	for want, edit := range map[string]string{
		"user_data: it must be in Base64": typed(small, `user_data = "#cloud-config"`),
		`means "high"`:                    vm(`performance = "highest"`),
		"at most 3000 IOPS":               vm(root("iops = 3001")),
		"more than volume_size = 3":       vm(root("iops = 3000"), mapping("/dev/sdb", `volume_size = 3; snapshot_id = "`+oscsim.DataSnapshot+`"`)),
	} {
		t.Run(strings.Fields(want)[0], func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(typed(small, root("iops = 3000")))
				w.Fails(w.Plan(edit), want)
			})
		})
	}
}
