package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

const (
	schemaFile = "schema.json"
	// sumFile fingerprints the last generation's sources and pages. While it
	// matches, a check need not download and build the tool.
	sumFile = "reference.sum"
)

// generated lists what the tool writes.
var generated = []string{"docs/index.md", "docs/resources", "docs/data-sources"}

// site is the manual's folder, and what its reference pages are made from.
type site struct {
	dir, schema string
	render      func(sources files) (pages files, err error)
}

func (s site) read() (sources, pages files, err error) {
	if sources, err = readFiles(s.dir, "templates", "examples"); err != nil {
		return nil, nil, err
	}
	sources[schemaFile] = s.schema
	pages, err = readFiles(s.dir, generated...)
	return sources, pages, err
}

func (s site) update() error {
	sources, old, err := s.read()
	if err != nil {
		return err
	}
	pages, err := s.render(sources)
	if err != nil {
		return err
	}
	for name := range old {
		if _, kept := pages[name]; !kept {
			if err := os.Remove(filepath.Join(s.dir, name)); err != nil {
				return err
			}
		}
	}
	return errors.Join(pages.write(s.dir), files{sumFile: sum(sources, pages)}.write(s.dir))
}

// stale lists the pages that update would change, add or remove.
func (s site) stale() (names []string, err error) {
	sources, pages, err := s.read()
	if err != nil {
		return nil, err
	}
	if recorded, err := os.ReadFile(filepath.Join(s.dir, sumFile)); err == nil && string(recorded) == sum(sources, pages) {
		return nil, nil
	}
	fresh, err := s.render(sources)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(pages)
	maps.Copy(all, fresh)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return pages[name] == fresh[name] }), nil
}

func sum(sources, pages files) string {
	encoded, _ := json.Marshal([]any{tool, sources, pages}) // they hold only strings
	return fmt.Sprintf("%x\n", sha256.Sum256(encoded))
}

// files maps relative paths to contents.
type files map[string]string

// readFiles reads the files at or under those of the roots that exist.
func readFiles(dir string, roots ...string) (files, error) {
	found, tree := files{}, os.DirFS(dir)
	for _, root := range roots {
		err := fs.WalkDir(tree, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := fs.ReadFile(tree, name)
			found[name] = string(data)
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return found, nil
}

func (f files) write(dir string) error {
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return nil
}
