package release

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func TestArchivesIgnoreTheBuildersTimesAndUmask(t *testing.T) {
	pack := func(mode os.FileMode, modified time.Time) []byte {
		path := filepath.Join(t.TempDir(), "file")
		var out bytes.Buffer
		archive := zip.NewWriter(&out)
		tar, err := tarball(fstest.MapFS{"file": {Data: []byte("text"), Mode: mode, ModTime: modified}}, "top")
		for _, err := range []error{err, os.WriteFile(path, []byte("text"), mode), os.Chtimes(path, modified, modified), addFile(archive, "file", path, 0o644), archive.Close()} {
			if err != nil {
				t.Fatal(err)
			}
		}
		return append(tar, out.Bytes()...)
	}
	if !bytes.Equal(pack(0o600, time.Unix(1e9, 0)), pack(0o644, time.Unix(2e9, 0))) {
		t.Error("the archives differ")
	}
}

func TestEveryVendoredModuleNeedsALicence(t *testing.T) {
	licence, err := os.ReadFile("../../../LICENSE")
	if err != nil {
		t.Fatal(err)
	}
	tree := fstest.MapFS{
		"vendor/modules.txt":            {Data: []byte("# example.test/unused v1.0.0\n## explicit\n# example.test/a v1.2.0\n## explicit; go 1.20\nexample.test/a\n")},
		"vendor/example.test/a/LICENSE": {Data: licence},
	}
	if got, err := listLicences(tree); err != nil || !strings.HasSuffix(got, "---|\n| example.test/a | v1.2.0 | MPL-2.0 | vendor/example.test/a/LICENSE |\n") {
		t.Errorf("got %q, %v", got, err)
	}
	tree["vendor/example.test/a/LICENSE"].Data = []byte("All rights reserved.")
	if _, err := listLicences(tree); err == nil || !strings.Contains(err.Error(), "example.test/a has no licence") {
		t.Errorf("error = %v", err)
	}
}
