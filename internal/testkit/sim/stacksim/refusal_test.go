package stacksim

import (
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func stuck(w *world) { then(together, volumeMetadata("lab_fail_extend"), extendLine("3.42", 3))(w) }

func building(w *world) {
	apart(w)
	w.startServer("")
}

func volumeCreating(w *world) {
	w.newServer("")
	w.startVolume(`"size": 1`)
}

func attachedElsewhere(w *world) {
	together(w)
	w.newServer("")
}

func sharedVolume(w *world) {
	w.newServer("")
	w.newVolume(`"size": 1, "volume_type": "multiattach"`)
}

func bootedFromVolume(w *world) {
	w.newServer("", bootEntry)
	w.v = w.Disks()[0].ID
}

func genericWithSDX(w *world) {
	w.newServer(`"metadata": {"lab_devices": "generic"}`)
	w.newVolume(`"size": 1`)
	w.do(attachLine(`, "device": "/dev/sdx"`))
	w.newVolume(`"size": 1`)
}

func limited(quota Quota) func(*world) {
	return func(w *world) {
		apart(w)
		w.SetQuota(quota)
	}
}

func TestRefusals(t *testing.T) {
	grow := extendLine("3.42", 50)
	create := func(version, fields string, devices ...string) string {
		return "POST " + nova + "/servers @" + version + " " + serverBody(fields, devices...)
	}
	edited := func(entry, fields string) string { return strings.Replace(entry, "{", "{"+fields+",", 1) }
	attachAt := func(version, fields string) string { return strings.Replace(attachLine(fields), "2.79", version, 1) }
	update := `{"volumeAttachment": {"volumeId": "{v}", "delete_on_termination": true}}`
	for _, test := range []struct {
		name    string
		options Options
		begin   func(*world)
		request string
		status  int
		text    string
	}{
		{"extend in use below 3.42", Options{}, together, extendLine("3.41", 4), 400, "to extend, currently in-use."},
		{"extend in use through v2", Options{VolumeCatalog: []VolumeEndpoint{{"volumev2", "v2"}, {"volumev3", "v3"}}}, together,
			strings.Replace(grow, "/v3/", "/v2/", 1), 400, "to extend, currently in-use."},
		{"extend in use against policy", Options{ForbidOnlineExtend: true}, together, grow, 403, "volume:extend_attached_volume"},
		{"extend while creating", Options{}, volumeCreating, grow, 400, "currently creating."},
		{"extend while extending", Options{}, during(together, extendLine("3.42", 3)), grow, 400, "currently extending."},
		{"extend after a failure", Options{}, stuck, grow, 400, "currently error_extending."},
		{"size is judged before status", Options{}, together, extendLine("3.0", 2), 400, "(current: 2, extended: 2)."},
		{"extend over quota", Options{}, limited(Quota{GiB: 12}), grow, 413, "Requested 48G, quota is 12G and 2G has been consumed."},
		{"create while an extend holds the quota", Options{}, during(limited(Quota{GiB: 12}), extendLine("3.42", 10)),
			"POST " + cinder + `/volumes {"volume": {"size": 3}}`, 413, "Requested 3G, quota is 12G and 10G has been consumed."},
		{"extend over the volume limit", Options{}, limited(Quota{PerVolumeGiB: 10}), grow, 413, "size 50G is larger than maximum allowed limit 10G."},
		{"detach after a failed extend", Options{}, stuck, detachLine, 400, "Unable to detach volume."},
		{"delete after a failed extend", Options{}, stuck, deleteVolumeLine, 400, "Volume status must be available"},
		{"reset as a member", Options{}, stuck, "POST " + cinder + `/volumes/{v}/action {"os-reset_status": {"status": "in-use"}}`, 403, "reset_status"},
		{"messages without a microversion", Options{}, nothing, "GET " + cinder + "/messages", 404, ""},
		{"retype to the same", Options{}, apart, retypeLine("standard", "never"), 400, "has to be different"},
		{"retype to multiattach in use", Options{}, together, retypeLine("multiattach", "never"), 400, "multiattach"},
		{"retype to an unknown type", Options{}, apart, retypeLine("no", "never"), 404, "Volume type with name no"},
		{"delete while attached", Options{}, together, deleteVolumeLine, 400, "Volume status must be available"},
		{"delete while creating", Options{}, volumeCreating, deleteVolumeLine, 400, "Volume status must be available"},
		{"delete with a snapshot", Options{}, then(apart, snapshotLine), deleteVolumeLine, 400, "Volume status must be available"},
		{"snapshot in use without force", Options{}, together, strings.Replace(snapshotLine, "true", "false", 1), 400, "current status is: in-use."},
		{"clone smaller than its source", Options{}, apart, "POST " + cinder + `/volumes {"volume": {"size": 1, "source_volid": "{v}"}}`, 400, "cannot be smaller"},
		{"unknown volume field", Options{}, nothing, "POST " + cinder + `/volumes @3.53 {"volume": {"size": 1, "foo": 1}}`, 400, "('foo' was unexpected)"},
		{"unknown volume filter", Options{}, nothing, "GET " + cinder + "/volumes?id=3 @3.31", 400, "Invalid filters id"},
		{"unknown volume marker", Options{}, nothing, "GET " + cinder + "/volumes?marker=" + nobody, 404, "could not be found"},
		{"unknown server marker", Options{}, nothing, "GET " + nova + "/servers?marker=" + nobody, 400, "not found"},
		{"another project's URL", Options{}, nothing, "GET /volume/v3/" + OtherProjectID + "/volumes", 400, "Malformed request url"},
		{"v3 on a cloud with v2 alone", Options{VolumeCatalog: []VolumeEndpoint{{"volumev2", "v2"}}}, nothing, "GET " + cinder + "/volumes", 404, ""},
		{"microversion too high", Options{MaxCompute: "2.60"}, nothing, "GET " + nova + "/servers @2.61", 406, "maximum is 2.60."},

		{"attach while building", Options{}, building, attachLine(""), 409, "in vm_state building"},
		{"attach while resizing", Options{}, during(apart, actionLine(resizeBody)), attachLine(""), 409, "in task_state resize_prep"},
		{"attach at a device in use", Options{}, genericWithSDX, attachLine(`, "device": "/dev/sdx"`), 409, "(/dev/sdx) is in use."},
		{"attach twice", Options{}, together, attachLine(""), 400, "already attached to instances: {s}"},
		{"attach what is elsewhere", Options{}, attachedElsewhere, attachLine(""), 400, "already attached to instances"},
		{"attach while creating", Options{}, volumeCreating, attachLine(""), 400, "to reserve, but the current status is creating."},
		{"share while another attach runs", Options{}, func(w *world) {
			sharedVolume(w)
			first := w.s
			w.newServer("")
			w.start(attachLine(""))
			w.s = first
		}, attachLine(""), 400, "to reserve, but the current status is reserved."},
		{"multiattach below 2.60", Options{}, sharedVolume, attachAt("2.59", ""), 400, "compute API version 2.60."},
		{"attach tag below 2.49", Options{}, apart, attachAt("2.48", `, "tag": "a"`), 400, "('tag' was unexpected)"},
		{"delete_on_termination below 2.79", Options{}, apart, attachAt("2.78", `, "delete_on_termination": true`), 400, "was unexpected"},
		{"update below 2.85", Options{}, together, "PUT " + nova + "/servers/{s}/os-volume_attachments/{v} @2.84 " + update, 400, "was unexpected"},
		{"change a tag", Options{}, together, "PUT " + nova + "/servers/{s}/os-volume_attachments/{v} @2.85 " + strings.Replace(update, `"volumeId"`, `"tag": "b", "volumeId"`, 1), 400, "not mutable"},
		{"detach while detaching", Options{}, during(together, detachLine), detachLine, 400, "Unable to detach volume."},
		{"detach the root", Options{}, bootedFromVolume, detachLine, 400, "Cannot detach a root device volume"},
		{"detach what is not attached", Options{}, apart, detachLine, 404, "Instance {s} is not attached to volume {v}"},

		{"unknown server field", Options{}, nothing, create("2.67", `"foo": 1`), 400, "('foo' was unexpected)"},
		{"device tag in the gap", Options{}, nothing, create("2.41", "", edited(bootEntry, `"tag": "a"`)), 400, "('tag' was unexpected)"},
		{"device tag at 2.32", Options{}, nothing, create("2.32", "", edited(bootEntry, `"tag": "a"`)), 202, ""},
		{"volume type below 2.67", Options{}, nothing, create("2.66", "", edited(bootEntry, `"volume_type": "fast"`)), 400, "('volume_type' was unexpected)"},
		{"personality from 2.57", Options{}, nothing, create("2.57", `"personality": []`), 400, "('personality' was unexpected)"},
		{"no networks from 2.37", Options{}, nothing, "POST " + nova + `/servers @2.37 {"server": {"name": "a", "flavorRef": "1"}}`, 400, "'networks' is a required property"},
		{"no boot device", Options{}, nothing, create("2.67", `"imageRef": "`+ImageID+`"`, blankEntry), 400, "Boot sequence"},
		{"two boot devices", Options{}, nothing, create("2.67", "", bootEntry, bootEntry), 400, "Boot sequence"},
		{"boot from a blank volume", Options{}, apart, create("2.67", "", `{"source_type": "volume", "destination_type": "volume", "uuid": "{v}", "boot_index": 0}`), 400, "is not bootable"},
		{"ephemeral beyond the flavor", Options{}, nothing, create("2.67", "", bootEntry, strings.Replace(blankEntry, `"volume"`, `"local"`, 1)), 400, "Ephemeral disks"},
		{"a member chooses a host", Options{}, nothing, create("2.74", `"hypervisor_hostname": "`+Hypervisor+`"`), 403, "requested_destination"},
		{"unknown key", Options{}, nothing, create("2.67", `"key_name": "no"`), 400, "Invalid key_name"},
		{"rebuild a root volume", Options{}, bootedFromVolume, actionLine(`{"rebuild": {"imageRef": "` + SecondImageID + `"}}`), 400, "volume-backed server"},
		{"start while active", Options{}, apart, actionLine(`{"os-start": null}`), 409, "Cannot 'start' instance {s} while it is in vm_state active"},
		{"unknown action", Options{}, apart, actionLine(`{"foo": null}`), 400, "There is no such action: foo"},

		{"expired token", Options{}, func(w *world) { w.ExpireTokens() }, "GET " + nova + "/servers", 401, "requires authentication"},
		{"throttled", Options{}, failing(nothing, sim.Throttle), "GET " + nova + "/servers", 429, ""},
		{"forbidden", Options{}, failing(nothing, sim.Forbidden), "GET " + neutron + "/ports", 403, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, test.options)
			test.begin(w)
			r := w.send(test.request)
			if r.Code != test.status || !strings.Contains(r.message(), w.fill(test.text)) {
				t.Errorf("got %d %s, want %d with %q", r.Code, r.Body, test.status, test.text)
			}
		})
	}
}
