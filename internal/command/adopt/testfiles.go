package adopt

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// noteTestFiles points at the provider blocks in the files of `terraform test`,
// which are not rewritten. A mock of upstream no longer covers what has moved,
// so a test that used to be harmless would reach a real cloud.
func (r *run) noteTestFiles(m *module) {
	if m.installed {
		return
	}
	moved := map[string]bool{}
	for _, configurations := range m.needed {
		for cloud := range configurations.from {
			moved[m.upstreamName(cloud)] = true
		}
	}
	for _, pattern := range []string{"*.t*test.hcl", "*.t*test.json", "tests/*.t*test.hcl", "tests/*.t*test.json"} {
		names, _ := fs.Glob(os.DirFS(m.dir), pattern) // the patterns are sound
		for _, name := range names {
			f, err := readFile(filepath.Join(m.dir, name))
			if err != nil || f.parse().HasErrors() {
				continue // `terraform test` cannot run it either
			}
			blocks := r.blocks(f, f.body, "provider", "name")
			blocks = append(blocks, r.blocks(f, f.body, "mock_provider", "name")...)
			for _, b := range blocks {
				covered := slices.ContainsFunc(blocks, func(ours *block) bool {
					return ours.Type == b.Type && ours.Labels[0] == m.self
				})
				if moved[b.Labels[0]] && !covered {
					r.note(b.DefRange, "this block no longer covers what has moved; "+
						"add %s %q before you run this test, or it uses the real credentials", b.Type, m.self)
				}
			}
		}
	}
}
