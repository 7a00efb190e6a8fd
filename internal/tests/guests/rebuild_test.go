package guests_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/imagedata"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/guest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func TestRebuildKeepsTheDataDisk(t *testing.T) {
	e := guest.NewEnv(t)
	disks := []disk{{"boot", 1, ""}, {"a", 1, ""}}
	config := server(e, disks, acctest.Block("disk_policy", `on_boot_change = "rebuild"; on_discard = "delete"`))
	g := guest.Boot(e, config)
	id, boot := serverID(e), volumeID(e, "boot")
	file := g.Write(volumeID(e, "a"))
	old := g.Write(boot)

	e.Converge(strings.Replace(config, stacksim.ImageID, copyOfImage(e), 1))
	if serverID(e) != id || volumeID(e, "boot") != boot {
		t.Fatalf("server %s on volume %s is now %s on %s", id, boot, serverID(e), volumeID(e, "boot"))
	}
	g = guest.Connect(t, id)
	g.Verify(file)
	g.Write(boot) // which mounts it
	if strings.Contains(g.Run("ls /mnt/"+boot), old.Name) {
		t.Error("the boot volume still has its old file")
	}
}

// copyOfImage gives the lab, which has one image, a second for the length of the test.
func copyOfImage(e *acctest.Env) string {
	ctx := context.Background() // the test's has ended by the time of a clean-up
	client, err := openstack.AuthenticatedClient(ctx, gophercloud.AuthOptions{
		IdentityEndpoint: e.Env["OS_AUTH_URL"], Username: e.Env["OS_USERNAME"], Password: e.Env["OS_PASSWORD"],
		TenantName: e.Env["OS_PROJECT_NAME"], DomainName: e.Env["OS_USER_DOMAIN_NAME"],
	})
	e.Must(err)
	glance, err := openstack.NewImageV2(client, gophercloud.EndpointOpts{Region: e.Env["OS_REGION_NAME"]})
	e.Must(err)
	original, err := images.Get(ctx, glance, stacksim.ImageID).Extract()
	e.Must(err)
	properties := map[string]string{}
	for name, value := range original.Properties {
		if strings.HasPrefix(name, "hw_") {
			properties[name] = fmt.Sprint(value)
		}
	}
	made, err := images.Create(ctx, glance, images.CreateOpts{
		Name: e.VMName, DiskFormat: original.DiskFormat, ContainerFormat: original.ContainerFormat, Properties: properties,
	}).Extract()
	e.Must(err)
	e.Cleanup(func() { e.Must(images.Delete(ctx, glance, made.ID).Err) })
	data, err := imagedata.Download(ctx, glance, original.ID).Extract()
	e.Must(err)
	defer data.Close()
	e.Must(imagedata.Upload(ctx, glance, made.ID, data).Err)
	return made.ID
}
