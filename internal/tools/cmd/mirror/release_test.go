package main

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

const (
	ownAddress    = "terraform.example.test/platform/multidisk"
	otherPlatform = "windows_amd64"
)

func TestTerraformInstallsLocksAndUpgradesFromAMirror(t *testing.T) {
	terraforms := binaries(t)
	t.Parallel()
	root := filepath.Join(t.TempDir(), "the team's mirror")
	server := httptest.NewTLSServer(http.StripPrefix("/providers", http.FileServer(http.Dir(root))))
	t.Cleanup(server.Close)
	certificate := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))

	publish := func(c checkout, version, platforms string) string {
		return c.run("make", "mirror", "MIRROR_DIR="+root, "MIRROR_URL="+server.URL+"/providers", "ADDRESS="+ownAddress, "VERSION="+version, "PLATFORMS="+platforms)
	}
	first, second := clone(t), clone(t)
	printed := publish(first, "1.0.0", host+" "+otherPlatform)
	first.delete()
	second.env = append(second.env, "TZ=Asia/Tokyo", "GOFLAGS=-buildvcs=true")
	if again := publish(second, "1.0.0", host); !strings.Contains(again, "nothing changed") {
		t.Errorf("a build at another path, time and setting gave other bytes:\n%s", again)
	}
	publish(second, "1.1.0", host)
	second.delete()

	var listing struct {
		Archives map[string]struct{ Hashes []string }
	}
	check(t, json.Unmarshal([]byte(read(t, root, ownAddress, "1.0.0.json")), &listing))

	for _, binary := range terraforms {
		for method, lockFlag := range map[string]string{"filesystem_mirror": "-fs-mirror=" + root, "network_mirror": "-net-mirror=" + server.URL + "/providers/"} {
			t.Run(method, func(t *testing.T) {
				if method == "network_mirror" && runtime.GOOS != "linux" {
					t.Skip("SSL_CERT_FILE is for Linux")
				}
				t.Parallel()
				u := newUser(t, binary, printed, method, ownAddress)
				u.Env["SSL_CERT_FILE"] = certificate
				simulator := oscsim.New(oscsim.Options{})
				api := httptest.NewServer(simulator)
				defer api.Close()
				maps.Copy(u.Env, simulator.Env(api.URL))

				u.require("1.0.0")
				u.run("init")
				u.run("providers", "lock", lockFlag, "-platform="+host, "-platform="+otherPlatform)
				for _, platform := range []string{host, otherPlatform} {
					if lock, h1 := read(t, u.Dir, ".terraform.lock.hcl"), listing.Archives[platform].Hashes[0]; !strings.Contains(lock, h1) {
						t.Errorf("the lock file lacks %s for %s:\n%s", h1, platform, lock)
					}
				}
				u.run("apply", "-auto-approve")
				u.require("1.1.0")
				u.run("init", "-upgrade")
				u.wantInstalled("1.1.0")
				u.growDisk(simulator)
			})
		}
	}
}

func TestInstallSetsUpAWorkstationAndKeepsItsConfiguration(t *testing.T) {
	terraforms := binaries(t)
	t.Parallel()
	c := clone(t)
	const own = "disable_checkpoint = true\n"
	check(t, os.WriteFile(filepath.Join(c.home, ".terraformrc"), []byte(own), 0o600))
	printed := c.run("make", "install")
	c.delete()

	if got := read(t, c.home, ".terraformrc"); got != own {
		t.Errorf("the CLI configuration became:\n%s", got)
	}
	read(t, c.home, ".terraform.d/plugins", tfcli.Address, "terraform-provider-multidisk_"+defaultVersion+"_"+host+".zip")
	c.dir = c.home
	if got := c.run(filepath.Join(c.home, "go/bin/terraform-provider-multidisk"), "-version"); !strings.Contains(got, defaultVersion) {
		t.Errorf("the command says %q", got)
	}
	for _, binary := range terraforms {
		u := newUser(t, binary, printed, "filesystem_mirror", tfcli.Address)
		u.require(defaultVersion)
		u.run("init")
		u.wantInstalled(defaultVersion)
	}
}

