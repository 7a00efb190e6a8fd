// Package audit is the `audit` command, which compares states with the clouds and never writes.
//
// Each cloud supplies an [inventory.Inventory], and every finding is decided here. A list
// only ever confirms a state: whatever it lacks is asked for directly before it counts as gone.
package audit

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/provider"
)

const (
	exitClean = iota
	exitFindings
	exitError
)

const usage = `Usage: terraform-provider-multidisk audit [flags] [FILE...]

Compares the disks in states with those in the clouds, and changes nothing.
Each FILE, or else standard input, holds the output of "terraform show -json"
or a state file. Credentials come from the provider's variables and files.

It lists disks that are attached but in no state, disks in state that are gone
or detached, sizes that differ, leftovers of interrupted applies, kept disks and
automatic snapshots that no VM holds, and the disks that would die with their VM.

Examples:
  terraform show -json | terraform-provider-multidisk audit

  terraform-provider-multidisk audit -format json db.tfstate web.tfstate > audit.json

Exit status:
  0  clean; disks that would die with their VM are only information
  1  there are findings
  2  an error: an input is no state, or something could not be judged

Flags:
`

var formats = map[string]func(io.Writer, *report) error{"table": writeTable, "json": writeJSON}

// Main runs the command and returns its exit status.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("audit", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	format := flags.String("format", "table", "table or json")
	timeout := flags.Duration("timeout", 10*time.Minute, "how long the clouds may take in all")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return exitClean
	case err != nil:
		return exitError
	}
	fail := func(text string) int {
		fmt.Fprintln(stderr, "audit:", tfjson.Text(text))
		return exitError
	}
	write := formats[*format]
	switch {
	case write == nil:
		return fail(fmt.Sprintf("-format is %q, and must be table or json", *format))
	case *timeout <= 0:
		return fail("-timeout must be more than 0")
	}
	claims, err := readStates(flags.Args(), stdin)
	if err != nil {
		return fail(err.Error())
	}

	ctx, cancel := context.WithTimeoutCause(ctx, *timeout, fmt.Errorf("-timeout of %s has passed", *timeout))
	defer cancel()
	r := audit(ctx, provider.New().(*lifecycle.Server).Inventory, claims)
	output := bufio.NewWriter(stdout)
	if err := errors.Join(write(output, r), output.Flush()); err != nil {
		return fail(err.Error())
	}
	for _, text := range r.errors() {
		fail(text)
	}
	return r.status()
}

func readStates(files []string, stdin io.Reader) (claims []claim, err error) {
	if len(files) == 0 {
		if tfjson.IsDevice(stdin) {
			return nil, errors.New("no state was given: name a file, or pipe in `terraform show -json`")
		}
		files = []string{"-"}
	}
	seen := map[string]bool{}
	for _, name := range files {
		if seen[name] {
			continue
		}
		seen[name] = true
		shown := ""
		if len(files) > 1 {
			shown = name
		}
		err := readState(name, stdin, func(r tfjson.Resource) { claims = append(claims, claimsOf(r, shown)...) })
		if err != nil {
			return nil, err
		}
	}
	return claims, nil
}

func readState(name string, stdin io.Reader, each func(tfjson.Resource)) error {
	if name == "-" {
		return tfjson.ReadState(stdin, each)
	}
	file, err := os.Open(name)
	if err != nil && strings.HasPrefix(name, "-") {
		return fmt.Errorf("unexpected %q: give the flags first, and then the files", name)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := tfjson.ReadState(file, each); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
