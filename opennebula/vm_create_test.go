package opennebula_test

import (
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestOnlyARefusedCreationIsTriedAgain(t *testing.T) {
	inProcess(t, func(w *world) {
		config := vm(disks(bootDisk, w.addImage("volume", "DATABLOCK", "YES")+"; size = 1024"))
		w.strike("one.vm.allocate", 0, sim.LostReply)
		w.strike("one.vmpool.info", 0, sim.Forbidden)
		w.Fails(w.Apply(config), "looking for its effect failed too")
		equal(w, "tries", w.count("one.vm.allocate"), 1)
	})
}

func TestARefusalKeepsItsReasonIfAnImageCannotBeRead(t *testing.T) {
	inProcess(t, func(w *world) {
		w.strike("one.image.info", 0, sim.Forbidden)
		w.Fails(w.Apply(vm(disks(bootDisk+"; size = 2048"), block("nic", "network_id = 9"))), "Virtual network with ID: 9")
	})
}

func TestAVMThatCouldNotGetItsDisksOnHoldIsNotMade(t *testing.T) {
	inProcess(t, func(w *world) {
		volume := w.addImage("volume", "DATABLOCK", "YES")
		w.Fails(w.Apply(vm("pending = true", disks(bootDisk, volume+"; size = 2048"))), "disk[1], size")
		equal(w, "VMs", len(w.one.VMs()), 0)
		w.Converge(vm("pending = true", disks(bootDisk, volume+"; size = 1024")))
	})
}
