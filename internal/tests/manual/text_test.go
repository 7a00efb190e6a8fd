package manual_test

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
)

var (
	link       = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\w -]`)
	messageRow = regexp.MustCompile("(?m)^\\| `([^`]+)` \\|")
	// seam is where Go joins two string literals.
	seam = regexp.MustCompile("[\"`] ?\\+\\s*[\"`]")
)

func (p page) prose() string { return blockText.ReplaceAllString(p.text, "") }

func (p page) hasAnchor(anchor string) bool {
	return strings.Contains(p.text, `<a id="`+anchor+`">`) || slices.ContainsFunc(heading.FindAllStringSubmatch(p.prose(), -1), func(match []string) bool {
		return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor
	})
}

func TestRelativeLinksResolve(t *testing.T) {
	for _, p := range pages(t, "*.md", "website/docs/*.md", "website/docs/*/*.md") {
		for _, match := range link.FindAllStringSubmatch(p.prose(), -1) {
			target := p.path
			if match[1] != "" {
				target = path.Join(path.Dir(p.path), match[1])
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s: %v", p.path, match[1], err)
			} else if match[2] != "" && !pages(t, target)[0].hasAnchor(match[2]) {
				t.Errorf("%s links to #%s, which %s lacks", p.path, match[2], target)
			}
		}
	}
}

func TestTheReadmeListsEveryGuide(t *testing.T) {
	readme := pages(t, "README.md")[0]
	for _, p := range pages(t, "website/docs/guides/*.md") {
		if !strings.Contains(readme.text, "("+p.path+")") {
			t.Errorf("README.md does not link to %s", p.path)
		}
	}
}

func TestQuotedErrorsAreTheProviders(t *testing.T) {
	var code strings.Builder
	patterns := []string{"shared/*/*.go", "internal/plugin/*/*.go"}
	for _, cloud := range acctest.Clouds {
		patterns = append(patterns, cloud.Name+"/*.go", cloud.Name+"/internal/api/*.go")
	}
	for _, p := range pages(t, patterns...) {
		if !strings.HasSuffix(p.path, "_test.go") {
			code.WriteString(seam.ReplaceAllString(p.text, ""))
		}
	}
	rows := messageRow.FindAllStringSubmatch(pages(t, "website/docs/guides/errors.md")[0].text, -1)
	if len(rows) == 0 {
		t.Fatal("errors.md quotes no message")
	}
	for _, row := range rows {
		for part := range strings.SplitSeq(row[1], " … ") {
			if !strings.Contains(code.String(), part) {
				t.Errorf("errors.md quotes %q, which the provider does not say", part)
			}
		}
	}
}
