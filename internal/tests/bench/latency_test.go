package bench_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
)

// The checks of a new server ask four services, and come a second time at apply.
func TestTheChecksOfANewServerOverlap(t *testing.T) {
	const config = `
resource "openstack_compute_instance_v2" "vm" {
  name              = "db"
  image_name        = "lab-image"
  flavor_name       = "lab.small"
  availability_zone = "nova"
  block_device {
    source_type      = "blank"
    destination_type = "volume"
    volume_size      = 1
    boot_index       = -1
  }
  network {
    name = "private"
  }
}`
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t, acctest.OpenStack)
		a.Core().SetLatency(roundTrip)
		start := time.Now()
		_, requests := a.run(minitf.Plan, config)
		// The longest chain is the login, Nova's version, the flavor and the image that must fit it.
		a.atMost("round trips in a row", float64(time.Since(start)/roundTrip), 4, requests)
	})
}
