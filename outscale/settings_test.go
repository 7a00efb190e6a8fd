package outscale

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ctyjson "github.com/hashicorp/go-cty/cty/json"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

func TestEverySettingReachesTheProfile(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OSC_") {
			t.Setenv(name, "")
		}
	}
	file := filepath.Join(t.TempDir(), "profiles.json")
	if err := os.WriteFile(file, []byte(`{"p": {"access_key": "fileA", "secret_key": "fileS", "endpoints": {"api": "file"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	const older = `, "region": "outer", "endpoints": [{"api": "old"}], "x509_cert_path": "c1", "x509_key_path": "k1"`
	for block, want := range map[string]string{
		``: "fileA fileS eu-west-2 file   false",
		`, "access_key_id": "A", "secret_key_id": "S", "insecure": true` + older:                                                     "A S outer old c1 k1 true",
		older + `, "api": [{"endpoint": "new", "region": "inner", "x509_cert_path": "c2", "x509_key_path": "k2", "insecure": true}]`: "fileA fileS inner new c2 k2 true",
	} {
		value, err := ctyjson.Unmarshal(fmt.Appendf(nil, `{"config_file": %q, "profile": "p"%s}`, file, block), settingsSchema().CoreConfigSchema().ImpliedType())
		if err != nil {
			t.Fatal(err)
		}
		p, err := profileOf(attr.ObjectOf(value))
		if got := fmt.Sprintln(p.AccessKey, p.SecretKey, p.Region, p.Endpoints.API, p.X509ClientCert, p.X509ClientKey, p.Insecure); err != nil || got != want+"\n" {
			t.Errorf("%s: got %q and %v, want %q", block, got, err, want)
		}
	}
}
