package openstack_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const (
	onPrivate = "network {\nname = \"private\"\n}"
	byImageID = `image_id = "` + stacksim.ImageID + `"`
)

// outside makes a request as another tool would, and lets the cloud finish its work.
func (w *world) outside(method, path string, body any) (reply acctest.Value) {
	w.Helper()
	encoded, err := json.Marshal(body)
	w.Must(err)
	if body == nil {
		encoded = nil
	}
	request, recorder := httptest.NewRequest(method, path, strings.NewReader(string(encoded))), httptest.NewRecorder()
	request.Header.Set("X-Auth-Token", w.cloud.Token())
	if strings.HasPrefix(path, "/compute") {
		request.Header.Set("OpenStack-API-Version", "compute 2.36")
	}
	w.cloud.ServeHTTP(recorder, request)
	if recorder.Code >= http.StatusBadRequest {
		w.Fatalf("%s %s: %s", method, path, recorder.Body)
	}
	_ = json.Unmarshal(recorder.Body.Bytes(), &reply.Raw) // some replies are empty
	w.cloud.Core().Settle()
	return reply
}

func (w *world) onServer(method, below string, body any) acctest.Value {
	w.Helper()
	return w.outside(method, "/compute/v2.1/servers/"+w.Get(vm, "id")+below, body)
}

// boot makes a server through Nova's API.
func (w *world) boot(server object) string {
	w.Helper()
	server["name"], server["flavorRef"] = "db", "1"
	return w.outside("POST", "/compute/v2.1/servers", object{"server": server}).Get("server.id").String()
}

func (w *world) importServer(id string) {
	w.Helper()
	result := minitf.Import(w.Context(), w.State, w.Provider, vm, id)
	if w.State = result.State; len(result.Errors) > 0 {
		w.Fatalf("the import fails: %q", result.Errors)
	}
}

// convergeWithoutWrites applies a configuration that only describes what is there.
func (w *world) convergeWithoutWrites(config string) {
	w.Helper()
	w.Intercept = func(_, _ string, _ http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/auth/tokens") {
			w.Errorf("the apply sends %s %s", r.Method, r.URL.Path)
		}
		return false
	}
	w.Converge(config)
	w.Intercept = nil
}

func (w *world) replaces(config string) {
	w.Helper()
	if result := w.Plan(config); result.Actions[vm] != "replace" {
		w.Errorf("got %v %q, want a replacement", result.Actions, result.Errors)
	}
}

// bare renders a server with no image of its own.
func bare(parts ...string) string {
	return hcl(vm, append(parts, `name = "db"`, `flavor_name = "lab.small"`)...)
}

func rootFrom(source, id string) string {
	return block("block_device", `source_type = "`+source+`"`, `uuid = "`+id+`"`, `destination_type = "volume"`, "volume_size = 2", dies)
}

func withImageAndRootVolume(image string) object {
	return object{"imageRef": stacksim.ImageID, "block_device_mapping_v2": []object{{
		"source_type": "image", "uuid": image, "destination_type": "volume", "volume_size": 2, "boot_index": 0, "delete_on_termination": true,
	}}}
}

func TestVolumeBackedServerThatShowsAnImageIsImported(t *testing.T) {
	for _, source := range []string{stacksim.ImageID, stacksim.SecondImageID} {
		inProcess(t, stacksim.Options{}, func(w *world) {
			w.importServer(w.boot(withImageAndRootVolume(source)))
			root := rootFrom("image", source)
			for _, image := range []string{"", byImageID, `image_name = "lab-image"`, `image_id = "` + stacksim.SecondImageID + `"`} {
				w.EmptyPlan(bare(image, root))
			}
			w.Converge(bare(byImageID, strings.Replace(root, "volume_size = 2", "volume_size = 3", 1)))
			if disks := w.cloud.Disks(); len(disks) != 1 || disks[0].MiB != 3072 {
				w.Errorf("the cloud has %+v", disks)
			}
		})
	}
}

