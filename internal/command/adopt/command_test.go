package adopt_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatCannotBeConvertedIsNamedAndNothingIsWritten(t *testing.T) {
	const image = "data \"opennebula_image\" \"i\" {}\n"
	const ours = "resource \"outscale_vm\" \"a\" {\n  provider = multidisk\n}\n"
	for name, c := range map[string]struct {
		given files
		flag  string
		want  string
	}{
		"a syntax error": {files{"a.tf": "\nresource {{"}, "", "a.tf:2: "},
		"a setting that we lack": {files{"a.tf": "provider \"outscale\" {\n  endpoints {\n    oks = \"x\"\n  }\n}\n"},
			"", `a.tf:3: this provider has no setting "oks"`},
		"a resource in JSON": {files{"a.tf.json": "{\"resource\": {\"outscale_vm\": {\n\"a\": {}}}}"}, "",
			`a.tf.json:2: JSON is not rewritten; set "provider": "multidisk"`},
		"overridden settings": {files{"a.tf": `provider "outscale" {}`,
			"override.tf": `provider "outscale" { region = "r" }`}, "", "override.tf:1: settings are not copied"},
		"an unknown alias": {files{"a.tf": `resource "outscale_vm" "a" { provider = outscale.x }`}, "",
			"a.tf:1: no provider block configures outscale.x"},
		"an instance key": {files{"a.tofu": `resource "outscale_vm" "a" { provider = outscale.x[each.key] }`},
			"", "a.tofu:1: provider must be a name"},
		"some other provider": {files{"a.tf": `resource "outscale_vm" "a" { provider = aws }`}, "",
			`a.tf:1: this block uses the provider "aws"`},
		"our name is taken": {files{"versions.tf": "terraform {\n required_providers {\n" +
			" multidisk = { source = \"a/b\" }\n}\n}"}, "", "versions.tf:3: multidisk already means a/b"},
		"a module not installed":  {files{"a.tf": remote}, "", `a.tf:2: module "m" is not installed`},
		"a module that is absent": {files{"a.tf": child}, "", `a.tf:2: module "m" cannot be read`},
		"a module calling itself": {files{"a.tf": `module "m" { source = "./" }`}, "", "it calls itself"},
		"a module outside": {files{"a.tf": `module "m" { source = "../m" }`, "../m/a.tf": volume}, "",
			"../m/a.tf:2: ../m/a.tf is outside the folder"},
		"a link that diverges": {files{"a.tf": child, "m/versions.tf": "-> ../versions.tf"}, "",
			"the two modules need different changes"},
		"own and inherited clouds": {
			files{"a.tf": child, "m/a.tf": volume + image + `provider "outscale" { region = "r" }`}, "",
			"m/a.tf:1: multidisk would take some clouds",
		},
		"a merged block that reads its own resource": {
			files{"a.tf": image + `provider "opennebula" { endpoint = outscale_vm.a.public_ip }`}, "",
			"a.tf:2: this setting reads a resource of outscale",
		},
		"undo would lose settings": {files{"a.tf": ours + "provider \"multidisk\" {\n" +
			"  outscale { region = \"r\" }\n}\n"}, "-undo", "a.tf:5: these settings would be lost"},
		"undo to a removed alias": {files{"a.tf": `resource "outscale_vm" "a" { provider = multidisk.x }`}, "-undo",
			"a.tf:1: there is no outscale.x"},
		"undo with a snapshot": {files{"a.tf": `resource "multidisk_snapshot" "a" {}`}, "-undo",
			"a.tf:1: upstream has no such type"},
		"check with write": {files{}, "-check", "cannot go with -write"},
		"a bad address":    {files{}, "-address=a/b/c/d", "-address"},
	} {
		t.Run(name, func(t *testing.T) {
			c.given["main.tf"] = volume
			dir := lay(t, c.given)
			before := snapshot(t, dir)
			contains(t, command(t, 1, append(strings.Fields(c.flag), "-write", dir)...), c.want)
			same(t, snapshot(t, dir), before)
		})
	}
}

func TestSettingsWrittenByHandAreLeftAlone(t *testing.T) {
	const providers = "provider \"outscale\" {\n  oks {}\n}\nprovider \"multidisk\" {\n  outscale {}\n}\n"
	dir := lay(t, files{"main.tf": volume, "p.tf": providers})
	command(t, 0, "-write", dir)
	if got := snapshot(t, dir)["p.tf"]; got != providers {
		t.Errorf("the provider blocks became\n%s", got)
	}
}

