// Package check is the `check` command, which shows what a saved plan does to each disk, and
// fails it for the risks that the user denies. It reads the plan's JSON, and nothing else.
//
// The provider has decided on the disks already, so this only collects: a create or an update
// from disk_changes and stops_vm, and a destroy from the state before it. Whatever a plan
// leaves open counts as the worst case, or else as undecided, and never as safe.
package check

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
)

const (
	exitAllowed = iota
	exitDenied
	exitUnjudged
)

const usage = `Usage: terraform-provider-multidisk check [flags] [FILE]

Prints what a plan does to each disk. FILE, or else standard input, holds the
output of "terraform show -json PLAN". It needs no credentials and no cloud.

Examples:
  terraform plan -out=tfplan
  terraform show -json tfplan | terraform-provider-multidisk check -deny data-loss,downtime

  terraform show -json tfplan > plan.json
  terraform-provider-multidisk check -format markdown plan.json > comment.md

Exit status:
  0  the plan is allowed
  1  it has a step that -deny forbids
  2  it cannot be judged: it is no plan, or is errored, incomplete or undecided

Flags:
`

type options struct {
	deny                               risks
	allowIncomplete, allowUndecidedNew bool
	format                             string
}

var formats = map[string]func(io.Writer, *report){"text": writeText, "markdown": writeMarkdown}

// Main runs the command and returns its exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	var o options
	flags := flag.NewFlagSet("check", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	flags.Func("deny", "the `risks` that fail the plan: data-loss, downtime, or both with a comma", o.addDenied)
	flags.StringVar(&o.format, "format", "text", "text or markdown")
	flags.BoolVar(&o.allowIncomplete, "allow-incomplete", false,
		"judge a plan that is or may be incomplete, as with -target, by the changes that it has")
	flags.BoolVar(&o.allowUndecidedNew, "allow-undecided-new", false,
		"allow a new VM or volume whose disks are not known until apply")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return exitAllowed
	case err != nil:
		return exitUnjudged
	}
	status, err := o.run(flags.Args(), stdin, stdout)
	if err != nil {
		fmt.Fprintln(stderr, "check:", tfjson.Text(err.Error()))
		return exitUnjudged
	}
	return status
}

func (o *options) addDenied(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		switch strings.TrimSpace(name) {
		case "data-loss":
			o.deny |= dataLoss
		case "downtime":
			o.deny |= downtime
		default:
			return fmt.Errorf("%q is neither data-loss nor downtime", name)
		}
	}
	return nil
}

func (o *options) run(files []string, input io.Reader, stdout io.Writer) (status int, err error) {
	write := formats[o.format]
	switch {
	case write == nil:
		return 0, fmt.Errorf("-format is %q, and must be text or markdown", o.format)
	case len(files) > 1:
		return 0, fmt.Errorf("unexpected %q: give the flags first, and then one file", files[1])
	case len(files) == 0 && tfjson.IsDevice(input):
		return 0, errors.New("no plan was given: name a file, or pipe in `terraform show -json PLAN`")
	case len(files) == 1 && files[0] != "-":
		file, err := os.Open(files[0])
		if err != nil {
			return 0, err
		}
		defer file.Close()
		input = file
	}
	r, err := review(input, *o)
	if err != nil {
		return 0, err
	}
	output := bufio.NewWriter(stdout)
	write(output, r)
	status, _ = r.verdict()
	return status, output.Flush()
}
