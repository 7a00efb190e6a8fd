package openstack_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func TestAttachmentIsDoneWhenTheVolumeIsInUse(t *testing.T) {
	e := anywhere(t)
	rest := server(e, "metadata = {lab_slow_attach = 1}") + volume(e, 1) + block(`resource "terraform_data" "user"`, "input = "+link+".device") + "\n"
	result := e.Converge(rest + attachment(`device = "/dev/vdx"`, `tag = "data"`))
	if now := disk(e, data); now.VM != id(e, vm) || now.Device != "/dev/vdb" {
		e.Errorf("the volume is %+v", now)
	}
	e.Contains(tfcli.Text(result.Warnings), "attached as /dev/vdb", "/dev/vdx")
	expect(e, e.State("terraform_data.user"), map[string]string{"output.value": "/dev/vdb"})

	e.Write(rest + attachment(`device = "/dev/vdy"`, `tag = "data"`))
	ids := map[string]string{vm: id(e, vm), data: id(e, data), link: id(e, link)}
	e.Terraform("state", "rm", vm, data, link)
	for address, importID := range ids {
		e.Terraform("import", address, importID)
	}
	// The server's import wrote a block for the volume, which it now lets go of.
	calls := e.Calls()
	expectActions(e, e.Succeed("apply"), map[string]string{vm: "update"})
	calls.None()
	e.EmptyPlan()
}

func TestSlowAttachmentStaysInState(t *testing.T) {
	e := anywhere(t)
	limit, slow := outlasting(e, "attach")
	e.Write(server(e, slow) + volume(e, 1) + attachment(limit))
	e.Fails(apply, "gave up waiting", "to be attached")
	expect(e, e.State(link), map[string]string{"id": id(e, vm) + "/" + id(e, data)})
}

func TestFailedAttachAndDetachFailTheApply(t *testing.T) {
	e := anywhere(t)
	failing := func(operation string, parts ...string) string {
		return server(e, append(parts, "metadata = {lab_fail_"+operation+" = 1}")...) + volume(e, 1)
	}
	e.Write(failing("attach") + attachment())
	e.Fails(apply, "was not attached", "attach_volume")
	if id(e, link) != "" || disk(e, data).VM != "" {
		e.Fatalf("state has the attachment %q, and the volume is %+v", id(e, link), disk(e, data))
	}
	e.Write(failing("attach", blank(2)))
	e.Fails(apply, "add block_device[0]", "was not attached")
	if blocks := e.Blocks(); len(blocks) > 0 || slices.ContainsFunc(e.Truth.Disks(), func(d sim.Disk) bool { return d.MiB == 2048 }) {
		e.Fatalf("state has the blocks %v, and the cloud has %+v", blocks, e.Truth.Disks())
	}

	e.Apply(failing("detach") + attachment())
	e.Write(failing("detach"))
	e.Fails(apply, "was not detached", "detach_volume")
	if id(e, link) == "" || disk(e, data).VM != id(e, vm) {
		e.Errorf("state has the attachment %q, and the volume is %+v", id(e, link), disk(e, data))
	}
	e.Apply(failing("nothing") + attachment())
}

func TestDetachThatNovaLeavesHalfDoneKeepsItsBlock(t *testing.T) {
	e, cloud := simulated(t, stacksim.Options{})
	e.Apply(server(e, blank(2, "delete_on_termination = true")))
	e.Must(cloud.StrandNextDetach(id(e, vm)))
	e.Write(server(e, block("disk_policy", `on_discard = "keep"`)))
	e.Fails(apply, "was not detached")
	if blocks := e.Blocks(); len(blocks) != 1 {
		e.Errorf("the volume would still die with the server, and state has the blocks %v", blocks)
	}
}

func TestOneVolumeGoesToThreeServersAndSixVolumesToOne(t *testing.T) {
	e := anywhere(t)
	const six = volumeType + ".six"
	machines := server(e, "count = 3") + hcl(six, "count = 6", "size = 1", fmt.Sprintf("name = %q", e.VMName))
	links := hcl(link, "count = 3", "multiattach = true", "instance_id = "+vm+"[count.index].id", "volume_id = "+data+".id") +
		hcl(attachmentType+".six", "count = 6", "instance_id = "+vm+"[0].id", "volume_id = "+six+"[count.index].id")
	shared := func(gib int) string { return volume(e, gib, online, `volume_type = "multiattach"`) }
	e.Apply(machines + links + shared(1))
	e.Converge(machines + links + shared(2))
	devices := map[string]bool{}
	for i := range 6 {
		if d := disk(e, fmt.Sprintf("%s[%d]", six, i)); d.VM == id(e, vm+"[0]") {
			devices[d.Device] = true
		}
	}
	if attached := e.State(data).Get("attachment").List(); len(attached) != 3 || len(devices) != 6 || disk(e, data).MiB != 2048 {
		e.Errorf("the shared volume has the attachments %v, and the cloud has %+v", attached, e.Truth.Disks())
	}
	e.Apply(machines + shared(2))
	if slices.ContainsFunc(e.Truth.Disks(), func(d sim.Disk) bool { return d.ID != "" && d.VM != "" }) {
		e.Errorf("volumes are still attached: %+v", e.Truth.Disks())
	}
}

