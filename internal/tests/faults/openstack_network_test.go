package faults_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func serverOn(networks ...string) string {
	config := `resource "openstack_compute_instance_v2" "vm" {
name = "db"
image_name = "lab-image"
flavor_name = "lab.small"
security_groups = ["web"]
`
	for _, network := range networks {
		config += "network {\n" + network + "\n}\n"
	}
	return config + "}\n"
}

// postToStack makes a request as another tool would, and returns the port that it makes.
func postToStack(w *world, cloud *stacksim.Cloud, path, body string) stacksim.Port {
	request, reply := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("X-Auth-Token", cloud.Token())
	if cloud.ServeHTTP(reply, request); reply.Code >= 300 {
		w.fail("POST %s: %s", path, reply.Body)
	}
	ports := cloud.Ports()
	return ports[len(ports)-1]
}

// editPorts swaps one of Nova's ports and one of the user's for two others, beside a port that
// stays and another tool's on the same network. It returns the requests of the apply with the mishap.
func editPorts(t *testing.T, mishap sim.Fault, n int) (requests []sim.Request) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, acctest.OpenStack)
		cloud := w.sim.(*stacksim.Cloud)
		rear := cloud.AddNetwork("rear", "192.0.2.0/24")
		cloud.AddNetwork("old", "10.9.0.0/24")
		const port = `{"port": {"network_id": "` + stacksim.PrivateNetworkID + `", "security_groups": []}}`
		leaving := postToStack(w, cloud, "/network/v2.0/ports", port)
		coming := postToStack(w, cloud, "/network/v2.0/ports", port)
		w.converge(serverOn(`name = "old"`, `port = "`+leaving.ID+`"`, `name = "private"`))
		server, staying := w.vm().Get("id").String(), cloud.Ports()[3]
		theirs := postToStack(w, cloud, "/compute/v2.1/servers/"+server+"/os-interface", `{"interfaceAttachment": {"net_id": "`+rear+`"}}`)

		config := serverOn(`name = "private"`, `name = "rear"`, `port = "`+coming.ID+`"`)
		before := len(cloud.Core().Requests())
		result := w.applyWith(config, mishap, n)
		requests = cloud.Core().Requests()[before:]
		if sawTheEnd(mishap) {
			expectTrueInterfaces(w, cloud, theirs, strings.Join(result.Errors, "\n"))
		}

		w.heal()
		w.converge(config)
		cloud.Core().Settle()
		ports := cloud.Ports()
		coming.Server = server
		added := stacksim.Port{ID: ports[len(ports)-1].ID, Server: server, Network: "rear", Groups: []string{"web"},
			MAC: w.vm().Get("network.1.mac").String(), Address: w.vm().Get("network.1.fixed_ip_v4").String()}
		if want := []stacksim.Port{leaving, coming, staying, theirs, added}; fmt.Sprint(ports) != fmt.Sprint(want) {
			w.fail("the cloud has %+v, want %+v", ports, want)
		}
		if w.vm().Get("network.0.mac").String() != staying.MAC || w.vm().Get("id").String() != server {
			w.fail("state has %s", w.vm().Get("network"))
		}
	})
	return requests
}

// expectTrueInterfaces checks that each block's port is attached, and that each of the server's own ports has a
// block. After a failure, a new port of Nova's may lack one until it is known to have its groups.
func expectTrueInterfaces(w *world, cloud *stacksim.Cloud, theirs stacksim.Port, errors string) {
	w.Helper()
	var inState []string
	for _, block := range w.vm().Get("network").List() {
		inState = append(inState, block.Get("mac").String())
	}
	for _, port := range cloud.Ports() {
		own, shown := port.Server != "" && port.ID != theirs.ID, slices.Contains(inState, port.MAC)
		unfinished := errors != "" && slices.Contains(port.Groups, "default") || strings.Contains(errors, port.ID+" is attached, but")
		if shown != own && (shown || !unfinished) {
			w.fail("the cloud has %+v, and state has %s", port, w.vm().Get("network"))
		}
		inState = slices.DeleteFunc(inState, func(mac string) bool { return mac == port.MAC })
	}
	if len(inState) > 0 {
		w.fail("state has the interfaces %v, which do not exist", inState)
	}
}

func TestOpenStackNetworkFaultSweep(t *testing.T) { sweep(t, sampleSize, true, editPorts) }
