// Package minitf drives the provider's protocol server in process, as Terraform
// would, for tests that need thousands of runs. It takes resources whose
// arguments are constants and that do not refer to each other.
package minitf

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"golang.org/x/sync/errgroup"

	"github.com/multidisk/terraform-provider-multidisk/provider"
)

const parallelism = 10

// schemas holds each resource type's schema, and the provider's under "".
var schemas = sync.OnceValue(func() map[string]resourceSchema {
	response := must(provider.New().GetProviderSchema(context.Background(), &tfprotov5.GetProviderSchemaRequest{}))
	all := map[string]resourceSchema{"": newSchema(response.Provider)}
	for name, schema := range response.ResourceSchemas {
		all[name] = newSchema(schema)
	}
	return all
})

// Object is a resource in state.
type Object struct {
	value   cty.Value
	private []byte
	Tainted bool
}

// Attributes returns the resource's attributes as decoded JSON, or nil for the zero Object.
func (o Object) Attributes() (attributes any) {
	if !o.value.IsNull() {
		if err := json.Unmarshal(must(ctyjson.Marshal(o.value, o.value.Type())), &attributes); err != nil {
			panic(err)
		}
	}
	return attributes
}

// State holds resources by address. A run never changes the one that it is given.
type State map[string]Object

// Result is the outcome of a run.
type Result struct {
	State State
	// Actions maps each address that the plan changes to "create", "update", "replace" or "delete".
	Actions          map[string]string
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
	planned, configs := plan(ctx, state, settings, resources)
	if len(planned.Errors) > 0 {
		planned.State = state
		return planned
	}
	r := start(ctx, planned.State, settings)
	r.result.Actions, r.result.Warnings = planned.Actions, planned.Warnings
	r.each(slices.Collect(maps.Keys(planned.Actions)), func(i *instance) { i.apply(planned.Actions[i.address], configs[i.address]) })
	return r.result
}

// intent is a resource's configuration, and the private data of its plan.
type intent struct {
	config  cty.Value
	private []byte
}

func plan(ctx context.Context, state State, settings, resources string) (Result, map[string]*intent) {
	intents := map[string]*intent{}
	for address := range state {
		intents[address] = &intent{config: cty.NullVal(schemaOf(address).object)}
	}
	for _, block := range parse(resources).Blocks {
		address := strings.Join(block.Labels, ".")
		intents[address] = &intent{config: schemaOf(address).decode(block.Body)}
	}
	r := start(ctx, state, settings)
	r.each(slices.Collect(maps.Keys(intents)), func(i *instance) { i.plan(intents[i.address]) })
	return r.result, intents
}

func typeOf(address string) string {
	name, _, _ := strings.Cut(address, ".")
	return name
}

func schemaOf(address string) resourceSchema { return schemas()[typeOf(address)] }

// run is one start of the provider.
type run struct {
	ctx    context.Context
	server tfprotov5.ProviderServer
	mu     sync.Mutex
	result Result
}

func start(ctx context.Context, state State, settings string) *run {
	r := &run{ctx: ctx, server: provider.New(), result: Result{State: State{}, Actions: map[string]string{}}}
	maps.Copy(r.result.State, state)
	request := &tfprotov5.ConfigureProviderRequest{Config: pack(schemas()[""].decode(parse(settings)))}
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

func (r *run) each(addresses []string, visit func(*instance)) {
	var group errgroup.Group
	group.SetLimit(parallelism)
	slices.Sort(addresses)
	instances := make([]instance, len(addresses))
	for n, address := range addresses {
		i := &instances[n]
		*i = instance{run: r, address: address, schema: schemaOf(address), Object: r.result.State[address]}
		if i.value.IsNull() {
			i.value = cty.NullVal(i.schema.object)
		}
		group.Go(func() error {
			visit(i)
			return nil
		})
	}
	_ = group.Wait() // no visit fails
	must(r.server.StopProvider(r.ctx, &tfprotov5.StopProviderRequest{}))
	for _, i := range instances {
		if r.result.State[i.address] = i.Object; i.value.IsNull() {
			delete(r.result.State, i.address)
		}
		if i.action != "" {
			r.result.Actions[i.address] = i.action
		}
	}
}

func pack(value cty.Value) *tfprotov5.DynamicValue {
	return &tfprotov5.DynamicValue{MsgPack: must(msgpack.Marshal(value, value.Type()))}
}
