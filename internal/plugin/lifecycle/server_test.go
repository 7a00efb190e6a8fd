package lifecycle_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

func TestPlanCodeAndTerraformAgreeOnReplacement(t *testing.T) {
	prior := inState("name", "db", "zone", "a", "script", "hash of one")
	moved := vm("name", "db", "zone", "b", "script", "one")
	for name, c := range map[string]struct {
		config attr.Object
		amend  func(*lifecycle.Plan)
		want   []string
		update bool
	}{
		"no edit":                  {config: vm("name", "db", "zone", "a", "script", "one")},
		"an edit in place":         {config: vm("name", "web", "zone", "a", "script", "one"), update: true},
		"a ForceNew argument":      {config: moved, want: []string{"zone"}},
		"a hashed argument":        {config: vm("name", "db", "zone", "a", "script", "two"), want: []string{"script"}},
		"an ignored hash":          {config: vm("name", "db", "zone", "a", "script", "hash of one")},
		"a kept argument":          {config: moved, amend: func(p *lifecycle.Plan) { p.Keep("zone") }},
		"one updated in place":     {config: moved, amend: func(p *lifecycle.Plan) { p.UpdateInPlace("zone") }, update: true},
		"one that has not changed": {config: moved, amend: func(p *lifecycle.Plan) { p.RequireReplace("name") }, want: []string{"zone"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			out := (&cloud{decide: func(p *lifecycle.Plan, _ *string) error {
				if c.amend != nil {
					c.amend(p)
				}
				got = p.ReplacedBy()
				return nil
			}}).plan(t, prior, c.config)
			if !slices.Equal(got, c.want) {
				t.Errorf("the plan code saw a replacement by %q, want %q", got, c.want)
			}
			unchanged := unwire(t, out.PlannedState).Value().RawEquals(prior.Value())
			if unchanged != (c.want == nil && !c.update) {
				t.Errorf("Terraform gets %#v", unwire(t, out.PlannedState).Value())
			}
		})
	}
}

func TestPreflightHandsItsFactsToTheDecision(t *testing.T) {
	for name, c := range map[string]struct {
		err     error
		decides bool
	}{
		"answered":         {nil, true},
		"settings unknown": {lifecycle.ErrSettingsUnknown, true},
		"failed":           {cty.GetAttrPath("zone").NewErrorf("no such zone"), false},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			out := (&cloud{
				preflight: func(_ *lifecycle.Plan, fact *string) error {
					*fact = "learnt"
					return c.err
				},
				decide: func(_ *lifecycle.Plan, fact *string) error {
					got = *fact
					return nil
				},
			}).plan(t, none, vm("name", "db"))
			if c.decides != (got == "learnt") {
				t.Fatalf("the decision got %q, with %v", got, out.Diagnostics)
			}
			if c.decides {
				return
			}
			if d := expectError(t, out.Diagnostics, `Cannot plan test_vm "db"`, "no such zone"); d.Attribute == nil {
				t.Error("the error points at no attribute")
			}
		})
	}
}

func TestDestroyIsPlannedAndCanBeRefused(t *testing.T) {
	c := &cloud{decide: func(p *lifecycle.Plan, _ *string) error {
		if p.Destroying() && !p.Replacing() {
			return errors.New("it is locked")
		}
		return nil
	}}
	expectError(t, c.plan(t, inState("name", "db"), none).Diagnostics, `Cannot destroy test_vm "db" (id 7)`, "locked")
}

func TestFailedUpdateStoresWhatTheCloudShows(t *testing.T) {
	out := (&cloud{name: "renamed outside", fails: "update"}).apply(t, inState("name", "db"), inState("name", "web"))
	expectError(t, out.Diagnostics, "Cannot update", "refused")
	if got := unwire(t, out.NewState).String("name"); got != "renamed outside" {
		t.Errorf("state has the name %q", got)
	}
}

func TestNotFoundRemovesAResourceOnlyWhereItLives(t *testing.T) {
	if out := (&cloud{gone: true, endpoint: "here"}).refresh(t, inState()); !unwire(t, out.NewState).IsNull() {
		t.Errorf("the resource stays in state, with %v", out.Diagnostics)
	}
	for endpoint, prior := range map[string]attr.Object{"elsewhere": inState(), "here": vm("id", "7")} {
		out := (&cloud{gone: true, endpoint: endpoint}).refresh(t, prior)
		expectError(t, out.Diagnostics, "Cannot read", "terraform state rm")
		expectObject(t, out.NewState)
	}
}

func expectObject(t *testing.T, packed *tfprotov5.DynamicValue) {
	t.Helper()
	if state := unwire(t, packed); !state.Value().IsWhollyKnown() || state.String("id") != "7" {
		t.Fatalf("the state has lost the object: %#v", state.Value())
	}
}

func TestPanicInACreateKeepsTheNewObject(t *testing.T) {
	for _, place := range []string{"create", "read", "state"} {
		out := (&cloud{panics: place}).apply(t, none, vm("name", "db").WithUnknown("id", "origin"))
		expectError(t, out.Diagnostics, crash.Summary, "in "+place)
		expectObject(t, out.NewState)
	}
}

func TestPanicElsewhereKeepsTheObject(t *testing.T) {
	prior, next := inState("name", "db"), inState("name", "web")
	for place, planned := range map[string]attr.Object{"update": next, "state": next, "delete": none} {
		out := (&cloud{panics: place}).apply(t, prior, planned)
		expectError(t, out.Diagnostics, crash.Summary, "in "+place)
		// Terraform keeps the prior state after an error that comes with none.
		if out.NewState != nil {
			expectObject(t, out.NewState)
		}
	}
	for _, place := range []string{"read", "state"} {
		out := (&cloud{panics: place}).refresh(t, prior)
		expectError(t, out.Diagnostics, crash.Summary, "in "+place)
		expectObject(t, out.NewState)
	}
	expectError(t, (&cloud{panics: "plan"}).plan(t, prior, vm("name", "web")).Diagnostics, crash.Summary, "in plan")
}

func TestDataSourceCanWarnAndCannotCrash(t *testing.T) {
	config := vm("name", "db").Value().AsValueMap()
	delete(config, "origin")
	in := &tfprotov5.ReadDataSourceRequest{TypeName: "test_vm", Config: wire(attr.ObjectOf(cty.ObjectVal(config)))}
	out, _ := (&cloud{}).server().ReadDataSource(t.Context(), in)
	if len(out.Diagnostics) != 1 || out.Diagnostics[0].Summary != `Looked up: test_vm "db"` {
		t.Errorf("want one warning, got %v", out.Diagnostics)
	}
	out, _ = (&cloud{panics: "data"}).server().ReadDataSource(t.Context(), in)
	expectError(t, out.Diagnostics, crash.Summary, "in data")
}