func TestVolumeBackedServerThatShowsAnImageIsAdopted(t *testing.T) {
	e := anywhere(t)
	server := withImageAndRootVolume(stacksim.ImageID)
	server["name"], server["flavorRef"] = e.VMName, "1"
	made := call(e, "compute", "POST", "servers", object{"server": server}).Get("server.id").String()
	e.Must(wait.Until(t.Context(), "the server", func(context.Context) (bool, string, error) {
		status := call(e, "compute", "GET", "servers/"+made, nil).Get("server.status").String()
		return status != "BUILD", status, nil
	}))
	e.Write(hcl(vm, `name = "`+e.VMName+`"`, `flavor_id = "1"`, byImageID, rootFrom("image", stacksim.ImageID)))
	e.Terraform("import", vm, made)
	e.EmptyPlan()
	root := e.State(vm).Get("block_device.0.volume_id").String()
	asUpstreamWroteIt(e)
	state, err := os.ReadFile(filepath.Join(e.Dir, "terraform.tfstate"))
	e.Must(err)
	const none = `"image_id":"Attempt to boot from volume - no image supplied"`
	e.WriteFile("terraform.tfstate", strings.Replace(string(state), `"image_id":"`+stacksim.ImageID+`"`, none, 1))
	expectActions(e, e.Succeed("apply"), map[string]string{})
	expect(e, e.State(vm), map[string]string{"block_device.0.volume_id": root})
	e.Contains(e.State(vm).String(), none)
}

func TestServerFromAServerSnapshotKeepsItsRootVolume(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.cloud.SeedVMs(1)
		asked := object{"snapshot": object{"volume_id": w.cloud.Disks()[0].ID, "force": true}}
		snapshot := w.outside("POST", "/volume/v3/"+stacksim.ProjectID+"/snapshots", asked).Get("snapshot.id").String()
		image, err := w.cloud.AddServerImage("nightly", snapshot)
		w.Must(err)
		config := strings.Replace(bare(`image_id = "`+image+`"`), "lab.small", "lab.large", 1)
		w.Converge(config)
		w.importServer(w.Get(vm, "id"))
		w.EmptyPlan(config)
		w.replaces(bare(byImageID))
		w.Converge(bare(`image_id = "` + image + `"`)) // the flavor's smaller root disk is not in use
		w.convergeWithoutWrites(bare(`image_id = "`+image+`"`, rootFrom("snapshot", snapshot)))

		w.Converge("")
		w.Converge(bare(`image_id = "`+image+`"`, blank(1)))
		if slices.ContainsFunc(w.cloud.Disks(), func(d sim.Disk) bool { return d.ID == "" }) {
			w.Errorf("a data block has given the server an empty local root: %+v", w.cloud.Disks())
		}
	})
}

func TestBootableVolumeOnAnotherBusIsNotTakenForTheRoot(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		disc := strings.Replace(rootFrom("image", stacksim.SecondImageID), dies, "boot_index = -1\ndisk_bus = \"scsi\"", 1)
		w.Converge(small(disc))
		w.importServer(w.Get(vm, "id"))
		if got := w.Get(vm, "block_device.0.boot_index"); got != "-1" {
			w.Errorf("the import gives the volume the boot index %s", got)
		}
	})
}

func TestServerWhoseImageWasDeletedIsImported(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small())
		w.cloud.DeleteImage(stacksim.ImageID)
		w.importServer(w.Get(vm, "id"))
		w.EmptyPlan(small())
		w.EmptyPlan(bare(byImageID))
	})
}

func TestImportNeverReplacesForWhatTheServerWasBuiltWith(t *testing.T) {
	for _, argument := range []string{
		`user_data = "one"`, `config_drive = true`, `key_pair = "lab-key"`, `network_mode = "auto"`,
		`availability_zone_hints = "nova"`, `availability_zone = "nova"`, `hypervisor_hostname = "lab-host"`, `region = "RegionOne"`,
		`metadata = {a = "1"}`, `tags = ["x"]`, `security_groups = ["web"]`, onPrivate,
		block("personality", `file = "/a"`, `content = "b"`), block("scheduler_hints", `group = "`+stacksim.ServerGroupID+`"`),
	} {
		t.Run(argument, func(t *testing.T) {
			inProcess(t, stacksim.Options{MembersChooseHosts: true}, func(w *world) {
				w.Converge(small(argument))
				w.importServer(w.Get(vm, "id"))
				w.EmptyPlan(small())
				w.convergeWithoutWrites(small("force_delete = true"))
				w.convergeWithoutWrites(small(argument))
			})
		})
	}
}

func TestImportedArgumentReplacesOnceItIsTheConfigurations(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small())
		w.EmptyPlan(small(`user_data = ""`))
		w.replaces(small(`user_data = "one"`))
		w.importServer(w.Get(vm, "id"))
		w.replaces(small(`key_pair = "lab-key"`))
		w.replaces(small(`config_drive = true`))
		w.convergeWithoutWrites(small(`user_data = "one"`))
		w.replaces(small(`user_data = "two"`))
		w.replaces(small())
	})
}

