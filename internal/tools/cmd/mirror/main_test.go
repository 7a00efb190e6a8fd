package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABadSettingIsNamedAndNothingIsWritten(t *testing.T) {
	for name, values := range map[string][]string{
		"MIRROR_DIR":  {""},
		"VERSION":     {"", "v1.0.0", "1.0", "01.0.0", "1.0.0+build", "1.0.0-RC1", "0.0.0", "../1.0.0", "1.0.0 -X a=b"},
		"ADDRESS":     {"multidisk", "team/multidisk", "example.test/../multidisk", "example.test/a b/multidisk", "example.test:8443/team/multidisk", "bücher.test/team/multidisk", "../team/multidisk"},
		"PLATFORMS":   {" ", "linux", "linux/amd64", "linux_amd64,darwin_arm64", "linux_amd64 linux_x86"},
		"MIRROR_URL":  {"http://example.test/", "example.test", "https://me:secret@example.test/"},
		"SIGNING_KEY": {"absent.asc", "main.go"},
	} {
		for _, value := range values {
			t.Run(name+"="+value, func(t *testing.T) {
				root := filepath.Join(t.TempDir(), "mirror")
				for name, good := range map[string]string{"MIRROR_DIR": root, "VERSION": "1.0.0", "PLATFORMS": host, "ADDRESS": "", "MIRROR_URL": "", "SIGNING_KEY": ""} {
					t.Setenv(name, good)
				}
				t.Setenv(name, value)
				if err := publish(t.Context()); err == nil || !strings.HasPrefix(err.Error(), name) {
					t.Errorf("error = %v", err)
				}
				if _, err := os.Stat(root); err == nil {
					t.Error("the mirror was made")
				}
			})
		}
	}
}
