package adopt

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFailedWriteLeavesTheTreeAsItWas(t *testing.T) {
	for name, c := range map[string]struct{ lastWas, want string }{
		"the last rename fails":        {"old", "no space"},
		"a file changed since reading": {"older", "has just changed it"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			files := []*file{{create: true}, {text: "old", remove: true}, {text: "old"}, {text: c.lastWas}}
			for i, f := range files {
				f.real, f.after, f.mode = filepath.Join(dir, string(rune('a'+i))), "new", 0o600
				if !f.create {
					if err := os.WriteFile(f.real, []byte("old"), 0o600); err != nil {
						t.Fatal(err)
					}
				}
			}
			err := commit(files, func(from, to string) error {
				if to == files[3].real {
					return errors.New("no space")
				}
				return os.Rename(from, to)
			})
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got %v, want %q", err, c.want)
			}
			if entries, _ := os.ReadDir(dir); len(entries) != 3 {
				t.Errorf("the folder holds %v", entries)
			}
			for _, f := range files[1:] {
				if data, err := os.ReadFile(f.real); string(data) != "old" {
					t.Errorf("%s holds %q (%v)", f.real, data, err)
				}
			}
		})
	}
}
