package adopt_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/adopt"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

// files maps paths to contents. Contents that start with "-> " are a link's target.
type files map[string]string

const (
	versions = `terraform {
  required_providers {
    openstack  = { source = "terraform-provider-openstack/openstack" }
    opennebula = { source = "OpenNebula/opennebula" }
    outscale   = { source = "outscale/outscale" }
  }
}
`
	volume   = "resource \"outscale_volume\" \"v\" {\n  size = 1\n}\n"
	east     = "provider \"outscale\" {\n  alias  = \"east\"\n  region = \"us-east-2\"\n}\n"
	child    = "module \"m\" {\n  source = \"./m\"\n}\n"
	remote   = "module \"m\" {\n  source = \"acme/m/outscale\"\n}\n"
	manifest = `{"Modules":[{"Key":"m","Dir":".terraform/modules/m"}]}`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lay writes files, and upstream's declarations unless main.tf or versions.tf has some, in a new
// folder with room beside it.
func lay(t *testing.T, given files) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "root")
	all := files{"versions.tf": versions}
	if strings.Contains(given["main.tf"], "required_providers") {
		all = files{}
	}
	maps.Copy(all, given)
	for name, text := range all {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, link := strings.CutPrefix(text, "-> "); link {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(text), 0o640))
		}
	}
	return dir
}

// snapshot reads what lay wrote, and whatever has been added.
func snapshot(t *testing.T, dir string) files {
	t.Helper()
	found := files{}
	must(t, filepath.WalkDir(filepath.Dir(dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, err := filepath.Rel(dir, path)
		must(t, err)
		if entry.Type()&fs.ModeSymlink != 0 {
			target, err := os.Readlink(path)
			found[filepath.ToSlash(name)] = "-> " + target
			return err
		}
		data, err := os.ReadFile(path)
		found[filepath.ToSlash(name)] = string(data)
		return err
	}))
	return found
}

// command runs adopt, checks its exit status and returns all that it printed.
func command(t *testing.T, status int, args ...string) string {
	t.Helper()
	var output strings.Builder
	if got := adopt.Main(args, tfcli.Address, &output, &output); got != status {
		t.Fatalf("adopt %v exited with %d, want %d:\n%s", args, got, status, output.String())
	}
	return output.String()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want\n%s\nin\n%s", part, text)
		}
	}
}

func same(t *testing.T, got, want files) {
	t.Helper()
	for name := range got {
		if _, wanted := want[name]; !wanted {
			t.Errorf("%s should not exist", name)
		}
	}
	for name, text := range want {
		if got[name] != text {
			t.Errorf("%s is\n%q, want\n%q", name, got[name], text)
		}
	}
}
