package guests_test

import (
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/guest"
)

func TestPausedGuestLosesNoDisk(t *testing.T) {
	e := guest.NewEnv(t)
	const paused = `power_state = "paused"`
	disks := []disk{{"boot", 1, ""}, {"a", 1, ""}, {"b", 1, ""}}
	g := guest.Boot(e, server(e, disks))
	files := ledger{}
	files.check(e, g, disks)
	g.Unmount(volumeID(e, "b"))
	e.Apply(server(e, disks, paused))

	disks[1].gib = 2
	e.Apply(server(e, disks, paused))
	e.Refused(server(e, disks[:2], paused), "is paused")

	e.Converge(server(e, disks[:2]))
	files.check(e, g, disks[:2])
	g.ExpectNoReboot()
}

func TestFlavorChangeKeepsData(t *testing.T) {
	e := guest.NewEnv(t)
	disks := []disk{{"boot", 1, ""}, {"a", 1, ""}}
	files := ledger{}
	files.check(e, guest.Boot(e, server(e, disks)), disks)

	disks[1].gib = 2
	e.Converge(strings.Replace(server(e, disks), "lab.small", "lab.large", 1))
	g := guest.Connect(t, serverID(e))
	files.check(e, g, disks)
	if processors := g.Number("nproc"); processors != 2 {
		t.Errorf("the guest has %d processors, want 2", processors)
	}
}
