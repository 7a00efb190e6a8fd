package openstack_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

const online = "enable_online_resize = true"

func TestAttachedVolumeGrowsOnlyWithLeave(t *testing.T) {
	e := anywhere(t)
	rest := server(e) + attachment()
	e.Converge(rest + volume(e, 2))
	before := disk(e, data)
	e.Refused(rest+volume(e, 3), "enable_online_resize")
	e.Refused(rest+volume(e, 1, online), "2 GiB", "1 GiB", "on_shrink")
	expectActions(e, e.Converge(rest+volume(e, 3, online, `volume_type = "fast"`)), map[string]string{data: "update"})
	if now := disk(e, data); now.Identity != before.Identity || now.MiB != 3072 || now.Type != "fast" || now.VM != id(e, vm) {
		e.Errorf("the volume was %+v, and is %+v", before, now)
	}
	e.Refused(rest+volume(e, 3, `volume_type = "multiattach"`), "multiattach only while it is detached")
}

func TestAttachedVolumeGrowsWithAnUnversionedURLAfterV2Entries(t *testing.T) {
	e, _ := simulated(t, stacksim.Options{VolumeCatalog: []stacksim.VolumeEndpoint{{Type: "volumev2", API: "v2"}, {Type: "volume", API: "v2"}, {Type: "block-storage"}}})
	e.Apply(server(e) + attachment() + volume(e, 2, online))
	calls := e.Calls()
	e.Apply(server(e) + attachment() + volume(e, 3, online))
	if writes := calls.Writes(); len(writes) != 1 || !strings.Contains(writes[0].Call, "/volume/v3/") || disk(e, data).MiB != 3072 {
		e.Errorf("the writes were %+v, and the volume is %+v", writes, disk(e, data))
	}
}

func TestFailedChangeGivesTheReasonAndLeavesTrueState(t *testing.T) {
	for name, c := range map[string]struct {
		onServer, onVolume string
		gib                int
		kind, reason       string
		wantGiB            int64
		retried            bool
	}{
		"the scheduler refuses":    {gib: 2_000_000, kind: "standard", reason: "Could not find any available weighted backend", wantGiB: 2, retried: true},
		"Nova fails in the guest":  {onServer: "lab_fail_extend = 1", gib: 3, kind: "standard", reason: "Error in compute_extend_volume", wantGiB: 3},
		"the retype is impossible": {onVolume: "lab_fail_retype = 1", gib: 2, kind: "multiattach", reason: `was not retyped to "multiattach"`, wantGiB: 2, retried: true},
	} {
		t.Run(name, func(t *testing.T) {
			e := anywhere(t)
			config := func(gib int, kind string) string {
				alone := volume(e, gib, online, "metadata = {"+c.onVolume+"}", fmt.Sprintf("volume_type = %q", kind))
				if c.kind == "multiattach" {
					return alone // the one retype that reaches the lab's driver is for detached volumes
				}
				return alone + server(e, "metadata = {"+c.onServer+"}") + attachment()
			}
			e.Apply(config(2, "standard"))
			e.Write(config(c.gib, c.kind))
			e.Fails(apply, c.reason)
			if now := disk(e, data); now.MiB != c.wantGiB<<10 || now.Type != "standard" {
				e.Errorf("the volume is %+v", now)
			}
			expect(e, e.State(data), map[string]string{"size": fmt.Sprint(c.wantGiB), "volume_type": "standard"})
			if left := e.Succeed("plan").Actions; (left[data] == "update") != c.retried {
				e.Errorf("the next plan holds %v", left)
			}
		})
	}
}

// The volume is not attached, since a member could then never delete it.
func TestBackendFailuresGiveCindersMessage(t *testing.T) {
	e := anywhere(t)
	e.Write(volume(e, 2, "metadata = {lab_fail_create = 1}"))
	e.Fails(apply, "could not be made")
	disk(e, data)

	const failing = "metadata = {lab_fail_extend = 1}"
	e.Apply(volume(e, 2, failing))
	e.Write(volume(e, 3, failing))
	e.Fails(apply, "error_extending", "Volume Driver failed to extend volume")
	expect(e, e.State(data), map[string]string{"size": "2"})
	e.Fails(apply, "only an administrator can reset")
}

func TestCreateThatTimesOutLeavesItsID(t *testing.T) {
	e := anywhere(t)
	limit, slowVolume := outlasting(e, "create")
	_, slowServer := outlasting(e, "spawn")
	e.Write(volume(e, 1, slowVolume, limit) + server(e, slowServer, limit))
	e.Fails(apply, "gave up waiting for Cinder", "to be built")
	if vms := e.Truth.VMs(); len(vms) != 1 || vms[0].ID != id(e, vm) {
		e.Errorf("state has the server %q, and the cloud has %+v", id(e, vm), vms)
	}
	disk(e, data)
}

