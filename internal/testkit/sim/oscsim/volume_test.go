package oscsim

import "testing"

func TestVolumes(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "sizes, types and IOPS have limits", script: `
			CreateVolume {"SubregionName":"eu-west-2a"} => 400/7999
			CreateVolume {"SubregionName":"us-east-2a","Size":1} => 400/4999
			CreateVolume {"SubregionName":"eu-west-2a","Size":0} => 400/4078
			CreateVolume {"SubregionName":"eu-west-2a","Size":14902} => 400/4078
			CreateVolume {"SubregionName":"eu-west-2a","Size":14901} => Volume.Iops=absent Volume.SnapshotId=absent Volume.VolumeType=standard
			CreateVolume {"SubregionName":"eu-west-2a","Size":12,"VolumeType":"gp2"} => Volume.Iops=100
			CreateVolume {"SubregionName":"eu-west-2a","Size":12,"VolumeType":"gp2","Iops":100} => 400/4029
			CreateVolume {"SubregionName":"eu-west-2a","Size":10,"VolumeType":"io1"} => 400/7999
			CreateVolume {"SubregionName":"eu-west-2a","Size":1,"VolumeType":"io1","Iops":100} => 400/4125
			CreateVolume {"SubregionName":"eu-west-2a","Size":10,"VolumeType":"io1","Iops":99} => 400/4029
			CreateVolume {"SubregionName":"eu-west-2a","Size":10,"VolumeType":"io1","Iops":3001} => 400/4202
			CreateVolume {"SubregionName":"eu-west-2a","Size":99,"VolumeType":"io1","Iops":13001} => 400/4029
			CreateVolume {"SubregionName":"eu-west-2a","SnapshotId":"$snap","Size":9} => 400/4125
			CreateVolume {"SubregionName":"eu-west-2a","SnapshotId":"$snap"} => Volume.Size=10 Volume.SnapshotId=$snap`},
		{name: "a hot update answers with the old values", script: `
			UpdateVolume {"VolumeId":"$sdb","Size":50,"VolumeType":"gp2"} => Volume.Size=10 Volume.VolumeType=standard Volume.State=in-use task:=Volume.TaskId
			ReadVolumes {"Filters":{"VolumeIds":["$sdb"]}} => Volumes.0.TaskId=$task Volumes.0.Size=10
			settle
			ReadVolumes {"Filters":{"VolumeIds":["$sdb"]}} => Volumes.0.TaskId=absent Volumes.0.Size=50 Volumes.0.Iops=150
			ReadVolumeUpdateTasks {"Filters":{"VolumeIds":["$sdb"]}} => VolumeUpdateTasks.0.State=completed VolumeUpdateTasks.0.VolumeUpdate.Origin.Size=10`},
		{name: "a cold update shows a type that it may never reach", script: `
			fault work fails
			UpdateVolume {"VolumeId":"$vol","VolumeType":"io1","Iops":200} => Volume.VolumeType=io1 Volume.Iops=200
			settle
			ReadVolumes {"Filters":{"VolumeIds":["$vol"]}} => Volumes.0.VolumeType=standard Volumes.0.Iops=absent
			ReadVolumeUpdateTasks {} => VolumeUpdateTasks.0.Comment=injected_storage_failure`},
		{name: "an update never shrinks and sets IOPS on io1 only", script: `
			UpdateVolume {"VolumeId":"$vol","Size":9} => 400/4078
			UpdateVolume {"VolumeId":"$vol","Iops":100} => 400/4029
			UpdateVolume {"VolumeId":"$vol","VolumeType":"io1"} => 400/7999
			UpdateVolume {"VolumeId":"$vol","Size":10,"VolumeType":"io1","Iops":200}
			settle
			UpdateVolume {"VolumeId":"$vol","Size":11} => Volume.Iops=200
			settle
			UpdateVolume {"VolumeId":"$vol","VolumeType":"standard"} => Volume.Iops=absent`},
		{name: "a task blocks other work, but not a delete", script: `
			UpdateVolume {"VolumeId":"$sdb","Size":20}
			UpdateVolume {"VolumeId":"$sdb","Size":30} => 409/9999
			UnlinkVolume {"VolumeId":"$sdb"} => 409/9999
			CreateSnapshot {"VolumeId":"$sdb"} => 409/9999
			StopVms {"VmIds":["$vm"]} => 409/9999
			UpdateVolume {"VolumeId":"$vol","Size":20}
			DeleteVolume {"VolumeId":"$vol"}`},
		{name: "cool-down and forgotten tasks", options: Options{UpdateCoolDown: 1 << 62, ForgetFinishedTasks: true}, script: `
			UpdateVolume {"VolumeId":"$vol","Size":20}
			settle
			ReadVolumeUpdateTasks {} => VolumeUpdateTasks.#=0
			UpdateVolume {"VolumeId":"$vol","Size":30} => 409/9999`},
		{name: "links", script: `
			LinkVolume {"VmId":"$vm","VolumeId":"$vol","DeviceName":"/dev/vdb"} => 400/4019
			LinkVolume {"VmId":"$vm","VolumeId":"$vol","DeviceName":"/dev/xvdb"} => 409/9999
			LinkVolume {"VmId":"$off","VolumeId":"$sdb","DeviceName":"/dev/xvdd"} => 409/6999
			UnlinkVolume {"VolumeId":"$vol"} => 409/9999
			UnlinkVolume {"VolumeId":"$root"} => 409/9999
			DeleteVolume {"VolumeId":"$sdb"} => 409/6999
			UnlinkVolume {"VolumeId":"$offroot"}
			CreateVolume {"SubregionName":"eu-west-2b","Size":1} => far:=Volume.VolumeId
			LinkVolume {"VmId":"$vm","VolumeId":"$vol","DeviceName":"/dev/xvdd"}
			settle
			StartVms {"VmIds":["$off"]} => 409/9999
			LinkVolume {"VmId":"$vm","VolumeId":"$far","DeviceName":"/dev/xvde"} => 400/4999
			ReadVolumes {"Filters":{"LinkVolumeVmIds":["$vm"],"LinkVolumeDeleteOnVmDeletion":false}} => Volumes.#=1 Volumes.0.LinkedVolumes.0.DeviceName=/dev/xvdd`},
		{name: "snapshots are taken, copied and imported", script: `
			CreateVolume {"SubregionName":"eu-west-2a","Size":1} => new:=Volume.VolumeId
			CreateSnapshot {"VolumeId":"$new"} => 409/6007
			CreateSnapshot {} => 400/3999
			CreateSnapshot {"SourceSnapshotId":"$snap"} => 400/4999
			CreateSnapshot {"SourceSnapshotId":"$snap","SourceRegionName":"eu-west-2"} => Snapshot.VolumeSize=10 copy:=Snapshot.SnapshotId
			CreateVolume {"SubregionName":"eu-west-2a","SnapshotId":"$copy"} => 409/6999
			CreateSnapshot {"FileLocation":"https://example.com/a"} => 400/4203
			CreateSnapshot {"FileLocation":"https://example.com/a","SnapshotSize":1073741825} => Snapshot.VolumeSize=2`},
		{name: "a snapshot dies with a volume deleted too early", script: `
			CreateSnapshot {"VolumeId":"$vol"} => new:=Snapshot.SnapshotId
			DeleteVolume {"VolumeId":"$vol"}
			settle
			ReadSnapshots {"Filters":{"SnapshotIds":["$new"]}} => Snapshots.0.State=error`},
		{name: "quotas", options: Options{VolumeQuota: 7, SnapshotQuota: 1}, script: `
			CreateVolume {"SubregionName":"eu-west-2a","Size":1} => 400/10018
			CreateVms {"ImageId":"ami-00000001"} => 400/10018
			CreateSnapshot {"VolumeId":"$vol"} => 400/10026`},
	})
}

