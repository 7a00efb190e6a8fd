package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// kind is a kind of finding, by its name in JSON.
type kind string

const (
	unmanaged kind = "unmanaged"
	gone      kind = "gone"
	detached  kind = "detached"
	resized   kind = "size_differs"
	unpaired  kind = "unpaired"
	leftover  kind = "leftover"
	unheld    kind = "unheld"
	// dies is only information.
	dies kind = "dies_with_vm"
)

// sections is in the order of the table, which ends with what needs a look.
var sections = []struct {
	kind    kind
	heading string
}{
	{dies, "Would die with their VM, for information"},
	{unheld, "Kept disks and automatic snapshots that no VM holds"},
	{leftover, "Leftovers of interrupted applies"},
	{unpaired, "VMs whose blocks could not be checked"},
	{resized, "Sizes that differ"},
	{unmanaged, "Attached, but in no state"},
	{detached, "In state, but detached"},
	{gone, "In state, but gone"},
}

// finding holds nothing of a state but addresses, ids, devices and sizes, so that it holds no secret.
type finding struct {
	Kind      kind          `json:"kind"`
	Cloud     string        `json:"cloud"`
	File      string        `json:"file,omitempty"`
	Address   string        `json:"address,omitempty"`
	Block     string        `json:"block,omitempty"`
	VM        string        `json:"vm_id,omitempty"`
	Device    string        `json:"device,omitempty"`
	ID        string        `json:"id,omitempty"`
	Size      diskdiff.Size `json:"size_mib,omitempty"`
	StateSize diskdiff.Size `json:"state_size_mib,omitempty"`
	KeepAs    string        `json:"keep_as,omitempty"`
	Detail    string        `json:"detail,omitempty"`
	// Sensitive says that the ids, the device and the sizes are left out.
	Sensitive bool `json:"sensitive,omitempty"`
}

// name is the finding's resource, or else its cloud.
func (f finding) name() string {
	if f.File != "" {
		return f.File + ": " + f.Address
	}
	return cmp.Or(f.Address, f.Cloud)
}

type report struct {
	// judged counts the VMs, volumes, attachments and snapshots that were compared with their cloud.
	judged   int
	findings map[kind][]finding
	// failures holds, by error, what it stopped, since wrong credentials stop a whole fleet alike.
	failures map[string][]string
}

func newReport() *report {
	return &report{findings: map[kind][]finding{}, failures: map[string][]string{}}
}

func (r *report) add(f finding) {
	if f.Sensitive {
		f.VM, f.Device, f.ID, f.Size, f.StateSize = "", "", "", 0, 0
	}
	if f.StateSize > 0 {
		f.Detail = "state has " + f.StateSize.String()
	}
	r.findings[f.Kind] = append(r.findings[f.Kind], f)
}

func (r *report) fail(what string, err error) {
	text := strings.Join(strings.Fields(err.Error()), " ")
	r.failures[text] = append(r.failures[text], what)
}

func (r *report) sort() {
	for _, findings := range r.findings {
		slices.SortFunc(findings, func(a, b finding) int {
			return cmp.Or(
				cmp.Compare(a.Cloud, b.Cloud), cmp.Compare(a.File, b.File), cmp.Compare(a.Address, b.Address),
				cmp.Compare(a.Device, b.Device), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Block, b.Block))
		})
	}
}

func (r *report) errors() []string {
	texts := []string{}
	for text, names := range r.failures {
		name := names[0]
		if len(names) > 1 {
			name += fmt.Sprintf(" and %d more", len(names)-1)
		}
		texts = append(texts, name+": "+text)
	}
	slices.Sort(texts)
	return texts
}

// count leaves out what is only information.
func (r *report) count() (n int) {
	for k, findings := range r.findings {
		if k != dies {
			n += len(findings)
		}
	}
	return n
}

func (r *report) status() int {
	switch {
	case len(r.failures) > 0:
		return exitError
	case r.count() > 0:
		return exitFindings
	default:
		return exitClean
	}
}

func totalSize(findings []finding) (total diskdiff.Size) {
	for _, f := range findings {
		total += f.Size
	}
	return total
}
