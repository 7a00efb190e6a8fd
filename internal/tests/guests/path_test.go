package guests_test

import (
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/guest"
)

func TestGuestPathIsWhatUdevWouldMake(t *testing.T) {
	e := guest.NewEnv(t)
	const named = `volume_name = "orders"; volume_metadata = { role = "data" }`
	disks := []disk{{"boot", 1, ""}, {"scsi", 1, `disk_bus = "scsi"; device_type = "disk"`}, {"virtio", 1, named}}
	g := guest.Boot(e, server(e, disks))

	// One more is plugged in, and the others grow at once.
	disks[0].gib, disks[1].gib, disks[2].gib = 2, 3, 4
	disks = append(disks, disk{"added", 1, ""})
	e.Converge(server(e, disks))
	for _, d := range disks {
		id := volumeID(e, d.label)
		got, want := e.State(e.Cloud.Address()).Get("guest_paths."+d.label).String(), g.StablePath(id)
		t.Logf("the guest has %s as %s", d.label, want)
		if got != want {
			t.Errorf("state has the path %s", got)
		}
		g.ExpectSize(id, d.gib)
	}
	g.ExpectNoReboot()
}