func TestClientTokens(t *testing.T) {
	const first = `CreateVolume {"SubregionName":"eu-west-2a","Size":1,"ClientToken":"t"} => new:=Volume.VolumeId` + "\n"
	const deleted = first + "settle\n" + `DeleteVolume {"VolumeId":"$new"}` + "\nsettle\n"
	runScenarios(t, []scenario{
		{name: "a repeat makes nothing", script: first + `
			CreateVolume {"SubregionName":"eu-west-2a","Size":2,"ClientToken":"t"} => Volume.VolumeId=$new Volume.Size=1
			CreateVms {"ImageId":"ami-00000001","ClientToken":"t"} => one:=Vms.0.VmId
			CreateVms {"ImageId":"ami-00000001","ClientToken":"t"} => Vms.0.VmId=$one
			CreateSnapshot {"VolumeId":"$vol","ClientToken":"t"} => s:=Snapshot.SnapshotId
			CreateSnapshot {"VolumeId":"$vol","ClientToken":"t"} => Snapshot.SnapshotId=$s
			settle
			ReadVolumes {"Filters":{"ClientTokens":["t"]}} => Volumes.#=1`},
		{name: "other parameters are refused", options: Options{TokensCheckParameters: true}, script: first + first +
			`CreateVolume {"SubregionName":"eu-west-2a","Size":2,"ClientToken":"t"} => 409/9999`},
		{name: "a token outlives its object", script: deleted +
			`CreateVolume {"SubregionName":"eu-west-2a","Size":1,"ClientToken":"t"} => Volume.VolumeId=$new Volume.State=deleting`},
		{name: "a token dies with its object", options: Options{TokensDieWithObjects: true}, script: deleted +
			`CreateVolume {"SubregionName":"eu-west-2a","Size":1,"ClientToken":"t"} => Volume.State=creating`},
	})
}
