package bench_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kolo/xmlrpc"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

// bare is a VM's life in the fewest calls, with none of the provider's code.
// create only asks for a VM with threeDisks. finish waits for it, makes it
// twoGrown, deletes it, and waits for that. read asks once for a VM and its disks.
type bare struct {
	read   func(id string)
	create func() (id string)
	finish func(id string)
}

var bareCalls = map[*acctest.Cloud]func(testing.TB, *http.Client, map[string]string) bare{
	acctest.OpenStack: bareOpenStack, acctest.OpenNebula: bareOpenNebula, acctest.Outscale: bareOutscale,
}

func poll(done func() bool) {
	for !done() {
		time.Sleep(time.Millisecond)
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func exchange(tb testing.TB, client *http.Client, request *http.Request) (http.Header, []byte) {
	reply, err := client.Do(request)
	check(tb, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if check(tb, err); reply.StatusCode >= http.StatusBadRequest && reply.StatusCode != http.StatusNotFound {
		tb.Fatalf("%s %s: %s", request.Method, request.URL, body)
	}
	return reply.Header, body
}

func bareOpenStack(tb testing.TB, client *http.Client, env map[string]string) bare {
	var token string
	call := func(method, url, body string, args ...any) (reply acctest.Value) {
		request, err := http.NewRequest(method, url, strings.NewReader(fmt.Sprintf(body, args...)))
		check(tb, err)
		request.Header = http.Header{"X-Auth-Token": {token}, "Content-Type": {"application/json"}, "Openstack-Api-Version": {"compute 2.79"}}
		if strings.Contains(url, "/volumes/") {
			request.Header.Set("Openstack-Api-Version", "volume 3.42")
		}
		header, text := exchange(tb, client, request)
		if token == "" {
			token = header.Get("X-Subject-Token")
		}
		_ = json.Unmarshal(text, &reply.Raw) // an action's reply is empty
		return reply
	}
	login := call(http.MethodPost, env["OS_AUTH_URL"]+"/auth/tokens", `{"auth": {"scope": {"project": {"name": %q, "domain": {"name": "Default"}}},
		"identity": {"methods": ["password"], "password": {"user": {"name": %q, "password": %q, "domain": {"name": "Default"}}}}}}`,
		env["OS_PROJECT_NAME"], env["OS_USERNAME"], env["OS_PASSWORD"])
	urls := map[string]string{}
	for _, service := range login.Get("token.catalog").List() {
		urls[service.Get("type").String()] = service.Get("endpoints.0.url").String()
	}
	servers, volumes := urls["compute"]+"/servers", urls["volumev3"]+"/volumes/"
	const volume = `"destination_type": "volume", "delete_on_termination": true, "volume_size"`
	return bare{
		read: func(id string) {
			server := call(http.MethodGet, servers+"/"+id, "").Get("server")
			for _, attached := range server.Get("os-extended-volumes:volumes_attached").List() {
				call(http.MethodGet, volumes+attached.Get("id").String(), "")
			}
		},
		create: func() string {
			return call(http.MethodPost, servers, `{"server": {"name": "bare", "flavorRef": "1", "networks": "none", "block_device_mapping_v2": [
				{"source_type": "image", "uuid": %q, "boot_index": 0, %[2]s: 10}, {"source_type": "blank", %[2]s: 3}, {"source_type": "blank", %[2]s: 4}]}}`,
				stacksim.ImageID, volume).Get("server.id").String()
		},
		finish: func(id string) {
			read := func() acctest.Value { return call(http.MethodGet, servers+"/"+id, "").Get("server") }
			poll(func() bool { return read().Get("status").String() == "ACTIVE" })
			for _, attached := range read().Get("os-extended-volumes:volumes_attached").List()[1:] {
				url := volumes + attached.Get("id").String()
				call(http.MethodPost, url+"/action", `{"os-extend": {"new_size": 8}}`)
				poll(func() bool { return call(http.MethodGet, url, "").Get("volume.size").String() == "8" })
			}
			call(http.MethodDelete, servers+"/"+id, "")
			poll(func() bool { server := read(); return server.Raw == nil || server.Get("status").String() == "DELETED" })
		},
	}
}

func bareOpenNebula(tb testing.TB, client *http.Client, env map[string]string) bare {
	call := func(method string, args ...any) string {
		request, err := xmlrpc.NewRequest(env["OPENNEBULA_ENDPOINT"], method, append([]any{env["OPENNEBULA_USERNAME"] + ":" + env["OPENNEBULA_PASSWORD"]}, args...))
		check(tb, err)
		_, body := exchange(tb, client, request)
		var reply []any
		if check(tb, xmlrpc.Response(bytes.TrimSpace(body)).Unmarshal(&reply)); reply[0] != true {
			tb.Fatal(reply[1])
		}
		return fmt.Sprint(reply[1])
	}
	running, done := regexp.MustCompile(`<LCM_STATE>3<`), regexp.MustCompile(`<STATE>6<`)
	number := func(text string) int {
		id, err := strconv.Atoi(text)
		check(tb, err)
		return id
	}
	return bare{
		read: func(id string) { call("one.vm.info", number(id), false) },
		create: func() string {
			return call("one.vm.allocate", "CPU=1\nMEMORY=1024\nDISK=[IMAGE_ID=1,SIZE=10240]\nDISK=[IMAGE_ID=0,SIZE=3072]\nDISK=[IMAGE_ID=0,SIZE=4096]", false)
		},
		finish: func(text string) {
			id := number(text)
			await := func(state *regexp.Regexp) {
				poll(func() bool { return state.MatchString(call("one.vm.info", id, false)) })
			}
			await(running)
			for _, disk := range []int{1, 2} {
				call("one.vm.diskresize", id, disk, "8192")
				await(running)
			}
			call("one.vm.action", "terminate", id)
			await(done)
		},
	}
}

func bareOutscale(tb testing.TB, client *http.Client, env map[string]string) bare {
	config := osc.NewConfiguration()
	config.HTTPClient, config.Servers, config.OperationServers = client, osc.ServerConfigurations{{URL: env["OSC_ENDPOINT_API"]}}, nil
	sdk := osc.NewAPIClient(config)
	ctx := context.WithValue(tb.Context(), osc.ContextAWSv4, osc.AWSv4{AccessKey: env["OSC_ACCESS_KEY"], SecretKey: env["OSC_SECRET_KEY"]})
	mapping := func(device string, gib int32) osc.BlockDeviceMappingVmCreation {
		return osc.BlockDeviceMappingVmCreation{DeviceName: &device, Bsu: &osc.BsuToCreate{VolumeSize: &gib, DeleteOnVmDeletion: new(true)}}
	}
	return bare{
		read: func(id string) {
			ids := &[]string{id}
			vm := osc.ReadVmsRequest{Filters: &osc.FiltersVm{VmIds: ids}}
			execute(tb, sdk.VmApi.ReadVms(ctx).ReadVmsRequest(vm).Execute)
			volumes := osc.ReadVolumesRequest{Filters: &osc.FiltersVolume{LinkVolumeVmIds: ids}}
			execute(tb, sdk.VolumeApi.ReadVolumes(ctx).ReadVolumesRequest(volumes).Execute)
		},
		create: func() string {
			mappings := []osc.BlockDeviceMappingVmCreation{mapping("/dev/sda1", 10), mapping("/dev/sdb", 3), mapping("/dev/sdc", 4)}
			reply := execute(tb, sdk.VmApi.CreateVms(ctx).CreateVmsRequest(osc.CreateVmsRequest{ImageId: oscsim.Image, BlockDeviceMappings: &mappings}).Execute)
			return reply.GetVms()[0].GetVmId()
		},
		finish: func(id string) {
			var vms []osc.Vm
			await := func(state string) {
				poll(func() bool {
					reply := execute(tb, sdk.VmApi.ReadVms(ctx).ReadVmsRequest(osc.ReadVmsRequest{Filters: &osc.FiltersVm{VmIds: &[]string{id}}}).Execute)
					vms = reply.GetVms()
					return len(vms) == 1 && vms[0].GetState() == state
				})
			}
			await("running")
			var ids []string
			for _, m := range vms[0].GetBlockDeviceMappings() {
				if m.GetDeviceName() != "/dev/sda1" {
					ids = append(ids, m.Bsu.GetVolumeId())
					execute(tb, sdk.VolumeApi.UpdateVolume(ctx).UpdateVolumeRequest(osc.UpdateVolumeRequest{VolumeId: m.Bsu.GetVolumeId(), Size: new(int32(8))}).Execute)
				}
			}
			poll(func() bool {
				grown := osc.FiltersVolume{VolumeIds: &ids, VolumeSizes: &[]int32{8}}
				reply := execute(tb, sdk.VolumeApi.ReadVolumes(ctx).ReadVolumesRequest(osc.ReadVolumesRequest{Filters: &grown}).Execute)
				return len(reply.GetVolumes()) == len(ids)
			})
			execute(tb, sdk.VmApi.DeleteVms(ctx).DeleteVmsRequest(osc.DeleteVmsRequest{VmIds: []string{id}}).Execute)
			await("terminated")
		},
	}
}

func execute[Reply any](tb testing.TB, call func() (Reply, *http.Response, error)) Reply {
	reply, response, err := call()
	check(tb, err)
	response.Body.Close()
	return reply
}
