package provider

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

func TestSchemaIsValid(t *testing.T) {
	if err := New().(*lifecycle.Server).Provider().InternalValidate(); err != nil {
		t.Fatal(err)
	}
}

func TestDependenciesRunOneWay(t *testing.T) {
	const module = "github.com/multidisk/terraform-provider-multidisk/"
	clouds := []string{module + "openstack", module + "opennebula", module + "outscale"}
	for pattern, forbidden := range map[string][]string{
		"..":                         {module + "internal/testkit/sim"},
		"../shared/...":              append([]string{"github.com/hashicorp/", module + "internal"}, clouds...),
		"../internal/plugin/tfdisk":  clouds,
		"../openstack":               clouds[1:],
		"../opennebula":              {clouds[0], clouds[2]},
		"../outscale":                clouds[:2],
		"../openstack/internal/...":  {"github.com/hashicorp/terraform-plugin-sdk"},
		"../opennebula/internal/...": {"github.com/hashicorp/terraform-plugin-sdk"},
		"../outscale/internal/...":   {"github.com/hashicorp/terraform-plugin-sdk"},
	} {
		output, err := exec.Command("go", "list", "-deps", pattern).Output()
		if err != nil {
			t.Fatalf("go list %s: %v", pattern, err)
		}
		for _, dependency := range strings.Fields(string(output)) {
			for _, prefix := range forbidden {
				if strings.HasPrefix(dependency, prefix) {
					t.Errorf("%s depends on %s", pattern, dependency)
				}
			}
		}
	}
}