func TestRaisingCountOnlyAdds(t *testing.T) {
	e := anywhere(t)
	ports := []string{newPort(e), newPort(e), newPort(e)}
	config := func(n int) string {
		count, port := fmt.Sprint("count = ", n), `["`+strings.Join(ports, `", "`)+`"][count.index]`
		return hcl(vm, count, fmt.Sprintf(`name = "%s-${count.index}"`, e.VMName), `image_name = "lab-image"`, `flavor_name = "lab.small"`, block("network", "port = "+port)) +
			volume(e, 1, count) + hcl(link, count, "instance_id = "+vm+"[count.index].id", "volume_id = element("+data+"[*].id, count.index)") +
			hcl(ipType+".ip", count, `pool = "public"`) +
			hcl(associateType+".ip", count, "floating_ip = "+ipType+".ip[count.index].address", "port_id = "+vm+"[count.index].network[0].port")
	}
	e.Apply(config(2))
	var old []string
	want := map[string]string{}
	for _, address := range []string{vm, data, link, ipType + ".ip", associateType + ".ip"} {
		old, want[address+"[2]"] = append(old, id(e, address+"[0]"), id(e, address+"[1]")), "create"
	}
	calls := e.Calls()
	expectActions(e, e.Converge(config(3)), want)
	for _, write := range calls.Writes() {
		if slices.ContainsFunc(old, func(id string) bool { return strings.Contains(write.Call+write.Disk, id) }) {
			e.Errorf("one of the first two got %+v", write)
		}
	}
	expect(e, call(e, "network", "GET", "v2.0/floatingips/"+id(e, ipType+".ip[2]"), nil), map[string]string{
		"floatingip.port_id": ports[2], "floatingip.description": "", "floatingip.fixed_ip_address": e.State(vm + "[2]").Get("access_ip_v4").String(),
	})

	last := id(e, ipType+".ip[2]")
	e.Terraform("state", "rm", ipType+".ip[2]", associateType+".ip[2]")
	imports := func(kind string) string {
		return block("import", "to = "+kind+".ip[2]", `id = "`+last+`"`) + "\n"
	}
	calls = e.Calls()
	e.Converge(config(3) + imports(ipType) + imports(associateType))
	calls.None()
}

func TestSlowDetachThatAnEarlierApplyBeganIsSeenThrough(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		rest := small("metadata = {lab_slow_detach = 10}") + hcl(data, "size = 1")
		w.Converge(rest)
		w.Converge(rest + w.link())
		w.cloud.Core().SetPace(4*time.Second, sim.DetachDisk)
		impatient, cancel := context.WithTimeout(w.Context(), time.Second)
		defer cancel()
		w.Fails(w.ApplyUnder(impatient, rest), "gave up waiting")
		w.Converge(rest)
	})
}

// The clock is simulated, so this measures the waiter and not the machine.
func TestAttachmentTakesAboutAsLongAsTheCloud(t *testing.T) {
	for _, seconds := range []time.Duration{0, 2, 90} {
		inProcess(t, stacksim.Options{}, func(w *world) {
			rest := small(fmt.Sprintf("metadata = {lab_slow_attach = %d}", seconds)) + hcl(data, "size = 1")
			w.Converge(rest)
			start, work := time.Now(), seconds*time.Second
			w.Converge(rest + w.link())
			if took := time.Since(start); took < work || took > work*3/2+time.Second || w.Get(link, "device") != "/dev/vdb" {
				w.Errorf("work of %s took %s, and the cloud has %+v", work, took, w.cloud.Disks())
			}
		})
	}
}

func TestIgnoredConfirmationAsksNothingOfCinder(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small() + hcl(data, "size = 1"))
		config := w.link(block("vendor_options", "ignore_volume_confirmation = true"))
		at := slices.IndexFunc(w.cloud.Disks(), func(d sim.Disk) bool { return d.ID != "" })
		w.State = nil
		for _, step := range []struct{ config, wantDevice string }{{config, "/dev/vdb"}, {"", ""}} {
			before := len(w.cloud.Core().Requests())
			w.Converge(step.config)
			w.cloud.Core().Settle()
			asked := slices.ContainsFunc(w.cloud.Core().Requests()[before:], func(r sim.Request) bool { return strings.Contains(r.Call, "/volume/") })
			if now := w.cloud.Disks()[at]; asked || now.Device != step.wantDevice {
				w.Errorf("the volume is %+v after %+v", now, w.cloud.Core().Requests()[before:])
			}
		}
	})
}
