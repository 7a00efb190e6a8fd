package oscsim

import "testing"

func TestVMs(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "mappings lie over the image's, in no promised order", script: `
			CreateVms {"ImageId":"ami-00000001","BlockDeviceMappings":[{"DeviceName":"/dev/xvdb","Bsu":{"VolumeSize":3}}]} => Vms.0.BlockDeviceMappings.1.DeviceName=/dev/sda1 Vms.0.BlockDeviceMappings.0.Bsu.DeleteOnVmDeletion=true
			CreateVms {"ImageId":"ami-00000004"} => Vms.0.BlockDeviceMappings.#=2
			CreateVms {"ImageId":"ami-00000004","BlockDeviceMappings":[{"DeviceName":"/dev/sdb","NoDevice":""},{"DeviceName":"/dev/sdc","VirtualDeviceName":"ephemeral0"}]} => Vms.0.BlockDeviceMappings.#=1
			CreateVms {"ImageId":"ami-00000001","BlockDeviceMappings":[{"DeviceName":"/dev/sda1","Bsu":{"VolumeSize":9}}]} => 400/4125
			CreateVms {"ImageId":"ami-00000001","BlockDeviceMappings":[{"DeviceName":"/dev/sdb"}]} => 400/4999
			CreateVms {"ImageId":"ami-00000001","BlockDeviceMappings":[{"DeviceName":"/dev/sdb","Bsu":{"VolumeSize":1}},{"DeviceName":"/dev/xvdb","Bsu":{"VolumeSize":1}}]} => 400/4019
			ReadVms {"Filters":{"VmStateNames":["running","stopped"]}} => Vms.#=2`},
		{name: "a pending VM takes no orders", script: `
			CreateVms {"ImageId":"ami-00000001"} => new:=Vms.0.VmId
			StopVms {"VmIds":["$new"]} => 409/9039
			UpdateVm {"VmId":"$new","DeletionProtection":true} => 409/9039
			LinkVolume {"VmId":"$new","VolumeId":"$vol","DeviceName":"/dev/sdb"} => 409/9039
			StartVms {"VmIds":["$vm"]} => 409/9999`},
		{name: "four settings need a stopped VM", script: `
			UpdateVm {"VmId":"$vm","VmType":"t2.large"} => 409/6999
			UpdateVm {"VmId":"$vm","UserData":""} => 409/6999
			UpdateVm {"VmId":"$vm","Performance":"high"} => 409/6999
			UpdateVm {"VmId":"$vm","NestedVirtualization":false} => 409/6999
			UpdateVm {"VmId":"$off","VmType":"tinav5.c1r1p1","UserData":"YQ==","Performance":"medium"} => Vm.Performance=highest Vm.UserData=YQ==`},
		{name: "a refused update changes nothing", script: `
			UpdateVm {"VmId":"$off","DeletionProtection":true,"VmType":"big"} => 400/4999
			UpdateVm {"VmId":"$off","DeletionProtection":true,"UserData":"#!/bin/sh"} => 400/4999
			UpdateVm {"VmId":"$off","DeletionProtection":true,"NestedVirtualization":true} => 400/4999
			UpdateVm {"VmId":"$off","DeletionProtection":true,"KeypairName":"nobody"} => 400/5071
			UpdateVm {"VmId":"$off","DeletionProtection":true,"SecurityGroupIds":["sg-00000001"]} => 400/4999
			UpdateVm {"VmId":"$off","KeypairName":"deploy"} => Vm.DeletionProtection=false Vm.KeypairName=deploy`},
		{name: "only marked volumes die with a VM", script: `
			UpdateVm {"VmId":"$vm","DeletionProtection":true,"BlockDeviceMappings":[{"DeviceName":"/dev/sdb","Bsu":{"DeleteOnVmDeletion":false,"VolumeId":""}}]}
			DeleteVms {"VmIds":["$vm"]} => 409/9999
			UpdateVm {"VmId":"$vm","DeletionProtection":false}
			DeleteVms {"VmIds":["$vm"]} => Vms.0.PreviousState=running
			settle
			DeleteVms {"VmIds":["$vm"]} => Vms.0.CurrentState=terminated
			ReadVms {"Filters":{"VmIds":["$vm"]}} => Vms.0.BlockDeviceMappings.#=0 Vms.0.PrivateIp=absent
			ReadVolumes {"Filters":{"VolumeIds":["$root","$sdb","$sdc"]}} => Volumes.#=1 Volumes.0.VolumeId=$sdb Volumes.0.State=available`},
		{name: "a stop terminates a VM that is set to", script: `
			UpdateVm {"VmId":"$vm","VmInitiatedShutdownBehavior":"terminate"}
			StopVms {"VmIds":["$vm"]}
			settle
			ReadVms {"Filters":{"VmIds":["$vm"]}} => Vms.0.State=terminated`},
		{name: "subnets and NICs", script: `
			CreateVms {"ImageId":"ami-00000001","SubnetId":"subnet-00000001","PrivateIps":["10.0.0.3"]} => 400/4999
			CreateVms {"ImageId":"ami-00000001","SubnetId":"subnet-00000001","PrivateIps":["10.0.0.200"]} => 409/9999
			CreateVms {"ImageId":"ami-00000001","SubnetId":"subnet-00000001","SecurityGroups":["net-db"]} => Vms.0.PrivateIp=10.0.0.4 Vms.0.SecurityGroups.0.SecurityGroupId=sg-00000002
			CreateVms {"ImageId":"ami-00000001","Nics":[{"DeviceNumber":1,"NicId":"eni-00000001"}]} => 400/4999
			CreateVms {"ImageId":"ami-00000001","Nics":[{"DeviceNumber":0,"NicId":"eni-00000001"},{"DeviceNumber":1,"SubnetId":"subnet-00000002","SecondaryPrivateIpCount":2}]} => new:=Vms.0.VmId Vms.0.PrivateIp=10.0.0.200 Vms.0.Nics.0.PrivateIps.#=3
			CreateVms {"ImageId":"ami-00000001","Nics":[{"DeviceNumber":0,"NicId":"eni-00000001"}]} => 409/6999
			settle
			DeleteVms {"VmIds":["$new"]}
			settle
			CreateVms {"ImageId":"ami-00000001","Nics":[{"DeviceNumber":0,"NicId":"eni-00000001"}]}`},
		{name: "a Windows VM gets its password late", script: `
			CreateVms {"ImageId":"ami-00000003"} => new:=Vms.0.VmId
			ReadAdminPassword {"VmId":"$new"} => AdminPassword=
			settle
			ReadAdminPassword {"VmId":"$new"} => AdminPassword=` + AdminPassword},
	})
}
