package outscale_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func TestBadInputFailsAtPlan(t *testing.T) {
	var many string
	for i := range 40 {
		many += mapping(fmt.Sprintf("/dev/sd%c%c", 'b'+i/20, 'a'+i%20), "volume_size = 1")
	}
	sdb := func(bsu ...string) string { return vm(mapping("/dev/sdb", bsu...)) }
	nic := `device_number = 0; subnet_id = "` + oscsim.Subnet + `"`
	// Terraform plans nothing once it has an error of validation, so those have their own run.
	for stage, cases := range map[string][][2]string{
		"validation": {
			{sdb(`volume_size = 100; volume_type = "io1"; iops = 13001`), "iops"},
			{sdb(`volume_size = 0`), "volume_size"},
			{sdb(`volume_size = 14902`), "volume_size"},
			{sdb(`volume_size = 1; volume_type = "ssd"`), "volume_type"},
			{sdb(`snapshot_id = "vol-00000001"`), "snapshot_id"},
			{volume(`size = 10; volume_type = "io1"; iops = 99`), "iops"},
			{volume(`size = -1`), "size"},
			{resource(vmAddress, `image_id = "debian"`), "image_id"},
			{resource("outscale_volume_link.l", `vm_id = "i-00000001"; volume_id = "vol-00000001"; device_name = "sdb"`), "device_name"},
		},
		"plan": {
			{sdb(`volume_size = 10; volume_type = "gp2"; iops = 100`), `iops: only a volume of type "io1"`},
			{sdb(`volume_size = 10; iops = 100`), `iops: only a volume of type "io1"`},
			{sdb(`volume_size = 10; volume_type = "io1"`), `iops: a volume of type "io1" needs`},
			{sdb(`volume_size = 10; volume_type = "io1"; iops = 3001`), "at most 3000 IOPS"},
			{sdb(), "volume_size: a volume needs a size"},
			{sdb("volume_size = 1", tag("a", "1"), tag("a", "2")), `"a" is given twice`},
			{vm(mapping("/dev/vdb", "volume_size = 1")), "device_name"},
			{vm(block("block_device_mappings", `device_name = "/dev/sdb"`)), "needs a bsu block"},
			{vm(many), "at most 40 volumes"},
			{vm(`vm_type = "tinav5.c1r1p1"; performance = "medium"`), `means "highest"`},
			{vm(`nested_virtualization = true`), "placement_tenancy"},
			{vm(block("nics", nic), block("primary_nic", nic)), "cannot go together"},
			{vm(block("nics", nic), `subnet_id = "`+oscsim.Subnet+`"`), "subnet_id cannot go with"},
			{volume(), "size: a volume needs a size"},
			{volume(`size = 10; volume_type = "gp2"; iops = 100`), `iops: only a volume of type "io1"`},
			{volume(`size = 10; volume_type = "io1"`), `iops: a volume of type "io1" needs`},
			{volume(`size = 10; volume_type = "io1"; iops = 3001`), "at most 3000 IOPS"},
		},
	} {
		t.Run(stage, func(t *testing.T) {
			e := start(t, oscsim.Options{})
			var all string
			for i, c := range cases {
				all += strings.Replace(c[0], "\" {\n", fmt.Sprintf("_%d\" {\n", i), 1)
			}
			result := e.Refused(all)
			for i, c := range cases {
				if !slices.ContainsFunc(result.Errors, func(d tfcli.Diagnostic) bool {
					return strings.HasSuffix(d.Address, fmt.Sprint("_", i)) && strings.Contains(d.String(), c[1])
				}) {
					t.Errorf("no error says %q of:\n%s", c[1], c[0])
				}
			}
		})
	}
}

func everything() string {
	return vm(mapping("/dev/sdb", "volume_size = 5; delete_on_vm_deletion = true")) + volume("size = 4") + link(`device_name = "/dev/xvdc"`) +
		resource("outscale_snapshot.s", "volume_id = outscale_volume.v.id")
}

var allAddresses = []string{vmAddress, "outscale_volume.v", "outscale_volume_link.l", "outscale_snapshot.s"}

