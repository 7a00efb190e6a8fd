package release

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// VendorArchive returns a .tar.gz that holds, under the folder name, the last
// commit of the checkout at source, its dependencies and a list of their licences.
// Taking the commit keeps state files and credentials in the checkout out of it.
func VendorArchive(ctx context.Context, source, name string) ([]byte, error) {
	commit, err := run(ctx, source, nil, "git", "-c", "core.autocrlf=false", "archive", "--format=zip", "HEAD")
	if err != nil {
		return nil, fmt.Errorf("a vendor archive is made from a git checkout: %w", err)
	}
	files, err := zip.NewReader(bytes.NewReader(commit), int64(len(commit)))
	if err != nil {
		return nil, err
	}
	tree, err := os.MkdirTemp("", "multidisk-vendor-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(tree)
	if err := os.CopyFS(tree, files); err != nil {
		return nil, err
	}
	if _, err := run(ctx, tree, pinnedEnv, "go", "mod", "vendor"); err != nil {
		return nil, err
	}
	licences, err := listLicences(os.DirFS(tree))
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(tree, "THIRD_PARTY_LICENSES.md"), []byte(licences), 0o644); err != nil {
		return nil, err
	}
	return tarball(os.DirFS(tree), name)
}

// tarball leaves out all that depends on the builder: times, owners and the umask.
func tarball(tree fs.FS, prefix string) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		header := &tar.Header{Name: path.Join(prefix, name), Size: int64(len(data)), Mode: 0o644, ModTime: fileTime}
		if info.Mode()&0o100 != 0 {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err = archive.Write(data)
		return err
	})
	err = errors.Join(err, archive.Close(), compressed.Close())
	return out.Bytes(), err
}
