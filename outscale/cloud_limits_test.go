package outscale_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

func manyVolumes(n int) (config string) {
	for i := range n {
		config += strings.Replace(volume("size = 1"), `"v"`, fmt.Sprintf(`"v%d"`, i), 1)
	}
	return config
}

func TestRequestsArePacedOnceTheCloudThrottles(t *testing.T) {
	inProcess(t, func(w *world) {
		w.cloud.LimitRate(6)
		if result := w.Apply(manyVolumes(40)); len(result.Errors) > 0 || len(w.cloud.Disks()) != 40 {
			w.Fatalf("%d volumes were made, with the errors %q", len(w.cloud.Disks()), result.Errors)
		}
		if refused := w.cloud.Throttled(); refused > 30 {
			w.Errorf("%d requests were throttled, want only the first few", refused)
		}
	})
}

func TestASetPaceIsKeptFromTheFirstRequest(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Provider = strings.Replace(w.Provider, "profile =", "max_requests_per_second = 2\nprofile =", 1)
		w.cloud.LimitRate(2)
		if result := w.Apply(manyVolumes(10)); len(result.Errors) > 0 || w.cloud.Throttled() > 0 {
			w.Errorf("%d requests were throttled, with the errors %q", w.cloud.Throttled(), result.Errors)
		}
	})
}

func TestWritesOutlastAnOverloadedPlatform(t *testing.T) {
	inProcess(t, func(w *world) {
		for _, config := range []string{volume("size = 1"), volume("size = 2"), volume("size = 2", tag("a", "1"))} {
			w.cloud.Overload(3 * time.Minute)
			w.Converge(config)
		}
		if disks := w.cloud.Disks(); len(disks) != 1 || disks[0].MiB != 2<<10 {
			w.Fatalf("the disks are %+v, want one of 2 GiB", disks)
		}
		w.cloud.Overload(24 * time.Hour)
		w.Fails(w.Apply(volume("size = 3", tag("a", "1"))), "throttl")
	})
}

func TestListsThatTheCloudCutsAreReadWhole(t *testing.T) {
	inProcessWith(t, oscsim.Options{DefaultPageSize: 1}, func(w *world) {
		disks := mapping("/dev/sdb", "volume_size = 1") + mapping("/dev/sdc", "volume_size = 2")
		w.Converge(vm(disks, `security_group_names = ["web"]`))
		// Two groups have this name, one of them in the Net.
		w.Converge(vm(disks, `security_group_names = ["default"]`))
	})
}

// unclearTagAnswers holds the answers of DeleteTags that do not prove an object gone.
var unclearTagAnswers = map[string]oscsim.TagAnswer{"vague": oscsim.TagsRefuseVaguely, "success": oscsim.TagsSucceed}

// expectOnlyHarmlessCalls checks the requests from that position in the log on.
func (w *world) expectOnlyHarmlessCalls(from int) {
	w.Helper()
	for _, request := range w.cloud.Core().Requests()[from:] {
		if !strings.HasPrefix(request.Call, "Read") && request.Call != "DeleteTags" {
			w.Errorf("a plan sent %s", request.Call)
		}
	}
}

func TestWhatIsNotProvedGoneStaysInState(t *testing.T) {
	for name, answer := range unclearTagAnswers {
		t.Run(name, func(t *testing.T) {
			inProcessWith(t, oscsim.Options{MissingTagTarget: answer}, func(w *world) {
				config := volume("size = 1") + resource(snapshotAddress, copyOfData)
				w.Converge(config)
				before := w.State
				w.Converge("")
				w.State = before
				sent := len(w.cloud.Core().Requests())

				result := w.Apply(config)
				w.expectOnlyHarmlessCalls(sent)
				w.Fails(result, w.Get(volumeAddress, "id")+" is not listed")
				w.Fails(result, w.Get(snapshotAddress, "id")+" is not listed")
				w.Fails(result, "`terraform state rm`")
				if len(w.State) != 2 {
					w.Errorf("%d resources are in state, want both", len(w.State))
				}
			})
		})
	}
}

