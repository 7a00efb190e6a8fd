package bench_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

// labRounds is how often each command is timed.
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

// labCommands are the three commands of a life, for one provider.
func labCommands(b *testing.B, name, address, variable string) []func() {
	f := newFolder(b, name, address, variable, realOpenStack)
	created, grown := fmt.Sprintf(labConfig, name, 1), fmt.Sprintf(labConfig, name, 2)
	return []func(){
		func() { f.apply(created) }, func() { f.apply(grown) }, func() { f.terraform(grown, "destroy", "-auto-approve") },
	}
}

func BenchmarkAgainstUpstream(b *testing.B) {
	names := []string{"this build", "upstream"}
	commands := slices.Concat(
		labCommands(b, "multidisk", tfcli.Address, binaryVariable),
		labCommands(b, "openstack", "terraform-provider-openstack/openstack", upstreamVariable))
	if os.Getenv(earlierVariable) != "" {
		names = append(names, "the earlier release")
		commands = append(commands, labCommands(b, "multidisk", tfcli.Address, earlierVariable)...)
	}
	var lives []float64
	for took := range slices.Chunk(medians(labRounds, commands...), 3) {
		b.Logf("%s: create %.2f s, grow %.2f s, destroy %.2f s", names[len(lives)], took[0], took[1], took[2])
		lives = append(lives, took[0]+took[1]+took[2])
	}
	b.ReportMetric(lives[1]/lives[0], "x-upstream-speed")
	if len(lives) > 2 {
		b.ReportMetric(lives[2]/lives[0], "x-earlier-speed")
	}
	b.ReportMetric(lives[0], "life-seconds")
	b.ReportMetric(0, "ns/op")
}
