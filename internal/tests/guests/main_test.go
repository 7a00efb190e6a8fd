package guests_test

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// disk is a block_device. The one labelled "boot" is made from the lab's image.
type disk struct {
	label string
	gib   int
	// extra holds more arguments, separated by semicolons.
	extra string
}

func (d disk) block() string {
	source := `source_type = "blank"; boot_index = -1`
	if d.label == "boot" {
		source = fmt.Sprintf(`source_type = "image"; uuid = %q; boot_index = 0`, stacksim.ImageID)
	}
	own := fmt.Sprintf(`label = %q; volume_size = %d; destination_type = "volume"`, d.label, d.gib)
	return acctest.Block("block_device", source, own, d.extra)
}

// server renders the test's server, with more arguments or blocks after its disks.
func server(e *acctest.Env, disks []disk, extra ...string) string {
	parts := []string{"provider = multidisk", e.Cloud.Arguments(e.VMName, false)}
	for _, d := range disks {
		parts = append(parts, d.block())
	}
	return acctest.Block(`resource "openstack_compute_instance_v2" "vm"`, append(parts, extra...)...)
}

// volumeID returns the volume that state has for a label.
func volumeID(e *acctest.Env, label string) string {
	e.Helper()
	for _, block := range e.Blocks() {
		if block.Get("label").String() == label {
			return block.Get("volume_id").String()
		}
	}
	e.Fatalf("state has no block %q", label)
	return ""
}

func serverID(e *acctest.Env) string { return e.State(e.Cloud.Address()).Get("id").String() }
