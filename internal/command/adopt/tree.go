package adopt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var localSource = regexp.MustCompile(`^\.\.?[/\\]`)

// tree follows module calls.
type tree struct {
	*run
	// downloads is the folder of installed modules, and manifest is Terraform's list of them.
	downloads string
	manifest  struct{ Modules []struct{ Key, Dir string } }
	byDir     map[string]*module
}

func (r *run) loadTree() error {
	t := &tree{run: r, byDir: map[string]*module{}}
	t.downloads = r.fromRoot(filepath.Join(cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform"), "modules"))
	manifest := filepath.Join(t.downloads, "modules.json")
	data, err := os.ReadFile(manifest)
	if err == nil {
		err = json.Unmarshal(data, &t.manifest)
	}
	if err == nil {
		t.downloads, err = realPath(t.downloads)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading %s: %w", manifest, err)
	}
	root, err := t.load(r.dir, "", nil)
	if err != nil {
		return err
	}
	if len(root.files) == 0 {
		return fmt.Errorf("%s has no Terraform files; name the folder of a root module", r.dir)
	}
	t.order(root)
	return nil
}

func (r *run) fromRoot(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}

// load reads a module and those that it calls. key starts their names in the manifest.
func (t *tree) load(dir, key string, callers []*module) (*module, error) {
	m, err := t.read(dir)
	if err != nil {
		return nil, err
	}
	if slices.Contains(callers, m) {
		return nil, errors.New("it calls itself")
	}
	for _, c := range m.calls {
		source, _ := c.attribute("source")
		if source == nil {
			t.refuse(c.blocks[0].DefRange, "module %q has no source", c.name)
			continue
		}
		childDir := ""
		path := literal(source.Expr)
		if localSource.MatchString(path) {
			childDir = filepath.Join(dir, strings.ReplaceAll(path, `\`, "/"))
		} else {
			for _, entry := range t.manifest.Modules {
				if entry.Key == key+c.name {
					childDir = t.fromRoot(entry.Dir)
				}
			}
		}
		if childDir == "" {
			// What is not installed has no override to remove.
			if !t.undo {
				t.refuse(source.Range, "module %q is not installed; run `terraform get` first", c.name)
			}
			continue
		}
		child, err := t.load(childDir, key+c.name+".", append(callers, m))
		if err != nil {
			t.refuse(source.Range, "module %q cannot be read: %v", c.name, err)
			continue
		}
		c.children = appendNew(c.children, child)
	}
	return m, nil
}

func (t *tree) order(m *module) {
	if slices.Contains(t.modules, m) {
		return
	}
	for _, c := range m.calls {
		for _, child := range c.children {
			t.order(child)
		}
	}
	t.modules = append(t.modules, m)
}

func (t *tree) read(dir string) (*module, error) {
	dir, err := realPath(dir)
	if err != nil || t.byDir[dir] != nil {
		return t.byDir[dir], err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	m := &module{
		dir: dir, root: dir == t.dir, installed: within(t.downloads, dir), self: defaultName,
		required: map[string]requirement{}, needed: map[string]*neededConfig{}, passed: map[string]*neededConfig{},
	}
	for _, entry := range entries {
		if !entry.IsDir() && configName.MatchString(entry.Name()) {
			f, err := readFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			m.files = append(m.files, f)
		}
	}
	for _, overrides := range []bool{false, true} {
		for _, f := range m.files {
			if f.override == overrides && !m.isGenerated(f) && t.check(f.parse()) {
				t.index(m, f)
			}
		}
	}
	t.byDir[dir] = m
	return m, nil
}
