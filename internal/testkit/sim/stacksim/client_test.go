package stacksim

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/snapshots"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/attachinterfaces"
	novaflavors "github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/instanceactions"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/secgroups"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/tags"
	glance "github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/attributestags"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// got unwraps a result whose error would be a fault of the simulator's.
func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func member() gophercloud.AuthOptions {
	return gophercloud.AuthOptions{Username: User, Password: Password, DomainName: "Default", TenantName: Project}
}

func (w *world) logIn(auth gophercloud.AuthOptions) (*gophercloud.ProviderClient, error) {
	server := httptest.NewServer(w.Cloud)
	w.Cleanup(server.Close)
	auth.IdentityEndpoint = w.Env(server.URL)["OS_AUTH_URL"]
	return openstack.AuthenticatedClient(w.Context(), auth)
}

func (w *world) pages(pager pagination.Pager) pagination.Page {
	return got(pager.AllPages(w.Context()))
}

func TestLogins(t *testing.T) {
	type auth = gophercloud.AuthOptions
	for _, test := range []struct {
		name            string
		edit            func(*world, *auth)
		status, servers int
	}{
		{"password", func(*world, *auth) {}, 0, 1},
		{"another project", func(_ *world, a *auth) { a.TenantName = OtherProject }, 0, 0},
		{"token", func(w *world, a *auth) { *a = auth{TokenID: w.token} }, 0, 1},
		{"token with a scope", func(w *world, a *auth) {
			*a = auth{TokenID: w.token, Scope: &gophercloud.AuthScope{ProjectID: ProjectID}}
		}, 0, 1},
		{"credential by id", func(_ *world, a *auth) {
			*a = auth{ApplicationCredentialID: CredentialID, ApplicationCredentialSecret: CredentialSecret}
		}, 0, 1},
		{"credential by name", func(_ *world, a *auth) {
			*a = auth{ApplicationCredentialName: CredentialName, ApplicationCredentialSecret: CredentialSecret, UserID: UserID}
		}, 0, 1},
		{"wrong secret", func(_ *world, a *auth) {
			*a = auth{ApplicationCredentialID: CredentialID, ApplicationCredentialSecret: "no"}
		}, 401, 0},
		{"wrong password", func(_ *world, a *auth) { a.Password = "no" }, 401, 0},
		{"wrong domain", func(_ *world, a *auth) { a.DomainName = "no" }, 401, 0},
		{"project without a role", func(_ *world, a *auth) { a.TenantName = Admin }, 401, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, Options{})
			w.s = w.SeedVMs(1)[0]
			options := member()
			test.edit(w, &options)
			provider, err := w.logIn(options)
			if test.status != 0 {
				w.equal(gophercloud.ResponseCodeIs(err, test.status), true)
				return
			}
			w.must(err)
			compute := got(openstack.NewComputeV2(provider, gophercloud.EndpointOpts{}))
			w.equal(len(got(servers.ExtractServers(w.pages(servers.List(compute, nil))))), test.servers)
			w.equal(gophercloud.ResponseCodeIs(servers.Get(t.Context(), compute, w.s).Err, http.StatusNotFound), test.servers == 0)
		})
	}
}

func TestRegionsHoldTheirOwnObjects(t *testing.T) {
	w := newWorld(t, Options{Regions: []string{Region, "RegionTwo"}})
	w.SeedVMs(1)
	provider := got(w.logIn(member()))
	for region, want := range map[string]int{Region: 3, "RegionTwo": 0} {
		storage := got(openstack.NewBlockStorageV3(provider, gophercloud.EndpointOpts{Region: region}))
		w.equal(len(got(volumes.ExtractVolumes(w.pages(volumes.List(storage, nil))))), want)
	}
}

func TestCatalogFollowsTheOptions(t *testing.T) {
	w := newWorld(t, Options{VolumeCatalog: []VolumeEndpoint{{"volumev2", "v2"}, {"block-storage", ""}}})
	entries := w.catalog("", ProjectID)[:2]
	w.equal(column(entries, "type"), "[volumev2 block-storage]")
	w.equal(each(entries, func(d doc) any { return d["endpoints"].([]doc)[0]["url"] }), "[/volume/v2/"+ProjectID+" /volume]")
	w.equal(column(w.start("GET /volume/").docs("versions"), "id"), "[v2.0 v3.0]")
}

func TestListsFilterAndPage(t *testing.T) {
	w := newWorld(t, Options{PageSize: 2})
	for _, name := range []string{"a", "ab", "b", "c"} {
		w.newVolume(`"size": 1, "name": "` + name + `", "metadata": {"k": "` + name[:1] + `"}`)
		w.newServer(`"name": "` + name + `", "tags": ["` + name[:1] + `"]`)
	}
	for _, test := range []struct{ request, key, want string }{
		{cinder + "/volumes", "volumes", "[c b] more"},
		{cinder + "/volumes/detail?name=a", "volumes", "[a]"},
		{cinder + "/volumes?metadata=%7B'k':'a'%7D", "volumes", "[ab a] more"},
		{cinder + "/volumes?id=unknown-filter&limit=1", "volumes", "[c] more"},
		{cinder + "/volumes?marker={v}&sort=created_at:asc", "volumes", "[]"},
		{nova + "/servers/detail?name=a", "servers", "[ab a] more"},
		{nova + "/servers?name=%5Ea$", "servers", "[a]"},
		{nova + "/servers?tags=b @2.26", "servers", "[b]"},
		{nova + "/servers?uuid={s}", "servers", "[c b] more"},
		{neutron + "/networks?router:external=True", "networks", "[public]"},
	} {
		body := w.start("GET " + test.request)
		view := fmt.Sprint(column(body.docs(test.key), "name"))
		if body.has(test.key + "_links") {
			view += " more"
		}
		w.equal(test.request+" "+view, test.request+" "+test.want)
	}
	w.Core().Inject(sim.Rule{Fault: sim.EmptyList})
	w.equal(w.start("GET "+nova+"/servers/detail"), "map[servers:[]]")
}

