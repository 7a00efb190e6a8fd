// Package release turns a checkout into reproducible archives: the provider for
// each platform, and the source with its dependencies.
package release

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/tools/mirror"
)

// fileTime is the time of every file in an archive: the earliest that zip can hold.
var fileTime = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

// pinnedEnv overrides the builder's settings that would change the binary.
var pinnedEnv = []string{
	"CGO_ENABLED=0", "GOFLAGS=-buildvcs=false", "GOWORK=off", "GOFIPS140=off",
	"GOAMD64=v1", "GOARM64=v8.0", "GOARM=6", "GO386=sse2",
}

// Platforms splits a list such as "linux_amd64 darwin_arm64", and refuses what Go cannot build for.
func Platforms(ctx context.Context, list string) ([]string, error) {
	known, err := run(ctx, "", nil, "go", "tool", "dist", "list")
	if err != nil {
		return nil, err
	}
	names := strings.Fields(strings.ReplaceAll(string(known), "/", "_"))
	platforms := slices.Compact(slices.Sorted(strings.FieldsSeq(list)))
	if len(platforms) == 0 || slices.ContainsFunc(platforms, func(p string) bool { return !slices.Contains(names, p) }) {
		return nil, fmt.Errorf("PLATFORMS %q must be OS_ARCH pairs from `go tool dist list` with spaces between, such as \"linux_amd64 darwin_arm64\"", list)
	}
	return platforms, nil
}

// Build compiles the checkout at source for a platform, and returns the path of its archive in out.
func Build(ctx context.Context, source, out string, r mirror.Release, platform string) (string, error) {
	name := r.Program() + "_v" + r.Version
	if strings.HasPrefix(platform, "windows_") {
		name += ".exe"
	}
	binary := filepath.Join(out, platform, name)
	if err := compile(ctx, source, r, platform, "build", "-o", binary); err != nil {
		return "", err
	}

	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	if err := addFile(archive, "LICENSE.txt", filepath.Join(source, "LICENSE"), 0o644); err != nil {
		return "", err
	}
	if err := addFile(archive, name, binary, 0o755); err != nil {
		return "", err
	}
	if err := archive.Close(); err != nil {
		return "", err
	}
	path := filepath.Join(out, platform+".zip")
	return path, os.WriteFile(path, data.Bytes(), 0o644)
}

// InstallCommand puts the provider where `go install` puts commands, and returns its path.
func InstallCommand(ctx context.Context, source string, r mirror.Release, platform string) (string, error) {
	if err := compile(ctx, source, r, platform, "install"); err != nil {
		return "", err
	}
	target, err := run(ctx, source, pinnedEnv, "go", "list", "-f", "{{.Target}}", ".")
	return strings.TrimSpace(string(target)), err
}

func compile(ctx context.Context, source string, r mirror.Release, platform string, args ...string) error {
	goos, goarch, _ := strings.Cut(platform, "_")
	ldflags := fmt.Sprintf("-ldflags=-s -w -buildid= -X main.version=%s -X main.address=%s", r.Version, r.Address)
	env := append([]string{"GOOS=" + goos, "GOARCH=" + goarch}, pinnedEnv...)
	if _, err := run(ctx, source, env, "go", append(args, "-trimpath", ldflags, ".")...); err != nil {
		return fmt.Errorf("building for %s: %w", platform, err)
	}
	return nil
}

func addFile(archive *zip.Writer, name, path string, mode fs.FileMode) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: fileTime}
	header.SetMode(mode)
	w, err := archive.CreateHeader(header)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// run returns a program's output. An error holds what it complained of.
func run(ctx context.Context, dir string, env []string, program string, args ...string) ([]byte, error) {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &complaint
	cmd.Env = append(cmd.Environ(), env...)
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", program, args[0], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return output, nil
}
