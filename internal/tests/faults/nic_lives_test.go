package faults_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestRandomLivesOfNICs(t *testing.T) {
	lives := 1
	if soak {
		lives = 10
	}
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		for n := range lives {
			t.Run(fmt.Sprint("life ", n), func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					l := &nicLife{world: newWorld(t, cloud), random: rand.New(rand.NewPCG(seed, uint64(n))), gib: 3}
					l.wiring = wirings[cloud](l.sim)
					l.converge(l.config())
					l.data, l.addresses = l.fill()[1], map[string]string{}
					for range stepsPerLife {
						l.change()
						l.settle()
					}
				})
			})
		}
	})
}

// nicLife is a model of a VM whose NICs come, go, move and change their group, while its data disk grows.
type nicLife struct {
	*world
	random *rand.Rand
	wiring wiring
	// networks has one entry for each NIC's block, and addresses the address that each has got.
	networks   []string
	addresses  map[string]string
	group, gib int
	data       sim.Disk
}

func (l *nicLife) config() string {
	nics := l.wiring.arguments(l.networks, l.wiring.groups[l.group])
	return l.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(l.gib), Extra: nics})
}

func (l *nicLife) change() {
	for range 1 + l.random.IntN(2) {
		network := l.wiring.networks[l.random.IntN(len(l.wiring.networks))]
		switch kind, at := l.random.IntN(6), slices.Index(l.networks, network); {
		case kind == 0:
			l.gib++
		case kind == 1:
			l.group = l.random.IntN(len(l.wiring.groups))
		case kind == 2:
			slices.Reverse(l.networks)
		case at < 0:
			l.networks = slices.Insert(l.networks, l.random.IntN(len(l.networks)+1), network)
		case kind == 3:
			l.networks = slices.Delete(l.networks, at, at+1)
		}
	}
	l.tell("networks %v, group %d, %d GiB", l.networks, l.group, l.gib)
}

func (l *nicLife) settle() {
	if l.random.IntN(2) == 0 {
		l.applyWith(l.config(), mishaps[l.random.IntN(len(mishaps))], 1+l.random.IntN(30))
		l.heal()
	}
	l.converge(l.config())
	l.sim.Core().Settle()

	l.data.MiB = int64(l.gib) * 1024
	if vms := l.sim.VMs(); len(vms) != 1 || !vms[0].Running || l.disk(l.data.Identity) != l.data {
		l.fail("want one running VM with the disk %+v; the VMs are %+v", l.data, vms)
	}
	nics, addresses := l.wiring.nics(l.data.VM), map[string]string{}
	for _, nic := range nics {
		last, stays := l.addresses[nic.network]
		inGroup := slices.Equal(nic.groups, []string{l.wiring.groups[l.group]})
		if !slices.Contains(l.networks, nic.network) || stays && nic.address != last || !inGroup {
			l.fail("the VM has %+v, and had the addresses %v", nics, l.addresses)
		}
		addresses[nic.network] = nic.address
	}
	if len(nics) != len(l.networks) || len(addresses) != len(nics) {
		l.fail("the VM has %+v, want one NIC on each of %v", nics, l.networks)
	}
	l.addresses = addresses
}
