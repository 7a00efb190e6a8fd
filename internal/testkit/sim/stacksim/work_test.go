package stacksim

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func sizeView(w *world) string {
	if v := w.volumes[w.v]; v != nil {
		return fmt.Sprint(v.status, " ", v.gib)
	}
	return "gone"
}

func typeView(w *world) string { return w.volumes[w.v].status + " " + w.volumes[w.v].kind.name }

// linkView shows the volume's status and who lists its attachment.
func linkView(w *world) string {
	v, m := w.volumes[w.v], w.servers[w.s].mappingOf(w.v)
	view := v.status
	if m != nil {
		view += " nova"
		if m.link == attached {
			view += " cinder"
		}
	}
	return view
}

func serverView(w *world) string {
	if s := w.servers[w.s]; s != nil {
		return fmt.Sprint(s.status(), " ", s.flavor.id, " ", len(s.volumeMappings()))
	}
	return "gone"
}

func nothing(*world) {}

func TestWorkPassesThroughTheRealStates(t *testing.T) {
	const fails, vanishes = sim.WorkFails, sim.WorkVanishes
	createVolume := func(fields string) func(*world) { return func(w *world) { w.startVolume(fields) } }
	boot := func(fault sim.Fault, fields string) func(*world) {
		return func(w *world) { failing(nothing, fault)(w); w.startServer(fields, bootEntry, blankEntry) }
	}
	shared := func(w *world) {
		w.newVolume(`"size": 2, "volume_type": "multiattach"`)
		w.newServer("")
		w.do(attachLine(""))
		w.newServer("")
	}
	grow := extendLine("3.42", 4)
	for _, test := range []struct {
		name    string
		options Options
		begin   func(*world)
		view    func(*world) string
		want    string
		message string // the event id that Cinder leaves
		failed  string // the action that Nova shows as an error
	}{
		{name: "create", begin: createVolume(`"size": 2`), view: sizeView, want: "creating 2 > available 2"},
		{name: "create with no room", begin: createVolume(`"size": 2000000`), view: sizeView, want: "creating 2000000 > error 2000000", message: "001_003"},
		{name: "create fails in the driver", begin: createVolume(`"size": 2, "metadata": {"lab_fail_create": "1"}`), view: sizeView, want: "creating 2 > error 2", message: "008_012"},
		{name: "extend offline", begin: during(apart, extendLine("3.0", 4)), view: sizeView, want: "extending 2 > available 4"},
		{name: "extend online", begin: during(together, grow), view: sizeView, want: "extending 2 > in-use 4"},
		{name: "extend on a stopped server with a snapshot", begin: during(then(together, snapshotLine, actionLine(`{"os-stop": null}`)), grow), view: sizeView, want: "extending 2 > in-use 4"},
		{name: "extend refused by the scheduler", begin: during(failing(together, vanishes), grow), view: sizeView, want: "extending 2 > in-use 2", message: "007_003"},
		{name: "extend on a backend that cannot online", options: Options{NoOnlineExtend: true}, begin: during(together, grow), view: sizeView, want: "extending 2 > in-use 2", message: "007_003"},
		{name: "extend fails in the backend", begin: during(failing(together, fails), grow), view: sizeView, want: "extending 2 > error_extending 2", message: "007_010"},
		{name: "extend fails by metadata", begin: during(then(together, volumeMetadata("lab_fail_extend")), grow), view: sizeView, want: "extending 2 > error_extending 2", message: "007_010"},
		{name: "extend fails in Nova alone", begin: during(then(together, serverMetadata("lab_fail_extend")), grow), view: sizeView, want: "extending 2 > in-use 4", failed: "extend_volume"},
		{name: "extend that an old Nova cannot follow", options: Options{MaxCompute: "2.50"}, begin: func(w *world) {
			w.s = w.SeedVMs(1)[0]
			w.v = w.Disks()[0].ID
			w.start(grow)
		}, view: sizeView, want: "extending 2 > in-use 4", message: "007_009"},
		{name: "retype in use", begin: during(together, retypeLine("fast", "never")), view: typeView, want: "retyping standard > in-use fast"},
		{name: "impossible retype", begin: during(apart, retypeLine(ArchiveType, "never")), view: typeView, want: "retyping standard > available standard"},
		{name: "retype with migration", begin: during(apart, retypeLine(ArchiveType, "on-demand")), view: typeView, want: "retyping standard > available archive"},
		{name: "retype fails", begin: during(failing(apart, fails), retypeLine("fast", "never")), view: typeView, want: "retyping standard > available standard"},
		{name: "delete", begin: during(apart, deleteVolumeLine), view: sizeView, want: "deleting 2 > gone"},
		{name: "delete fails", begin: during(failing(apart, fails), deleteVolumeLine), view: sizeView, want: "deleting 2 > error_deleting 2"},
		{name: "delete vanishes", begin: during(failing(apart, vanishes), deleteVolumeLine), view: sizeView, want: "deleting 2 > available 2"},
		{name: "attach", begin: during(apart, attachLine("")), view: linkView, want: "reserved nova > attaching nova > in-use nova cinder"},
		{name: "attach to a further server", begin: during(shared, attachLine("")), view: linkView, want: "reserved nova > attaching nova > in-use nova cinder"},
		{name: "attach fails", begin: during(then(apart, serverMetadata("lab_fail_attach")), attachLine("")), view: linkView, want: "reserved nova > attaching nova > available nova > available", failed: "attach_volume"},
		{name: "attach vanishes", begin: during(failing(apart, vanishes), attachLine("")), view: linkView, want: "reserved nova > attaching nova > available nova > available"},
		{name: "detach", begin: during(together, detachLine), view: linkView, want: "detaching nova cinder > available nova > available"},
		{name: "detach from one of two", begin: during(then(shared, attachLine("")), detachLine), view: linkView, want: "detaching nova cinder > in-use nova > in-use"},
		{name: "detach fails", begin: during(failing(together, fails), detachLine), view: linkView, want: "detaching nova cinder > in-use nova cinder", failed: "detach_volume"},
		{name: "boot", begin: boot(sim.NoFault, ""), view: serverView, want: "BUILD 1 0 > BUILD 1 1 > BUILD 1 2 > ACTIVE 1 2"},
		{name: "spawn fails", begin: boot(sim.NoFault, `"metadata": {"lab_fail_spawn": "1"}`), view: serverView, want: "BUILD 1 0 > BUILD 1 1 > BUILD 1 2 > ERROR 1 2"},
		{name: "no valid host", begin: boot(vanishes, ""), view: serverView, want: "BUILD 1 0 > ERROR 1 0"},
		{name: "boot over quota", begin: func(w *world) { w.SetQuota(Quota{GiB: 4}); boot(sim.NoFault, "")(w) }, view: serverView, want: "BUILD 1 0 > BUILD 1 1 > ERROR 1 1"},
		{name: "resize", begin: during(together, actionLine(resizeBody)), view: serverView, want: "RESIZE 1 1 > VERIFY_RESIZE 2 1"},
		{name: "resize fails", begin: during(failing(together, fails), actionLine(resizeBody)), view: serverView, want: "RESIZE 1 1 > ACTIVE 1 1", failed: "resize"},
		{name: "confirm", begin: during(then(together, actionLine(resizeBody)), actionLine(`{"confirmResize": null}`)), view: serverView, want: "VERIFY_RESIZE 2 1 > ACTIVE 2 1"},
		{name: "stop", begin: during(apart, actionLine(`{"os-stop": null}`)), view: serverView, want: "ACTIVE 1 0 > SHUTOFF 1 0"},
		{name: "shelve", begin: during(apart, actionLine(`{"shelve": null}`)), view: serverView, want: "ACTIVE 1 0 > SHELVED 1 0 > SHELVED_OFFLOADED 1 0"},
		{name: "delete a server", begin: during(together, deleteServerLine), view: serverView, want: "ACTIVE 1 1 > DELETED 1 0 > gone"},
		{name: "delete a server fails", begin: during(failing(together, fails), deleteServerLine), view: serverView, want: "ACTIVE 1 1 > ERROR 1 1", failed: "delete"},
		{name: "delete a building server", begin: during(boot(sim.NoFault, ""), deleteServerLine), view: serverView, want: "BUILD 1 0 > DELETED 1 0 > gone"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, test.options)
			test.begin(w)
			w.equal(w.trace(test.view), test.want)
			w.Core().Heal()

			var message, failed string
			for _, m := range w.start("GET " + cinder + "/messages?resource_uuid={v} @3.5").docs("messages") {
				message += m.text("event_id")[len("VOLUME_VOLUME_"):]
			}
			for _, a := range w.send("GET " + nova + "/servers/{s}/os-instance-actions").body.docs("instanceActions") {
				if a["message"] == "Error" {
					failed += a.text("action")
				}
			}
			w.equal(message, test.message)
			w.equal(failed, test.failed)
		})
	}
}

func TestSlowMetadataOutlastsAnyPace(t *testing.T) {
	w := newWorld(t, Options{})
	w.Core().SetPace(0)
	w.startVolume(`"size": 1, "metadata": {"lab_slow_create": "600"}`)
	status := func() string { return w.start("GET " + cinder + "/volumes/{v}").doc("volume").text("status") }
	w.equal(status(), "creating")
	w.Core().Settle()
	w.equal(status(), "available")
}

func TestNovaExtendsOnlyAfterCinderShowsSuccess(t *testing.T) {
	w := newWorld(t, Options{})
	during(together, extendLine("3.42", 4))(w)
	w.equal(w.trace(func(w *world) string {
		last := w.servers[w.s].actions[len(w.servers[w.s].actions)-1]
		return fmt.Sprint(sizeView(w), " ", last.name, " ", !last.finished.IsZero())
	}), "extending 2 attach_volume true > in-use 4 attach_volume true > in-use 4 extend_volume false > in-use 4 extend_volume true")
}
