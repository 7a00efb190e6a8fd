package compat_test

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

const (
	configFile   = "main.tf"
	stateFile    = "terraform.tfstate"
	requestsFile = "requests.jsonl"
)

func TestMain(m *testing.M) { acctest.Main(m) }

func read(t *testing.T, dir, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var privateData = regexp.MustCompile(`"private": "([^"]*)"`)

// open gives a test the cloud, the configuration and the state that a release left.
func open(t *testing.T, cloud *acctest.Cloud, dir string) *acctest.Env {
	var exchanges []exchange
	for line := range strings.Lines(read(t, dir, requestsFile)) {
		var sent exchange
		if err := json.Unmarshal([]byte(line), &sent); err != nil {
			t.Fatal(err)
		}
		exchanges = append(exchanges, sent)
	}
	simulator := cloud.NewSim()
	renamed := replay(t, simulator, exchanges)
	e := acctest.Simulated(t, cloud, simulator)

	recordedAt, err := url.Parse(exchanges[0].URL)
	e.Must(err)
	rename := strings.NewReplacer(append(renamed, "http://"+recordedAt.Host, e.URL)...).Replace
	state := privateData.ReplaceAllStringFunc(rename(read(t, dir, stateFile)), func(entry string) string {
		private, err := base64.StdEncoding.DecodeString(privateData.FindStringSubmatch(entry)[1])
		e.Must(err)
		return `"private": "` + base64.StdEncoding.EncodeToString([]byte(rename(string(private)))) + `"`
	})
	e.WriteFile(stateFile, state)
	e.WriteFile(configFile, rename(read(t, dir, configFile)))
	return e
}

// outcome is what a case's configuration asks for.
type outcome struct {
	// gib holds the sizes of the VM's blocks.
	gib []int
	// action is what the first plan does to the VM.
	action string
	// removed counts the disks that the release had yet to delete.
	removed int
}

var outcomes = map[string]outcome{
	"every-type":         {gib: []int{10, 3, 8}},
	"failed-grow":        {gib: []int{10, 3, 25, 30}, action: "update"},
	"failed-delete":      {gib: []int{10, 3}, action: "update", removed: 1},
	"interrupted-add":    {gib: []int{10, 3, 8}, action: "update"},
	"killed-add":         {gib: []int{10, 3, 8, 9}, action: "update"},
	"interrupted-create": {gib: []int{10, 3, 8}, action: "replace"},
}

func TestStatesOfEveryReleaseOpen(t *testing.T) {
	for _, cloud := range acctest.Clouds {
		dirs, _ := filepath.Glob(filepath.Join("testdata", "*", cloud.Name, "*"))
		if len(dirs) < len(outcomes) {
			t.Errorf("%s has only the cases %q", cloud.Name, dirs)
		}
		for _, dir := range dirs {
			t.Run(strings.TrimPrefix(filepath.ToSlash(dir), "testdata/"), func(t *testing.T) {
				e, want := open(t, cloud, dir), outcomes[filepath.Base(dir)]
				if want.action != "" {
					finish(e, want)
				}
				e.EmptyPlan()
				grow(e, want.gib)
			})
		}
	}
}

// finish completes the release's apply, with the disks that it had made and no others.
func finish(e *acctest.Env, want outcome) {
	before := identities(e.Truth.Disks())
	action := e.Succeed("apply").Actions[e.Cloud.Address()]
	// An interrupt that came after the last write left nothing to do.
	if action != want.action && action != "" {
		e.Fatalf("the plan was to %s, want %s", action, want.action)
	}
	e.Sim.Core().Settle()
	after := identities(e.Truth.Disks())
	if len(after) != len(want.gib) {
		e.Fatalf("want %d disks, and the cloud has %+v", len(want.gib), e.Truth.Disks())
	}
	if kept := before[:len(before)-want.removed]; action != "replace" && !slices.Equal(after, kept) {
		e.Fatalf("the cloud has the disks %v, want %v", after, kept)
	}
}

func identities(disks []sim.Disk) (all []sim.Identity) {
	for _, disk := range disks {
		all = append(all, disk.Identity)
	}
	return all
}

func grow(e *acctest.Env, gib []int) {
	machine := e.Machine()
	var standalone []sim.Disk
	for _, disk := range e.Truth.Disks() {
		if disk.VM != "" && !slices.Contains(identities(machine.Disks), disk.Identity) {
			standalone = append(standalone, disk)
		}
	}
	e.Succeed("apply", "-var=growth=2")
	e.EmptyPlan("-var=growth=2")

	gib = slices.Clone(gib)
	gib[1] += 2
	e.Expect(machine, acctest.Same(gib...), identities(standalone)...)
	for _, disk := range e.Truth.Disks() {
		if slices.Contains(identities(standalone), disk.Identity) && disk.MiB != 3*1024 {
			e.Fatalf("the standalone disk has not grown to 3 GiB: %+v", disk)
		}
	}
}
