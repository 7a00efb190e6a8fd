// Package tfcli runs the real Terraform, or OpenTofu, on a local build of the
// provider, for the tests and the demo.
package tfcli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

// PinnedVersion is the Terraform that is installed when PATH has none.
const PinnedVersion = "1.11.4"

// Variable names the environment variable that chooses the binary.
const Variable = "MULTIDISK_TERRAFORM"

// Find returns the binary that $MULTIDISK_TERRAFORM names, or else terraform or tofu from PATH.
func Find() (string, error) {
	if chosen := os.Getenv(Variable); chosen != "" {
		return exec.LookPath(chosen)
	}
	for _, name := range []string{"terraform", "tofu"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("neither terraform nor tofu is on PATH, and %s is not set; `make test` and `make demo` install one", Variable)
}

// Ensure is Find, except that it installs the pinned Terraform into dir if there is none.
func Ensure(ctx context.Context, dir string) (string, error) {
	if path, err := Find(); err == nil || os.Getenv(Variable) != "" {
		return path, err
	}
	dir, err := filepath.Abs(filepath.Join(dir, "terraform-"+PinnedVersion))
	if err != nil {
		return "", err
	}
	if path, err := exec.LookPath(filepath.Join(dir, "terraform")); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	release := releases.ExactVersion{Product: product.Terraform, Version: version.Must(version.NewVersion(PinnedVersion)), InstallDir: dir}
	path, err := release.Install(ctx)
	if err != nil {
		return "", fmt.Errorf("neither terraform nor tofu is on PATH, and installing Terraform %s failed: %w", PinnedVersion, err)
	}
	return path, nil
}
