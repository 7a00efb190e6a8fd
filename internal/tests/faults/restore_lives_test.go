package faults_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestRandomLivesOfRestoredDisks(t *testing.T) {
	lives := 1
	if soak {
		lives = 20
	}
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		for n := range lives {
			t.Run(fmt.Sprint("life ", n), func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					l := &restoredLife{world: newWorld(t, cloud), random: rand.New(rand.NewPCG(seed, uint64(n)))}
					l.disks = []*copiedDisk{
						{Disk: acctest.Disk{GiB: 3, Label: "kept", KeepAs: "db/kept", Slot: 'k'}},
						{Disk: acctest.Disk{GiB: 4, Label: "plain", Slot: 'l'}},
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

// restoredLife is a model of a VM under snapshot_before, whose disks are restored from those automatic copies.
type restoredLife struct {
	*world
	random *rand.Rand
	disks  []*copiedDisk
	writes int
}

type copiedDisk struct {
	acctest.Disk
	removed bool
	// holds is what the disk must hold, unless it is new. copied is what its newest
	// snapshot must hold, and source what the one in restore_from must.
	holds, copied, source string
}

func (l *restoredLife) present() (disks []*copiedDisk) {
	for _, disk := range l.disks {
		if !disk.removed {
			disks = append(disks, disk)
		}
	}
	return disks
}

func (l *restoredLife) config() string {
	vm := acctest.VM{Policy: "on_discard = \"delete\"\nsnapshot_before = \"change\"\nkeep_snapshots = 1"}
	for _, disk := range l.present() {
		vm.Disks = append(vm.Disks, disk.Disk)
	}
	return l.cloud.Config("db", vm)
}

func (l *restoredLife) change() {
	disk := l.disks[l.random.IntN(len(l.disks))]
	switch choice := l.random.IntN(8); {
	case disk.removed:
		disk.removed = false
		l.restore(disk)
	case choice < 3 && disk.copied != "" && disk.copied != disk.source:
		before := disk.holds
		l.restore(disk)
		disk.copied = before
	case choice == 3:
		disk.RestoreFrom, disk.source = "", ""
	case choice == 4 && disk.KeepAs == "":
		disk.removed, disk.copied = true, disk.holds
	case choice == 5:
		l.taint()
	default:
		disk.GiB++
		disk.copied = disk.holds
	}
	l.tell("disks: %+v, %+v", *l.disks[0], *l.disks[1])
}

// restore names the disk's newest snapshot.
func (l *restoredLife) restore(disk *copiedDisk) {
	for _, snapshot := range l.sim.(sim.Snapshotter).Snapshots() {
		if snapshot.Contents == disk.copied {
			disk.RestoreFrom = snapshot.ID
		}
	}
	disk.holds, disk.source = disk.copied, disk.copied
}

func (l *restoredLife) taint() {
	object := l.state[l.cloud.Address()]
	object.Tainted = true
	l.state[l.cloud.Address()] = object
	for _, disk := range l.present() {
		if disk.KeepAs == "" {
			disk.copied, disk.holds = disk.holds, disk.source
		}
	}
}

func (l *restoredLife) settle() {
	if l.writes > 0 && l.random.IntN(2) == 0 {
		mishap := mishaps[l.random.IntN(len(mishaps))]
		l.applyWith(l.config(), mishap, 1+l.random.IntN(60))
		l.heal()
		if mishap == kill {
			l.deleteOrphans()
		}
	}
	l.converge(l.config())
	l.sim.Core().Settle()
	for _, disk := range l.disks {
		for _, contents := range []string{disk.copied, disk.source} {
			if contents != "" && l.copiesOf(contents) == 0 {
				l.fail("no snapshot holds %q: %+v", contents, l.sim.(sim.Snapshotter).Snapshots())
			}
		}
	}
	for i, disk := range l.present() {
		now := l.blockDisks()[i+1]
		if now.MiB != int64(disk.GiB)*1024 || disk.holds != "" && now.Contents != disk.holds {
			l.fail("want %d GiB with %q, got %+v", disk.GiB, disk.holds, now)
		}
		l.writes++
		disk.holds = fmt.Sprint("write ", l.writes)
		if err := l.sim.Write(now.Identity, disk.holds); err != nil {
			l.fail("%v", err)
		}
	}
}
