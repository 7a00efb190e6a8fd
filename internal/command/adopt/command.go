// Package adopt is the `adopt` command, which moves a configuration onto this
// provider and back. It reads and writes configuration files, and nothing else.
//
// Files are changed by splicing bytes at the parser's ranges, since hclwrite
// reformats whatever it prints; hclwrite lays out only the blocks that are new.
// The way back is worked out from the files as they are, with no record beside
// them, so it survives later edits and other checkouts.
package adopt

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// The exit statuses, which are those of `terraform plan -detailed-exitcode`.
const (
	exitDone = iota
	exitFailed
	exitPending
)

const usage = `Usage: terraform-provider-multidisk adopt [flags] [DIR]

Prints the changes that move the root module in DIR, and the modules that it
calls, onto this provider. It never touches state or a cloud.

`

// run is one use of the command.
type run struct {
	catalog
	dir     string
	address tfaddr.Provider
	// source is the address as it is written into files.
	source               string
	undo, outside, write bool

	// modules lists each module after those that it calls.
	modules         []*module
	problems, notes []string
}

// Main runs the command and returns its exit status. address is the default of -address.
func Main(args []string, address string, stdout, stderr io.Writer) int {
	r := &run{}
	flags := flag.NewFlagSet("adopt", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	check := flags.Bool("check", false, "exit with status 2 if a file would change")
	flags.BoolVar(&r.write, "write", false, "change the files")
	flags.BoolVar(&r.undo, "undo", false, "go back to the upstream providers; with -write, change the files")
	flags.BoolVar(&r.outside, "outside", false, "also change local modules and linked files outside DIR")
	flags.StringVar(&r.source, "address", address, "this provider's source `address`")
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return exitDone
	case err != nil:
		return exitFailed
	case flags.NArg() > 1:
		err = fmt.Errorf("unexpected %q: give the flags first, and then one folder", flags.Arg(1))
	case *check && r.write:
		err = errors.New("-check changes nothing, so it cannot go with -write")
	}
	var changes []*file
	if err == nil {
		changes, err = r.plan(cmp.Or(flags.Arg(0), "."))
	}
	if err == nil && r.write {
		err = commit(changes, os.Rename)
	}
	if err != nil {
		fmt.Fprintln(stderr, "adopt:", err)
		return exitFailed
	}
	if err := r.report(changes, stdout, stderr); err != nil {
		fmt.Fprintln(stderr, "adopt:", err)
		return exitFailed
	}
	if *check && len(changes) > 0 {
		return exitPending
	}
	return exitDone
}

// plan returns the files that would change.
func (r *run) plan(dir string) (changes []*file, err error) {
	r.address, err = tfaddr.ParseProviderSource(r.source)
	if err != nil {
		return nil, fmt.Errorf("-address %q: %w", r.source, err)
	}
	r.catalog, err = readCatalog()
	if err != nil {
		return nil, err
	}
	r.dir, err = realPath(dir)
	if err != nil {
		return nil, err
	}
	if err := r.loadTree(); err != nil {
		return nil, err
	}
	if err := r.refusal(); err != nil {
		return nil, err
	}
	for _, m := range r.modules {
		if r.undo {
			r.revert(m)
		} else {
			r.convert(m)
		}
	}
	changes = r.changes()
	return changes, r.refusal()
}

func (r *run) refusal() error {
	if len(r.problems) == 0 {
		return nil
	}
	text := "nothing was changed, because of the following."
	for _, problem := range r.problems {
		text += "\n" + problem
	}
	return errors.New(text)
}

func (r *run) refuse(at hcl.Range, format string, args ...any) {
	r.problems = appendNew(r.problems, r.where(at)+": "+fmt.Sprintf(format, args...))
}

func (r *run) note(at hcl.Range, format string, args ...any) {
	r.notes = appendNew(r.notes, r.where(at)+": "+fmt.Sprintf(format, args...))
}

// check turns the parser's errors into problems. It leaves their details out,
// because those can quote a secret.
func (r *run) check(diagnostics hcl.Diagnostics) bool {
	for _, d := range diagnostics {
		if d.Severity == hcl.DiagError && d.Subject != nil {
			r.refuse(*d.Subject, "%s; `terraform validate` says more", d.Summary)
		}
	}
	return !diagnostics.HasErrors()
}

func (r *run) where(at hcl.Range) string {
	return fmt.Sprintf("%s:%d", r.relative(at.Filename), max(at.Start.Line, 1))
}

func (r *run) relative(path string) string {
	if relative, err := filepath.Rel(r.dir, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
