package tfdisk_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// vm is a VM in memory and its state, driven without the SDK.
type vm struct {
	*testing.T
	spec *tfdisk.Blocks
	kind cty.Type

	disks []tfdisk.Disk
	made  int
	// refuses is the id of a disk that cannot be changed.
	refuses string

	state   attr.Object
	private request.Private
}

// newVM creates a VM with blank disks of these sizes in GiB, whose ids are d1, d2 and so on.
func newVM(t *testing.T, sizes ...int) *vm {
	spec := &tfdisk.Blocks{
		Attribute: "disk", ID: "disk_id", Size: "size", Unit: diskdiff.GiB, MayDrift: []string{"type"},
		Describe: func(tfdisk.Arguments) diskdiff.Block { return diskdiff.Block{} },
	}
	resource := &schema.Resource{Schema: map[string]*schema.Schema{
		"zone": attr.String("", attr.Optional),
		"disk": attr.Blocks(schema.TypeList, "", map[string]*schema.Schema{
			"size":    attr.Int("", attr.Optional),
			"type":    attr.String("", attr.Optional),
			"disk_id": attr.String("", attr.Computed),
		}, attr.Optional),
	}}
	spec.Extend(resource.Schema)
	v := &vm{T: t, spec: spec, kind: resource.CoreConfigSchema().ImpliedType()}
	v.state = attr.ObjectOf(cty.NullVal(v.kind))
	if err := v.apply(v.plan(v.config("", sizes...))); err != nil {
		t.Fatal(err)
	}
	return v
}

func (v *vm) config(onDiscard string, sizes ...int) attr.Object {
	var blocks []string
	for _, size := range sizes {
		blocks = append(blocks, fmt.Sprintf(`{"size": %d, "type": "fast"}`, size))
	}
	text := fmt.Sprintf(`{"disk": [%s], "disk_policy": [{"on_discard": %q}]}`, strings.Join(blocks, ","), onDiscard)
	value, err := ctyjson.Unmarshal([]byte(text), v.kind)
	if err != nil {
		v.Fatal(err)
	}
	return attr.ObjectOf(value)
}

func (v *vm) request(phase request.Phase) *request.Request {
	private := request.Private{}
	maps.Copy(private, v.private)
	return &request.Request{Type: "test_vm", Phase: phase, Prior: v.state, Private: private}
}

// plan refreshes and plans. A changed zone replaces the VM.
func (v *vm) plan(config attr.Object) *request.Plan {
	if !v.state.IsNull() {
		req := v.request(request.Refreshing)
		op := v.spec.NewOperation(req, tfdisk.Env{Peers: &tfdisk.Peers{}})
		op.Observe(v.disks)
		v.state, v.private = op.Finish(v.state), req.Private
	}
	p := &request.Plan{Request: v.request(request.Planning)}
	p.Config, p.Planned = config, config.With("id", cty.StringVal("7"))
	for _, name := range v.spec.Hidden() {
		p.Set(name, v.state.Get(name)) // as the server does
	}
	p.RequireReplace("zone")
	disks := v.spec.NewPlan(p, tfdisk.Env{Peers: &tfdisk.Peers{}})
	disks.Decide(diskdiff.Rules{}, tfdisk.Effects{})
	disks.Finish(v.Context())
	return p
}

func (v *vm) apply(p *request.Plan) (err error) {
	req := v.request(request.Updating)
	req.Planned, req.Private = p.Planned, p.Private
	if p.Creating() {
		req.Phase = request.Creating
	}
	op := v.spec.NewOperation(req, tfdisk.Env{Peers: &tfdisk.Peers{}})
	if p.Creating() {
		for _, disk := range op.NewDisks() {
			_, _ = v.Add(v.Context(), disk)
		}
	} else if err = op.Apply(v.Context(), diskdiff.Rules{}, v, diskapply.Options{}); err != nil {
		req.AddError("Cannot update", err.Error(), nil)
	}
	op.Observe(v.disks)
	v.state, v.private = op.Finish(p.Planned), req.Private
	return err
}

func (v *vm) Disks(context.Context) ([]tfdisk.Disk, error) { return slices.Clone(v.disks), nil }

func (v *vm) Change(_ context.Context, disk tfdisk.Disk, change diskapply.Change) error {
	if disk.ID == v.refuses {
		return errors.New("out of space")
	}
	at := slices.IndexFunc(v.disks, func(d tfdisk.Disk) bool { return d.ID == disk.ID })
	v.disks[at].Size = max(disk.Size, change.Size)
	for _, setting := range change.Settings {
		v.disks[at].Settings = map[string]string{setting.Setting: setting.To}
	}
	return nil
}

func (v *vm) Add(_ context.Context, disk tfdisk.NewDisk) (string, error) {
	v.made++
	id := fmt.Sprint("d", v.made)
	v.disks = append(v.disks, tfdisk.Disk{
		ID: id, Marker: disk.Marker, Size: disk.Size, Settings: disk.Settings, DiesWithVM: true,
	})
	return id, nil
}

func (v *vm) Remove(_ context.Context, disk tfdisk.Disk, _ diskdiff.Step) (string, error) {
	v.disks = slices.DeleteFunc(v.disks, func(d tfdisk.Disk) bool { return d.ID == disk.ID })
	return disk.ID, nil
}

