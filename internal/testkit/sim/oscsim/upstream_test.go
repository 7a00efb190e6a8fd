package oscsim

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim/apicheck"
)

const upstreamConfiguration = `
terraform {
  required_providers {
    outscale = { source = "outscale/outscale" }
  }
}
variable "size" { default = 20 }

resource "outscale_vm" "db" {
  image_id           = "ami-00000001"
  vm_type            = "tinav5.c1r1p2"
  keypair_name       = "admin"
  subnet_id          = "subnet-00000001"
  security_group_ids = ["sg-00000001"]
  dynamic "block_device_mappings" {
    for_each = { "/dev/sda1" = 50, "/dev/sdb" = var.size, "/dev/xvdc" = 10 }
    content {
      device_name = block_device_mappings.key
      bsu {
        volume_size           = block_device_mappings.value
        volume_type           = "gp2"
        delete_on_vm_deletion = true
      }
    }
  }
  tags {
    key   = "Name"
    value = "db"
  }
}
resource "outscale_volume" "logs" {
  subregion_name = "eu-west-2a"
  size           = var.size
}
resource "outscale_volume_link" "logs" {
  device_name = "/dev/xvdd"
  vm_id       = outscale_vm.db.id
  volume_id   = outscale_volume.logs.id
}
resource "outscale_snapshot" "logs" {
  volume_id = outscale_volume_link.logs.volume_id
}
`

// Outscale's own provider is an independent check of the simulator.
func TestServesTheUpstreamProvider(t *testing.T) {
	binary := os.Getenv("MULTIDISK_UPSTREAM_OUTSCALE")
	if binary == "" {
		t.Skip("set MULTIDISK_UPSTREAM_OUTSCALE to the path of a terraform-provider-outscale binary")
	}
	// That provider crashes if a read misses a new volume, and reads a volume only
	// once after its task. Slow work lets it see the intermediate states.
	cloud := New(Options{ReadYourWrites: true, VolumeChangesFirst: true})
	cloud.Core().SetPace(700 * time.Millisecond)
	server := httptest.NewServer(apicheck.Wrap(t, cloud))
	defer server.Close()

	dir := t.TempDir()
	for name, text := range map[string]string{
		"main.tf": upstreamConfiguration,
		"rc":      fmt.Sprintf("provider_installation {\n dev_overrides {\n \"outscale/outscale\" = %q\n }\n}\n", filepath.Dir(binary)),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// Nothing is inherited, so no real profile or endpoint can be picked up.
	env := []string{"HOME=" + t.TempDir(), "TF_CLI_CONFIG_FILE=" + filepath.Join(dir, "rc"), "CHECKPOINT_DISABLE=1", "OSC_ENDPOINT_OKS=" + server.URL}
	for name, value := range cloud.Env(server.URL) {
		env = append(env, name+"="+value)
	}
	terraform := func(args ...string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), "terraform", append(args, "-no-color", "-input=false")...)
		command.Dir, command.Env = dir, env
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("terraform %v: %v\n%s", args, err, output)
		}
	}
	expect := func(want string) {
		t.Helper()
		cloud.Core().Settle()
		gib := map[string]int64{}
		for _, disk := range cloud.Disks() {
			gib[disk.Device] = disk.MiB / mibPerGiB
		}
		if got := fmt.Sprint(len(cloud.VMs()), len(cloud.Snapshots()), gib); got != want {
			t.Fatalf("VMs, snapshots and disks are %s, want %s", got, want)
		}
	}

	terraform("apply", "-auto-approve")
	expect("1 1 map[/dev/sda1:50 /dev/sdb:20 /dev/xvdc:10 /dev/xvdd:20]")
	terraform("plan", "-detailed-exitcode")
	terraform("apply", "-auto-approve", "-var=size=40")
	expect("1 1 map[/dev/sda1:50 /dev/sdb:40 /dev/xvdc:10 /dev/xvdd:40]")
	terraform("destroy", "-auto-approve", "-var=size=40")
	expect("0 0 map[]")
}
