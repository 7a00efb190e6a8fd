package oscsim

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// trace settles the cloud and returns what show says after each stage.
func (c *client) trace(show func() string) string {
	var seen []string
	var watch func()
	watch = func() {
		if seen = append(seen, show()); len(seen) < 6 {
			c.core.Later("", watch)
		}
	}
	c.core.Do(watch)
	c.core.Settle()
	return strings.Join(slices.Compact(seen), ", ")
}

func (c *client) describe(id string) string {
	if v := c.main.vms[id]; v != nil {
		return strings.TrimSpace(v.State + " " + strings.TrimPrefix(v.StateReason, byUser))
	}
	if t := c.main.tasks[id]; t != nil {
		return fmt.Sprint(t.State, " ", c.main.volumes[t.VolumeId].Size)
	}
	if s := c.main.snapshots[id]; s != nil {
		return s.State
	}
	v := c.main.volumes[id]
	switch {
	case v == nil:
		return "gone"
	case v.link != nil:
		return v.link.state
	case v.lastLink != nil:
		return v.state + " and " + v.view().LinkedVolumes[0].State
	}
	return v.state
}

func TestWorkPassesThroughItsStates(t *testing.T) {
	const why = " " + sim.FailureText
	const update = `UpdateVolume {"VolumeId":"$sdb","Size":20} => it:=Volume.TaskId`
	for _, w := range []struct {
		options               Options
		call, id              string
		well, fails, vanishes string
	}{
		{Options{}, update, "$it",
			"pending 10, active 10, completed 10, completed 20", "pending 10, active 10, failed 10", "pending 10, active 10, canceled 10"},
		{Options{VolumeChangesFirst: true}, update, "$it",
			"pending 10, active 10, active 20, completed 20", "pending 10, active 10, failed 10", "pending 10, active 10, canceled 10"},
		{Options{}, `CreateVolume {"SubregionName":"eu-west-2a","Size":1} => it:=Volume.VolumeId`, "$it",
			"creating, available", "creating, error", "creating, gone"},
		{Options{}, `DeleteVolume {"VolumeId":"$vol"}`, "$vol", "deleting, gone", "deleting, available", "deleting, available"},
		{Options{}, `LinkVolume {"VolumeId":"$vol","VmId":"$vm","DeviceName":"/dev/sdd"}`, "$vol",
			"attaching, attached", "attaching, available", "attaching, available"},
		{Options{}, `UnlinkVolume {"VolumeId":"$sdb"}`, "$sdb", "detaching, in-use and detached, available and detached, available", "detaching, attached", "detaching, attached"},
		{Options{}, `CreateSnapshot {"VolumeId":"$sdb"} => it:=Snapshot.SnapshotId`, "$it",
			"in-queue, pending, completed", "in-queue, pending, error", "in-queue, pending, gone"},
		{Options{}, `DeleteSnapshot {"SnapshotId":"$snap"}`, "$snap", "deleting, gone", "deleting, completed", "deleting, completed"},
		{Options{}, `CreateVms {"ImageId":"ami-00000001"} => it:=Vms.0.VmId`, "$it",
			"pending, running", "pending, terminated" + why, "pending, terminated"},
		{Options{}, `StartVms {"VmIds":["$off"]}`, "$off", "pending, running", "pending, stopped" + why, "pending, stopped"},
		{Options{}, `StopVms {"VmIds":["$vm"]}`, "$vm", "stopping, stopped", "stopping, running" + why, "stopping, running"},
		{Options{}, `DeleteVms {"VmIds":["$vm"]}`, "$vm", "shutting-down, terminated", "shutting-down, running" + why, "shutting-down, running"},
	} {
		for fault, want := range map[sim.Fault]string{sim.NoFault: w.well, sim.WorkFails: w.fails, sim.WorkVanishes: w.vanishes} {
			t.Run(strings.Fields(w.call)[0]+"/"+string(fault), func(t *testing.T) {
				c := furnished(t, w.options)
				c.Core().Inject(sim.Rule{Fault: fault})
				c.run(w.call)
				if got := c.trace(func() string { return c.describe(c.expand(w.id)) }); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		}
	}
}
