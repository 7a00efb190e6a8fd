package lifecycle_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// faulty is a cloud and a keeper that panics in one place.
type faulty string

func (f faulty) pass(place string) error {
	if string(f) == place {
		panic("in " + place)
	}
	return nil
}

func (faulty) Extend(map[string]*schema.Schema)                 {}
func (faulty) Hidden() []string                                 { return nil }
func (faulty) Propose(_ *lifecycle.Call, v cty.Value) cty.Value { return v }
func (faulty) Confirms(*lifecycle.Call, json.RawMessage) bool   { return true }

func (f faulty) Planned(_ *lifecycle.Call, v cty.Value, _ bool) (cty.Value, string) {
	_ = f.pass("plan")
	return v, ""
}

func (f faulty) Settle(_ *lifecycle.Call, v cty.Value) cty.Value {
	_ = f.pass("state")
	return v
}

func (f faulty) server() *lifecycle.Server {
	at := func(place string) lifecycle.Func[faulty] {
		return func(ctx context.Context, d *schema.ResourceData, _ faulty) error {
			d.SetId("7")
			lifecycle.Warn(ctx, "Passing", place)
			return f.pass(place)
		}
	}
	fields := map[string]*schema.Schema{"name": attr.String("", attr.Optional)}
	return lifecycle.NewServer(map[string]*schema.Schema{}, lifecycle.Cloud[faulty]{
		Name: "test", Settings: &schema.Resource{},
		Connect: func(attr.Object) (faulty, error) { return f, nil },
		Resources: map[string]lifecycle.Resource[faulty]{"test_vm": {
			Schema: fields, Keeper: f, Create: at("create"), Read: at("read"), Update: at("update"), Delete: at("delete"),
			Origin: func(context.Context, *schema.ResourceData, faulty) (lifecycle.Origin, error) {
				return lifecycle.Origin{Endpoint: "here"}, nil
			},
		}},
		DataSources: map[string]lifecycle.DataSource[faulty]{"test_vm": {Schema: fields, Read: at("data")}},
	})
}

var vmType = cty.Object(map[string]cty.Type{"id": cty.String, "name": cty.String, "origin": cty.Map(cty.String)})

func wire(value cty.Value) *tfprotov5.DynamicValue {
	packed, _ := msgpack.Marshal(value, value.Type())
	return &tfprotov5.DynamicValue{MsgPack: packed}
}

func vm(id cty.Value, name string) *tfprotov5.DynamicValue {
	return wire(cty.ObjectVal(map[string]cty.Value{"id": id, "name": cty.StringVal(name), "origin": cty.NullVal(cty.Map(cty.String))}))
}

func expectCrash(t *testing.T, diagnostics []*tfprotov5.Diagnostic, place string) {
	t.Helper()
	for _, d := range diagnostics {
		if d.Summary == crash.Summary && d.Severity == tfprotov5.DiagnosticSeverityError && strings.Contains(d.Detail, "in "+place) {
			return
		}
	}
	t.Fatalf("no error tells of the panic in %s: %v", place, diagnostics)
}

func expectID(t *testing.T, state *tfprotov5.DynamicValue) {
	t.Helper()
	value, err := msgpack.Unmarshal(state.MsgPack, vmType)
	if err != nil || !value.IsWhollyKnown() || attr.ObjectOf(value).String("id") != "7" {
		t.Fatalf("the state has lost the object: %#v, %v", value, err)
	}
}

func TestPanicInACreateKeepsTheNewObject(t *testing.T) {
	for _, place := range []string{"create", "read", "state"} {
		planned := vm(cty.UnknownVal(cty.String), "db")
		resp, _ := faulty(place).server().ApplyResourceChange(t.Context(), &tfprotov5.ApplyResourceChangeRequest{
			TypeName: "test_vm", PriorState: wire(cty.NullVal(vmType)), PlannedState: planned, Config: vm(cty.NullVal(cty.String), "db"),
		})
		expectCrash(t, resp.Diagnostics, place)
		expectID(t, resp.NewState)
	}
}

func TestPanicElsewhereKeepsTheObject(t *testing.T) {
	prior, next, none := vm(cty.StringVal("7"), "db"), vm(cty.StringVal("7"), "new"), wire(cty.NullVal(vmType))
	for place, planned := range map[string]*tfprotov5.DynamicValue{"update": next, "state": next, "delete": none} {
		resp, _ := faulty(place).server().ApplyResourceChange(t.Context(), &tfprotov5.ApplyResourceChangeRequest{
			TypeName: "test_vm", PriorState: prior, PlannedState: planned, Config: planned,
		})
		expectCrash(t, resp.Diagnostics, place)
		// Terraform keeps the prior state after an error that comes with none.
		if resp.NewState != nil {
			expectID(t, resp.NewState)
		}
	}
	for _, place := range []string{"read", "state"} {
		resp, _ := faulty(place).server().ReadResource(t.Context(), &tfprotov5.ReadResourceRequest{TypeName: "test_vm", CurrentState: prior})
		expectCrash(t, resp.Diagnostics, place)
		expectID(t, resp.NewState)
	}
	resp, _ := faulty("plan").server().PlanResourceChange(t.Context(), &tfprotov5.PlanResourceChangeRequest{
		TypeName: "test_vm", PriorState: prior, ProposedNewState: next, Config: next,
	})
	expectCrash(t, resp.Diagnostics, "plan")
}

func TestDataSourceCanWarnAndCannotCrash(t *testing.T) {
	config := wire(cty.ObjectVal(map[string]cty.Value{"id": cty.NullVal(cty.String), "name": cty.StringVal("db")}))
	request := &tfprotov5.ReadDataSourceRequest{TypeName: "test_vm", Config: config}
	resp, _ := faulty("").server().ReadDataSource(t.Context(), request)
	if len(resp.Diagnostics) != 1 || resp.Diagnostics[0].Summary != "Passing: test_vm" {
		t.Errorf("want one warning, got %v", resp.Diagnostics)
	}
	resp, _ = faulty("data").server().ReadDataSource(t.Context(), request)
	expectCrash(t, resp.Diagnostics, "data")
}