func TestWritingOutWhatTheServerHasChangesNothing(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		six := w.cloud.AddNetwork("six", "2001:db8::/64")
		onSix := block("network", `uuid = "`+six+`"`, `fixed_ip_v6 = "2001:db8::9"`)
		w.Converge(small(onPrivate, onSix))
		ports := w.outside("GET", "/network/v2.0/ports?network_id="+stacksim.PrivateNetworkID, nil)
		onPort := block("network", `port = "`+ports.Get("ports.0.id").String()+`"`)
		w.EmptyPlan(small(onPort, onSix))
		w.EmptyPlan(small(onPrivate, strings.Replace(onSix, "db8::9", "DB8:0::9", 1)))
		w.EmptyPlan(small(onPrivate, onSix, `availability_zone_hints = "nova"`))
		w.Fails(w.Plan(small(onPrivate, onSix, `availability_zone_hints = "elsewhere"`)), `zone "elsewhere" does not exist`)

		w.convergeWithoutWrites(small(onSix, onPort))
		if w.Get(vm, "network.0.name") != "six" || w.Get(vm, "network.1.port") != ports.Get("ports.0.id").String() {
			w.Errorf("state has %s", w.Get(vm, "network"))
		}
	})
}

func TestOtherToolsThingsStayOnAServer(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		back := w.cloud.AddNetwork("rear", "192.0.2.0/24")
		config := func(parts ...string) string { return small(append(parts, onPrivate, `security_groups = ["web"]`)...) }
		ours := []string{`metadata = {a = "1"}`, `tags = ["x"]`}
		w.Converge(config(ours...))
		w.onServer("POST", "/os-interface", object{"interfaceAttachment": object{"net_id": back}})
		w.onServer("POST", "/metadata", object{"metadata": object{"theirs": "1"}})
		w.onServer("PUT", "/tags/theirs", nil)
		w.EmptyPlan(config(ours...))

		w.importServer(w.Get(vm, "id"))
		w.EmptyPlan(small(onPrivate))
		w.convergeWithoutWrites(small(onPrivate, ours[0], ours[1]))
		w.Converge(small(onPrivate))
		now := w.onServer("GET", "", nil).Get("server")
		if now.Get("metadata").String() != `{"theirs":"1"}` || now.Get("tags").String() != `["theirs"]` || len(now.Get("addresses.rear").List()) != 1 {
			w.Errorf("the server is %s", now)
		}
	})
}

func TestGeneratedConfigurationMakesAnEquivalentServer(t *testing.T) {
	e, cloud := simulated(t, stacksim.Options{})
	copied := strings.Replace(rootFrom("image", stacksim.SecondImageID), dies, dies+"\nboot_index = -1", 1)
	e.Apply(bare(rootFrom("image", stacksim.ImageID), copied, blank(3, dies, `volume_type = "fast"`), onPrivate,
		`tags = ["x"]`, `metadata = {a = "1"}`, `key_pair = "lab-key"`, `config_drive = true`, `security_groups = ["web"]`))
	old, before, request := id(e, vm), cloud.Disks(), sent(e, cloud, vm)
	e.Terraform("state", "rm", vm)
	e.Write(block("import", "provider = multidisk", "to = "+vm, `id = "`+old+`"`))
	e.Succeed("plan", "-generate-config-out=generated.tf")
	calls := e.Calls()
	e.Succeed("apply")
	if writes := calls.Writes(); len(writes) > 0 {
		e.Errorf("the import writes %+v", writes)
	}

	e.Must(cloud.DeleteVM(old))
	e.Write("")
	expectActions(e, e.Succeed("apply"), map[string]string{vm: "create"})
	if !slices.EqualFunc(before, cloud.Disks(), func(a, b sim.Disk) bool { return a.MiB == b.MiB && a.Type == b.Type && a.Boot == b.Boot }) {
		e.Errorf("the disks were %+v, and are %+v", before, cloud.Disks())
	}
	want := map[string]string{}
	for _, path := range strings.Fields(`tags metadata key_name config_drive security_groups networks.0.uuid networks.0.port
		block_device_mapping_v2.0 block_device_mapping_v2.1 block_device_mapping_v2.2`) {
		want["server."+path] = request.Get("server." + path).String()
	}
	expect(e, sent(e, cloud, vm), want)
}
