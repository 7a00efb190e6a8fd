package manual_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

var (
	prompt   = regexp.MustCompile(`(?m)^\$ `)
	growth   = regexp.MustCompile(`^grow (\w+) (\d+)$`)
	source   = regexp.MustCompile(`source = "([^"/]+/[^"/]+)"`)
	versions = fmt.Sprintf("terraform {\n  required_providers {\n    multidisk = { source = %q }\n  }\n}\n", tfcli.Address)
)

func TestGuidesRunAsShown(t *testing.T) {
	t.Parallel()
	for _, p := range pages(t, "website/docs/guides/*.md") {
		steps := p.blocks("terraform", "diff", "jq", "console", "test")
		for i, first := range steps {
			if first.kind != "terraform" {
				continue
			}
			t.Run(fmt.Sprintf("%s:%d", p.name(), first.line), func(t *testing.T) {
				r := newReader(t, first.text)
				for _, step := range steps[i+1:] {
					if step.kind == "terraform" {
						return
					}
					r.where = fmt.Sprintf("%s:%d", p.path, step.line)
					r.follow(step)
				}
			})
		}
	}
}

func TestEachCloudHasExamples(t *testing.T) {
	exampleClouds := func(guides ...string) (found []*acctest.Cloud) {
		for _, guide := range guides {
			for _, example := range pages(t, "website/docs/guides/"+guide+".md")[0].blocks("terraform") {
				found = append(found, cloudOf(t, example.text))
			}
		}
		return found
	}
	inTasks := exampleClouds("grow", "add-remove", "policies", "adopt", "repair")
	for _, cloud := range acctest.Clouds {
		if !slices.Contains(inTasks, cloud) {
			t.Errorf("no task guide has an example for %s", cloud.Name)
		}
		if !slices.Contains(exampleClouds(cloud.Name), cloud) {
			t.Errorf("%s.md has no example for its cloud", cloud.Name)
		}
	}
}

// cloudOf returns the cloud that an example's resource types name.
func cloudOf(t *testing.T, config string) *acctest.Cloud {
	t.Helper()
	for _, cloud := range acctest.Clouds {
		if strings.Contains(config, `resource "`+cloud.Name+"_") {
			return cloud
		}
	}
	t.Fatalf("the example has no resource of ours:\n%s", config)
	return nil
}

// reader does what a guide says.
type reader struct {
	*acctest.Env
	where string
	// status is that of the last command.
	status int
}

func newReader(t *testing.T, config string) *reader {
	cloud := cloudOf(t, config)
	e := acctest.Simulated(t, cloud, cloud.NewSim())
	e.WriteFile("main.tf", config)
	if upstream := source.FindStringSubmatch(config); upstream != nil {
		useMirror(e, strings.ToLower(upstream[1]))
	} else {
		e.WriteFile("versions.tf", versions)
	}
	e.Must(os.Symlink(e.Binary, filepath.Join(e.ProviderDir, "terraform")))
	e.Env["PATH"] = e.ProviderDir + string(os.PathListSeparator) + e.Env["PATH"]
	for _, command := range []string{"apply", "destroy", "state_replace_provider"} {
		e.Env["TF_CLI_ARGS_"+command] = "-auto-approve"
	}
	e.Env["TF_CLI_ARGS"] = "-no-color"
	return &reader{Env: e}
}

// useMirror lets `terraform init` install this provider, and this provider again as a stand-in for upstream.
func useMirror(e *acctest.Env, upstream string) {
	mirror := e.TempDir()
	for _, address := range []string{tfcli.Address, "registry.terraform.io/" + upstream, "registry.opentofu.org/" + upstream} {
		dir := filepath.Join(mirror, address, "1.0.0", runtime.GOOS+"_"+runtime.GOARCH)
		e.Must(os.MkdirAll(dir, 0o755))
		e.Must(os.Symlink(filepath.Join(e.ProviderDir, "terraform-provider-multidisk"), filepath.Join(dir, "terraform-provider-"+filepath.Base(address))))
	}
	config := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", mirror)
	e.Must(os.WriteFile(e.Env["TF_CLI_CONFIG_FILE"], []byte(config), 0o600))
}

func (r *reader) follow(step block) {
	switch step.kind {
	case "diff":
		r.edit(step.text)
	case "jq":
		if _, err := exec.LookPath("jq"); err != nil {
			r.Skip("the rest of this guide needs jq")
		}
		r.WriteFile(strings.Fields(step.text)[1], step.text)
	case "console":
		commands := prompt.Split(step.text, -1)[1:]
		for i, text := range commands {
			command, shown, _ := strings.Cut(text, "\n")
			r.run(command, shown, i+1 < len(commands) && strings.HasPrefix(commands[i+1], "echo $?"))
		}
	case "test":
		r.prepare(step.text)
	}
}

