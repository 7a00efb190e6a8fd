package openstack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func TestInstanceArgumentsAreSentAndReadBack(t *testing.T) {
	e, cloud := simulated(t, stacksim.Options{MembersChooseHosts: true, Regions: []string{stacksim.Region, "RegionTwo"}})
	const other, peer = serverType + ".other", stacksim.SecondImageID
	back, port := cloud.AddNetwork("back", "192.0.2.0/24"), newPort(e, "55555555-5555-4555-8555-555555555555") // the group web
	config := func(parts ...string) string {
		return hcl(vm, append(parts, `image_id = "`+stacksim.ImageID+`"`, `user_data = "#cloud-config"`, `config_drive = true`, `key_pair = "lab-key"`,
			`availability_zone = "nova:lab-host"`, `hypervisor_hostname = "lab-host"`, `stop_before_destroy = true`, `force_delete = true`,
			block("vendor_options", "detach_ports_before_destroy = true"), block("network", `port = "`+port+`"`),
			block("scheduler_hints", `group = "`+stacksim.ServerGroupID+`"`, `same_host = ["`+peer+`"]`, `different_host = ["`+peer+`"]`, `query = ["=", "$a", "1"]`,
				`target_cell = "c1"`, `different_cell = ["c2"]`, `build_near_host_ip = "192.0.2.1/24"`, `additional_properties = {rack = "r1"}`))...) +
			hcl(other, `region = "RegionTwo"`, `name = "other"`, `image_name = "lab-image"`, `flavor_id = "1"`, `network_mode = "none"`,
				`availability_zone_hints = "nova"`, `power_state = "paused"`, block("personality", `file = "/etc/motd"`, `content = "hi"`))
	}
	second := []string{`uuid = "` + back + `"`, `fixed_ip_v4 = "192.0.2.9"`}
	e.Converge(config(`name = "one"`, `flavor_id = "1"`, `admin_pass = "first"`, `metadata = {a = "1", b = "2"}`, `tags = ["x", "y"]`, `security_groups = ["web"]`, block("network", second...)))
	expect(e, sent(e, cloud, vm), map[string]string{
		"server.name": "one", "server.imageRef": stacksim.ImageID, "server.user_data": "I2Nsb3VkLWNvbmZpZw==", "server.config_drive": "true", "server.key_name": "lab-key",
		"server.availability_zone": "nova:lab-host", "server.hypervisor_hostname": "lab-host", "server.adminPass": "first", "server.tags": `["x","y"]`,
		"server.security_groups.0.name": "web", "server.networks.0.fixed_ip": "192.0.2.9", "server.networks.1.port": port,
		"os:scheduler_hints": fmt.Sprintf(`{"build_near_host_ip":"192.0.2.1","cidr":"/24","different_cell":["c2"],"different_host":[%q],"group":%q,`+
			`"query":"[\"=\",\"$a\",\"1\"]","rack":"r1","same_host":[%[1]q],"target_cell":"c1"}`, peer, stacksim.ServerGroupID),
	})
	expect(e, sent(e, cloud, other), map[string]string{"server.networks": "none", "server.availability_zone": "nova", "server.personality.0.contents": "aGk="})
	expect(e, e.State(other), map[string]string{"region": "RegionTwo", "power_state": "paused"})
	e.Contains(e.State(other).Get("origin.endpoint").String(), "/RegionTwo/")
	expect(e, e.State(vm), map[string]string{"image_name": "lab-image", "flavor_name": "lab.small", "access_ip_v4": "192.0.2.9", "network.0.name": "back", "network.1.name": "private"})

	call(e, "compute", "POST", "servers/"+id(e, vm)+"/metadata", object{"metadata": object{"theirs": "kept"}})
	expectActions(e, e.Converge(config(`name = "two"`, `flavor_id = "2"`, `admin_pass = "second"`, `metadata = {a = "3"}`, `tags = ["y", "z"]`,
		`security_groups = ["778997bc-3585-409b-9ad9-1b0097036266"]`, block("network", append(second, "access_network = true")...))), map[string]string{vm: "update"})
	expect(e, call(e, "compute", "GET", "servers/"+id(e, vm), nil), map[string]string{
		"server.name": "two", "server.flavor.id": "2", "server.status": "ACTIVE", "server.metadata": `{"a":"3","theirs":"kept"}`, "server.security_groups.0.name": "default",
	})
	expect(e, e.State(vm), map[string]string{"all_tags": `["y","z"]`, "flavor_name": "lab.large"})
	e.Contains(call(e, "compute", "GET", "servers/"+id(e, vm)+"/os-instance-actions", nil).String(), "changePassword")

	calls := e.Calls()
	e.Succeed("destroy", "-target="+vm)
	writes := calls.Writes()
	if len(writes) != 3 || writes[0].Kind != sim.StopVM || !strings.HasSuffix(writes[1].Call, port) || !strings.HasSuffix(writes[2].Call, "/action") {
		e.Errorf("want a stop, the port's detach and a forced delete, got %+v", writes)
	}
}

