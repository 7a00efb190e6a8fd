package mirror

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// FilesystemConfig returns the CLI configuration that takes the provider from
// the folder root, and every other provider from its registry.
func (r Release) FilesystemConfig(root string) (string, error) {
	root, err := filepath.Abs(root)
	return r.config("filesystem_mirror", "path", filepath.ToSlash(root)), err
}

// NetworkConfig is FilesystemConfig for the folder served at baseURL.
func (r Release) NetworkConfig(baseURL string) (string, error) {
	if u, err := url.Parse(baseURL); err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil {
		return "", fmt.Errorf("MIRROR_URL must be an https:// URL without a user or password")
	}
	// Without the last slash, Terraform drops the last part of the path.
	return r.config("network_mirror", "url", strings.TrimSuffix(baseURL, "/")+"/"), nil
}

func (r Release) config(method, argument, location string) string {
	file := hclwrite.NewEmptyFile()
	installation := file.Body().AppendNewBlock("provider_installation", nil).Body()
	provider := cty.ListVal([]cty.Value{cty.StringVal(r.Address.String())})
	mirror := installation.AppendNewBlock(method, nil).Body()
	mirror.SetAttributeValue(argument, cty.StringVal(location))
	mirror.SetAttributeValue("include", provider)
	installation.AppendNewBlock("direct", nil).Body().SetAttributeValue("exclude", provider)
	return string(file.Bytes())
}
