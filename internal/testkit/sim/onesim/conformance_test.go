package onesim

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// scenario holds what a recording does not: the set-up that it omits, and what
// its drivers were told to do. Calls go by their line number.
type scenario struct {
	options Options
	before  map[int]func(*rig)
	faults  map[int]sim.Fault
	// hurried calls were made while the work of an earlier one was in flight.
	// Before any other write, all work finishes.
	hurried []int
	// leftOut gives the reason for each call that is not replayed.
	leftOut map[int]string
}

var manual = Options{NoScheduler: true}

var scenarios = map[string]scenario{
	"adoption-vms":  {}, // see TestConformance
	"attach-detach": {},
	"boot-failures": {options: manual, faults: map[int]sim.Fault{2: sim.WorkFails, 7: sim.WorkFails}},

	"context-variables":         {},
	"disk-attributes":           {},
	"disk-snapshots-and-saveas": {},
	"diskresize-by-state":       {hurried: []int{8, 9, 10}},
	"diskresize-running":        {hurried: []int{5, 6, 7, 8, 9, 10, 11, 12}},
	"driver-failures": {faults: map[int]sim.Fault{
		2: sim.WorkVanishes, 5: sim.WorkFails, 9: sim.WorkFails, 12: sim.WorkFails,
		17: sim.WorkFails, 20: sim.WorkFails, 22: sim.WorkFails,
	}},
	"image-lifecycle": {before: map[int]func(*rig){25: func(r *rig) {
		r.nextImage, r.nextVM = 5, 2
		r.do("image.allocate", "NAME=pers5333 TYPE=DATABLOCK SIZE=512 FORMAT=qcow2 DEV_PREFIX=vd PERSISTENT=YES", 1)
		r.do("vm.allocate", capacity+"DISK=[IMAGE_ID=5]")
	}}},
	"image-not-ready": {hurried: []int{3, 4, 11}, faults: map[int]sim.Fault{10: sim.WorkFails}},
	"marker-survival": {options: manual, before: map[int]func(*rig){2: func(r *rig) { r.do("vm.deploy", 59, 0) }}},

	"nics":             {},
	"persistent-image": {},
	"pools": {before: map[int]func(*rig){1: func(r *rig) {
		r.nextVM = 12
		for i := range 4 {
			r.do("vm.allocate", fmt.Sprintf("NAME=manual-pool%d CPU=0.1 MEMORY=64 DISK=[IMAGE_ID=0,MULTIDISK_KEY=k]", i), true)
		}
		r.do("vm.action", "terminate", 15)
	}}},
	"regular-user-and-quota": {before: map[int]func(*rig){
		1: func(r *rig) {
			r.nextVM, r.regular.name = 9, "tenant5333"
			r.do("vm.allocate", capacity, true)
			r.SetQuota(Quota{VMs: 1, SystemDiskMiB: 8192})
		},
		21: func(r *rig) {
			r.SetQuota(Quota{})
			_, err := r.AddTemplate("limited", "CPU=0.1 MEMORY=64 DISK=[IMAGE_ID=0,TOTAL_IOPS_SEC=100]")
			r.check(err)
		},
	}},
	"system-and-errors": {},
	"template-escaping": {before: map[int]func(*rig){2: func(r *rig) {
		for range 11 {
			r.do("vm.allocate", "NAME=manual-esc CPU=0.1 MEMORY=64", true)
		}
	}}},
	"template-instantiate": {options: manual, before: map[int]func(*rig){1: func(r *rig) {
		r.do("vm.allocate", capacity+"DISK=[IMAGE_ID=0] DISK=[IMAGE_ID=1]", true) // the images were in use
	}}},
	"vm-lifecycle": {options: manual},
	"vm-updates":   {},
}

// uncompared lists the fields of documents that may differ, with the reasons.
// Every other field must be present on both sides, and equal.
var uncompared = map[string]*regexp.Regexp{
	"placement history is not simulated":             regexp.MustCompile(`/(HISTORY_RECORDS|DEPLOY_ID)`),
	"the previous state is not simulated":            regexp.MustCompile(`/PREV_(LCM_)?STATE$`),
	"a request's id is random":                       regexp.MustCompile(`LOCK/REQ_ID$`),
	"images have no snapshots here":                  regexp.MustCompile(`^image.*/SNAPSHOTS`),
	"groups show no members, views or usage figures": regexp.MustCompile(`^grouppool.*(/(USERS|TEMPLATE|\w+_QUOTA))`),
}

