package sweep_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const (
	serverType = "openstack_compute_instance_v2"
	volumeType = "openstack_blockstorage_volume_v3"
	ipType     = "openstack_networking_floatingip_v2"
)

func openStackFixtures() map[string]*fixture {
	server := acctest.OpenStack.Config("other", acctest.VM{})
	volume := resource(volumeType, "size = 1")
	ip := resource(ipType, `pool = "public"`)
	c := &cloud{
		newSim: func() sim.Cloud {
			return stacksim.New(stacksim.Options{
				MembersChooseHosts: true, DNS: true, Regions: []string{stacksim.Region, "RegionTwo"},
			})
		},
		resources: map[string]string{
			"server": server, "server2": server, "volume": volume, "volume2": volume, "ip": ip, "ip2": ip,
		},
		objects: map[string]func(*world) string{
			"port": newPort("198.51.100.201"), "port2": newPort("198.51.100.202"),
			"snapshot": newSnapshot, "snapshot2": newSnapshot,
			"backup": newBackup, "backup2": newBackup,
			"network2": newNetwork("10.8.0.0/24"), "network6": newNetwork("2001:db8::/64"),
			"network2Name": func(w *world) string {
				w.expand("{{network2}}")
				return "second"
			},
		},
	}
	return map[string]*fixture{
		serverType: vmFixture(c, acctest.OpenStack, serverSamples(), serverRefusals),
		volumeType: {
			cloud: c, base: resource(volumeType, "size = 2"), size: "size", gib: 1,
			samples: volumeSamples(), refusals: volumeRefusals,
		},
		ipType: {cloud: c, base: ip, samples: floatingIPSamples(), refusals: floatingIPRefusals},
		"openstack_compute_volume_attach_v2": {
			cloud: c, base: resource("any", `instance_id = "{{server.id}}"; volume_id = "{{volume.id}}"`),
			samples: map[string]sample{
				"region": text(stacksim.Region), "device": texts("/dev/vdb", "/dev/vdc"),
				"instance_id": texts("{{server.id}}", "{{server2.id}}"),
				"volume_id":   texts("{{volume.id}}", "{{volume2.id}}"),
			},
			refusals: []refusal{{"empty", "instance_id volume_id", "must be a UUID"}},
		},
		"openstack_networking_floatingip_associate_v2": {
			cloud: c, base: resource("any", `floating_ip = "{{ip.address}}"; port_id = "{{port}}"`),
			samples: map[string]sample{
				"region": text(stacksim.Region), "fixed_ip": text("198.51.100.201"),
				"floating_ip": texts("{{ip.address}}", "{{ip2.address}}"), "port_id": texts("{{port}}", "{{port2}}"),
			},
			refusals: []refusal{{"empty", "floating_ip", "a valid IP"}, {"empty", "port_id", "must be a UUID"}},
		},
	}
}

func serverSamples() map[string]sample {
	const localRoot = `drop block_device; image_name = "lab-image"
		; block_device.source_type = "blank"; block_device.destination_type = "volume"
		; block_device.boot_index = -1; block_device.volume_size = 6`
	const roomy = `flavor_name = "` + stacksim.EphemeralFlavor + `"`
	const localDisk = roomy + `; add block_device
		; block_device.source_type = "blank"; block_device.destination_type = "local"
		; block_device.boot_index = -1; block_device.volume_size = 1`
	return map[string]sample{
		"region": text(stacksim.Region),
		"image_id": texts(stacksim.ImageID, stacksim.SecondImageID).
			beside(localRoot + "; drop image_name"),
		"image_name":              texts("lab-image", "lab-image-2").beside(localRoot),
		"flavor_id":               texts("1", "2").beside("drop flavor_name"),
		"flavor_name":             texts("lab.small", "lab.large"),
		"security_groups":         lists(stacksim.SecurityGroup, "default"),
		"availability_zone":       text(stacksim.Zone),
		"availability_zone_hints": {one: `"nova"`, has: `"nova"`},
		"hypervisor_hostname":     text(stacksim.Hypervisor),
		"key_pair":                text(stacksim.KeyPair),
		"network_mode":            texts("none", "auto").beside("drop network"),
		"power_state":             texts("active", "shutoff"),

		"network.uuid":        texts(stacksim.PrivateNetworkID, "{{network2}}").beside("drop network.name"),
		"network.name":        texts("private", "{{network2Name}}"),
		"network.port":        texts("{{port}}", "{{port2}}"),
		"network.fixed_ip_v4": texts("198.51.100.77", "198.51.100.78"),
		"network.fixed_ip_v6": texts("2001:db8::77", "2001:db8::78").
			beside(`drop network.name; network.uuid = "{{network6}}"`),

		"block_device.source_type": texts("image", "snapshot").
			beside(`block_device.uuid = "` + stacksim.ImageID + `"`),
		"block_device.uuid": texts(stacksim.ImageID, stacksim.SecondImageID).
			beside(`block_device.source_type = "image"`),
		"block_device.destination_type": {
			one: `"volume"`, other: `"local"`, with: roomy + "; block_device.volume_size = 1", editBootDisk: true,
		},
		"block_device.volume_size":           {one: "6", other: "7"},
		"block_device.volume_type":           texts("fast", "standard"),
		"block_device.boot_index":            {one: "-1", other: "1"},
		"block_device.guest_format":          texts("ext4", "xfs").beside(localDisk),
		"block_device.device_type":           texts("disk", "cdrom"),
		"block_device.disk_bus":              texts("virtio", "scsi"),
		"scheduler_hints.group":              text(stacksim.ServerGroupID),
		"scheduler_hints.different_host":     lists("{{server.id}}", "{{server2.id}}"),
		"scheduler_hints.same_host":          lists("{{server.id}}", "{{server2.id}}"),
		"scheduler_hints.query":              {one: `[">=", "$free_ram_mb", "1"]`, other: `[">=", "$free_ram_mb", "2"]`},
		"scheduler_hints.build_near_host_ip": texts("192.0.2.1/24", "192.0.2.2/24"),
	}
}

