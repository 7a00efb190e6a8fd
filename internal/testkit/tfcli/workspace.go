package tfcli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Address is the provider's source address.
const Address = "providers.internal/storage/multidisk"

// Workspace is a folder in which Terraform runs without `init`, and without the
// user's environment, CLI configuration or credential files.
type Workspace struct {
	Binary, Dir string
	// Env is the whole environment, and may be changed between commands.
	Env map[string]string
}

// NewWorkspace prepares dir. providers maps source addresses to the folders that hold their binaries.
func NewWorkspace(binary, dir string, providers map[string]string) (*Workspace, error) {
	home := filepath.Join(dir, ".home")
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	w := &Workspace{Binary: binary, Dir: dir, Env: map[string]string{
		"PATH": os.Getenv("PATH"), "HOME": home, "USERPROFILE": home, "XDG_CONFIG_HOME": home,
		"TF_CLI_CONFIG_FILE": filepath.Join(home, "terraformrc"),
		"TF_IN_AUTOMATION":   "1", "TF_INPUT": "0", "CHECKPOINT_DISABLE": "1",
		// Making certificates for a private socket is a large part of a short run.
		"TF_DISABLE_PLUGIN_TLS": "1",
	}}
	return w, w.SetProviders(providers)
}

// SetProviders replaces the folders from which providers are run.
func (w *Workspace) SetProviders(providers map[string]string) error {
	var overrides strings.Builder
	for address, dir := range providers {
		fmt.Fprintf(&overrides, "    %q = %q\n", address, dir)
	}
	config := fmt.Sprintf("provider_installation {\n  dev_overrides {\n%s  }\n}\n", overrides.String())
	return os.WriteFile(w.Env["TF_CLI_CONFIG_FILE"], []byte(config), 0o600)
}

// Command returns a Terraform command that has not been started.
func (w *Workspace) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, w.Binary, args...)
	cmd.Dir = w.Dir
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		cmd.Env = append(cmd.Env, name+"="+w.Env[name])
	}
	return cmd
}

// Diagnostic is an error or a warning.
type Diagnostic struct {
	Severity, Summary, Detail string
	// Address is the resource that it is about, if any.
	Address string
	// Snippet is the configuration that it points at, if any.
	Snippet struct{ Code string }
}

func (d Diagnostic) String() string { return d.Summary + "\n\n" + d.Detail }

// Result is what a command with -json reported.
type Result struct {
	Failed           bool
	Errors, Warnings []Diagnostic
	// Actions maps each address that the plan changes to "create", "update", "replace", "delete" and so on.
	Actions map[string]string
	// Output is all that the command printed.
	Output string
}

// Run runs plan, apply, destroy or refresh with -json. Only a command that
// cannot be run is an error.
func (w *Workspace) Run(ctx context.Context, command string, args ...string) (Result, error) {
	output, err := w.Command(ctx, append([]string{command, "-json"}, args...)...).CombinedOutput()
	var exit *exec.ExitError
	if err != nil && !errors.As(err, &exit) {
		return Result{}, err
	}
	return ParseResult(output, err != nil), nil
}

// ParseResult reads the output of a command with -json. A warning that an apply
// repeats from its plan is listed once.
func ParseResult(output []byte, failed bool) Result {
	result := Result{Failed: failed, Actions: map[string]string{}, Output: string(output)}
	for line := range bytes.Lines(output) {
		var message struct {
			Type       string
			Diagnostic Diagnostic
			Change     struct {
				Resource struct{ Addr string }
				Action   string
			}
		}
		if json.Unmarshal(line, &message) != nil {
			continue // a crash or a log, which Output keeps
		}
		switch d := message.Diagnostic; {
		case message.Type == "planned_change":
			result.Actions[message.Change.Resource.Addr] = message.Change.Action
		case d.Severity == "error":
			result.Errors = append(result.Errors, d)
		case d.Severity == "warning" && !strings.Contains(d.Summary, "development overrides") && !slices.Contains(result.Warnings, d):
			result.Warnings = append(result.Warnings, d)
		}
	}
	return result
}

// Text joins diagnostics into one text.
func Text(diagnostics []Diagnostic) string {
	texts := make([]string, len(diagnostics))
	for i, d := range diagnostics {
		texts[i] = d.String()
	}
	return strings.Join(texts, "\n\n")
}
