// Package minitf drives the provider's protocol server in process, as Terraform
// would, for tests that need thousands of runs. It takes resources that do not
// refer to each other, with dynamic blocks, ignore_changes and [Unknown] values.
// Like Terraform, it fails an apply whose plan no longer agrees with the saved one.
package minitf

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"golang.org/x/sync/errgroup"

	"github.com/multidisk/terraform-provider-multidisk/provider"
)

// parallelism is Terraform's default.
const parallelism = 10

// Result is the outcome of a run.
type Result struct {
	State State
	// Actions maps each address that the plan changes to "create", "update", "replace" or "delete".
	Actions map[string]string
	// Planned holds what the plan expects at each of those addresses.
	Planned State
	// ReplacePaths lists, by address, the attributes that force a replacement.
	ReplacePaths     map[string][]string
	Errors, Warnings []string
}

// Plan refreshes and plans, in a new provider, with the body of a provider block
// and the resources of a configuration.
func Plan(ctx context.Context, state State, settings, resources string) Result {
	result, _ := plan(ctx, state, settings, resources)
	result.State = state
	return result
}

// Apply is Plan and then, if that succeeds, an apply in another new provider.
func Apply(ctx context.Context, state State, settings, resources string) Result {
	return Save(ctx, state, settings, resources).Apply(ctx, parallelism)
}

// SavedPlan is a plan that has not been applied yet.
type SavedPlan struct {
	planned  Result
	intents  map[string]*intent
	settings string
}

// Save is the first half of [Apply].
func Save(ctx context.Context, state State, settings, resources string) SavedPlan {
	planned, intents := plan(ctx, state, settings, resources)
	if len(planned.Errors) > 0 {
		planned.State = state
	}
	return SavedPlan{planned, intents, settings}
}

// Apply is the second half of [Apply], which changes that many resources at once.
func (s SavedPlan) Apply(ctx context.Context, parallelism int) Result {
	planned, intents := s.planned, s.intents
	if len(planned.Errors) > 0 || len(planned.Actions) == 0 {
		return planned
	}
	r := start(ctx, planned.State, s.settings)
	r.parallelism = parallelism
	r.result.Actions, r.result.Warnings = planned.Actions, planned.Warnings
	r.result.Planned, r.result.ReplacePaths = planned.Planned, planned.ReplacePaths
	r.each(slices.Collect(maps.Keys(planned.Actions)), func(i *instance) {
		i.apply(intents[i.address].saved, intents[i.address].config)
	})
	return r.result
}

// Import does what `terraform import` does, in place of any object at that address.
func Import(ctx context.Context, state State, settings, address, id string) Result {
	r := start(ctx, state, settings)
	delete(r.result.State, address)
	r.each([]string{address}, func(i *instance) { i.importFrom(id) })
	return r.result
}

// intent is a resource's configuration, which is nil if it has none, and its plan.
type intent struct {
	config *resourceConfig
	saved  change
}

func plan(ctx context.Context, state State, settings, resources string) (Result, map[string]*intent) {
	intents := map[string]*intent{}
	for address := range state {
		intents[address] = &intent{}
	}
	for _, block := range parse(resources).Blocks {
		address := strings.Join(block.Labels, ".")
		intents[address] = &intent{config: schemaOf(address).readResource(block.Body)}
	}
	r := start(ctx, state, settings)
	r.each(slices.Collect(maps.Keys(intents)), func(i *instance) {
		if saved, ok := i.plan(intents[i.address].config); ok {
			intents[i.address].saved = saved
		}
	})
	for address, intent := range intents {
		if intent.saved.action != "" {
			r.result.Actions[address] = intent.saved.action
			r.result.Planned[address] = Object{value: intent.saved.planned}
			r.result.ReplacePaths[address] = intent.saved.replacePaths
		}
	}
	return r.result, intents
}

// run is one start of the provider.
type run struct {
	ctx    context.Context
	server tfprotov5.ProviderServer
	mu     sync.Mutex
	result Result

	parallelism int
}

func start(ctx context.Context, state State, settings string) *run {
	r := &run{ctx: ctx, server: provider.New(), parallelism: parallelism}
	r.result = Result{State: State{}, Actions: map[string]string{}, Planned: State{}, ReplacePaths: map[string][]string{}}
	maps.Copy(r.result.State, state)
	request := &tfprotov5.ConfigureProviderRequest{Config: pack(schemas()[""].decode(parse(settings), applyScope))}
	r.report(must(r.server.ConfigureProvider(context.WithoutCancel(ctx), request)).Diagnostics)
	return r
}

// report records diagnostics, and says whether they are free of errors.
func (r *run) report(diagnostics []*tfprotov5.Diagnostic) (ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ok = true
	for _, d := range diagnostics {
		if text := fmt.Sprintf("%s\n%s", d.Summary, d.Detail); d.Severity == tfprotov5.DiagnosticSeverityError {
			r.result.Errors, ok = append(r.result.Errors, text), false
		} else {
			r.result.Warnings = append(r.result.Warnings, text)
		}
	}
	return ok
}

// fail reports an error of Terraform's own, and returns false.
func (r *run) fail(summary, detail string) bool {
	failure := &tfprotov5.Diagnostic{Severity: tfprotov5.DiagnosticSeverityError, Summary: summary, Detail: detail}
	return r.report([]*tfprotov5.Diagnostic{failure})
}

func (r *run) each(addresses []string, visit func(*instance)) {
	var group errgroup.Group
	group.SetLimit(r.parallelism)
	slices.Sort(addresses)
	instances := make([]instance, len(addresses))
	for n, address := range addresses {
		i := &instances[n]
		*i = instance{run: r, address: address, schema: schemaOf(address), Object: r.result.State[address]}
		if i.value.IsNull() {
			i.value = i.null()
		}
		group.Go(func() error {
			visit(i)
			return nil
		})
	}
	_ = group.Wait() // no visit fails
	must(r.server.StopProvider(r.ctx, &tfprotov5.StopProviderRequest{}))
	for _, i := range instances {
		r.result.State[i.address] = i.Object
		if i.value.IsNull() {
			delete(r.result.State, i.address)
		}
	}
}
