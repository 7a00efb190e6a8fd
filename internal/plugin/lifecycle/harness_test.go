package lifecycle_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// cloud is a cloud with one VM, whose id is 7.
type cloud struct {
	endpoint, name string
	gone           bool
	// panics and fails name the function that goes wrong.
	panics, fails string
	preflight     func(p *lifecycle.Plan, fact *string) error
	decide        func(p *lifecycle.Plan, fact *string) error
}

func (c *cloud) pass(place string) error {
	if c.panics == place {
		panic("in " + place)
	}
	if c.fails == place {
		return errors.New("refused in " + place)
	}
	return nil
}

func (c *cloud) write(place string) lifecycle.Func[*cloud] {
	return func(_ context.Context, op *lifecycle.Operation, _ *cloud) error {
		op.SetID("7")
		if err := c.pass(place); err != nil {
			return err
		}
		c.name = op.State.String("name")
		return nil
	}
}

func (c *cloud) read(_ context.Context, op *lifecycle.Operation, _ *cloud) error {
	if c.gone {
		return lifecycle.ErrGone
	}
	return errors.Join(c.pass("read"), op.Set(map[string]any{"name": c.name}))
}

func fields() map[string]*schema.Schema {
	hashed := func(s *schema.Schema) { s.StateFunc = func(text any) string { return "hash of " + text.(string) } }
	return map[string]*schema.Schema{
		"name":   attr.String("", attr.Optional),
		"zone":   attr.String("", attr.Optional, attr.ForceNew),
		"script": attr.String("", attr.Optional, attr.ForceNew, hashed),
	}
}

func (c *cloud) server() *lifecycle.Server {
	orNothing := func(step func(*lifecycle.Plan, *string) error, p *lifecycle.Plan, fact *string) error {
		if step == nil {
			return c.pass("plan")
		}
		return step(p, fact)
	}
	vm := lifecycle.Resource[*cloud]{
		Schema: fields(),
		Create: c.write("create"), Read: c.read, Update: c.write("update"), Delete: c.write("delete"),
		Plan: lifecycle.NewPlanner(
			func(_ context.Context, p *lifecycle.Plan, _ lifecycle.Connect[*cloud], fact *string) error {
				return orNothing(c.preflight, p, fact)
			},
			func(p *lifecycle.Plan, fact *string) error { return orNothing(c.decide, p, fact) }),
		Origin: func(context.Context, *lifecycle.Operation, *cloud) (lifecycle.Origin, error) {
			return lifecycle.Origin{Endpoint: c.endpoint, Scope: "project"}, nil
		},
		AmendState: func(_ *lifecycle.Operation, state attr.Object) attr.Object {
			_ = c.pass("state")
			return state
		},
	}
	lookup := func(_ context.Context, op *lifecycle.Operation, _ *cloud) error {
		op.SetID("7")
		op.Warn("Looked up", "")
		return c.pass("data")
	}
	return lifecycle.NewServer(map[string]*schema.Schema{}, lifecycle.Cloud[*cloud]{
		Name:        "test",
		Settings:    &schema.Resource{},
		Connect:     func(attr.Object) (*cloud, error) { return c, nil },
		Resources:   map[string]lifecycle.Resource[*cloud]{"test_vm": vm},
		DataSources: map[string]lifecycle.DataSource[*cloud]{"test_vm": {Schema: fields(), Read: lookup}},
	})
}

var (
	vmType = cty.Object(map[string]cty.Type{
		"id": cty.String, "name": cty.String, "zone": cty.String, "script": cty.String, "origin": cty.Map(cty.String),
	})
	none = attr.ObjectOf(cty.NullVal(vmType))
)

// vm builds an object from pairs of a name and a value.
func vm(pairs ...string) attr.Object {
	values := map[string]cty.Value{}
	for name, kind := range vmType.AttributeTypes() {
		values[name] = cty.NullVal(kind)
	}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = cty.StringVal(pairs[i+1])
	}
	return attr.ObjectOf(cty.ObjectVal(values))
}

// inState is a VM that lives at the endpoint "here".
func inState(pairs ...string) attr.Object {
	origin := map[string]cty.Value{"endpoint": cty.StringVal("here"), "scope": cty.StringVal("project")}
	return vm(append(pairs, "id", "7")...).With("origin", cty.MapVal(origin))
}

func wire(object attr.Object) *tfprotov5.DynamicValue {
	packed, _ := msgpack.Marshal(object.Value(), object.Value().Type())
	return &tfprotov5.DynamicValue{MsgPack: packed}
}

func unwire(t *testing.T, packed *tfprotov5.DynamicValue) attr.Object {
	t.Helper()
	value, err := msgpack.Unmarshal(packed.MsgPack, vmType)
	if err != nil {
		t.Fatal(err)
	}
	return attr.ObjectOf(value)
}

func (c *cloud) plan(t *testing.T, prior, config attr.Object) *tfprotov5.PlanResourceChangeResponse {
	proposed := config
	if !config.IsNull() {
		proposed = config.With("id", prior.Get("id")).With("origin", prior.Get("origin"))
	}
	out, _ := c.server().PlanResourceChange(t.Context(), &tfprotov5.PlanResourceChangeRequest{
		TypeName: "test_vm", PriorState: wire(prior), Config: wire(config), ProposedNewState: wire(proposed),
	})
	return out
}

func (c *cloud) apply(t *testing.T, prior, planned attr.Object) *tfprotov5.ApplyResourceChangeResponse {
	out, _ := c.server().ApplyResourceChange(t.Context(), &tfprotov5.ApplyResourceChangeRequest{
		TypeName: "test_vm", PriorState: wire(prior), Config: wire(planned), PlannedState: wire(planned),
	})
	return out
}

func (c *cloud) refresh(t *testing.T, prior attr.Object) *tfprotov5.ReadResourceResponse {
	in := &tfprotov5.ReadResourceRequest{TypeName: "test_vm", CurrentState: wire(prior)}
	out, _ := c.server().ReadResource(t.Context(), in)
	return out
}

func expectError(t *testing.T, diagnostics []*tfprotov5.Diagnostic, summary, detail string) *tfprotov5.Diagnostic {
	t.Helper()
	for _, d := range diagnostics {
		matches := strings.HasPrefix(d.Summary, summary) && strings.Contains(d.Detail, detail)
		if matches && d.Severity == tfprotov5.DiagnosticSeverityError {
			return d
		}
	}
	t.Fatalf("want an error %q with %q, got %v", summary, detail, diagnostics)
	return nil
}
