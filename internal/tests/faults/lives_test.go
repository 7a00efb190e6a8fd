package faults_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

const stepsPerLife = 50

func TestRandomLives(t *testing.T) {
	lives := 2
	if soak {
		lives = 1 + 10_000/stepsPerLife/len(acctest.Clouds)
	}
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		for n := range lives {
			t.Run(fmt.Sprint("life ", n), func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					l := &life{world: newWorld(t, cloud), random: rand.New(rand.NewPCG(seed, uint64(n))), onShrink: "error", onDiscard: "error"}
					l.blocks = []block{{Disk: acctest.Disk{GiB: 10, Slot: 'a'}}, l.newBlock()}
					l.settle(nil)
					for range stepsPerLife {
						l.step()
					}
				})
			})
		}
	})
}

// life is the model: what the user means, whatever the provider makes of it.
type life struct {
	*world
	random              *rand.Rand
	blocks              []block // the boot block first
	onShrink, onDiscard string
	labels, leftovers   int
	// foreign holds other people's disks, and kept those that have been detached and must live on.
	foreign []sim.Disk
	kept    []sim.Identity
	vmID    string
}

// block is a configured block and the disk that the user means by it, or 0 for a new one.
type block struct {
	acctest.Disk
	disk sim.Identity
}

func (l *life) config() string {
	vm := acctest.VM{Boot: l.blocks[0].Disk, Policy: fmt.Sprintf("on_shrink = %q\non_discard = %q", l.onShrink, l.onDiscard)}
	for _, b := range l.blocks[1:] {
		vm.Disks = append(vm.Disks, b.Disk)
	}
	return l.cloud.Config("db", vm)
}

func (l *life) chance(n int) bool { return l.random.IntN(n) == 0 }

func (l *life) newBlock() block {
	b := block{Disk: acctest.Disk{GiB: 5 + l.random.IntN(3), OtherSource: l.chance(4), Outlives: l.cloud.FateInPlace && l.chance(4)}}
	if l.chance(3) {
		b.Label = l.newLabel()
	}
	// Disks from outside take the first free device, so blocks keep to the later ones.
	for b.Slot == 0 || slices.ContainsFunc(l.blocks, func(other block) bool { return other.Slot == b.Slot }) {
		b.Slot = 'k' + byte(l.random.IntN(10))
	}
	return b
}

func (l *life) newLabel() string {
	l.labels++
	return fmt.Sprint("label", l.labels)
}

// step makes one change, inside Terraform or outside, and applies.
func (l *life) step() {
	last := slices.Clone(l.blocks)
	refusal, leaving := l.change()
	l.tell("blocks: %+v, on_shrink %s, on_discard %s", l.blocks, l.onShrink, l.onDiscard)
	if refusal == "" {
		l.settle(leaving)
		return
	}
	before := len(l.sim.Core().Requests())
	if result := l.apply(l.Context(), l.config()); !strings.Contains(strings.Join(result.Errors, "\n"), refusal) {
		l.fail("want a refusal with %q", refusal)
	}
	if slices.ContainsFunc(l.sim.Core().Requests()[before:], func(r sim.Request) bool { return r.Kind.IsWrite() }) {
		l.fail("a refused edit made a write")
	}
	l.blocks = last
}

// change returns a part of the refusal that its edit must meet, or else the disk that loses its block, if any.
func (l *life) change() (refusal string, leaving *sim.Disk) {
	i := l.random.IntN(len(l.blocks))
	b := &l.blocks[i]
	disk := l.disk(b.disk)
	gib := int(disk.MiB / 1024)
	must := func(err error) {
		if err != nil {
			l.fail("%v", err)
		}
	}
	switch kind := l.random.IntN(13); {
	case kind < 2:
		b.GiB = gib + l.random.IntN(3)
	case kind < 4 && len(l.blocks) < 7:
		l.blocks = slices.Insert(l.blocks, i+1, l.newBlock())
	case kind == 4:
		data := l.blocks[1:]
		l.random.Shuffle(len(data), func(i, j int) { data[i], data[j] = data[j], data[i] })
	case kind == 5:
		l.onShrink = []string{"error", "ignore", "replace"}[l.random.IntN(3)]
		l.onDiscard = []string{"error", "keep", "delete"}[l.random.IntN(3)]
	case kind == 6:
		if b.Label == "" {
			b.Label = l.newLabel()
		} else {
			b.Label = ""
		}
	case kind == 7:
		l.tell("disk %d grows outside", b.disk)
		must(l.sim.GrowDisk(b.disk, disk.MiB+1024))
	case kind == 8 && len(l.foreign) < 3:
		identity, err := l.sim.AttachDisk(l.vmID, 5*1024)
		must(errors.Join(err, l.sim.Write(identity, contents(identity))))
		l.foreign = append(l.foreign, l.disk(identity))
		l.tell("disk %d is attached outside", identity)
	case kind == 8 && i > 0:
		l.tell("disk %d is detached outside", b.disk)
		must(l.sim.DetachDisk(b.disk))
		if l.holders(b.disk) > 0 {
			l.kept = append(l.kept, b.disk)
		}
		b.disk = 0
	case i == 0:
	case kind == 9 && b.GiB > 5:
		b.GiB--
		switch l.onShrink {
		case "error":
			return "on_shrink", nil
		case "replace":
			b.disk = 0
			return l.discard(disk)
		}
	case kind == 10 && l.cloud.FateInPlace:
		b.Outlives = !b.Outlives
	case kind == 10 && !b.OtherType:
		b.OtherType, b.disk = true, 0
		return l.discard(disk)
	case kind > 10:
		ambiguous := l.couldBeAnother(i)
		if l.blocks = slices.Delete(l.blocks, i, i+1); ambiguous {
			return "Ambiguous", nil
		}
		return l.discard(disk)
	}
	return "", nil
}