func TestPowerStatesFollowEachOther(t *testing.T) {
	e := anywhere(t)
	for _, state := range []string{"shutoff", "paused", "shelved_offloaded", "active"} {
		e.Apply(server(e, fmt.Sprintf("power_state = %q", state)))
		expect(e, call(e, "compute", "GET", "servers/"+id(e, vm), nil), map[string]string{"server.status": strings.ToUpper(state)})
	}
	e.EmptyPlan()
}

func TestServerOnALocalRootGainsVolumesInPlace(t *testing.T) {
	e := anywhere(t)
	e.Apply(server(e))
	root := block("block_device", `source_type = "image"`, `uuid = "`+stacksim.ImageID+`"`, `destination_type = "local"`, "delete_on_termination = true")
	named := block("block_device", `source_type = "volume"`, "uuid = "+data+".id", `destination_type = "volume"`, "boot_index = 2")
	expectActions(e, e.Converge(server(e, root, blank(2), named)+volume(e, 1)), map[string]string{vm: "update", data: "create"})
	if now := disk(e, data); now.VM != id(e, vm) || len(e.Blocks()) != 3 {
		e.Errorf("the named volume is %+v, and state has %v", now, e.Blocks())
	}
	e.Refused(server(e, root, blank(2), named, blank(3, `disk_bus = "scsi"`))+volume(e, 1), "disk_bus", "only when it builds")
	e.Converge(server(e, root, blank(2)))
}

func TestNoLocalDiskIsWipedUnannounced(t *testing.T) {
	e, _ := simulated(t, stacksim.Options{})
	config := func(image, flavor string, parts ...string) string {
		return hcl(vm, append(parts, `name = "db"`, fmt.Sprintf("image_name = %q\nflavor_name = %q", image, flavor))...)
	}
	e.Converge(config("lab-image", stacksim.EphemeralFlavor))
	for action, edited := range map[string]string{
		"update":  config("lab-image-2", stacksim.EphemeralFlavor),
		"replace": config("lab-image", stacksim.EphemeralFlavor, block("personality", `file = "/a"`, `content = "b"`)),
	} {
		result := e.Plan(edited)
		expectActions(e, result, map[string]string{vm: action})
		e.Contains(tfcli.Text(result.Warnings), "local-root", "local-ephemeral", "data is lost")
	}
	e.Refused(config("lab-image-2", stacksim.EphemeralFlavor, block("disk_policy", `on_destroy = "error"`)), "on_destroy", "local-root")
	e.Refused(config("lab-image", "lab.small"), "2 GiB", "cannot shrink")
	e.Refused(config("lab-image", stacksim.EphemeralFlavor, `power_state = "shelved_offloaded"`), "ephemeral", "on_discard")
}