func TestLaterEditsAreAdoptedAndOutliveTheUndo(t *testing.T) {
	const original = "provider \"outscale\" {\n  region = \"r\"\n}\nresource \"outscale_volume\" \"v\" { size = 1 }\n"
	const later = "provider \"opennebula\" {\n  username = \"u\"\n}\ndata \"opennebula_image\" \"i\" {}\n"
	dir := lay(t, files{"main.tf": original})
	command(t, 0, "-write", dir)
	edited := strings.Replace(snapshot(t, dir)["main.tf"], "  size = 1\n", "  size = 2\n  disk_policy {}\n", 1) + later
	must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(edited), 0o600))
	command(t, 0, "-write", dir)
	contains(t, snapshot(t, dir)["main.tf"],
		"provider \"multidisk\" {\n  opennebula {\n    username = \"u\"\n  }\n\n  outscale {\n")
	contains(t, command(t, 0, "-undo", "-write", dir), "upstream has no disk_policy",
		"terraform state replace-provider providers.internal/storage/multidisk OpenNebula/opennebula")
	same(t, snapshot(t, dir), files{"versions.tf": versions,
		"main.tf": strings.Replace(original, "{ size = 1 }", "{\n  size = 2\n  disk_policy {}\n}", 1) + later})
}

func TestASnapshotNeedsNoAdoption(t *testing.T) {
	dir := lay(t, files{"main.tf": `resource "outscale_volume" "v" { size = 1 }`})
	command(t, 0, "-write", dir)
	const own = "resource \"multidisk_snapshot\" \"s\" {}\ndata \"multidisk_snapshot\" \"s\" {}\n"
	must(t, os.WriteFile(filepath.Join(dir, "backup.tf"), []byte(own), 0o600))
	contains(t, command(t, 0, dir), "Nothing to change")
}

func TestTheUndoPointsAtEveryArgumentThatUpstreamLacks(t *testing.T) {
	dir := lay(t, files{"main.tf": `resource "outscale_volume" "v" {
  protect = true
}
resource "openstack_compute_instance_v2" "vm" {
  dynamic "disk_policy" {
    for_each = var.policies
    content {}
  }
  dynamic "block_device" {
    for_each = var.disks
    content {
      label           = "data"
      keep_as         = "data"
      adopt_id        = "a"
      restore_from    = "b"
      volume_name     = "c"
      volume_metadata = {}

      volume_retype_policy = "on-demand"
    }
  }
}
resource "opennebula_virtual_machine" "vm" {
  disk {
    datastore_id = 1
  }
}
resource "opennebula_image" "data" {
  datastore_id = 1
}
`})
	command(t, 0, "-write", dir)
	notes := command(t, 0, "-undo", dir)
	for _, name := range strings.Fields("protect disk_policy label keep_as adopt_id restore_from volume_name volume_metadata volume_retype_policy") {
		contains(t, notes, "upstream has no "+name+";")
	}
	if n := strings.Count(notes, "upstream has no datastore_id;"); n != 1 {
		t.Errorf("%d notes are about datastore_id, want one for the VM and none for the image:\n%s", n, notes)
	}
}

func TestTheDiffHidesSecretsAndTheFilesKeepThem(t *testing.T) {
	dir := lay(t, files{"main.tf": `provider "openstack" {
  auth_url = "https://me:hunter1@keystone.example.com"
  password = "hunter2"
  # password = "hunter3"
  key = <<EOT
hunter4
EOT
  token = var.token
  application_credential_secret = coalesce(var.s, "hunter5")
}
variable "db_password" { default = "hunter6" }
resource "openstack_compute_instance_v2" "a" {
  admin_pass = "hunter7"
}
`})
	for _, flags := range [][]string{{dir}, {"-write", dir}, {"-undo", dir}} {
		output := command(t, 0, flags...)
		contains(t, output, "--- a/main.tf\n+++ b/main.tf\n", "password = (sensitive)", "= var.token",
			"keystone.example.com")
		if strings.Contains(output, "hunter") {
			t.Errorf("adopt %v shows a secret:\n%s", flags, output)
		}
	}
	if text := snapshot(t, dir)["main.tf"]; strings.Count(text, "hunter") != 12 {
		t.Errorf("five secrets should have been copied:\n%s", text)
	}
}

func TestAMockThatNoLongerCoversOurTypesIsNamed(t *testing.T) {
	const mock = "\nmock_provider \"outscale\" {}\n"
	dir := lay(t, files{
		"main.tf": child, "m/main.tf": volume, "tests/a.tftest.hcl": mock, "b.tofutest.hcl": `provider "outscale" {}`,
		"mended.tftest.hcl": mock + `mock_provider "multidisk" {}`, "other.tftest.hcl": `mock_provider "aws" {}`,
	})
	output := command(t, 0, "-write", dir)
	contains(t, output,
		`tests/a.tftest.hcl:2: this block no longer covers what has moved; add mock_provider "multidisk"`,
		"b.tofutest.hcl:1: ")
	if notes := strings.Count(output, "Note:"); notes != 2 {
		t.Errorf("want two notes, got:\n%s", output)
	}
}

func TestAFileKeepsItsMode(t *testing.T) {
	dir := lay(t, files{"main.tf": volume})
	path := filepath.Join(dir, "main.tf")
	must(t, os.Chmod(path, 0o440))
	command(t, 0, "-write", dir)
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode().Perm() != 0o440 {
		t.Errorf("the mode is %v", info.Mode())
	}
}