func TestVendorArchiveIsReproducibleAndBuildsOffline(t *testing.T) {
	binaries(t)
	t.Parallel()
	const name = "terraform-provider-multidisk_1.2.3_source"
	c := clone(t)
	c.run("make", "vendor-archive", "VERSION=1.2.3")
	first := read(t, c.dir, "dist", name+".tar.gz")
	if status := c.run("git", "status", "--porcelain"); status != "" {
		t.Errorf("git sees changes:\n%s", status)
	}
	check(t, os.WriteFile(filepath.Join(c.dir, "terraform.tfstate"), []byte("uncommitted"), 0o600))
	c.run("make", "vendor-archive", "VERSION=1.2.3")
	if read(t, c.dir, "dist", name+".tar.gz") != first {
		t.Error("a second archive of the same commit differs")
	}
	c.run("tar", "-xzf", "dist/"+name+".tar.gz", "-C", c.home)
	c.delete()

	c.dir = filepath.Join(c.home, name)
	c.env = append(c.env, "GOFLAGS=-mod=vendor", "GOMODCACHE="+t.TempDir(), "CGO_ENABLED=0")
	c.run("go", "build", "-trimpath", "-o", "bin/", ".")
	licences := read(t, c.dir, "THIRD_PARTY_LICENSES.md")
	linked := regexp.MustCompile(`\tdep\t(\S+)\t(\S+)`).FindAllStringSubmatch(c.run("go", "version", "-m", "bin/terraform-provider-multidisk"), -1)
	if len(linked) == 0 {
		t.Fatal("the binary names no dependency")
	}
	for _, module := range linked {
		if !strings.Contains(licences, "| "+module[1]+" | "+module[2]+" | ") {
			t.Errorf("the licences lack %s", module[1])
		}
	}
}

// user runs Terraform with a CLI configuration that make printed.
type user struct {
	*tfcli.Workspace
	t       *testing.T
	address string
}

func newUser(t *testing.T, binary, printed, method, address string) user {
	t.Helper()
	workspace, err := tfcli.NewWorkspace(binary, t.TempDir(), nil)
	check(t, err)
	config := regexp.MustCompile(`(?s)provider_installation \{\n  ` + method + ` .*?\n\}\n`).FindString(printed)
	// The block that leads to registries is checked and then taken out, so that no test can reach one.
	direct := fmt.Sprintf("  direct {\n    exclude = [%q]\n  }\n", address)
	if !strings.Contains(config, direct) {
		t.Fatalf("make printed no %s that keeps %s from its registry:\n%s", method, address, printed)
	}
	check(t, os.WriteFile(workspace.Env["TF_CLI_CONFIG_FILE"], []byte(strings.Replace(config, direct, "", 1)), 0o600))
	u := user{workspace, t, address}
	t.Log(strings.Split(u.run("version"), "\n")[0])
	return u
}

func (u user) run(args ...string) string {
	u.t.Helper()
	return succeed(u.t, u.Command(u.t.Context(), args...))
}

// require writes the example, on one version of the provider.
func (u user) require(version string) {
	config := strings.Replace(read(u.t, "../../../../examples/outscale/main.tf"), fmt.Sprintf("%q", tfcli.Address), fmt.Sprintf("%q, version = %q", u.address, version), 1)
	check(u.t, os.WriteFile(filepath.Join(u.Dir, "main.tf"), []byte(config), 0o600))
}

// wantInstalled asks the binary that init unpacked for its version.
func (u user) wantInstalled(version string) {
	u.t.Helper()
	binary := filepath.Join(u.Dir, ".terraform/providers", u.address, version, host, "terraform-provider-multidisk_v"+version)
	if got := (checkout{t: u.t}).run(binary, "-version"); got != "terraform-provider-multidisk "+version+"\n" {
		u.t.Errorf("the installed provider says %q", got)
	}
}

func (u user) growDisk(cloud sim.Cloud) {
	for _, disk := range cloud.Disks() {
		check(u.t, cloud.Write(disk.Identity, "rows on "+disk.Device))
	}
	vms, want := cloud.VMs(), cloud.Disks()
	want[slices.IndexFunc(want, func(d sim.Disk) bool { return d.Device == "/dev/sdb" })].MiB = 20 << 10
	u.run("apply", "-auto-approve", "-var=data_gib=20")
	if got := cloud.Disks(); !slices.Equal(got, want) || !slices.Equal(cloud.VMs(), vms) {
		u.t.Errorf("after growing: %+v on %+v\nwant %+v on %+v", got, cloud.VMs(), want, vms)
	}
}