func TestSnapshotIsFoundRestoredAndGuardsItsVolume(t *testing.T) {
	e, cloud := simulated(t, stacksim.Options{})
	e.Apply(server(e, blank(2, dies)))
	source := e.Machine().Disks[0]
	var newest string
	for range 2 {
		newest = call(e, "volumev3", "POST", "snapshots", object{"snapshot": object{"volume_id": source.ID, "force": true, "name": "nightly"}}).Get("snapshot.id").String()
		cloud.Core().Settle()
	}
	const found = "data.openstack_blockstorage_snapshot_v3.last"
	lookup := func(recent bool) string {
		return block(`data "openstack_blockstorage_snapshot_v3" "last"`, "provider = multidisk", `name = "nightly"`, fmt.Sprint("most_recent = ", recent)) + "\n"
	}
	restored := block("block_device", `source_type = "snapshot"`, "uuid = "+found+".id", `destination_type = "volume"`, "boot_index = -1")
	e.Refused(lookup(false), "2 snapshots match")
	e.Refused(lookup(true)+server(e, restored, discarding("delete")), "deletes no volume that has a snapshot")
	copied := lookup(true) + volume(e, 2, "snapshot_id = "+found+".id")
	e.Apply(copied + server(e, blank(2, dies), restored))
	e.Refused(copied+server(e, restored, discarding("delete")), "while it has snapshots")
	expect(e, e.State(found), map[string]string{"id": newest, "volume_id": source.ID, "size": "2"})
	if now := e.Machine().Disks; len(now) != 2 || now[1].Contents != source.Contents || now[0] != source || disk(e, data).Contents != source.Contents {
		e.Errorf("the cloud has %+v", cloud.Disks())
	}
}

func TestFloatingIPArgumentsAreSentAndReadBack(t *testing.T) {
	e, cloud := simulated(t, stacksim.Options{DNS: true})
	const ip = ipType + ".ip"
	config := func(port string, parts ...string) string {
		return hcl(ip, append(parts, `pool = "public"`, `port_id = "`+port+`"`, `subnet_ids = ["`+stacksim.PublicSubnetID+`"]`, `dns_name = "db"`,
			`dns_domain = "example.org."`, `tenant_id = "`+stacksim.ProjectID+`"`, `value_specs = {project_id = "`+stacksim.ProjectID+`"}`)...)
	}
	first, second := newPort(e), newPort(e)
	e.Converge(config(first, `description = "one"`, `tags = ["a"]`))
	expect(e, sent(e, cloud, ip).Get("floatingip"), map[string]string{"subnet_id": stacksim.PublicSubnetID, "port_id": first, "tenant_id": stacksim.ProjectID, "project_id": stacksim.ProjectID})
	expectActions(e, e.Converge(config(second, `description = "two"`, `tags = ["b"]`)), map[string]string{ip: "update"})
	expect(e, call(e, "network", "GET", "v2.0/floatingips/"+id(e, ip), nil).Get("floatingip"), map[string]string{
		"port_id": second, "description": "two", "tags": `["b"]`, "dns_name": "db", "dns_domain": "example.org.",
		"floating_ip_address": e.State(ip).Get("address").String(), "fixed_ip_address": e.State(ip).Get("fixed_ip").String(),
	})
}

func TestWrongProjectAndRefusalsForgetNothing(t *testing.T) {
	e, cloud := simulated(t, stacksim.Options{})
	e.Create(acctest.VM{Disks: acctest.Sizes(2)})
	e.Env["OS_PROJECT_NAME"] = stacksim.OtherProject
	e.Fails(apply, "terraform state rm")
	e.Env["OS_PROJECT_NAME"] = stacksim.Project
	cloud.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool { return r.Disk != "" }})
	e.Fails(apply, "403")
	e.Machine()
}

