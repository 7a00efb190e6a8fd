package outscale_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

const nextRoot = `snapshot_id = "snap-00000002"` // it holds "linux-next"

func rebuilding(policy ...string) string {
	return block("disk_policy", append(policy, `on_boot_change = "rebuild"`)...)
}

func root(source string) string {
	return mapping("/dev/sda1", "volume_size = 12; delete_on_vm_deletion = true", source)
}

// writesOf returns the calls that an apply writes with, in order.
func (w *world) writesOf(config string) (calls []string) {
	start := len(w.cloud.Core().Requests())
	w.Converge(config)
	for _, r := range w.cloud.Core().Requests()[start:] {
		if r.Kind.IsWrite() {
			calls = append(calls, r.Call)
		}
	}
	return calls
}

// killBefore applies until the write with that index is about to be sent, and saves no state.
func (w *world) killBefore(writes []string, index int, config string) {
	saved, seen := w.State, 0
	ctx, kill := context.WithCancel(w.Context())
	defer kill()
	w.Intercept = func(call, _ string, reply http.ResponseWriter, _ *http.Request) bool {
		if seen <= index && call == writes[seen] {
			seen++
		}
		if seen > index {
			kill()
			reply.WriteHeader(http.StatusBadRequest)
		}
		return seen > index
	}
	w.ApplyUnder(ctx, config)
	w.Intercept, w.State = nil, saved
	w.cloud.Core().Settle()
}

// sweep breaks each write of an edit in each way. start prepares a world, and returns the check that follows.
func sweep(t *testing.T, after string, start func(*world) (check func(killed bool))) {
	var writes []string
	inProcess(t, func(w *world) {
		check := start(w)
		writes = w.writesOf(after)
		check(false)
	})
	for i, call := range writes {
		for _, fault := range []sim.Fault{sim.Forbidden, sim.WorkFails, sim.LostReply, "killed"} {
			t.Run(fmt.Sprint(i, " ", call, " ", fault), func(t *testing.T) {
				inProcess(t, func(w *world) {
					check := start(w)
					if fault == "killed" {
						w.killBefore(writes, i, after)
					} else {
						earlier := slices.DeleteFunc(slices.Clone(writes[:i]), func(c string) bool { return c != call })
						w.cloud.Core().Inject(sim.Rule{Fault: fault, Skip: len(earlier), Times: 1,
							Match: func(r sim.Request) bool { return r.Call == call }})
						w.Apply(after)
						w.cloud.Core().Heal()
						w.cloud.Core().Settle()
					}
					check(fault == "killed" || call == "StartVms")
				})
			})
		}
	}
}

func TestARootSwapKeepsTheVMThroughAnyFault(t *testing.T) {
	for onDiscard, label := range map[string]func(string) string{
		"delete": func(m string) string { return m },
		"keep":   func(m string) string { return labelled("root", m) },
	} {
		config := func(source string) string {
			return vm(label(root(source)), mapping("/dev/sdb", "volume_size = 3"), rebuilding(`on_discard = "`+onDiscard+`"`))
		}
		t.Run(onDiscard, func(t *testing.T) {
			sweep(t, config(nextRoot), func(w *world) func(bool) {
				w.Converge(config(""))
				id, address, data := w.Get(vmAddress, "id"), w.Get(vmAddress, "private_ip"), w.diskAt("/dev/sdb")
				return func(mayBeStopped bool) {
					if !mayBeStopped && !w.cloud.VMs()[0].Running {
						w.Errorf("the VM is left stopped with %+v", w.cloud.Disks())
					}
					w.Converge(config(nextRoot))
					w.cloud.Core().Settle()
					now, disks := w.diskAt("/dev/sda1"), map[string]int{"delete": 2, "keep": 3}[onDiscard]
					if now.Contents != "linux-next" || !now.DiesWithVM || w.diskAt("/dev/sdb") != data || len(w.cloud.Disks()) != disks {
						w.Errorf("the disks are %+v", w.cloud.Disks())
					}
					if vms := w.cloud.VMs(); vms[0].ID != id || !vms[0].Running || w.Get(vmAddress, "private_ip") != address {
						w.Errorf("the VMs are %+v", vms)
					}
				}
			})
		})
	}
}

func TestARootSwapSharesItsStopAndCanBeUndone(t *testing.T) {
	policy := rebuilding(`on_discard = "delete"`)
	inProcess(t, func(w *world) {
		w.Converge(vm(root(""), policy))
		old := w.diskAt("/dev/sda1")
		w.killBefore([]string{"LinkVolume"}, 0, vm(root(nextRoot), policy))
		w.Converge(vm(root(""), policy))
		if now := w.diskAt("/dev/sda1"); now != old {
			w.Fatalf("the root was %+v and is %+v", old, now)
		}
		w.Apply(vm(root("snapshot_id = "+minitf.Unknown(`"snap-00000002"`)), policy, `vm_type = "t2.large"`))
		w.EmptyPlan(vm(root(nextRoot), policy))
		w.expectVM("t2.large", true, 2)
	})
}

func TestARootSwapThatCannotBeMadeFailsAtPlan(t *testing.T) {
	policy := rebuilding(`on_discard = "keep"`)
	scratch := block("block_device_mappings", `device_name = "/dev/sdc"; virtual_device_name = "ephemeral0"`)
	for _, c := range [][3]string{
		{vm(policy), resource(vmAddress, `image_id = "`+oscsim.SecondImage+`"`, policy), "no call that changes a VM's image"},
		{vm(policy), vm(root(nextRoot), policy), "no mapping yet"},
		{vm(root(nextRoot), policy), vm(root(""), policy), "needs a snapshot_id"},
		{vm(root("")), vm(root(nextRoot), rebuilding()), "on_discard"},
		{vm(root("")), vm(root(nextRoot), rebuilding(`on_discard = "keep"; on_downtime = "error"`)), "on_downtime"},
		{vm(root(""), scratch), vm(root(nextRoot), scratch, policy), "ephemeral disks come back empty"},
		{vm(root("")), vm(root(`snapshot_id = "snap-99999999"`), policy), "snap-99999999"},
	} {
		inProcess(t, func(w *world) {
			w.Converge(c[0])
			w.Fails(w.Plan(c[1]), c[2])
		})
	}
}

func TestADataMappingInTheRootMappingsPlaceIsNoNewRoot(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(root(""), rebuilding()))
		old := w.diskAt("/dev/sda1")
		w.Converge(vm(mapping("/dev/sdb", "volume_size = 3"), rebuilding()))
		if now := w.diskAt("/dev/sda1"); now != old {
			w.Errorf("the root was %+v and is %+v", old, now)
		}
	})
}

func TestOnlyUnpluggingFromARunningVMIsDowntime(t *testing.T) {
	policy, data := block("disk_policy", `on_downtime = "error"`), mapping("/dev/sdb", "volume_size = 3")
	inProcess(t, func(w *world) {
		w.Converge(vm(data, policy))
		w.Fails(w.Plan(vm(policy)), "on_downtime")
		w.enter("stopped")
		w.Converge(vm(policy))
	})
}