func TestGophercloudReadsEveryService(t *testing.T) {
	w, ctx := newWorld(t, Options{PageSize: 1}), t.Context()
	provider, where := got(w.logIn(member())), gophercloud.EndpointOpts{Region: Region}
	compute, storage := got(openstack.NewComputeV2(provider, where)), got(openstack.NewBlockStorageV3(provider, where))
	network, image := got(openstack.NewNetworkV2(provider, where)), got(openstack.NewImageV2(provider, where))
	compute.Microversion = "2.52"

	w.equal(len(got(glance.ExtractImages(w.pages(glance.List(image, nil))))), 2)
	w.equal(len(got(novaflavors.ExtractFlavors(w.pages(novaflavors.ListDetail(compute, nil))))), 3)
	w.equal(got(networks.ExtractNetworks(w.pages(networks.List(network, networks.ListOpts{Name: "private"}))))[0].ID, PrivateNetworkID)

	w.s = got(servers.Create(ctx, compute, servers.CreateOpts{
		Name: "db", FlavorRef: "1", UserData: []byte("#!/bin/sh"), Tags: []string{"a"}, SecurityGroups: []string{SecurityGroup},
		Networks:    []servers.Network{{UUID: PrivateNetworkID, FixedIP: "198.51.100.77"}},
		Personality: servers.Personality{{Path: "/a", Contents: []byte("b")}},
		BlockDevice: []servers.BlockDevice{{SourceType: servers.SourceImage, DestinationType: servers.DestinationVolume, UUID: ImageID, VolumeSize: 2}},
	}, servers.SchedulerHintOpts{Group: ServerGroupID}).Extract()).ID
	w.Core().Settle()
	w.equal(doc(w.CreateBody(w.s)).doc("server")["user_data"], "IyEvYmluL3No")
	w.must(secgroups.AddServer(ctx, compute, w.s, "default").ExtractErr())
	w.must(secgroups.RemoveServer(ctx, compute, w.s, SecurityGroup).ExtractErr())
	w.must(servers.ChangeAdminPassword(ctx, compute, w.s, "secret").ExtractErr())
	got(tags.ReplaceAll(ctx, compute, w.s, tags.ReplaceAllOpts{Tags: []string{"c", "b"}}).Extract())
	got(servers.UpdateMetadata(ctx, compute, w.s, servers.MetadataOpts{"k": "v", "old": "v"}).Extract())
	w.must(servers.DeleteMetadatum(ctx, compute, w.s, "old").ExtractErr())
	got(servers.Update(ctx, compute, w.s, servers.UpdateOpts{Name: "renamed"}).Extract())
	server := got(servers.Get(ctx, compute, w.s).Extract())
	w.equal([]any{server.Name, server.Status, *server.Tags, server.Metadata, server.SecurityGroups}, "[renamed ACTIVE [b c] map[k:v] [map[name:default]]]")
	w.equal(got(instanceactions.ExtractInstanceActions(w.pages(instanceactions.List(compute, w.s, nil))))[0].Action, "changePassword")

	w.v = server.AttachedVolumes[0].ID
	w.equal(got(volumes.Get(ctx, storage, w.v).Extract()).Attachments[0].ServerID, w.s)
	got(snapshots.Create(ctx, storage, snapshots.CreateOpts{VolumeID: w.v, Force: true, Name: "s"}).Extract())
	w.equal(got(snapshots.ExtractSnapshots(w.pages(snapshots.List(storage, snapshots.ListOpts{VolumeID: w.v}))))[0].Size, 2)

	port := got(ports.ExtractPorts(w.pages(ports.List(network, ports.ListOpts{DeviceID: w.s}))))[0]
	ip := got(floatingips.Create(ctx, network, floatingips.CreateOpts{FloatingNetworkID: PublicNetworkID, PortID: port.ID}).Extract())
	got(attributestags.ReplaceAll(ctx, network, "floatingips", ip.ID, attributestags.ReplaceAllOpts{Tags: []string{"t"}}).Extract())
	found := got(floatingips.ExtractFloatingIPs(w.pages(floatingips.List(network, floatingips.ListOpts{FloatingIP: ip.FloatingIP, Tags: "t"}))))
	w.equal(found[0].FixedIP, "198.51.100.77")
	w.must(attachinterfaces.Delete(ctx, compute, w.s, port.ID).ExtractErr())
	w.Core().Settle()
	w.equal(got(floatingips.Get(ctx, network, ip.ID).Extract()).PortID, "")
}