func TestBadInputFailsAtPlanAndNamesTheArgument(t *testing.T) {
	e, _ := simulated(t, stacksim.Options{})
	device := func(lines ...string) string { return block("block_device", lines...) }
	const blankVolume = "source_type = \"blank\"\ndestination_type = \"volume\"\n"
	e.Refused(server(e, device(blankVolume+"boot_index = -1"), device(`source_type = "image"`, `destination_type = "volume"`)), "block_device[0], volume_size", "block_device[1], uuid")
	e.Refused(server(e, device(blankVolume+"volume_size = 1"), device(blankVolume+"volume_size = 2")), "both have boot_index 0")
	e.Refused(hcl(link, `instance_id = "../x"`, `volume_id = ""`)+volume(e, 0), "instance_id must be a UUID", "volume_id must be a UUID", "size")
	e.Refused(volume(e, 1)+block("import", "provider = multidisk", "to = "+data, `id = "detail"`), "import id must be a UUID")
}

func TestVolumeBesideAnUnlistedRootWarnsOfTheWayBack(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		root := block("block_device", `source_type = "image"`, `uuid = "`+stacksim.ImageID+`"`, `destination_type = "local"`, dies)
		config := func(blocks ...string) string {
			return hcl(vm, append(blocks, `name = "db"`, `flavor_id = "1"`, `image_id = "`+stacksim.ImageID+`"`)...)
		}
		for i, step := range []struct {
			config string
			warns  bool
		}{{config(), false}, {config(blank(2)), true}, {config(blank(2)), false}, {config(root, blank(2), blank(3)), false}} {
			result := w.Converge(step.config)
			if strings.Contains(strings.Join(result.Warnings, "\n"), "would rebuild") != step.warns || result.Actions[vm] == "replace" {
				w.Errorf("step %d: got %v with the warnings %q", i, result.Actions, result.Warnings)
			}
		}
	})
}

func TestBlockArgumentsAndVariablesAreSent(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Setenv("OS_IMAGE_NAME", "lab-image")
		w.Setenv("OS_FLAVOR_NAME", stacksim.EphemeralFlavor)
		w.Setenv("OS_POOL_NAME", "public")
		const ip = ipType + ".ip"
		six := w.cloud.AddNetwork("six", "2001:db8::/64")
		w.Converge(hcl(ip, `subnet_id = "`+stacksim.PublicSubnetID+`"`) + hcl(vm, `name = "db"`, block("network", `uuid = "`+six+`"`, `fixed_ip_v6 = "2001:db8::9"`),
			blank(2, `disk_bus = "scsi"`, `device_type = "disk"`, `volume_type = "fast"`, dies),
			block("block_device", `source_type = "blank"`, `destination_type = "local"`, `guest_format = "ext4"`, "volume_size = 1", "boot_index = -1")))
		for address, want := range map[string]map[string]string{
			ip: {"floatingip.subnet_id": stacksim.PublicSubnetID},
			vm: {
				"server.imageRef": stacksim.ImageID, "server.networks.0.fixed_ip": "2001:db8::9",
				"server.block_device_mapping_v2.0.disk_bus": "scsi", "server.block_device_mapping_v2.0.device_type": "disk",
				"server.block_device_mapping_v2.0.volume_type": "fast", "server.block_device_mapping_v2.0.delete_on_termination": "true",
				"server.block_device_mapping_v2.1.guest_format": "ext4", "server.block_device_mapping_v2.1.destination_type": "local",
			},
		} {
			body := acctest.Value{Raw: w.cloud.CreateBody(w.Get(address, "id"))}
			for path, text := range want {
				if got := body.Get(path).String(); got != text {
					w.Errorf("%s is %s, want %s", path, got, text)
				}
			}
		}
		if got := w.Get(vm, "access_ip_v6") + " " + w.Get(vm, "flavor_name") + " " + w.Get(ip, "pool"); got != "2001:db8::9 "+stacksim.EphemeralFlavor+" public" {
			w.Errorf("state has %s", got)
		}
	})
}
