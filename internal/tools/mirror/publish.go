package mirror

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/sumdb/dirhash"
)

// errPublished means that the mirror holds other bytes for a version and platform.
var errPublished = errors.New("a published version never changes, because lock files hold its hashes; choose a new VERSION")

// index and listing are the two documents of the network mirror protocol.
type (
	index struct {
		Versions map[string]struct{} `json:"versions"`
	}
	listing struct {
		Archives map[string]archive `json:"archives"`
	}
	archive struct {
		URL    string   `json:"url"`
		Hashes []string `json:"hashes"`
	}
)

// Publish adds archives, the paths of zip files by platform, to the mirror at
// root, and returns the names of the files that it wrote. key may be nil.
func Publish(ctx context.Context, root string, r Release, archives map[string]string, key *Key) ([]string, error) {
	tx, err := begin(root, r.Folder(root))
	if err != nil {
		return nil, err
	}
	defer tx.close()

	versions := index{Versions: map[string]struct{}{}}
	list := listing{Archives: map[string]archive{}}
	if err := errors.Join(tx.readJSON(indexName, &versions), tx.readJSON(r.listingName(), &list)); err != nil {
		return nil, err
	}
	if versions.Versions == nil || list.Archives == nil {
		return nil, fmt.Errorf("%s or %s in %s holds null in place of its entries", indexName, r.listingName(), tx.folder)
	}

	// Each file is staged, and so appears, before any file that refers to it.
	sums, err := stageArchives(tx, r, archives, list)
	if err != nil {
		return nil, err
	}
	if err := stageSums(tx, r, sums, key); err != nil {
		return nil, err
	}
	versions.Versions[r.Version] = struct{}{}
	if err := errors.Join(tx.stageJSON(r.listingName(), list), tx.stageJSON(indexName, versions)); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("interrupted, and nothing was published: %w", err)
	}
	return tx.staged, tx.commit()
}

// stageArchives adds the new archives to list, and returns the version's
// SHA256SUMS. It checks the old ones too, so that a damaged one is never signed.
func stageArchives(tx *transaction, r Release, archives map[string]string, list listing) ([]byte, error) {
	paths := map[string]string{}
	for platform := range list.Archives {
		paths[platform] = filepath.Join(tx.folder, r.archiveName(platform))
	}
	maps.Copy(paths, archives)

	var sums bytes.Buffer
	for _, platform := range slices.Sorted(maps.Keys(paths)) {
		name, path := r.archiveName(platform), paths[platform]
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("reading the archive for %s: %w", platform, err)
		}
		h1, err := dirhash.HashZip(path, dirhash.Hash1)
		if err != nil {
			return nil, fmt.Errorf("hashing %s: %w", path, err)
		}
		sum := fmt.Sprintf("%x", sha256.Sum256(data))
		entry := archive{URL: name, Hashes: []string{h1, "zh:" + sum}}
		old, listed := list.Archives[platform]
		differs := listed && slices.ContainsFunc(old.Hashes, func(hash string) bool { return !slices.Contains(entry.Hashes, hash) })

		if _, isNew := archives[platform]; isNew {
			// A filesystem mirror serves an archive whether or not it is listed.
			present, err := tx.read(name)
			if err != nil {
				return nil, err
			}
			if differs || present != nil && !bytes.Equal(present, data) {
				return nil, fmt.Errorf("%s already has version %s for %s, with other contents: %w", tx.folder, r.Version, platform, errPublished)
			}
			if err := tx.stage(name, data); err != nil {
				return nil, err
			}
		} else if differs {
			return nil, fmt.Errorf("%s no longer matches its hashes in %s; restore it from a backup", path, r.listingName())
		}
		list.Archives[platform] = entry
		fmt.Fprintf(&sums, "%s  %s\n", sum, name)
	}
	return sums.Bytes(), nil
}

func stageSums(tx *transaction, r Release, sums []byte, key *Key) error {
	if err := tx.stage(r.sumsName(), sums); err != nil {
		return err
	}
	signature, err := tx.read(r.signatureName())
	switch {
	case err != nil:
		return err
	case key == nil && signature != nil && slices.Contains(tx.staged, r.sumsName()):
		return fmt.Errorf("version %s is signed, so adding to it needs SIGNING_KEY", r.Version)
	case key == nil || key.signed(sums, signature):
		// A signature holds the time, so a good one is kept for a rerun to change nothing.
		return nil
	}
	if signature, err = key.sign(sums); err != nil {
		return err
	}
	return tx.stage(r.signatureName(), signature)
}

// read returns a published file, or nil if there is none.
func (tx *transaction) read(name string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(tx.folder, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (tx *transaction) readJSON(name string, document any) error {
	data, err := tx.read(name)
	if err != nil || data == nil {
		return err
	}
	if err := json.Unmarshal(data, document); err != nil {
		return fmt.Errorf("%s is damaged: %w", filepath.Join(tx.folder, name), err)
	}
	return nil
}

func (tx *transaction) stageJSON(name string, document any) error {
	data, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return tx.stage(name, append(data, '\n'))
}