func (l *life) discard(disk sim.Disk) (refusal string, leaving *sim.Disk) {
	if disk.DiesWithVM && l.onDiscard == "error" {
		return "on_discard", nil
	}
	return "", &disk
}

// alike reports whether nothing but their sizes tells two blocks apart.
func (l *life) alike(a, b block) bool {
	if !l.cloud.NamesDevices {
		a.Slot = b.Slot
	}
	a.GiB = b.GiB
	return a.Disk == b.Disk
}

// couldBeAnother reports whether another block describes the disk of block i as well.
func (l *life) couldBeAnother(i int) bool {
	b := l.blocks[i]
	for j, other := range l.blocks {
		if j != i && j > 0 && l.alike(b, other) && (other.GiB == b.GiB || int64(other.GiB)*1024 == l.disk(b.disk).MiB) {
			return true
		}
	}
	return false
}

// settle applies, perhaps through a mishap first, and checks the promises.
func (l *life) settle(leaving *sim.Disk) {
	kept := leaving != nil && (!leaving.DiesWithVM || l.onDiscard == "keep")
	if kept {
		l.kept = append(l.kept, leaving.Identity)
	}
	mishap := sim.NoFault
	if l.vmID != "" && l.chance(2) {
		owned := l.blockDisks()
		mishap = mishaps[l.random.IntN(len(mishaps))]
		stale := slices.ContainsFunc(owned, func(d sim.Disk) bool { return d.Identity == 0 })
		l.applyWith(l.config(), mishap, 1+l.random.IntN(40))
		l.expectNoLoss()
		if l.expectNoneForgotten(owned); sawTheEnd(mishap) && !stale {
			l.expectNoFalseClaim()
		}
		l.heal()
	}
	known := map[sim.Identity]bool{}
	for _, disk := range l.sim.Disks() {
		known[disk.Identity] = strings.HasPrefix(disk.Contents, "data of")
	}
	l.converge(l.config())
	l.sim.Core().Settle()
	l.expectNoLoss()
	if leaving != nil {
		left := l.world.leftovers(leaving.Identity, kept, mishap)
		if l.leftovers += left; !kept && l.holders(leaving.Identity) > left {
			l.fail("disk %d should be deleted", leaving.Identity)
		}
	}
	l.expectBlocks(known)
}

func (l *life) expectNoLoss() {
	for _, b := range l.blocks {
		if disk := l.disk(b.disk); b.disk != 0 && (disk.VM != l.vmID || disk.Contents != contents(b.disk)) {
			l.fail("disk %d should be attached, with its data", b.disk)
		}
	}
	for _, identity := range l.kept {
		if l.holders(identity) == 0 {
			l.fail("the data of disk %d should have been kept", identity)
		}
	}
	for _, disk := range l.foreign {
		if l.disk(disk.Identity) != disk {
			l.fail("someone else's disk has been touched: it was %+v", disk)
		}
	}
}

// expectBlocks checks that each block has the disk that the user means, and that nothing else exists.
func (l *life) expectBlocks(hasData map[sim.Identity]bool) {
	disks, vms := l.blockDisks(), l.sim.VMs()
	if l.vmID == "" {
		l.vmID = vms[0].ID
	}
	if len(vms) != 1 || vms[0].ID != l.vmID || vms[0].Stops > 0 || len(disks) != len(l.blocks) {
		l.fail("want the VM %s, never stopped, with %d blocks; got %+v", l.vmID, len(l.blocks), vms)
	}
	for i, disk := range disks {
		meant := disk.Identity
		if !hasData[meant] {
			meant = 0
		}
		// Blocks that read the same are the same to the provider, in any order.
		j := i + slices.IndexFunc(l.blocks[i:], func(b block) bool { return b.disk == meant && b.GiB == l.blocks[i].GiB && l.alike(b, l.blocks[i]) })
		if j < i || disk.MiB < int64(l.blocks[i].GiB)*1024 || disk.DiesWithVM == l.blocks[i].Outlives {
			l.fail("block %d, %+v, has %+v", i, l.blocks[i], disk)
		}
		l.blocks[j].disk = l.blocks[i].disk
		l.blocks[i].disk = disk.Identity
	}
	if got, want := len(l.sim.Disks()), len(l.blocks)+len(l.kept)+len(l.foreign)+l.leftovers; got != want {
		l.fail("the cloud has %d disks, want %d", got, want)
	}
	l.fill()
}
