package lifecycle

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Phase is what Terraform asks of a resource.
type Phase int

// The phases.
const (
	Refreshing Phase = iota
	Planning
	Creating
	Updating
	Deleting
)

// Call is one request from Terraform about one resource. It travels in the
// context that the resource's functions receive.
type Call struct {
	Type  string
	Phase Phase
	// Importing says that this is the refresh that follows an import.
	Importing bool
	// Provider is the provider's configuration.
	Provider Settings
	// Prior is null for a new resource. Config is set while planning only, since
	// at apply it lacks ignore_changes. Planned is set at apply only.
	Prior, Config, Planned cty.Value
	// Memory is what the keeper stored in the resource's private state.
	Memory json.RawMessage
	// Work is the keeper's, to carry things from one of its functions to the next.
	Work any

	origin  Origin
	created string
	// newID is the id of the object that a create has made.
	newID string
	// claimed is nil unless the resource was imported.
	claimed []string
	// recorded holds the values of [Review.Record].
	recorded map[string]cty.Value

	mu          sync.Mutex
	diagnostics []*tfprotov5.Diagnostic
}

// Keeper plans and records some of a resource's attributes in the SDK's stead.
type Keeper interface {
	// Extend adds the keeper's attributes to the resource's schema.
	Extend(attributes map[string]*schema.Schema)
	// Hidden names the lists and numbers that the SDK sees as empty or 0 at all times.
	Hidden() []string
	// Propose adjusts the proposed state before the SDK plans from it.
	Propose(call *Call, proposed cty.Value) cty.Value
	// Planned completes the SDK's plan, which is null for a destroy. It names an
	// attribute that has changed if that must replace the resource.
	Planned(call *Call, planned cty.Value, replacing bool) (result cty.Value, replaceFor string)
	// Settle completes the state after a refresh, a create or an update.
	Settle(call *Call, state cty.Value) cty.Value
	// Confirms reports whether a refresh found the cloud as the memory had it before.
	Confirms(call *Call, before json.RawMessage) bool
}

type callKey struct{}

// CallOf returns the call that a resource's function is serving.
func CallOf(ctx context.Context) *Call {
	call, _ := ctx.Value(callKey{}).(*Call)
	return call
}

// Warn adds a warning to the call that ctx belongs to. Terraform folds warnings
// with equal summaries into one, so the resource's name is added to the summary.
func Warn(ctx context.Context, summary, detail string) {
	call := CallOf(ctx)
	call.Warn(summary+": "+call.Title(), detail)
}

// Warn adds a warning.
func (c *Call) Warn(summary, detail string) {
	c.add(&tfprotov5.Diagnostic{Severity: tfprotov5.DiagnosticSeverityWarning, Summary: summary, Detail: detail})
}

// Fail adds an error, which points at an attribute if path is not nil.
func (c *Call) Fail(summary, detail string, path *tftypes.AttributePath) {
	c.add(&tfprotov5.Diagnostic{Severity: tfprotov5.DiagnosticSeverityError, Summary: summary, Detail: detail, Attribute: path})
}

func (c *Call) add(diagnostics ...*tfprotov5.Diagnostic) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.diagnostics = append(c.diagnostics, diagnostics...)
}

// Failed reports whether the call has an error so far.
func (c *Call) Failed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return hasError(c.diagnostics)
}

func hasError(diagnostics []*tfprotov5.Diagnostic) bool {
	for _, d := range diagnostics {
		if d.Severity == tfprotov5.DiagnosticSeverityError {
			return true
		}
	}
	return false
}

// Foreign reports whether another provider wrote the prior state last.
func (c *Call) Foreign() bool { return !c.Prior.IsNull() && c.Prior.GetAttr(originAttribute).IsNull() }

// Title names the resource, as in `opennebula_virtual_machine "db" (id 289)`.
// A provider is never told a resource's address.
func (c *Call) Title() string { return c.title(Settings{c.Prior}.String("id")) }

func (c *Call) title(id string) string {
	title := c.Type
	for _, object := range []cty.Value{c.Prior, c.Planned, c.Config} {
		if !object.IsNull() && object.Type().HasAttribute("name") {
			if name := (Settings{object}).String("name"); name != "" {
				title += fmt.Sprintf(" %q", name)
				break
			}
		}
	}
	if id != "" {
		title += " (id " + id + ")"
	}
	return title
}

// With returns an object with some attributes replaced.
func With(object cty.Value, attributes map[string]cty.Value) cty.Value {
	all := object.AsValueMap()
	maps.Copy(all, attributes)
	return cty.ObjectVal(all)
}
