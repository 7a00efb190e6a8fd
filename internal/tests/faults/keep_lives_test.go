package faults_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestRandomLivesOfKeptDisks(t *testing.T) {
	lives := 1
	if soak {
		lives = 20
	}
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		for n := range lives {
			t.Run(fmt.Sprint("life ", n), func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					l := &keptLife{world: newWorld(t, cloud), random: rand.New(rand.NewPCG(seed, uint64(n)))}
					l.vms = []modelVM{{name: "vm", exists: true}, {name: "other", exists: true}}
					for i := range 3 {
						l.disks = append(l.disks, modelDisk{name: fmt.Sprint("kept/", i), gib: 3 + i, on: i % 2})
					}
					l.settle()
					for range stepsPerLife {
						l.change()
						l.settle()
					}
				})
			})
		}
	})
}

// keptLife is a model of VMs that are rebuilt, replaced and destroyed, and of the kept disks that pass among them.
type keptLife struct {
	*world
	random *rand.Rand
	vms    []modelVM
	disks  []modelDisk
}

type modelVM struct {
	name                      string
	exists, nextBoot, rebuild bool
}

type modelDisk struct {
	name string
	gib  int
	// on is the index of its VM, or -1.
	on   int
	data sim.Identity
}

func (l *keptLife) config() (text string) {
	for i, model := range l.vms {
		vm := acctest.VM{Boot: acctest.Disk{NextBoot: model.nextBoot}, Policy: `on_discard = "delete"`}
		if model.rebuild {
			vm.Policy += "\non_boot_change = \"rebuild\""
		}
		for j, disk := range l.disks {
			if disk.on == i {
				vm.Disks = append(vm.Disks, acctest.Disk{GiB: disk.gib, KeepAs: disk.name, Slot: 'k' + byte(j)})
			}
		}
		if model.exists {
			text += l.cloud.Named(model.name, model.name, vm)
		}
	}
	return text
}

func (l *keptLife) change() {
	vm, disk := &l.vms[l.random.IntN(len(l.vms))], &l.disks[l.random.IntN(len(l.disks))]
	address := l.cloud.VMType + "." + vm.name
	switch l.random.IntN(7) {
	case 0:
		disk.gib++
	case 1, 2:
		disk.on = l.random.IntN(len(l.vms)+1) - 1
	case 3:
		// Outscale cannot rebuild a root without naming a snapshot.
		vm.nextBoot = !vm.nextBoot
		vm.rebuild = vm.nextBoot && l.random.IntN(2) == 0
	case 4:
		vm.exists = !vm.exists
	default:
		if object, inState := l.state[address]; inState {
			object.Tainted = true
			l.state[address] = object
		}
	}
	l.tell("VMs: %+v, disks: %+v", l.vms, l.disks)
}

func (l *keptLife) settle() {
	if l.random.IntN(2) == 0 {
		mishap := mishaps[l.random.IntN(len(mishaps))]
		l.applyWith(l.config(), mishap, 1+l.random.IntN(60))
		l.heal()
		if mishap == kill {
			l.deleteOrphans()
		}
	}
	l.converge(l.config())
	l.sim.Core().Settle()
	for i := range l.disks {
		disk, address := &l.disks[i], ""
		if disk.on >= 0 && l.vms[disk.on].exists {
			address = l.cloud.VMType + "." + l.vms[disk.on].name
		}
		if disk.data == 0 {
			disk.data = l.fillNewDisk(disk.gib)
		}
		l.expectKeptOn(address, disk.data, disk.gib)
	}
	kept := 0
	for _, disk := range l.sim.Disks() {
		if !disk.Boot && disk.VM != "" {
			kept++
		}
	}
	if kept > len(l.disks) {
		l.fail("%d data disks are attached, and there are %d names", kept, len(l.disks))
	}
}

// fillNewDisk writes to the one disk of a size.
func (l *keptLife) fillNewDisk(gib int) sim.Identity {
	for _, disk := range l.sim.Disks() {
		if disk.MiB == int64(gib)*1024 && l.sim.Write(disk.Identity, contents(disk.Identity)) == nil {
			return disk.Identity
		}
	}
	l.fail("no disk has %d GiB", gib)
	return 0
}
