package adopt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/aymanbagabas/go-udiff"
	"github.com/hashicorp/hcl/v2"
)

// changes applies the edits in memory, and returns each file that differs once.
func (r *run) changes() (changed []*file) {
	byTarget := map[string]*file{}
	for _, m := range r.modules {
		for _, f := range m.files {
			at := hcl.Range{Filename: f.path}
			var err error
			f.after, err = udiff.Apply(f.text, f.edits)
			if len(f.edits) > 0 {
				_, diagnostics := parse(f.after, f.path)
				if err != nil || diagnostics.HasErrors() {
					r.refuse(at,
						"this file's layout cannot be edited safely; run `terraform fmt`, or change it by hand")
				}
				f.remove = strings.TrimSpace(f.after) == header
			}
			if other := byTarget[f.real]; other != nil {
				if other.after != f.after {
					r.refuse(at, "this is the same file as %s, and the two modules need different changes to it; "+
						"replace the link with a copy", r.relative(other.path))
				}
				continue
			}
			byTarget[f.real] = f
			if f.after == f.text && !f.remove {
				continue
			}
			if !m.installed && !r.outside && !within(r.dir, f.real) {
				if len(f.edits) > 0 {
					at.Start.Line = strings.Count(f.text[:f.edits[0].Start], "\n") + 1
				}
				r.refuse(at, "%s is outside the folder, where other configurations may use it; "+
					"pass -outside, and then do the same for each of them", r.relative(f.real))
			}
			changed = append(changed, f)
		}
	}
	slices.SortFunc(changed, func(a, b *file) int { return strings.Compare(a.path, b.path) })
	return changed
}

// commit changes all the files or none. Both the new and the old contents are on
// disk before the first rename, so that going back needs no space.
func commit(files []*file, rename func(from, to string) error) (err error) {
	// An interrupt is held off for the moment that this takes.
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(held)

	next := make([]string, len(files))
	previous := make([]string, len(files))
	defer func() {
		for _, path := range slices.Concat(next, previous) {
			_ = os.Remove(path) // most were renamed
		}
	}()
	for i, f := range files {
		if !f.remove {
			next[i], err = stage(f, f.after)
		}
		if err == nil && !f.create {
			previous[i], err = stage(f, f.text)
		}
		if err == nil {
			err = f.unchanged()
		}
		if err != nil {
			return fmt.Errorf("nothing was changed: preparing %s: %w", f.path, err)
		}
	}
	put := func(staged string, f *file) error {
		if staged == "" {
			return os.Remove(f.real)
		}
		return rename(staged, f.real)
	}
	for i, f := range files {
		if err := put(next[i], f); err != nil {
			var stuck error
			for j, done := range files[:i] {
				if err := put(previous[j], done); err != nil {
					stuck = errors.Join(stuck, err)
					previous[j] = ""
				}
			}
			if stuck != nil {
				return fmt.Errorf("writing %s: %w; and these could not be put back: %w", f.path, err, stuck)
			}
			return fmt.Errorf("nothing was changed: writing %s: %w", f.path, err)
		}
	}
	return nil
}

func (f *file) unchanged() error {
	now, err := os.ReadFile(f.real)
	switch {
	case f.create && errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && (f.create || string(now) != f.text):
		return errors.New("something else has just changed it")
	}
	return err
}

// stage writes text beside the file, under a name that Terraform ignores.
func stage(f *file, text string) (string, error) {
	staged, err := os.CreateTemp(filepath.Dir(f.real), ".multidisk-adopt-*")
	if err != nil {
		return "", err
	}
	_, err = staged.WriteString(text)
	return staged.Name(), errors.Join(err, staged.Chmod(f.mode), staged.Sync(), staged.Close())
}