var serverRefusals = []refusal{
	{"empty", "block_device.volume_retype_policy network_mode power_state", "to be one of"},
	{"empty", "name", "cannot be empty"},
	{"null empty", "flavor_id flavor_name", "set it or flavor_id"},
	{"null empty", "image_id image_name", "set it or image_id"},
	{"null empty", "network network.name network.uuid", "needs one of uuid, name and port"},
	{"null", "block_device", "would destroy a disk's data"},
	{"null empty", "block_device.boot_index", "both have boot_index 0"},
	{"null empty", "block_device.source_type block_device.destination_type block_device.uuid block_device.volume_size",
		"Invalid disk block"},
}

func volumeSamples() map[string]sample {
	return map[string]sample{
		"region":               texts(stacksim.Region, "RegionTwo"),
		"size":                 {one: "2", other: "3"},
		"availability_zone":    text(stacksim.Zone),
		"snapshot_id":          texts("{{snapshot}}", "{{snapshot2}}"),
		"source_vol_id":        texts("{{volume.id}}", "{{volume2.id}}"),
		"image_id":             texts("lab-image", stacksim.SecondImageID),
		"backup_id":            texts("{{backup}}", "{{backup2}}"),
		"volume_type":          texts("fast", "standard"),
		"consistency_group_id": {one: `"` + stacksim.ServerGroupID + `"`, refused: "could not be found"},
		"source_replica":       {one: `"one"`, refused: "replica"},

		"scheduler_hints.different_host":    lists("{{volume.id}}", "{{volume2.id}}"),
		"scheduler_hints.same_host":         lists("{{volume.id}}", "{{volume2.id}}"),
		"scheduler_hints.query":             texts(`["=", "$backend_id", "one"]`, `["=", "$backend_id", "two"]`),
		"scheduler_hints.local_to_instance": texts("{{server.id}}", "{{server2.id}}"),
	}
}

var volumeRefusals = []refusal{
	{"empty", "size", "to be in the range"},
	{"empty", "volume_retype_policy", "to be one of"},
}

func floatingIPSamples() map[string]sample {
	return map[string]sample{
		"region":      texts(stacksim.Region, "RegionTwo"),
		"pool":        text("public"),
		"address":     {one: `"203.0.113.77"`, refused: "disallowed by policy"},
		"port_id":     texts("{{port}}", "{{port2}}"),
		"fixed_ip":    text("198.51.100.201").beside(`port_id = "{{port}}"`),
		"tenant_id":   text(stacksim.ProjectID),
		"subnet_id":   text(stacksim.PublicSubnetID),
		"subnet_ids":  {one: `["` + stacksim.PublicSubnetID + `"]`},
		"value_specs": {one: `{ dns_name = "one" }`, other: `{ dns_name = "two" }`},
		"dns_domain":  texts("one.example.", "two.example."),
	}
}

var floatingIPRefusals = []refusal{{"empty", "pool", "must name an external network"}}

func newNetwork(cidr string) func(*world) string {
	return func(w *world) string { return w.sim.(*stacksim.Cloud).AddNetwork("second", cidr) }
}

func newPort(address string) func(*world) string {
	return func(w *world) string {
		port := `{"port": {"network_id": "` + stacksim.PrivateNetworkID +
			`", "fixed_ips": [{"ip_address": "` + address + `"}]}}`
		return post(w, "/network/v2.0/ports", port).Get("port.id").String()
	}
}

func newSnapshot(w *world) string {
	snapshot := w.expand(`{"snapshot": {"volume_id": "{{volume.id}}"}}`)
	return post(w, "/volume/v3/"+stacksim.ProjectID+"/snapshots", snapshot).Get("snapshot.id").String()
}

func newBackup(w *world) string {
	id, err := w.sim.(*stacksim.Cloud).AddBackup(w.expand("{{volume.id}}"))
	if err != nil {
		w.Fatal(err)
	}
	return id
}

func post(w *world, path, body string) (reply acctest.Value) {
	request, recorder := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Auth-Token", w.sim.(*stacksim.Cloud).Token())
	w.sim.ServeHTTP(recorder, request)
	err := json.Unmarshal(recorder.Body.Bytes(), &reply.Raw)
	if err != nil || recorder.Code >= http.StatusMultipleChoices {
		w.Fatalf("POST %s: %d %s", path, recorder.Code, recorder.Body)
	}
	return reply
}
