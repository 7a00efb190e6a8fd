package main

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const host = runtime.GOOS + "_" + runtime.GOARCH

// binaries returns the Terraforms to test with, and skips the test without them.
func binaries(t *testing.T) []string {
	t.Helper()
	list := filepath.SplitList(os.Getenv("MULTIDISK_RELEASE_TERRAFORMS"))
	if len(list) == 0 {
		t.Skip("builds releases, which is slow; run `make test-release`")
	}
	return list
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(data)
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// checkout is a copy of the source, and a user who has Go's caches and no network.
type checkout struct {
	t         *testing.T
	dir, home string
	env       []string
}

// clone copies the last commit to a path with a space in it.
func clone(t *testing.T) checkout {
	t.Helper()
	root, err := filepath.Abs("../../../..")
	check(t, err)
	c := checkout{t: t, dir: filepath.Join(t.TempDir(), "the clone"), home: filepath.Join(t.TempDir(), "my home")}
	succeed(t, exec.Command("git", "clone", "--quiet", (&url.URL{Scheme: "file", Path: root}).String(), c.dir))
	goEnv := strings.Split(succeed(t, exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOROOT")), "\n")
	c.env = []string{
		"PATH=" + filepath.Join(goEnv[2], "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + c.home, "GOCACHE=" + goEnv[0], "GOMODCACHE=" + goEnv[1], "GOPROXY=off",
	}
	// Go's telemetry would go on writing to the home folder while it is deleted.
	c.run("go", "telemetry", "off")
	return c
}

func (c checkout) run(program string, args ...string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), program, args...)
	cmd.Dir, cmd.Env = c.dir, c.env
	return succeed(c.t, cmd)
}

func (c checkout) delete() { check(c.t, os.RemoveAll(c.dir)) }
