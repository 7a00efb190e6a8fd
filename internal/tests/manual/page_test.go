package manual_test

import (
	"context"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/adopt"
	"github.com/multidisk/terraform-provider-multidisk/internal/command/audit"
	"github.com/multidisk/terraform-provider-multidisk/internal/command/check"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

// The guides' commands find this binary under the provider's name.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "adopt" {
		os.Exit(adopt.Main(os.Args[2:], tfcli.Address, os.Stdout, os.Stderr))
	}
	if len(os.Args) > 1 && os.Args[1] == "check" {
		os.Exit(check.Main(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
	if len(os.Args) > 1 && os.Args[1] == "audit" {
		os.Exit(audit.Main(context.Background(), os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
	acctest.Main(m)
}

var (
	repository = os.DirFS("../../..")
	blockText  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$|^<!-- (test): ([^\n]*) -->$")
	gap        = regexp.MustCompile(`\n\s*\n`)
)

type page struct{ path, text string }

// block is a fenced block, or a comment of the kind "test".
type block struct {
	kind, text string
	line       int
}

// pages reads the files that match the patterns, of which each must match some.
func pages(t *testing.T, patterns ...string) (found []page) {
	t.Helper()
	for _, pattern := range patterns {
		names, err := fs.Glob(repository, pattern)
		if len(names) == 0 {
			t.Fatalf("nothing matches %s (%v)", pattern, err)
		}
		for _, name := range names {
			data, err := fs.ReadFile(repository, name)
			if err != nil {
				t.Fatal(err)
			}
			found = append(found, page{name, string(data)})
		}
	}
	return found
}

func (p page) name() string { return strings.TrimSuffix(path.Base(p.path), ".md") }

// blocks returns the page's blocks of the given kinds.
func (p page) blocks(kinds ...string) (found []block) {
	for _, at := range blockText.FindAllStringSubmatchIndex(p.text, -1) {
		kind := string(blockText.ExpandString(nil, "$1$3", p.text, at))
		if slices.Contains(kinds, kind) {
			found = append(found, block{kind, string(blockText.ExpandString(nil, "$2$4", p.text, at)), strings.Count(p.text[:at[0]], "\n") + 1})
		}
	}
	return found
}

// paragraphs splits text at blank lines, and ignores how it is wrapped and indented.
func paragraphs(text string) (found []string) {
	for _, paragraph := range gap.Split(text, -1) {
		if words := strings.Fields(paragraph); len(words) > 0 {
			found = append(found, strings.Join(words, " "))
		}
	}
	return found
}

func fits(shown, actual string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", `\S+`) + "$").MatchString(actual)
}

// expectShown checks that what a page shows is an excerpt of the real output, with all its warnings and errors.
func expectShown(t *testing.T, where, shown, output string) {
	t.Helper()
	rest := paragraphs(shown)
	for _, paragraph := range paragraphs(output) {
		diagnostic := strings.HasPrefix(paragraph, "Warning: ") || strings.HasPrefix(paragraph, "Error: ")
		if len(rest) > 0 && fits(rest[0], paragraph) {
			rest = rest[1:]
		} else if diagnostic && !strings.Contains(paragraph, "development overrides") && !slices.Contains(paragraphs(shown), paragraph) {
			t.Errorf("%s leaves out %q of:\n%s", where, paragraph, output)
			return
		}
	}
	if len(rest) > 0 {
		t.Errorf("%s shows %q, and the output is:\n%s", where, rest[0], output)
	}
}
