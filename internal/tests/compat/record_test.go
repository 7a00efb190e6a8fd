package compat_test

import (
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

var (
	release = flag.String("release", "", "the release whose files TestRecord writes")
	binary  = flag.String("binary", "", "the absolute path of that release's terraform-provider-multidisk")
)

// Every configuration has this variable, which grows its first data disk and its standalone disks.
const growth = "variable \"growth\" {\n  default = 0\n}\n\n"

var otherTypes = map[string]string{
	"openstack": `
resource "openstack_networking_floatingip_v2" "extra" {
  provider = multidisk
  pool     = "public"
}

resource "openstack_networking_floatingip_associate_v2" "extra" {
  provider    = multidisk
  floating_ip = openstack_networking_floatingip_v2.extra.address
  port_id     = "PORT"
}
`,
	"opennebula": `
resource "opennebula_image" "extra" {
  provider     = multidisk
  name         = "extra"
  datastore_id = 1
  type         = "DATABLOCK"
  size         = 1024
  persistent   = true
}
`,
	"outscale": `
resource "outscale_snapshot" "extra" {
  provider  = multidisk
  volume_id = outscale_volume.extra.id
}
`,
}

// recording is a release at work.
type recording struct {
	*acctest.Env
	recorder *recorder
}

// vm renders a VM with the data disk that can grow, and with more.
func (r recording) vm(policy string, more ...acctest.Disk) string {
	disks := append([]acctest.Disk{{GiBFrom: "3 + var.growth", Label: "data"}}, more...)
	return growth + r.Config(acctest.VM{Disks: disks, Policy: policy})
}

// interruptAt applies a configuration, with Ctrl-C at the first request of a kind.
func (r recording) interruptAt(kind sim.Kind, config string) {
	r.Write(config)
	apply := r.Command(r.Context(), "apply", "-auto-approve")
	armed := false
	r.recorder.after = func(request sim.Request) {
		if armed {
			r.recorder.after = nil
			_ = apply.Process.Signal(os.Interrupt)
			time.Sleep(2 * time.Second) // for the signal to reach the provider
		}
		armed = request.Kind == kind
	}
	if apply.Run() == nil {
		r.Fatal("the apply was not interrupted")
	}
}

// newPort makes a Neutron port on the VM's network, with the release's last token.
func (r recording) newPort() string {
	network := r.State(r.Cloud.Address()).Get("network.0.uuid").String()
	body := strings.NewReader(`{"port": {"network_id": "` + network + `"}}`)
	request := httptest.NewRequest(http.MethodPost, "/network/v2.0/ports", body)
	request.Header.Set("Content-Type", "application/json")
	for _, sent := range r.recorder.exchanges {
		if token := sent.IDs["token"]; token != "" {
			request.Header.Set("X-Auth-Token", token)
		}
	}
	reply := httptest.NewRecorder()
	r.recorder.ServeHTTP(reply, request)
	return randomValues(reply)["/port/id"]
}

var cases = map[string]func(r recording){
	"every-type": func(r recording) {
		others := otherTypes[r.Cloud.Name]
		if r.Cloud.Attachment != nil {
			online := map[string]string{"openstack": "\n  enable_online_resize = true"}[r.Cloud.Name]
			others += strings.Replace(r.Cloud.Attachment(r.VMName, 1), "= 1\n", "= 1 + var.growth"+online+"\n", 1)
		}
		r.Apply(r.vm(""))
		if r.Cloud == acctest.OpenStack {
			others = strings.Replace(others, "PORT", r.newPort(), 1)
		}
		r.Apply(r.vm("", acctest.Disk{GiB: 8}) + others)
	},
	"failed-grow": func(r recording) {
		r.Apply(r.vm("", acctest.Sizes(10, 20)...))
		r.Sim.Core().Inject(sim.Rule{Fault: sim.Forbidden, Skip: 1, Match: ofKind(sim.GrowDisk)})
		r.Write(r.vm("", acctest.Sizes(25, 30)...))
		r.Fails([]string{"apply"})
	},
	"failed-delete": func(r recording) {
		r.Apply(r.vm("", acctest.Disk{GiB: 8}))
		r.Sim.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(request sim.Request) bool {
			return request.Kind == sim.DeleteDisk || request.Kind == sim.DetachDisk && r.Cloud == acctest.OpenNebula
		}})
		r.Write(r.vm(`on_discard = "delete"`))
		r.Fails([]string{"apply"})
	},
	"interrupted-add": func(r recording) {
		r.Apply(r.vm(""))
		kind := sim.CreateDisk
		if r.Cloud == acctest.OpenNebula {
			kind = sim.AttachDisk
		}
		r.interruptAt(kind, r.vm("", acctest.Disk{GiB: 8, OtherType: true}))
	},
	// A kill leaves the disk attached, and the state as it was.
	"killed-add": func(r recording) {
		r.Apply(r.vm(""))
		before := read(r.T, r.Dir, stateFile)
		r.Apply(r.vm("", acctest.Disk{GiB: 8, OtherType: true}, acctest.Disk{GiB: 9}))
		r.WriteFile(stateFile, before)
	},
	"interrupted-create": func(r recording) {
		r.interruptAt(sim.CreateVM, r.vm("", acctest.Disk{GiB: 8}))
	},
}

func ofKind(kind sim.Kind) func(sim.Request) bool {
	return func(request sim.Request) bool { return request.Kind == kind }
}

func TestRecord(t *testing.T) {
	if *release == "" {
		t.Skip("writes the files of the release that -release and -binary name")
	}
	for _, cloud := range acctest.Clouds {
		for name, run := range cases {
			t.Run(cloud.Name+"/"+name, func(t *testing.T) {
				recorder := &recorder{cloud: cloud.NewSim(), seen: map[string]bool{}}
				e := acctest.Simulated(t, cloud, recorder.cloud, func(http.Handler) http.Handler { return recorder })
				e.Sim.Core().SetShuffle(false)
				e.Must(e.SetProviders(map[string]string{tfcli.Address: filepath.Dir(*binary)}))
				run(recording{e, recorder})

				var requests strings.Builder
				for _, sent := range recorder.exchanges {
					e.Must(json.NewEncoder(&requests).Encode(sent))
				}
				dir := filepath.Join("testdata", *release, cloud.Name, name)
				e.Must(os.MkdirAll(dir, 0o755))
				e.Terraform("fmt")
				for file, text := range map[string]string{
					configFile: read(t, e.Dir, configFile), stateFile: read(t, e.Dir, stateFile), requestsFile: requests.String(),
				} {
					e.Must(os.WriteFile(filepath.Join(dir, file), []byte(text), 0o644))
				}
			})
		}
	}
}