// masks hide times, random and leased values, ciphertext and the drivers' own words.
var masks = map[string]*regexp.Regexp{
	"<time>":   regexp.MustCompile(`\b1\d{9}\b|\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}`),
	"<uuid>":   regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f-]{27}$`),
	"<lease>":  regexp.MustCompile(`^(192\.0\.2\.\d\d|02:00:c0:00:02:..)$`),
	"<cipher>": regexp.MustCompile(`^[\w+/]{22}==$`),
	"<driver>": regexp.MustCompile(`injected \w+ failure$|host0:[\w-]+:dummy$`),
}

func mask(value string) string {
	for name, pattern := range masks {
		value = pattern.ReplaceAllString(value, name)
	}
	return value
}

type recordedCall struct {
	Method, Response, User, Note string
	Params                       []any
}

func TestConformance(t *testing.T) {
	files, err := filepath.Glob("testdata/wire/*.jsonl")
	if err != nil || len(files) != len(scenarios) {
		t.Fatalf("found %d recordings for %d scenarios (%v)", len(files), len(scenarios), err)
	}
	replayed, leftOut := 0, 0
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".jsonl")
		t.Run(name, func(t *testing.T) {
			s, ok := scenarios[name]
			if !ok {
				t.Fatal("this recording has no scenario")
			}
			r := newRig(t, s.options)
			content, err := os.ReadFile(file)
			r.check(err)
			for i, text := range strings.Split(strings.TrimSpace(string(content)), "\n") {
				if reason, ok := s.leftOut[i+1]; ok {
					t.Logf("line %d is left out: %s", i+1, reason)
					leftOut++
					continue
				}
				var recorded recordedCall
				r.check(json.Unmarshal([]byte(text), &recorded))
				if name == "adoption-vms" { // each line is a VM of its own, made elsewhere
					r = newRig(t, s.options)
					_, err := r.LoadVM(decodeAnswer(t, []byte(recorded.Response)).value)
					r.check(err)
				}
				if differences := s.replay(r, i+1, recorded); differences != nil {
					t.Errorf("line %d, %s:\n%s", i+1, recorded.Method, strings.Join(differences, "\n"))
				}
				replayed++
			}
		})
	}
	t.Logf("%d calls replayed, %d left out", replayed, leftOut)
}

// replay makes one call and returns how its answer differs from oned's.
func (s scenario) replay(r *rig, line int, recorded recordedCall) []string {
	method, want := strings.TrimPrefix(recorded.Method, "one."), decodeAnswer(r.t, []byte(recorded.Response))
	read := strings.Contains(method, ".info")
	if !read && !slices.Contains(s.hurried, line) {
		r.settle()
	}
	if before := s.before[line]; before != nil {
		r.auth = asAdmin
		before(r)
	}
	r.auth = map[string]string{"": asAdmin, "regular": r.regular.name + ":" + RegularPassword, "invalid": AdminName + ":wrong"}[recorded.User]
	if strings.Contains(recorded.Note, "without a colon") {
		r.auth = AdminName
	}
	if fault, ok := s.faults[line]; ok {
		r.strike(fault)
	}
	// New objects get the recorded ids, so that later calls can name them.
	if id, err := strconv.Atoi(want.value); err == nil {
		switch method {
		case "vm.allocate", "template.instantiate":
			r.nextVM = id
		case "image.allocate", "image.clone", "vm.disksaveas":
			r.nextImage = id
		}
	}
	args := recorded.Params[1:]
	for i, value := range args {
		if number, ok := value.(float64); ok {
			args[i] = int(number)
		}
	}
	// A read saw some moment of the work in flight. The simulator must come to
	// that moment too, and to those of successive reads in the same order.
	var closest []string
	for {
		differences := compare(r.t, method, r.call(method, args...), want)
		if closest == nil || len(differences) < len(closest) {
			closest = differences
		}
		if closest == nil || !read || !r.step() {
			return closest
		}
	}
}

func compare(t *testing.T, method string, got, want answer) (differences []string) {
	if got.code != 0 || want.code != 0 || !strings.HasPrefix(want.value, "<") {
		if got.value, want.value = mask(got.value), mask(want.value); got != want {
			return []string{fmt.Sprintf("got %+v\nwant %+v", got, want)}
		}
		return nil
	}
	simulated, observed := flatten(t, got.value), flatten(t, want.value)
	all := maps.Clone(simulated)
	maps.Copy(all, observed)
	ignored := slices.Collect(maps.Values(uncompared))
	for _, path := range slices.Sorted(maps.Keys(all)) {
		g, inSimulated := simulated[path]
		w, inObserved := observed[path]
		if inSimulated == inObserved && (g == w || mask(g) == mask(w)) ||
			slices.ContainsFunc(ignored, func(p *regexp.Regexp) bool { return p.MatchString(method + " /" + path) }) {
			continue
		}
		differences = append(differences, fmt.Sprintf("%s: got %q (%t), want %q (%t)", path, g, inSimulated, w, inObserved))
	}
	return differences
}