// expectBlocks compares a plan's or a state's blocks with a text such as "d1:3 ?:4".
func (v *vm) expectBlocks(resource attr.Object, want string) {
	v.Helper()
	var got []string
	for _, b := range resource.Blocks("disk") {
		id := b.String("disk_id")
		if !b.Known("disk_id") {
			id = "?"
		}
		got = append(got, fmt.Sprintf("%s:%d", id, b.Int("size")))
	}
	if strings.Join(got, " ") != want {
		v.Fatalf("the blocks are %q, want %q", got, want)
	}
}

func (v *vm) expectTold(p *request.Plan, want string) {
	v.Helper()
	var told strings.Builder
	for _, d := range p.Diagnostics() {
		told.WriteString(d.Summary + "\n" + d.Detail + "\n")
	}
	if !strings.Contains(told.String(), want) {
		v.Fatalf("want %q in:\n%s", want, told.String())
	}
}

func TestPlannedBlocksCarryTheIDsOfTheirDisks(t *testing.T) {
	for want, sizes := range map[string][]int{
		"d1:3 d2:5":     {3, 5},
		"d1:4 d2:5":     {4, 5},
		"d2:5 d1:3":     {5, 3},
		"d1:3 ?:4 d2:5": {3, 4, 5},
		"d2:5":          {5},
	} {
		v := newVM(t, 3, 5)
		p := v.plan(v.config("delete", sizes...))
		v.expectBlocks(p.Planned, want)
		if err := v.apply(p); err != nil {
			t.Fatal(err)
		}
		v.expectBlocks(v.state, strings.Replace(want, "?", "d3", 1))
		if again := v.plan(v.config("delete", sizes...)); !again.Planned.Value().RawEquals(v.state.Value()) {
			t.Errorf("the plan after %q is not empty", want)
		}
	}
}

func TestReplacementMakesARefusalMoot(t *testing.T) {
	v := newVM(t, 3)
	v.expectTold(v.plan(v.config("", 2)), "d1 has 3 GiB and cannot shrink to 2 GiB")

	p := v.plan(v.config("", 2).With("zone", cty.StringVal("b")))
	v.expectTold(p, "The resource is replaced, because zone changes.\n\n  d1       DELETE  3 GiB")
	v.expectBlocks(p.Planned, "?:2")
	if p.Failed() {
		t.Errorf("the plan fails: %v", p.Diagnostics())
	}
}

func TestPlanOfAReplacementIsNeverAppliedAsAnUpdate(t *testing.T) {
	v := newVM(t, 3)
	err := v.apply(v.plan(v.config("delete", 3).With("zone", cty.StringVal("b"))))
	if err == nil || len(v.disks) != 1 || v.disks[0].ID != "d1" {
		t.Fatalf("got %v and the disks %+v", err, v.disks)
	}
}

func TestFailedUpdateKeepsWhatFinishedAndWhatIsStillAttached(t *testing.T) {
	v := newVM(t, 3, 5)
	v.refuses = "d2"
	if err := v.apply(v.plan(v.config("", 6, 7, 9))); err == nil || !strings.Contains(err.Error(), "Not started: add") {
		t.Fatalf("got %v", err)
	}
	v.expectBlocks(v.state, "d1:6 d2:5")

	// Read afresh, 6 5 to 6 7 9 could mean other things.
	v.refuses = ""
	v.expectBlocks(v.plan(v.config("", 6, 7, 9)).Planned, "d1:6 d2:7 ?:9")
}

func TestApplyTakesNoStepThatWasNotPlanned(t *testing.T) {
	v := newVM(t, 3, 5)
	p := v.plan(v.config("delete", 3))
	v.disks[1].Size = 8 * diskdiff.GiB
	if err := v.apply(p); err == nil || len(v.disks) != 2 {
		t.Fatalf("got %v and the disks %+v", err, v.disks)
	}
}

func TestOnlyTheDiskOfItsOwnKilledApplyIsClaimed(t *testing.T) {
	v := newVM(t, 3)
	state, private := v.state, v.private
	if err := v.apply(v.plan(v.config("", 3, 4))); err != nil {
		t.Fatal(err)
	}
	v.state, v.private = state, private
	v.expectBlocks(v.plan(v.config("", 3, 4)).Planned, "d1:3 d2:4")

	v.disks[1].Marker = "multidisk-00000000000000000000"
	v.expectBlocks(v.plan(v.config("", 3, 4)).Planned, "d1:3 ?:4")
}

func TestDriftShowsInStateAndIsUndone(t *testing.T) {
	v := newVM(t, 3, 3)
	v.disks[0].Settings = map[string]string{"type": "slow"}
	p := v.plan(v.config("", 3, 3))
	if got := v.state.Block("disk").String("type"); got != "slow" {
		t.Errorf("state has the type %q", got)
	}
	v.expectBlocks(p.Planned, "d1:3 d2:3")
	v.expectTold(p, `d1  modify     type "slow" -> "fast"`)
}

func TestEditsAreTheQuestionsThatAPlanRaises(t *testing.T) {
	v := newVM(t, 3, 5)
	for want, sizes := range map[string][]int{"": {3, 5}, "grow": {4, 5}, "add": {3, 5, 6}, "detach": {3}} {
		p := &request.Plan{Request: v.request(request.Planning)}
		p.Config, p.Planned = v.config("", sizes...), v.state
		var got string
		for _, edit := range v.spec.NewPlan(p, tfdisk.Env{Peers: &tfdisk.Peers{}}).Edits(diskdiff.Rules{}) {
			got += string(edit.Action)
		}
		if got != want {
			t.Errorf("%v raises %q, want %q", sizes, got, want)
		}
	}
}
