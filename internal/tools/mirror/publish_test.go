package mirror

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const (
	address = "example.test/team/multidisk"
	prefix  = "terraform-provider-multidisk_"
)

// fixture is a mirror that has version 1.0.0 for linux_amd64.
type fixture struct {
	*testing.T
	ctx  context.Context
	root string
	key  *Key
}

func newFixture(t *testing.T, key *Key) *fixture {
	f := &fixture{t, t.Context(), filepath.Join(t.TempDir(), "a mirror"), key}
	f.check(f.publish("1.0.0", "linux_amd64=one"))
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.root, address, name) }

// publish takes builds written as PLATFORM=CONTENTS.
func (f *fixture) publish(version string, builds ...string) error {
	r, err := NewRelease(address, version)
	f.check(err)
	archives := map[string]string{}
	for _, build := range builds {
		platform, contents, _ := strings.Cut(build, "=")
		archives[platform] = filepath.Join(f.TempDir(), "build.zip")
		f.writeZip(archives[platform], contents)
	}
	_, err = Publish(f.ctx, f.root, r, archives, f.key)
	return err
}

func (f *fixture) writeZip(path, contents string) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	w, err := archive.Create("provider")
	f.check(err)
	fmt.Fprint(w, contents)
	f.check(archive.Close())
	f.check(os.WriteFile(path, data.Bytes(), 0o600))
}

// files returns every file under the root, by its base name.
func (f *fixture) files() map[string]string {
	files := map[string]string{}
	f.check(filepath.WalkDir(f.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[entry.Name()] = string(data)
		return err
	}))
	return files
}

func TestAddingAPlatformOrAVersionKeepsTheRest(t *testing.T) {
	f := newFixture(t, nil)
	f.check(f.publish("1.0.0", "darwin_arm64=two"))
	f.check(f.publish("1.1.0", "linux_amd64=three"))
	files := f.files()

	var versions index
	f.check(json.Unmarshal([]byte(files["index.json"]), &versions))
	if got := slices.Sorted(maps.Keys(versions.Versions)); !slices.Equal(got, []string{"1.0.0", "1.1.0"}) {
		t.Errorf("versions = %v", got)
	}
	var got listing
	f.check(json.Unmarshal([]byte(files["1.0.0.json"]), &got))
	want, sums := map[string]archive{}, ""
	for _, build := range [][2]string{{"darwin_arm64", "two"}, {"linux_amd64", "one"}} {
		name := prefix + "1.0.0_" + build[0] + ".zip"
		h1 := sha256.Sum256(fmt.Appendf(nil, "%x  provider\n", sha256.Sum256([]byte(build[1]))))
		sum := fmt.Sprintf("%x", sha256.Sum256([]byte(files[name])))
		want[build[0]] = archive{name, []string{"h1:" + base64.StdEncoding.EncodeToString(h1[:]), "zh:" + sum}}
		sums += sum + "  " + name + "\n"
	}
	if !reflect.DeepEqual(got.Archives, want) {
		t.Errorf("archives = %v, want %v", got.Archives, want)
	}
	if got := files[prefix+"1.0.0_SHA256SUMS"]; got != sums {
		t.Errorf("SHA256SUMS = %q, want %q", got, sums)
	}
}

func TestARefusedRunWritesNothing(t *testing.T) {
	const zipName = prefix + "1.0.0_linux_amd64.zip"
	for _, tc := range []struct {
		name, build, want string
		prepare           func(*fixture)
	}{
		{"other bytes", "linux_amd64=other", "never changes", func(*fixture) {}},
		{"other bytes for a lost archive", "linux_amd64=other", "never changes", func(f *fixture) { f.check(os.Remove(f.path(zipName))) }},
		{"other bytes for an unlisted archive", "linux_amd64=other", "never changes", func(f *fixture) { f.check(os.Remove(f.path("1.0.0.json"))) }},
		{"altered archive", "linux_arm64=new", "no longer matches", func(f *fixture) { f.writeZip(f.path(zipName), "altered") }},
		{"damaged index", "linux_arm64=new", "index.json is damaged", func(f *fixture) { f.check(os.WriteFile(f.path("index.json"), []byte("{"), 0o600)) }},
		{"signed version and no key", "linux_arm64=new", "needs SIGNING_KEY", func(f *fixture) { f.key = nil }},
		{"another run", "linux_arm64=new", "another run", func(f *fixture) { f.check(os.Mkdir(filepath.Join(f.root, stagingName), 0o700)) }},
		{"interrupt", "linux_arm64=new", "nothing was published", func(f *fixture) {
			ctx, cancel := context.WithCancel(f.ctx)
			cancel()
			f.ctx = ctx
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newFixture(t, &Key{newEntity(t)})
			tc.prepare(f)
			before := f.files()
			wantError(t, f.publish("1.0.0", "darwin_arm64=new", tc.build), tc.want)
			if !maps.Equal(before, f.files()) {
				t.Error("the mirror changed")
			}
		})
	}
}

func TestTheSameBytesChangeNothingAndFinishAKilledRun(t *testing.T) {
	order := []string{prefix + "1.0.0_linux_amd64.zip", prefix + "1.0.0_SHA256SUMS", "1.0.0.json", "index.json"}
	for renamed := range len(order) + 1 {
		f := newFixture(t, nil)
		want := f.files()
		for _, name := range order[renamed:] {
			f.check(os.Remove(f.path(name)))
		}
		r, err := NewRelease(address, "1.0.0")
		f.check(err)
		build := filepath.Join(t.TempDir(), "build.zip")
		f.writeZip(build, "one")
		written, err := Publish(f.ctx, f.root, r, map[string]string{"linux_amd64": build}, nil)
		f.check(err)
		if !slices.Equal(written, order[renamed:]) || !maps.Equal(want, f.files()) {
			t.Errorf("with %v in place, wrote %v", order[:renamed], written)
		}
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}
