package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestStalePagesAreNamedAndUpdateMendsThem(t *testing.T) {
	const index, extra, guide = "docs/index.md", "docs/resources/old.md", "docs/guides/a.md"
	for name, c := range map[string]struct {
		edit    files
		remove  string
		schema  string
		want    []string
		renders int
	}{
		"nothing changed":     {},
		"a guide changed":     {edit: files{guide: "new"}},
		"the schema changed":  {schema: "new", want: []string{index}, renders: 1},
		"a template changed":  {edit: files{"templates/t": "new"}, want: []string{index}, renders: 1},
		"an example changed":  {edit: files{"examples/e": "new"}, want: []string{index}, renders: 1},
		"a page was edited":   {edit: files{index: "new"}, want: []string{index}, renders: 1},
		"a page is left over": {edit: files{extra: "old"}, want: []string{extra}, renders: 1},
		"a page is missing":   {remove: index, want: []string{index}, renders: 1},
		"the sum is missing":  {remove: sumFile, renders: 1},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			renders := 0
			s := site{dir: t.TempDir(), render: func(sources files) (files, error) {
				renders++
				return files{index: "page " + sources[schemaFile] + sources["templates/t"] + sources["examples/e"]}, nil
			}}
			expect := func(want []string, wantRenders int) {
				t.Helper()
				renders = 0
				stale, err := s.stale()
				must(err)
				if !slices.Equal(stale, want) || renders != wantRenders {
					t.Fatalf("%v are stale after %d runs of the tool, want %v after %d", stale, renders, want, wantRenders)
				}
			}
			must(files{guide: "old"}.write(s.dir))
			must(s.update())
			must(c.edit.write(s.dir))
			if s.schema = c.schema; c.remove != "" {
				must(os.Remove(filepath.Join(s.dir, c.remove)))
			}
			expect(c.want, c.renders)
			must(s.update())
			expect(nil, 0)
			_, err := os.Stat(filepath.Join(s.dir, guide))
			must(err)
		})
	}
}