func TestVolumeArgumentsAreSentAndReadBack(t *testing.T) {
	e, cloud := simulated(t, stacksim.Options{})
	const copied, restored, other = volumeType + ".copy", volumeType + ".restored", "44444444-4444-4444-8444-444444444445"
	fixed := []string{`availability_zone = "nova"`, `image_id = "` + stacksim.ImageID + `"`, block("scheduler_hints",
		`same_host = ["`+other+`"]`, `different_host = ["`+other+`"]`, `query = "q"`, `local_to_instance = "`+other+`"`, `additional_properties = {rack = "r1"}`)}
	original := volume(e, 2, append(fixed, `description = "one"`, `metadata = {a = "1", b = "2"}`, `volume_type = "8a3e6a73-dade-49e7-ab62-c6775d737521"`)...)
	e.Converge(original)
	expect(e, sent(e, cloud, data), map[string]string{
		"volume.name": "db", "volume.description": "one", "volume.availability_zone": "nova", "volume.imageRef": stacksim.ImageID, "volume.metadata.a": "1",
		"OS-SCH-HNT:scheduler_hints": fmt.Sprintf(`{"different_host":[%q],"local_to_instance":%[1]q,"query":"q","rack":"r1","same_host":[%[1]q]}`, other),
	})
	first := disk(e, data)
	e.Must(cloud.Write(first.Identity, "rows"))
	backup, err := cloud.AddBackup(first.ID)
	e.Must(err)
	// Cinder clones only within a backend, so the copy comes before the move.
	clone := hcl(copied, "size = 2", "source_vol_id = "+data+".id", `volume_type = "fast"`)
	e.Apply(original + clone)

	edited := append(fixed, `description = "two"`, `metadata = {a = "3"}`, `volume_type = "archive"`)
	e.Write(volume(e, 2, edited...) + clone)
	e.Fails(apply, `volume_retype_policy = "on-demand"`)
	e.Converge(volume(e, 2, append(edited, `volume_retype_policy = "on-demand"`)...) +
		clone + hcl(restored, "size = 2", `backup_id = "`+backup+`"`) +
		block(`data "`+volumeType+`" "found"`, "provider = multidisk", `volume_type = "archive"`, `bootable = "true"`, "depends_on = ["+copied+", "+restored+"]"))
	expect(e, e.State("data."+volumeType+".found"), map[string]string{"id": first.ID, "name": "db", "size": "2", "status": "available", "metadata": `{"a":"3"}`})
	expect(e, e.State(data), map[string]string{"description": "two"})
	if first.Type != "fast" || disk(e, data).Type != "archive" || disk(e, copied).Contents != "rows" || disk(e, restored).Contents != "rows" {
		e.Errorf("the volume was %+v, and the cloud now has %+v", first, cloud.Disks())
	}
	e.Refused(hcl(volumeType+".replica", "size = 1", `source_replica = "x"`), "source_replica", "blank")
	e.Write(hcl(volumeType+".grouped", "size = 1", `consistency_group_id = "`+other+`"`))
	e.Fails(apply, "Group "+other+" could not be found")
}

func TestOlderCloudDoesWhatItCanAndNamesTheVersionForTheRest(t *testing.T) {
	e, _ := simulated(t, stacksim.Options{MaxCompute: "2.38", MaxVolume: "3.27"})
	e.Refused(server(e, blank(1, `volume_type = "fast"`)), "2.67", "2.38")
	e.Refused(server(e)+volume(e, 1)+attachment(`tag = "t"`), "tag", "2.49")
	e.Refused(volume(e, 1, `backup_id = "`+stacksim.ImageID+`"`), "backup_id", "3.47")
	const tags = `tags = ["old"]`
	e.Converge(server(e, tags, blank(3), blank(2)))
	m := e.Machine()
	e.Refused(server(e, tags, blank(4), blank(2)), "3.42", "3.27")
	e.Refused(server(e, tags, blank(3, "delete_on_termination = true"), blank(2)), "2.85")
	e.Refused(server(e, tags, blank(3), blank(2), blank(5, "delete_on_termination = true")), "2.79")
	e.Converge(server(e, tags, blank(2), blank(5, `volume_type = "fast"`), blank(3)))
	if now := e.Machine().Disks; len(now) != 3 || now[0] != m.Disks[1] || now[2] != m.Disks[0] || now[1].Type != "fast" || m.Disks[0].MiB != 3072 {
		e.Errorf("the disks were %+v, and are %+v", m.Disks, now)
	}
}

func TestLostRepliesMakeOneOfEach(t *testing.T) {
	e, cloud := simulated(t, stacksim.Options{})
	for _, kind := range []sim.Kind{sim.CreateVM, sim.CreateDisk, sim.AttachDisk, sim.OtherWrite} {
		cloud.Core().Inject(sim.Rule{Fault: sim.LostReply, Match: ofKind(kind), Times: 1})
	}
	calls := e.Calls()
	result := e.Converge(server(e) + volume(e, 1) + attachment() + hcl(ipType+".ip", `pool = "public"`))
	posts := slices.DeleteFunc(calls.Writes(), func(r sim.Request) bool { return !strings.HasPrefix(r.Call, "POST") })
	if len(posts) != 4 || len(result.Warnings) > 0 || disk(e, data).VM != id(e, vm) {
		e.Errorf("the creates were %+v, with the warnings:\n%s", posts, tfcli.Text(result.Warnings))
	}
}
