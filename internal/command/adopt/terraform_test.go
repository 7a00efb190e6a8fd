package adopt_test

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
	"github.com/multidisk/terraform-provider-multidisk/opennebula"
	"github.com/multidisk/terraform-provider-multidisk/openstack"
	"github.com/multidisk/terraform-provider-multidisk/outscale"
)

// Under an upstream provider's name, this binary knows that cloud's types and no others.
func TestMain(m *testing.M) {
	clouds := map[string]func() lifecycle.AnyCloud{"openstack": openstack.Cloud, "opennebula": opennebula.Cloud, "outscale": outscale.Cloud}
	if cloud := clouds[strings.TrimPrefix(filepath.Base(os.Args[0]), "terraform-provider-")]; cloud != nil {
		plugin.Serve(&plugin.ServeOpts{GRPCProviderFunc: func() tfprotov5.ProviderServer { return lifecycle.NewServer(tfdisk.ProviderSchema(), cloud()) }})
		return
	}
	acctest.Main(m)
}

// upstream is a configuration of the upstream provider, for which our binary stands in.
type upstream struct {
	*acctest.Env
	source, versions, vm, disk string
	// login holds the settings that were taken out of the environment, so that only a provider block can give them.
	login string
}

func newUpstream(e *acctest.Env) *upstream {
	e.NeedSim("it moves the credentials into provider blocks")
	cloud, plain := e.Cloud.Name, strings.NewReplacer("  provider = multidisk\n", "")
	u := &upstream{Env: e, source: "example.com/upstream/" + cloud, vm: plain.Replace(e.Config(acctest.VM{})), disk: plain.Replace(e.Cloud.Volume("v"))}
	u.versions = fmt.Sprintf("terraform {\n  required_providers {\n    %s = { source = %q }\n  }\n}\n", cloud, u.source)
	secret := map[string][2]string{
		"openstack": {"password", "OS_PASSWORD"}, "opennebula": {"password", "OPENNEBULA_PASSWORD"}, "outscale": {"secret_key_id", "OSC_SECRET_KEY"},
	}[cloud]
	u.login = fmt.Sprintf("  %s = %q\n", secret[0], e.Env[secret[1]])
	e.Must(os.Symlink("terraform-provider-multidisk", filepath.Join(e.ProviderDir, "terraform-provider-"+cloud)))
	e.Must(e.SetProviders(map[string]string{tfcli.Address: e.ProviderDir, u.source: e.ProviderDir}))
	return u
}

// provider renders a block with upstream's layout, which the stand-in cannot read: it is written once state exists.
func (u *upstream) provider(alias string) string {
	if alias != "" {
		alias = fmt.Sprintf("  alias = %q\n", alias)
	}
	return fmt.Sprintf("provider %q {\n%s%s}\n", u.Cloud.Name, alias, u.login)
}

func (u *upstream) state() string {
	data, err := os.ReadFile(filepath.Join(u.Dir, "terraform.tfstate"))
	u.Must(err)
	return string(data)
}

// adopts creates what the files describe as upstream's, and checks that the command moves all of it with an empty plan.
func (u *upstream) adopts(given files) {
	bare := strings.NewReplacer(u.login, "", strings.ReplaceAll(u.login, "\n", "\r\n"), "")
	for name, text := range given {
		u.WriteFile(name, bare.Replace(text))
	}
	u.Terraform("get")
	u.Succeed("apply")
	u.Contains(u.state(), u.source)
	for name, text := range given {
		u.WriteFile(name, text)
	}
	calls, state := u.Calls(), u.state()
	command(u.T, 0, "-write", u.Dir)
	if u.state() != state {
		u.Fatal("the command changed the state")
	}
	// The stand-in would reject upstream's settings, so they go again, now that they have been copied.
	environment := map[string]string{}
	for name, text := range given {
		if strings.Contains(text, strings.TrimSpace(u.login)) {
			data, err := os.ReadFile(filepath.Join(u.Dir, name))
			u.Must(err)
			line := "\n" + strings.TrimSuffix(u.login, "\n")
			u.WriteFile(name, strings.NewReplacer("\r"+line, "", line, "").Replace(string(data)))
			for _, variable := range []string{"OS_PASSWORD", "OPENNEBULA_PASSWORD", "OSC_SECRET_KEY"} {
				environment[variable] = u.Env.Env[variable]
				u.Env.Env[variable] = ""
			}
		}
	}
	u.EmptyPlan()
	u.Succeed("apply")
	calls.None()
	if strings.Contains(u.state(), u.source) {
		u.Fatalf("state still names %s", u.source)
	}
	for variable, value := range environment {
		u.Env.Env[variable] = value
	}
}

