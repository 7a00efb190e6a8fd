package mirror

import (
	"path/filepath"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func TestAPathStaysTextInTheConfiguration(t *testing.T) {
	r, err := NewRelease(address, "1.0.0-rc.1")
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(t.TempDir(), `a "quoted" mirror`)
	config, err := r.FilesystemConfig(root)
	file, diagnostics := hclsyntax.ParseConfig([]byte(config), "", hcl.InitialPos)
	if err != nil || diagnostics.HasErrors() {
		t.Fatal(err, diagnostics)
	}
	got, _ := file.Body.(*hclsyntax.Body).Blocks[0].Body.Blocks[0].Body.Attributes["path"].Expr.Value(nil)
	if got.AsString() != filepath.ToSlash(root) {
		t.Errorf("path = %#v", got)
	}
}
