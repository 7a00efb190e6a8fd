// Package request holds what Terraform asks about one resource, and collects the answer.
// The protocol server fills it in, and a cloud's resource and the disk code both work on it.
package request

import (
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

// Phase is what Terraform asks of a resource.
type Phase int

// The phases. Reading a data source and starting an import count as Refreshing.
const (
	Refreshing Phase = iota
	Planning
	Creating
	Updating
	Deleting
)

// Request is one call from Terraform about one resource.
type Request struct {
	Type  string
	Phase Phase
	// Importing says that this is the refresh that follows an import.
	Importing bool
	// WrittenByUpstream says that another provider wrote the prior state last.
	WrittenByUpstream bool

	// Provider is the provider's configuration.
	Provider attr.Object
	// Prior is the state before this call. It is null for a new resource.
	Prior attr.Object
	// Config is the resource's configuration, without defaults. It is null in a refresh
	// and for a destroy. In an update it lacks the effect of ignore_changes, so an update
	// reads Planned, and Config only for a write-only argument.
	Config attr.Object
	// Planned is the state that the plan promises. It is null in a refresh and for a destroy.
	Planned attr.Object
	// Private is what the provider stores beside the resource's attributes.
	Private Private

	mu          sync.Mutex
	diagnostics []*tfprotov5.Diagnostic
}

// Changed reports whether the plan changes any of the attributes, or may turn out to.
func (r *Request) Changed(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return !attr.Same(r.Prior.Get(name), r.Planned.Get(name))
	})
}

// Title names the resource, as in `opennebula_virtual_machine "db" (id 289)`.
// A provider is never told a resource's address.
func (r *Request) Title() string { return r.TitleWithID(r.Prior.String("id")) }

// TitleWithID is [Request.Title] for an object whose id is not in the prior state.
func (r *Request) TitleWithID(id string) string {
	title := r.Type
	for _, object := range []attr.Object{r.Prior, r.Planned, r.Config} {
		if object.Has("name") && object.String("name") != "" {
			title += fmt.Sprintf(" %q", object.String("name"))
			break
		}
	}
	if id != "" {
		title += " (id " + id + ")"
	}
	return title
}

// Warn adds a warning. Terraform folds warnings with equal summaries into one,
// so the resource's title is added to the summary.
func (r *Request) Warn(summary, detail string) {
	r.AddWarning(summary+": "+r.Title(), detail)
}

// AddWarning adds a warning whose summary names the resource already.
func (r *Request) AddWarning(summary, detail string) {
	r.Add(&tfprotov5.Diagnostic{Severity: tfprotov5.DiagnosticSeverityWarning, Summary: summary, Detail: detail})
}

// AddError adds an error, which points at an attribute unless path is empty.
func (r *Request) AddError(summary, detail string, path cty.Path) {
	r.Add(&tfprotov5.Diagnostic{
		Severity:  tfprotov5.DiagnosticSeverityError,
		Summary:   summary,
		Detail:    detail,
		Attribute: WirePath(path),
	})
}

// Add adds diagnostics as they are.
func (r *Request) Add(diagnostics ...*tfprotov5.Diagnostic) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.diagnostics = append(r.diagnostics, diagnostics...)
}

// Diagnostics returns the warnings and errors so far.
func (r *Request) Diagnostics() []*tfprotov5.Diagnostic {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.diagnostics)
}

// Failed reports whether there has been an error so far.
func (r *Request) Failed() bool { return HasError(r.Diagnostics()) }

// HasError reports whether any of the diagnostics is an error.
func HasError(diagnostics []*tfprotov5.Diagnostic) bool {
	return slices.ContainsFunc(diagnostics, func(d *tfprotov5.Diagnostic) bool {
		return d.Severity == tfprotov5.DiagnosticSeverityError
	})
}

// WirePath gives a path the protocol's form, in which the empty path is nil.
func WirePath(path cty.Path) *tftypes.AttributePath {
	if len(path) == 0 {
		return nil
	}
	wire := tftypes.NewAttributePath()
	for _, step := range path {
		switch step := step.(type) {
		case cty.GetAttrStep:
			wire = wire.WithAttributeName(step.Name)
		case cty.IndexStep:
			wire = withKey(wire, step.Key)
		}
	}
	return wire
}

func withKey(wire *tftypes.AttributePath, key cty.Value) *tftypes.AttributePath {
	if key.Type() == cty.String {
		return wire.WithElementKeyString(key.AsString())
	}
	index, _ := key.AsBigFloat().Int64() // an index is whole
	return wire.WithElementKeyInt(int(index))
}

// PathOf is the inverse of [WirePath].
func PathOf(wire *tftypes.AttributePath) cty.Path {
	var path cty.Path
	for _, step := range wire.Steps() {
		switch step := step.(type) {
		case tftypes.AttributeName:
			path = path.GetAttr(string(step))
		case tftypes.ElementKeyInt:
			path = path.IndexInt(int(step))
		case tftypes.ElementKeyString:
			path = path.IndexString(string(step))
		}
	}
	return path
}
