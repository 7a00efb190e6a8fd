package outscale_test

import (
	"slices"
	"testing"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// stripped returns a volume that was made for the name "db", has data, and has lost its VM and all its tags.
func (w *world) stripped() sim.Disk {
	w.Converge(vm(keptData("db", 3)))
	data := w.written("/dev/sdb")
	w.Converge("")
	volume, _ := w.cloud.Volume(data.ID)
	w.Must(send(w.cloud, "DeleteTags", osc.DeleteTagsRequest{ResourceIds: []string{data.ID}, Tags: volume.GetTags()}))
	return data
}

func TestAFailedCreateNeverDiscardsAUsedVolumeWithoutTags(t *testing.T) {
	inProcess(t, func(w *world) {
		data := w.stripped()
		w.cloud.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool { return r.Call == "CreateVms" }})
		result := w.Apply(vm(keptData("db", 3)))
		w.Fails(result, "CreateVms")
		w.cloud.Core().Settle()
		if !slices.ContainsFunc(w.cloud.Disks(), func(d sim.Disk) bool { return d.Contents == data.Contents }) {
			w.Fatalf("the data is gone: %+v", w.cloud.Disks())
		}
		w.warns(result, data.ID+" is taken over")
	})
}

func TestAnOldVolumeWithoutTagsIsNotTakenForAnUnfinishedOne(t *testing.T) {
	inProcess(t, func(w *world) {
		data := w.stripped()
		time.Sleep(2 * time.Hour) // on the virtual clock
		result := w.Converge(vm(keptData("db", 3)))
		if now := w.diskAt("/dev/sdb"); now.Contents != "" {
			w.Fatalf("the VM got the used volume %+v", now)
		}
		w.expectDisks(3)
		w.warns(result, data.ID+" is left behind")
	})
}
