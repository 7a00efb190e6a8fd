// Package mirror owns the layout of a provider mirror: one folder that is both
// a packed filesystem mirror and, behind a static HTTPS server, a network
// mirror. It publishes archives there and never changes a published one.
package mirror

import (
	"fmt"
	"path/filepath"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"
	"golang.org/x/mod/semver"
)

// Release is one version of a provider.
type Release struct {
	Address tfaddr.Provider
	Version string
}

// NewRelease accepts an address and a version that both kinds of mirror can serve.
func NewRelease(address, version string) (Release, error) {
	if err := tfaddr.ValidateProviderAddress(address); err != nil {
		return Release{}, fmt.Errorf("ADDRESS %q is not HOST/NAMESPACE/TYPE: %w", address, err)
	}
	provider := tfaddr.MustParseProviderSource(address)
	// Terraform cannot put a port in a network mirror's path, and the two kinds
	// of mirror spell an international name differently.
	if host := provider.Hostname; strings.Contains(host.String(), ":") || host.String() != host.ForDisplay() {
		return Release{}, fmt.Errorf("ADDRESS %q needs an ASCII host name without a port", address)
	}
	return Release{provider, version}, CheckVersion(version)
}

// CheckVersion refuses a version that Terraform could not select from a mirror.
// It lowers the case of file names, ignores build metadata, and takes 0.0.0 for no version.
func CheckVersion(version string) error {
	if semver.Canonical("v"+version) != "v"+strings.ToLower(version) || version == "0.0.0" {
		return fmt.Errorf("VERSION %q must look like 1.2.3 or 1.2.3-rc.1: lower case, not 0.0.0, with no leading v and no +build", version)
	}
	return nil
}

// Program is the name that Terraform expects the provider's files to start with.
func (r Release) Program() string { return "terraform-provider-" + r.Address.Type }

// Folder is where the provider's files are in the mirror at root.
func (r Release) Folder(root string) string {
	return filepath.Join(root, filepath.FromSlash(r.Address.String()))
}

func (r Release) archiveName(platform string) string {
	return r.Program() + "_" + r.Version + "_" + platform + ".zip"
}

func (r Release) sumsName() string      { return r.Program() + "_" + r.Version + "_SHA256SUMS" }
func (r Release) signatureName() string { return r.sumsName() + ".sig" }
func (r Release) listingName() string   { return r.Version + ".json" }

const indexName = "index.json"