func TestRootResourcesInCRLFFilesAreAdoptedAndGoBack(t *testing.T) {
	acctest.Each(t, func(e *acctest.Env) {
		u := newUpstream(e)
		u.adopts(files{"main.tf": strings.ReplaceAll(u.versions+u.provider("")+u.vm+u.disk, "\n", "\r\n")})
		calls := e.Calls()
		u.goBack(u.source)
		calls.None()
	})
}

// goBack follows the advice of -undo, with only the given providers installed.
func (u *upstream) goBack(sources ...string) {
	_, advice, _ := strings.Cut(command(u.T, 0, "-undo", "-write", u.Dir), "terraform state replace-provider ")
	u.Terraform(append([]string{"state", "replace-provider", "-auto-approve"}, strings.Fields(advice)[:2]...)...)
	installed := map[string]string{}
	for _, source := range sources {
		installed[source] = u.ProviderDir
	}
	u.Must(u.SetProviders(installed))
	u.EmptyPlan()
	u.Succeed("apply")
	u.Contains(u.state(), sources...)
}

func TestTwoCloudsGoBackWithOneReplacement(t *testing.T) {
	const second = "example.com/upstream/opennebula"
	u, cloud := newUpstream(acctest.New(t, acctest.Outscale)), acctest.OpenNebula.NewSim()
	server := httptest.NewServer(cloud)
	defer server.Close()
	maps.Copy(u.Env.Env, cloud.Env(server.URL))
	u.Must(os.Symlink("terraform-provider-multidisk", filepath.Join(u.ProviderDir, "terraform-provider-opennebula")))
	u.Must(u.SetProviders(map[string]string{tfcli.Address: u.ProviderDir, u.source: u.ProviderDir, second: u.ProviderDir}))
	u.adopts(files{"main.tf": strings.Replace(u.versions, "  }\n", "    opennebula = { source = \""+second+"\" }\n  }\n", 1) +
		u.disk + strings.Replace(acctest.OpenNebula.Volume("v"), "  provider = multidisk\n", "", 1)})
	u.goBack(u.source, second)
}

func TestChildModulesAndAliasesAreAdopted(t *testing.T) {
	u := newUpstream(acctest.New(t, acctest.Outscale))
	aliased := strings.Replace(u.disk, "\"v\" {\n", "\"w\" {\n  provider = outscale.copy\n", 1)
	u.adopts(files{
		"main.tf": u.versions + u.provider("") + u.provider("copy") + aliased + `
module "inherits" {
  source = "./plain"
}
module "given" {
  source    = "./plain"
  count     = 1
  providers = { outscale = outscale.copy }
}
module "both" {
  source = "./both"
  providers = {
    outscale      = outscale.copy
    outscale.copy = outscale
  }
}
`,
		"plain/main.tf": u.versions + u.disk,
		"both/main.tf":  strings.Replace(u.versions, `" }`, `", configuration_aliases = [outscale.copy] }`, 1) + aliased + "module \"inner\" {\n  source = \"../plain\"\n}\n",
	})
}

func TestAnUneditableModuleIsAdoptedAndLosingItsOverrideIsAnError(t *testing.T) {
	u := newUpstream(acctest.New(t, acctest.OpenNebula))
	u.WriteFile("repository/main.tf", u.versions+u.vm+"module \"inner\" {\n  source = \"./inner\"\n}\n")
	u.WriteFile("repository/inner/main.tf", u.versions+u.disk)
	repository := filepath.Join(u.Dir, "repository")
	for _, args := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit -m module"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir, git.Env = repository, []string{"HOME=" + u.Env.Env["HOME"]}
		if output, err := git.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, output)
		}
	}
	u.adopts(files{"main.tf": u.versions + u.provider("") + fmt.Sprintf("module \"db\" {\n  source = \"git::file://%s\"\n  for_each = toset([\"a\"])\n}\n", filepath.ToSlash(repository))})

	calls := u.Calls()
	u.Must(os.Remove(filepath.Join(u.Dir, ".terraform/modules/db/inner/multidisk_override.tf")))
	u.Fails([]string{"plan"}, "multidisk_override.tf is gone")
	u.Terraform("get", "-update")
	u.Fails([]string{"plan"}, "run_multidisk_adopt_after_init")
	command(t, 2, "-check", u.Dir)
	command(t, 0, "-write", u.Dir)
	u.EmptyPlan()
	calls.None()
}
