package oscsim

import "testing"

// mountedData is a furnished cloud whose guest uses $sdb, which holds "data".
func mountedData(t *testing.T) *client {
	c := furnished(t, Options{})
	c.must(c.Write(c.Disks()[1].Identity, "data"))
	c.must(c.Mount(c.Disks()[1].Identity, true))
	return c
}

func (c *client) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) expectData(want string) {
	c.t.Helper()
	if got := c.Disks()[1].Contents; got != want {
		c.t.Errorf("the volume holds %q, want %q", got, want)
	}
}

func TestAMountedVolumeIsUnlinkedOnlyOnceItIsLetGoOrByForce(t *testing.T) {
	for contents, end := range map[string]func(*client){
		"data": func(c *client) { c.must(c.Mount(c.Disks()[1].Identity, false)) },
		"":     func(c *client) { c.run(`UnlinkVolume {"VolumeId":"$sdb","ForceUnlink":true}`) },
	} {
		c := mountedData(t)
		c.run(`UnlinkVolume {"VolumeId":"$sdb"}
			settle
			ReadVolumes {"Filters":{"VolumeIds":["$sdb"]}} => Volumes.0.LinkedVolumes.0.State=detaching
			UnlinkVolume {"VolumeId":"$sdb"} => 409/6999`)
		end(c)
		c.run(`settle
			ReadVolumes {"Filters":{"VolumeIds":["$sdb"]}} => Volumes.0.State=available`)
		c.expectData(contents)
	}
}

func TestADetachedVolumeIsNotFreeAtOnce(t *testing.T) {
	c := mountedData(t)
	c.run(`UnlinkVolume {"VolumeId":"$sdb"}
		settle`)
	c.must(c.Mount(c.Disks()[1].Identity, false))
	c.run(`ReadVolumes {"Filters":{"VolumeIds":["$sdb"]}} => Volumes.0.State=in-use Volumes.0.LinkedVolumes.0.State=detached
		DeleteVolume {"VolumeId":"$sdb"} => 409/6999
		LinkVolume {"VmId":"$vm","VolumeId":"$sdb","DeviceName":"/dev/sdd"} => 409/6999`)
}

func TestAHungGuestStopsOnlyByForce(t *testing.T) {
	c := mountedData(t)
	c.must(c.HangGuest(c.ids["vm"]))
	c.run(`StopVms {"VmIds":["$vm"]}
		settle
		StopVms {"VmIds":["$vm"],"ForceStop":true} => Vms.0.PreviousState=stopping
		settle
		ReadVms {"Filters":{"VmIds":["$vm"]}} => Vms.0.State=stopped`)
	c.expectData("")
}

func TestARebootDoesNotUseUpTheNextBootsAction(t *testing.T) {
	furnished(t, Options{}).run(`UpdateVm {"VmId":"$vm","ActionsOnNextBoot":{"SecureBoot":"enable"}}
		RebootVms {"VmIds":["$vm"]}
		settle
		ReadVms {"Filters":{"VmIds":["$vm"]}} => Vms.0.ActionsOnNextBoot.SecureBoot=enable`)
}