func (r *reader) read(name string) string {
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	r.Must(err)
	return string(data)
}

func (r *reader) state() acctest.Value {
	var state acctest.Value
	r.Must(json.Unmarshal([]byte(r.read("terraform.tfstate")), &state.Raw))
	return state
}

func (r *reader) edit(diff string) {
	before, after := "\n", "\n"
	for line := range strings.Lines(diff) {
		mark, text := line[0], line[min(1, len(line)-1):] // an empty line may have lost its space
		if mark != '+' {
			before += text
		}
		if mark != '-' {
			after += text
		}
	}
	config := r.read("main.tf")
	if n := strings.Count(config, before); n != 1 {
		r.Fatalf("%s: the diff fits %d places in:\n%s", r.where, n, config)
	}
	r.WriteFile("main.tf", strings.Replace(config, before, after, 1))
}

func (r *reader) run(command, shown string, statusShown bool) {
	cmd := exec.CommandContext(r.Context(), "sh", "-c", fmt.Sprintf("(exit %d); %s", r.status, command))
	cmd.Dir, cmd.Env = r.Dir, r.Command(r.Context()).Env
	output, err := cmd.CombinedOutput()
	if exit := new(exec.ExitError); !errors.As(err, &exit) {
		r.Must(err)
	}
	r.status = cmd.ProcessState.ExitCode()
	if !statusShown && (r.status != 0) != strings.Contains(shown, "Error: ") {
		r.Fatalf("%s: `%s` exited with %d:\n%s", r.where, command, r.status, output)
	}
	if shown != "" {
		expectShown(r.T, r.where, shown, string(output))
	}
}

func (r *reader) prepare(what string) {
	if match := growth.FindStringSubmatch(what); match != nil {
		gib, err := strconv.ParseInt(match[2], 10, 64)
		r.Must(err)
		disks := r.Truth.Disks()
		at := slices.IndexFunc(disks, func(d sim.Disk) bool { return path.Base(d.Device) == match[1] })
		if at < 0 {
			r.Fatalf("%s: no disk is at %s", r.where, match[1])
		}
		r.Must(r.Truth.GrowDisk(disks[at].Identity, gib*1024))
	} else if what == "attach a disk" {
		_, err := r.Truth.AttachDisk(r.Truth.VMs()[0].ID, 5*1024)
		r.Must(err)
	} else if what == "note VM_ID" {
		r.Env.Env["VM_ID"] = r.state().Get("resources.0.instances.0.attributes.id").String()
	} else if what == "nothing was detached" {
		if slices.ContainsFunc(r.Sim.Core().Requests(), func(sent sim.Request) bool { return sent.Kind == sim.DetachDisk }) {
			r.Errorf("%s: a disk has been detached", r.where)
		}
	} else if what == "forget the last disk" {
		state := r.state()
		instance := state.Get("resources.0.instances.0")
		attributes := instance.Get("attributes").Raw.(map[string]any)
		blocks := attributes[r.Cloud.Blocks].([]any)
		attributes[r.Cloud.Blocks] = blocks[:len(blocks)-1]
		delete(instance.Raw.(map[string]any), "private")
		r.WriteFile("terraform.tfstate", state.String())
	} else {
		command, quiet := strings.CutPrefix(what, "no writes: ")
		calls := r.Calls()
		if r.run(command, "", false); quiet {
			calls.None()
		}
	}
}

func TestTheReadmeShowsTheDemosPreview(t *testing.T) {
	r := newReader(t, strings.Replace(pages(t, "examples/opennebula/main.tf")[0].text, versions, "", 1))
	r.where = "README.md"
	r.run("terraform apply", "", false)
	r.run("terraform plan -var=data_gib=20 -var=log_gib=20", pages(t, "README.md")[0].blocks("")[0].text, false)
}

func TestProviderBlocksAreValid(t *testing.T) {
	e := acctest.Simulated(t, acctest.OpenNebula, acctest.OpenNebula.NewSim())
	// Terraform validates only the provider blocks that something uses.
	use := func(provider string) string {
		return fmt.Sprintf("data \"opennebula_image\" %q {\n  provider = %s\n}\n", strings.ReplaceAll(provider, ".", "_"), provider)
	}
	e.WriteFile("index.tf", pages(t, "website/docs/index.md")[0].blocks("terraform")[0].text+use("multidisk"))
	for _, p := range pages(t, "website/docs/guides/*.md") {
		for _, b := range p.blocks("hcl") {
			if body, ours := strings.CutPrefix(b.text, `provider "multidisk" {`); ours {
				alias := fmt.Sprintf("%s-%d", p.name(), b.line)
				e.WriteFile(alias+".tf", fmt.Sprintf("provider \"multidisk\" {\n  alias = %q%s%s", alias, body, use("multidisk."+alias)))
			}
		}
	}
	e.Terraform("validate")
}