func TestDeleteRestsOnItsOwnNotFound(t *testing.T) {
	e := start(t, oscsim.Options{MissingTagTarget: oscsim.TagsSucceed})
	e.Apply(volume("size = 1") + resource(snapshotAddress, copyOfData))
	e.call("DeleteVolume", osc.DeleteVolumeRequest{VolumeId: e.id(volumeAddress)})
	e.call("DeleteSnapshot", osc.DeleteSnapshotRequest{SnapshotId: e.id(snapshotAddress)})
	e.cloud.Core().Settle()
	e.Succeed("destroy", "-refresh=false")
}

func TestUnlistedVolumeIsNotDeletedWithoutItsLastSnapshot(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(volume(`size = 1; termination_snapshot_name = "last"`))
		refreshed := false
		w.Intercept = func(call, _ string, reply http.ResponseWriter, _ *http.Request) bool {
			hidden := call == "ReadVolumes" && refreshed
			refreshed = refreshed || call == "ReadVolumes"
			if hidden {
				reply.Header().Set("Content-Type", "application/json")
				w.Must(json.NewEncoder(reply).Encode(struct{}{}))
			}
			return hidden
		}
		w.Fails(w.Apply(""), "Cannot delete")
		w.cloud.Core().Settle()
		if len(w.cloud.Disks()) != 1 || len(w.State) != 1 {
			w.Errorf("the disks are %+v and %d resources are in state, want the one", w.cloud.Disks(), len(w.State))
		}
	})
}

func TestDeleteNeedsNoRightToDeleteTags(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(volume("size = 1") + resource(snapshotAddress, copyOfData))
		w.cloud.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool { return r.Call == "DeleteTags" }})
		w.Converge("")
		if left := len(w.cloud.Disks()) + len(w.cloud.Snapshots()); left > 0 {
			w.Errorf("%d objects are left", left)
		}
	})
}

func TestAskingForAnUnlistedObjectChangesNothing(t *testing.T) {
	inProcess(t, func(w *world) {
		config := volume("size = 1") + resource(snapshotAddress, `file_location = "https://bucket.invalid/a"; snapshot_size = 1`)
		w.Converge(config)
		w.Intercept = func(call, body string, reply http.ResponseWriter, _ *http.Request) bool {
			hidden := strings.Contains(body, w.Get(volumeAddress, "id")) && call == "ReadVolumes" || call == "ReadSnapshots"
			if hidden {
				reply.Header().Set("Content-Type", "application/json")
				w.Must(json.NewEncoder(reply).Encode(struct{}{}))
			}
			return hidden
		}
		sent := len(w.cloud.Core().Requests())
		result := w.Plan(config)
		w.expectOnlyHarmlessCalls(sent)
		w.Fails(result, w.Get(volumeAddress, "id")+" is not listed")
		w.Fails(result, w.Get(snapshotAddress, "id")+" is not listed")
		w.cloud.Core().Settle()
		if disks := w.cloud.Disks(); len(disks) != 1 || disks[0].MiB != 1<<10 {
			w.Errorf("the disks are %+v, want the one of 1 GiB", disks)
		}
	})
}

func TestDestroyWaitsForAVolumeUpdate(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(mapping("/dev/sdb", "volume_size = 5")))
		disk := w.diskAt("/dev/sdb")
		w.Must(w.cloud.Write(disk.Identity, "ledger"))
		w.cloud.Core().SetPace(time.Minute, sim.GrowDisk)
		_, err := w.cloud.StartUpdate(osc.UpdateVolumeRequest{VolumeId: disk.ID, Size: new(int32(6))}, sim.NoFault)
		w.Must(err)
		w.Converge("")
		if disks := w.cloud.Disks(); len(disks) != 1 || disks[0].Contents != "ledger" {
			w.Errorf("the disks are %+v, want the one with its data", disks)
		}
	})
}

func TestDestroyWaitsForASteadyVM(t *testing.T) {
	for _, state := range []string{"stopping", "pending"} {
		t.Run(state, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(vm())
				w.enter(state)
				w.Converge("")
				if vms := w.cloud.VMs(); len(vms) > 0 {
					w.Errorf("%+v is left", vms)
				}
			})
		})
	}
}
