package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/snapshots"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
	"github.com/multidisk/terraform-provider-multidisk/provider"
)

var (
	importLine = regexp.MustCompile(`(?m)^terraform import (\S+) (\S+)$`)
	hexDigits  = regexp.MustCompile(`\b[0-9a-f]+\b`)
)

// A cloud's examples refer to each other, so they run as one configuration.
func TestReferenceExamplesApplyAndImport(t *testing.T) {
	t.Parallel()
	for _, cloud := range acctest.Clouds {
		t.Run(cloud.Name, func(t *testing.T) {
			e := acctest.Simulated(t, cloud, cloud.NewSim())
			examples := func(all []page) (text string) {
				for _, p := range all {
					example := p.blocks("terraform")[0].text
					e.Contains(example, `"`+p.name()+`"`)
					text += example
				}
				return text
			}
			resourcePages := pages(t, "website/docs/resources/"+cloud.Name+"_*.md")
			resources, sources := examples(resourcePages), examples(pages(t, "website/docs/data-sources/"+cloud.Name+"_*.md"))
			if cloud == acctest.OpenStack {
				port, err := ports.Create(t.Context(), service(e, openstack.NewNetworkV2), ports.CreateOpts{NetworkID: stacksim.PrivateNetworkID}).Extract()
				e.Must(err)
				e.Env["TF_VAR_port_id"] = port.ID
			}
			e.Apply(resources)
			if cloud == acctest.OpenStack {
				nightly := snapshots.CreateOpts{Name: "nightly", VolumeID: e.Truth.Disks()[0].ID, Force: true}
				e.Must(snapshots.Create(t.Context(), service(e, openstack.NewBlockStorageV3), nightly).Err)
			}
			e.Write(resources + sources)
			e.EmptyPlan()

			var imports [][]string
			for _, p := range resourcePages {
				shown := importLine.FindStringSubmatch(p.text)
				id := e.State(shown[1]).Get("id").String()
				if hexDigits.ReplaceAllString(shown[2], "0") != hexDigits.ReplaceAllString(id, "0") {
					t.Errorf("%s imports %s as %q, and its id is %q", p.path, shown[1], shown[2], id)
				}
				imports = append(imports, []string{"import", shown[1], id})
			}
			e.Must(os.Remove(filepath.Join(e.Dir, "terraform.tfstate")))
			e.Write(resources)
			for _, command := range imports {
				e.Terraform(command...)
			}
			for address, action := range e.Succeed("plan").Actions {
				if action != "update" {
					t.Errorf("importing %s plans to %s it", address, action)
				}
			}
		})
	}
}

// service connects to the OpenStack simulator, to make what upstream's resources would.
func service(e *acctest.Env, open func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error)) *gophercloud.ServiceClient {
	login, err := openstack.AuthenticatedClient(e.Context(), gophercloud.AuthOptions{
		IdentityEndpoint: e.Env["OS_AUTH_URL"], UserID: stacksim.UserID, Password: stacksim.Password, TenantID: stacksim.ProjectID,
	})
	e.Must(err)
	client, err := open(login, gophercloud.EndpointOpts{})
	e.Must(err)
	return client
}

func TestEverythingInTheSchemaIsDescribedAndHasAPage(t *testing.T) {
	var check func(path string, fields map[string]*schema.Schema)
	check = func(path string, fields map[string]*schema.Schema) {
		for name, field := range fields {
			if strings.TrimSpace(field.Description) == "" {
				t.Errorf("%s.%s has no description", path, name)
			}
			if nested, ok := field.Elem.(*schema.Resource); ok {
				check(path+"."+name, nested.SchemaMap())
			}
		}
	}
	sdk, index := provider.New().(*lifecycle.Server).Provider(), pages(t, "website/docs/index.md")[0]
	check("provider", sdk.Schema)
	for kind, types := range map[string]map[string]*schema.Resource{"resources": sdk.ResourcesMap, "data-sources": sdk.DataSourcesMap} {
		for name, typ := range types {
			path := kind + "/" + name
			if typ.Description == "" {
				t.Errorf("%s has no description", path)
			}
			if !strings.Contains(index.text, "("+path+".md)") {
				t.Errorf("website/templates/index.md.tmpl does not link to %s", path)
			}
			check(path, typ.SchemaMap())
		}
	}
}
