package faults_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func keeping(gib int) acctest.VM {
	return acctest.VM{Disks: []acctest.Disk{{GiB: gib, KeepAs: "db/data"}}}
}

// deleteOrphans does what a user must after a kill during a create, of which Terraform saves nothing.
func (w *world) deleteOrphans() {
	w.sim.Core().Settle()
	var known []string
	for _, object := range w.state {
		known = append(known, acctest.Value{Raw: object.Attributes()}.Get("id").String())
	}
	for _, vm := range w.sim.VMs() {
		if !slices.Contains(known, vm.ID) {
			w.tell("VM %s is outside state, and is deleted by hand", vm.ID)
			if err := w.sim.DeleteVM(vm.ID); err != nil {
				w.fail("%v", err)
			}
		}
	}
}

// expectKeptOn checks that a disk's data exists once, with that size, on the VM at an address or else on none.
func (w *world) expectKeptOn(address string, data sim.Identity, gib int) {
	w.Helper()
	vm := acctest.Value{Raw: w.state[address].Attributes()}.Get("id").String()
	holders := slices.DeleteFunc(w.sim.Disks(), func(d sim.Disk) bool { return d.Contents != contents(data) })
	// OpenNebula may show a detached image with the size that it had before it grew.
	if len(holders) != 1 || holders[0].VM != vm || holders[0].DiesWithVM || vm != "" && holders[0].MiB != int64(gib)*1024 {
		w.fail("want the data of disk %d once, on VM %q with %d GiB", data, vm, gib)
	}
}

func TestFaultSweepOfKeptDisks(t *testing.T) {
	replaced := keeping(4)
	replaced.Boot.OtherSource = true
	for name, c := range map[string]struct {
		// before and after are the VMs "vm" and "other". after has a kept disk of gib, on the VM named on.
		before, after []acctest.VM
		on            string
		gib           int
	}{
		"first use":  {nil, []acctest.VM{keeping(3)}, "vm", 3},
		"add":        {[]acctest.VM{{}}, []acctest.VM{keeping(3)}, "vm", 3},
		"name":       {[]acctest.VM{{Disks: acctest.Sizes(3)}}, []acctest.VM{keeping(3)}, "vm", 3},
		"replace":    {[]acctest.VM{keeping(3)}, []acctest.VM{replaced}, "vm", 4},
		"remove":     {[]acctest.VM{keeping(3)}, []acctest.VM{{}}, "", 3},
		"move":       {[]acctest.VM{keeping(3), {}}, []acctest.VM{{}, keeping(4)}, "other", 4},
		"move, new":  {[]acctest.VM{keeping(3), {}}, []acctest.VM{{}, replaced}, "other", 4},
		"keep, boot": {[]acctest.VM{{Boot: acctest.Disk{KeepAs: "root"}}}, nil, "", 10},
	} {
		t.Run(name, func(t *testing.T) {
			config := func(w *world, vms []acctest.VM) (text string) {
				for i, vm := range vms {
					name := []string{"vm", "other"}[i]
					text += w.cloud.Named(name, name, vm)
				}
				return text
			}
			sweepJourney(t, func() journey {
				var data sim.Identity
				return journey{
					start: func(w *world) string {
						w.apply(w.Context(), config(w, c.before))
						if disks := w.fill(); len(disks) > 1 || len(c.after) == 0 {
							data = disks[len(disks)-1].Identity
						}
						return config(w, c.after)
					},
					during: func(w *world, mishap sim.Fault) {
						if data != 0 && w.holders(data) == 0 {
							w.fail("the data is lost")
						}
						if mishap == kill {
							w.deleteOrphans()
						}
					},
					after: func(w *world, _ sim.Fault) {
						if data == 0 {
							data = w.fill()[1].Identity
						}
						w.expectKeptOn(w.cloud.VMType+"."+c.on, data, c.gib)
						if got := len(w.sim.Disks()); got != len(c.after)+1 {
							w.fail("the cloud has %d disks, want a boot disk for each VM and the kept one", got)
						}
					},
				}
			})
		})
	}
}

func TestTwoAppliesThatRaceMakeOneDisk(t *testing.T) {
	inWorld(t, func(w *world) {
		w.sim.Core().SetLatency(sim.DefaultPace)
		results := make([]minitf.Result, 2)
		var applies sync.WaitGroup
		for i, name := range []string{"a", "b"} {
			applies.Go(func() { results[i] = minitf.Apply(w.online(w.Context()), nil, "", w.cloud.Config(name, keeping(3))) })
		}
		applies.Wait()
		w.sim.Core().Settle()
		kept := slices.DeleteFunc(w.sim.Disks(), func(d sim.Disk) bool { return d.MiB != 3*1024 })
		if len(kept) != 1 || (len(results[0].Errors) == 0) == (len(results[1].Errors) == 0) {
			w.fail("want one disk and one winner, got the errors %q and %q", results[0].Errors, results[1].Errors)
		}
	})
}

func TestAnotherStatesVMKeepsItsDisk(t *testing.T) {
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, cloud)
			w.converge(cloud.Config("first", keeping(3)))
			holder := w.vm().Get("id").String()
			w.state = nil
			w.converge(cloud.Config("second", acctest.VM{}))

			growing, replacing := keeping(3), keeping(3)
			growing.Boot.GiB, replacing.Boot.OtherSource = 12, true
			for _, config := range []string{
				cloud.Config("second", growing), cloud.Config("second", replacing),
				cloud.Config("second", acctest.VM{}) + cloud.Named("third", "third", keeping(3)),
			} {
				before := len(w.sim.Core().Requests())
				errors := strings.Join(w.apply(w.Context(), config).Errors, "\n")
				wrote := slices.ContainsFunc(w.sim.Core().Requests()[before:], func(r sim.Request) bool { return r.Kind.IsWrite() })
				if wrote || !strings.Contains(errors, "attached to the VM") || !strings.Contains(errors, holder) {
					w.fail("want no write, and an error that names the VM %s", holder)
				}
			}
		})
	})
}
