package sweep_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// world is a simulator with one resource under test. It lives in a synctest bubble.
type world struct {
	*testing.T
	cloud   *cloud
	sim     sim.Cloud
	address string
	state   minitf.State
	// others holds the attributes of the other objects, by name.
	others map[string]acctest.Value
}

func newWorld(t *testing.T, c *cloud, kind string) *world {
	w := &world{T: t, cloud: c, sim: c.newSim(), address: kind + ".it", others: map[string]acctest.Value{}}
	w.sim.Core().SetShuffle(true)
	return w
}

func (w *world) online() context.Context {
	return httpclient.WithNetwork(w.Context(), sim.Network{Handler: w.sim})
}

var placeholder = regexp.MustCompile(`\{\{[\w.]+\}\}`)

// expand fills a text's placeholders, and makes the objects that they name.
func (w *world) expand(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name, path, hasPath := strings.Cut(strings.Trim(match, "{}"), ".")
		if _, made := w.others[name]; !made {
			w.others[name] = w.makeOther(name)
		}
		if !hasPath {
			return w.others[name].String()
		}
		return w.others[name].Get(path).String()
	})
}

func (w *world) makeOther(name string) acctest.Value {
	if create := w.cloud.objects[name]; create != nil {
		defer w.sim.Core().Settle()
		return acctest.Value{Raw: create(w)}
	}
	return w.makeResource(w.expand(w.cloud.resources[name]))
}

// makeResource creates one resource in a state of its own.
func (w *world) makeResource(config string) (attributes acctest.Value) {
	result := minitf.Apply(w.online(), nil, "", config)
	if len(result.Errors) > 0 || len(result.State) != 1 {
		w.Fatalf("cannot make %s: %q", config, result.Errors)
	}
	for _, object := range result.State {
		attributes.Raw = object.Attributes()
	}
	return attributes
}

// render returns the configuration of the resource, with that ignore_changes unless it is empty.
func (w *world) render(b *body, ignore string) string {
	kind, name, _ := strings.Cut(w.address, ".")
	text := b.String()
	if ignore != "" {
		text += fmt.Sprintf("lifecycle {\nignore_changes = %s\n}\n", ignore)
	}
	return w.expand(fmt.Sprintf("resource %q %q {\n%s}\n", kind, name, text))
}

func (w *world) attributes() acctest.Value {
	return acctest.Value{Raw: w.state[w.address].Attributes()}
}

// outcome is what a plan, or a plan and its apply, did.
type outcome struct {
	config           string
	action           string
	replacePaths     []string
	errors, warnings []string
	// applied says that the run went on from the plan.
	applied bool
	planned acctest.Value
	// before and after are the cloud's disks.
	before, after []sim.Disk
	writes        []sim.Request
}

func (o outcome) failed() bool { return len(o.errors) > 0 }

// refused reports whether the plan failed, and nothing was written.
func (o outcome) refused() bool { return o.failed() && o.action == "" && len(o.writes) == 0 }

func (o outcome) error() string { return strings.Join(o.errors, "\n") }

func (w *world) plan(config string) outcome { return w.run(minitf.Plan, config) }

func (w *world) apply(config string) outcome {
	for _, disk := range w.sim.Disks() {
		if err := w.sim.Write(disk.Identity, fmt.Sprint("data of disk ", disk.Identity)); err != nil {
			w.Fatal(err)
		}
	}
	o := w.run(minitf.Apply, config)
	o.applied = true
	return o
}

func (w *world) run(command func(context.Context, minitf.State, string, string) minitf.Result, config string) outcome {
	before, requests := w.sim.Disks(), len(w.sim.Core().Requests())
	result := command(w.online(), w.state, "", config)
	w.state = result.State
	w.sim.Core().Settle()
	isRead := func(r sim.Request) bool { return !r.Kind.IsWrite() }
	return outcome{
		config: config, action: result.Actions[w.address], replacePaths: result.ReplacePaths[w.address],
		errors: result.Errors, warnings: result.Warnings,
		planned: acctest.Value{Raw: result.Planned[w.address].Attributes()}, before: before, after: w.sim.Disks(),
		writes: slices.DeleteFunc(w.sim.Core().Requests()[requests:], isRead),
	}
}

// reimport is `terraform state rm` and `terraform import`.
func (w *world) reimport() (errors []string) {
	result := minitf.Import(w.online(), nil, "", w.address, w.cloud.importPrefix+w.attributes().Get("id").String())
	w.state = result.State
	return result.Errors
}