func TestLostRepliesMakeOneOfEach(t *testing.T) {
	e := start(t, oscsim.Options{})
	for _, call := range []string{"CreateVms", "CreateVolume", "CreateSnapshot", "LinkVolume"} {
		e.inject(sim.LostReply, call, 1)
	}
	e.Converge(everything())
	e.equal("VMs, volumes and snapshots", []int{len(e.cloud.VMs()), len(e.cloud.Disks()), len(e.cloud.Snapshots())}, []int{1, 3, 1})
	for _, call := range []string{"CreateVms", "CreateVolume", "CreateSnapshot"} {
		e.equal("the length of the token of "+call, len(e.sent(call)[0].Get("ClientToken").String()), 26)
	}
	for _, call := range []string{"DeleteVms", "DeleteVolume", "DeleteSnapshot", "UnlinkVolume"} {
		e.inject(sim.LostReply, call, 1)
	}
	e.Succeed("destroy")
	e.cloud.Core().Settle()
	e.equal("what is left", len(e.cloud.VMs())+len(e.cloud.Disks())+len(e.cloud.Snapshots()), 0)
}

func TestOnlyADefiniteAnswerFromItsOwnAccountRemovesAResource(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Apply(everything())
	refresh := []string{"apply", "-refresh-only"}

	e.cloud.Core().Inject(sim.Rule{Fault: sim.EmptyList, Match: func(r sim.Request) bool { return r.Kind == sim.Read }})
	e.Fails(refresh, e.id(vmAddress)+" exists, but", e.id("outscale_volume.v")+" is not listed")
	e.cloud.Core().Heal()
	e.inject(sim.EmptyList, "ReadSnapshots", 0)
	e.Fails(refresh, e.id("outscale_snapshot.s")+" is not listed")
	e.cloud.Core().Heal()
	maps.Copy(e.Env.Env, e.cloud.OtherEnv(e.URL))
	e.Fails(refresh, "terraform state rm", oscsim.AccountID, oscsim.OtherAccountID)
	e.equal("blocks", len(e.Blocks()), 1)

	e.Must(e.cloud.DeleteVM(e.id(vmAddress)))
	e.call("DeleteSnapshot", map[string]string{"SnapshotId": e.id("outscale_snapshot.s")})
	e.call("DeleteVolume", map[string]string{"VolumeId": e.id("outscale_volume.v")})
	e.cloud.PassAnHour()
	e.cloud.RotateKeys()
	maps.Copy(e.Env.Env, e.cloud.Env(e.URL))
	e.Succeed("apply", "-refresh-only")
	for _, address := range allAddresses {
		e.equal(address, e.State(address), "")
	}
}

func TestImportOfEveryType(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Apply(everything())
	var imports string
	for _, address := range allAddresses {
		imports += block("import", fmt.Sprintf("to = %s; id = %q", address, e.id(address)))
	}
	e.WriteFile("terraform.tfstate", "")
	e.Refused(everything()+strings.Replace(imports, `"i-`, `"vm-`, 1), "the import id", "i-12ab34cd")
	calls := e.Calls()
	e.Converge(everything() + imports)
	calls.None()
	e.equal("blocks", len(e.Blocks()), 1)
}

func TestSettingsReachTheConfiguredRegion(t *testing.T) {
	e := start(t, oscsim.Options{Region: "us-east-2"})
	// The environment keeps the simulator's endpoint, and loses to the block and the file in the rest.
	e.Env.Env["OSC_REGION"], e.Env.Env["OSC_SECRET_KEY"] = "eu-west-2", "wrong"
	e.WriteFile(".home/.osc/config.json", fmt.Sprintf(`{"prod": {"secret_key": %q, "region": "ap-northeast-1"}}`, oscsim.SecretKey))
	e.Provider = block("outscale", `profile = "prod"`, block("api", `region = "us-east-2"`))
	e.Env.Env["TF_LOG_PROVIDER"] = "trace"
	result := e.Apply(resource("outscale_volume.v", `subregion_name = "us-east-2a"; size = 1`))
	e.has(e.State("outscale_volume.v"), "origin.scope", "account "+oscsim.AccountID+" in us-east-2")
	e.Contains(result.Output, "API request")
	if strings.Contains(result.Output, oscsim.SecretKey) || strings.Contains(result.Output, oscsim.AccessKey) {
		t.Error("a key is in the log")
	}
}
