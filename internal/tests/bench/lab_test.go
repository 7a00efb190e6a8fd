package bench_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

// labRounds is more than rounds, since a real build's time varies by about a fifth.
const labRounds = 11

const labConfig = `
resource "openstack_compute_instance_v2" "vm" {
  provider    = %[1]s
  name        = "multidisk-bench"
  image_name  = "lab-image"
  flavor_name = "lab.small"
  network {
    name = "private"
  }
}
resource "openstack_blockstorage_volume_v3" "data" {
  provider             = %[1]s
  name                 = "multidisk-bench"
  size                 = %[2]d
  enable_online_resize = true
}
resource "openstack_compute_volume_attach_v2" "data" {
  provider    = %[1]s
  instance_id = openstack_compute_instance_v2.vm.id
  volume_id   = openstack_blockstorage_volume_v3.data.id
}`

func labLife(b *testing.B, name, address, variable string) func() {
	f := newFolder(b, name, address, variable, realOpenStack)
	return func() { f.life(fmt.Sprintf(labConfig, name, 1), fmt.Sprintf(labConfig, name, 2)) }
}

func BenchmarkAgainstUpstream(b *testing.B) {
	sides := []func(){
		labLife(b, "multidisk", tfcli.Address, binaryVariable),
		labLife(b, "openstack", "terraform-provider-openstack/openstack", upstreamVariable),
	}
	if os.Getenv(earlierVariable) != "" {
		sides = append(sides, labLife(b, "multidisk", tfcli.Address, earlierVariable))
	}
	took := medians(labRounds, sides...)
	b.ReportMetric(took[1]/took[0], "x-upstream-speed")
	if len(took) > 2 {
		b.ReportMetric(took[2]/took[0], "x-earlier-speed")
	}
	b.ReportMetric(took[0], "life-seconds")
	b.ReportMetric(0, "ns/op")
}
