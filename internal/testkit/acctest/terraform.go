package acctest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

const planFile = "saved.tfplan"

// Write replaces the configuration with the provider block and these resources.
func (e *Env) Write(resources string) {
	e.Helper()
	e.WriteFile("main.tf", fmt.Sprintf(`terraform {
  required_providers {
    multidisk = { source = %q }
  }
}

provider "multidisk" {
%s
}

%s`, tfcli.Address, e.Provider, resources))
}

// adapter is a [Truth] whose cloud has other objects than the simulator's, which the tests name.
type adapter interface {
	adapt(config string) string
}

// WriteFile writes a file in the Terraform folder.
func (e *Env) WriteFile(name, text string) {
	e.Helper()
	if cloud, adapts := e.Truth.(adapter); adapts {
		text = cloud.adapt(text)
	}
	path := filepath.Join(e.Dir, name)
	e.Must(os.MkdirAll(filepath.Dir(path), 0o755))
	e.Must(os.WriteFile(path, []byte(text), 0o600))
}

// Try runs plan, apply or destroy on the configuration as it is, and lets it fail.
func (e *Env) Try(command string, args ...string) tfcli.Result {
	e.Helper()
	if command != "plan" {
		args = append([]string{"-auto-approve"}, args...)
	}
	// Not the test's context, which has ended by the time of the clean-up.
	result, err := e.Workspace.Run(context.Background(), command, args...)
	e.Must(err)
	return result
}

// Succeed is Try for a command that must succeed.
func (e *Env) Succeed(command string, args ...string) tfcli.Result {
	e.Helper()
	result := e.Try(command, args...)
	if result.Failed && len(result.Errors) > 0 {
		e.Fatalf("terraform %s failed:\n%s", command, tfcli.Text(result.Errors))
	} else if result.Failed {
		e.Fatalf("terraform %s failed:\n%s", command, result.Output)
	}
	return result
}

// Fails runs a command that must fail with errors that hold all the given texts.
func (e *Env) Fails(command []string, texts ...string) tfcli.Result {
	e.Helper()
	result := e.Try(command[0], command[1:]...)
	if !result.Failed {
		e.Fatalf("terraform %s succeeded with %v, want an error with %q", command[0], result.Actions, texts)
	}
	e.Contains(tfcli.Text(result.Errors), texts...)
	return result
}

// Terraform runs a command that has no -json, such as import, and returns its output.
func (e *Env) Terraform(args ...string) string {
	e.Helper()
	cmd := e.Command(e.Context(), args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		e.Fatalf("terraform %s: %v\n%s%s", args[0], err, output, stderr.String())
	}
	return string(output)
}

// Apply writes a configuration and applies it.
func (e *Env) Apply(resources string) tfcli.Result {
	e.Helper()
	e.Write(resources)
	return e.Succeed("apply")
}

// Converge is Apply followed by EmptyPlan.
func (e *Env) Converge(resources string) tfcli.Result {
	e.Helper()
	result := e.Apply(resources)
	e.EmptyPlan()
	return result
}

// Plan writes a configuration and saves its plan, for Planned and ApplyPlan.
func (e *Env) Plan(resources string, args ...string) tfcli.Result {
	e.Helper()
	e.Write(resources)
	return e.Succeed("plan", append(args, "-out="+planFile)...)
}

// ApplyPlan applies the saved plan, and lets it fail.
func (e *Env) ApplyPlan() tfcli.Result {
	e.Helper()
	return e.Try("apply", planFile)
}

// Refused writes a configuration whose plan must fail with all the given texts
// and no write to the cloud.
func (e *Env) Refused(resources string, texts ...string) tfcli.Result {
	e.Helper()
	e.Write(resources)
	calls := e.Calls()
	result := e.Fails([]string{"plan"}, texts...)
	calls.None()
	return result
}

// EmptyPlan checks that a plan changes nothing, and returns it for its warnings.
func (e *Env) EmptyPlan(args ...string) tfcli.Result {
	e.Helper()
	result := e.Succeed("plan", args...)
	if len(result.Actions) > 0 {
		shown, _ := e.Command(e.Context(), append([]string{"plan", "-no-color"}, args...)...).CombinedOutput() // its errors are in the output
		e.Fatalf("the plan is not empty:\n%s", shown)
	}
	return result
}

// destroyAll clears a real cloud of what the state holds, whatever the last configuration was.
func (e *Env) destroyAll() {
	e.Provider = ""
	e.Write("")
	if result := e.Try("destroy"); result.Failed {
		e.Errorf("cleaning up: %s", tfcli.Text(result.Errors))
	}
}

// Contains checks that text holds every part.
func (e *Env) Contains(text string, parts ...string) {
	e.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			e.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// Value is a decoded JSON value.
type Value struct{ Raw any }

// Get follows a path such as "disk.1.size". What is not there is null.
func (v Value) Get(path string) Value {
	for step := range strings.SplitSeq(path, ".") {
		switch raw := v.Raw.(type) {
		case map[string]any:
			v.Raw = raw[step]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i < len(raw) {
				v.Raw = raw[i]
			} else {
				v.Raw = nil
			}
		default:
			v.Raw = nil
		}
	}
	return v
}

// List returns a list's elements.
func (v Value) List() (elements []Value) {
	list, _ := v.Raw.([]any)
	for _, element := range list {
		elements = append(elements, Value{element})
	}
	return elements
}

// String returns a string as it is, null as "", and anything else as JSON.
func (v Value) String() string {
	if text, ok := v.Raw.(string); ok || v.Raw == nil {
		return text
	}
	encoded, _ := json.Marshal(v.Raw) // it came from JSON
	return string(encoded)
}

func (e *Env) decode(data []byte) (v Value) {
	e.Helper()
	e.Must(json.Unmarshal(data, &v.Raw))
	return v
}

// State returns the attributes of a resource of the root module, such as
// "outscale_vm.vm" or "outscale_vm.vm[1]", or null if state does not hold it.
func (e *Env) State(address string) Value {
	e.Helper()
	data, err := os.ReadFile(filepath.Join(e.Dir, "terraform.tfstate"))
	e.Must(err)
	for _, resource := range e.decode(data).Get("resources").List() {
		for _, instance := range resource.Get("instances").List() {
			name := resource.Get("type").String() + "." + resource.Get("name").String()
			if resource.Get("mode").String() == "data" {
				name = "data." + name
			}
			if key := instance.Get("index_key"); key.Raw != nil {
				name += "[" + key.String() + "]"
			}
			if name == address {
				return instance.Get("attributes")
			}
		}
	}
	return Value{}
}

// Planned returns a resource's change in `terraform show -json` of the saved
// plan, with its "actions", "before", "after" and "after_unknown".
func (e *Env) Planned(address string) Value {
	e.Helper()
	for _, change := range e.decode([]byte(e.Terraform("show", "-json", planFile))).Get("resource_changes").List() {
		if change.Get("address").String() == address {
			return change.Get("change")
		}
	}
	e.Fatalf("the plan has no %s", address)
	return Value{}
}
