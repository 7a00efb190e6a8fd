package opennebula_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
)

// warns checks that a plan succeeds with a warning.
func (w *world) warns(result minitf.Result, text string) {
	w.Helper()
	equal(w, "errors", result.Errors, nil)
	w.contains(strings.Join(result.Warnings, "\n"), text)
}

func (w *world) silentOn(result minitf.Result, text string) {
	w.Helper()
	if len(result.Errors) > 0 || strings.Contains(strings.Join(result.Warnings, "\n"), text) {
		w.Fatalf("want no error and no warning with %q, got %q and %q", text, result.Errors, result.Warnings)
	}
}

func otherVM(name string, body ...string) string {
	return resource("opennebula_virtual_machine", name, append(body, "cpu = 1\nmemory = 128")...)
}

func TestWhatIsMissingWarnsOnACreateAndStopsAReplacement(t *testing.T) {
	inProcess(t, func(w *world) {
		w.one.AddVMGroup("placement", "db")
		for _, body := range []string{"DISK=[IMAGE_ID=77]", "DISK=[IMAGE=gone]", "NIC=[NETWORK_ID=78]"} {
			_, err := w.one.AddTemplate(body, "CPU=1 MEMORY=64 "+body)
			w.Must(err)
		}
		boot := disks("image_id = 3")
		cases := map[string]string{
			"image 9999 does not exist":       disks("image_id = 9999"),
			"template 9 does not exist":       boot + "template_id = 9",
			"image 77 does not exist":         "template_id = 1",
			`image "gone" does not exist`:     "template_id = 2",
			"network 78 does not exist":       boot + "template_id = 3",
			"network 9 does not exist":        boot + nics("network_id = 9"),
			"security group 9 does not exist": boot + nics(grouped("[9]")),
			`no network named "nope"`:         boot + nics(net0) + block("nic_alias", `parent = "NIC0"; network = "nope"`),
			"VM group 9 does not exist":       boot + block("vmgroup", `vmgroup_id = 9; role = "db"`),
			`has no role "web"`:               boot + block("vmgroup", `vmgroup_id = 0; role = "web"`),
			`no group named "nope"`:           boot + `group = "nope"`,
		}
		for text, body := range cases {
			w.warns(w.Plan(vm(body)), text)
		}
		w.Converge(vm(disks(bootDisk)))
		for text, body := range cases {
			w.Fails(w.Apply(vm(body)), text)
		}
		w.Fails(w.Apply(vm(disks("image_id = 3; size = 512"))), "less than the 1 GiB of image 3")
		w.Fails(w.Apply(vm(boot, block("os", `arch = "x86_64"; boot = "disk1"`))), "has only disk0 to disk0")
		w.Fails(w.Apply(vm(boot, nics(net0), block("nic_alias", net0+`; parent = "b"`))), `no nic block is named "b"`)
		w.EmptyPlan(vm(disks(bootDisk)))
	})
}

func TestAnUpdateRemovesNothingForWhatIsMissing(t *testing.T) {
	inProcess(t, func(w *world) {
		data := `image_id = 0; target = "vdb"`
		w.Converge(vm(discard, disks(bootDisk, data), nics(net0)))
		w.warns(w.Plan(vm(discard, disks(bootDisk, data, "image_id = 99"), nics(net0))), "image 99 does not exist")
		w.warns(w.Plan(vm(discard, disks(bootDisk, data), nics(net0, "network_id = 9"))), "network 9 does not exist")
		w.warns(w.Plan(vm(discard, disks(bootDisk, data), nics(grouped("[9]")))), "group 9 does not exist")
		w.Fails(w.Plan(vm(discard, disks(bootDisk, data), nics("network_id = 9"))), "network 9 does not exist")

		swap := vm(discard, disks(bootDisk, `image_id = 99; target = "vdb"`), nics(net0))
		w.Fails(w.Plan(swap), "image 99 does not exist")
		w.strike("one.image.info", 0, sim.Forbidden)
		w.silentOn(w.Plan(swap), "image 99 ")
		w.Fails(w.Apply(swap), "no disk was changed")
		equal(w, "disks", len(w.one.Disks()), 2)
	})
}

func TestOnlyAnotherVMIsInTheWay(t *testing.T) {
	inProcess(t, func(w *world) {
		persistent, address := w.addImage("kept", "DATABLOCK", "YES"), nics(net0+`; ip = "192.0.2.50"`)
		second := otherVM("second", disks(bootDisk))
		w.Converge(vm(disks(bootDisk, persistent), address) + second)
		first := vm(disks("image_id = 3", persistent), address)
		w.silentOn(w.Converge(first+second), "may fail")

		w.Fails(w.Plan(first+otherVM("second", disks("image_id = 3", persistent))), "persistent, and in use by VM 2")
		w.Fails(w.Plan(first+otherVM("second", disks("image_id = 3"), address)), "192.0.2.50 is already leased")
		w.warns(w.Plan(first+second+otherVM("third", disks(persistent))), "in use by VM 2")
	})
}

func TestEachThingIsAskedForOnce(t *testing.T) {
	inProcess(t, func(w *world) {
		var config string
		for i := range 8 {
			config += otherVM(fmt.Sprint("vm", i), "template_id = 0", disks(bootDisk), nics(grouped("[9]")))
		}
		w.Plan(config)
		for method, want := range map[string]int{
			"template": 1, "image": 2, "vn": 1, "secgroup": 1, "user": 1, "group": 1, "datastore": 0, "vmgroup": 0,
		} {
			equal(w, method, w.count("one."+method+".info"), want)
		}
		config = vm(disks(bootDisk), nics(grouped("[0]")))
		w.Converge(config)
		before := len(w.one.Core().Requests())
		w.EmptyPlan(config)
		equal(w, "requests of an empty plan", len(w.one.Core().Requests())-before, 1)
	})
}

func TestACheckThatIsForbiddenIsSkipped(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(disks(bootDisk)))
		for _, kind := range []string{"image", "vn", "secgroup", "user", "group"} {
			w.strike("one."+kind+".info", 0, sim.Forbidden)
		}
		w.silentOn(w.Converge(vm(disks("image_id = 3"), nics(grouped("[0]")))), "may fail")
	})
}

func TestAnImageIsCheckedBeforeItIsReplaced(t *testing.T) {
	inProcess(t, func(w *world) {
		blank := "name = \"mine\"\nsize = 1024\ntype = \"DATABLOCK\""
		w.warns(w.Plan(image("name = \"os\"\nsize = 1")), `image 1 is named "os"`)
		w.Fails(w.Plan(image("name = \"k\"\npath = \"/k\"\ntype = \"KERNEL\"")), "cannot hold an image of the type KERNEL")
		w.Converge(image(blank))
		w.Fails(w.Plan(resource("opennebula_image", "image", blank, "datastore_id = 9")), "datastore 9 does not exist")
		w.Fails(w.Plan(image("name = \"os\"\nsize = 2048")), `image 1 is named "os"`)
		w.silentOn(w.Plan(image("name = \"mine\"\nsize = 2048")), "may fail")

		user := vm(disks("image_id = " + w.Get(imageAddress, "id")))
		w.Converge(image(blank) + user)
		w.Fails(w.Plan(image(blank, "persistent = true")+user), "in use by VM 0")
		w.warns(w.Plan(image("name = \"mine\"\nsize = 2048")+user), "in use by VM 0")
	})
	inProcess(t, func(w *world) {
		clone := func(from string) string { return image(fmt.Sprintf("name = \"copy\"\nclone_from_image = %q", from)) }
		w.Converge(clone("os"))
		w.Fails(w.Plan(clone("typo")), `no image has the name "typo"`)
		w.Fails(w.Plan(clone("99")), "image 99 does not exist")
		w.Fails(w.Plan(clone("copy")), "is this image")
	})
}

func asTenant(t *testing.T, test func(*world)) {
	inCloud(t, onesim.Options{Regular: true}, func(w *world) {
		w.Provider = strings.NewReplacer(onesim.AdminName, onesim.RegularName, onesim.AdminPassword, onesim.RegularPassword).Replace(w.Provider)
		test(w)
	})
}

func TestAPlanThatExceedsAQuotaWarnsAndItsCreateLeavesNothing(t *testing.T) {
	vms := otherVM("a", disks(bootDisk)) + otherVM("b", disks(bootDisk))
	images := image("name = \"a\"\nsize = 1024") +
		resource("opennebula_image", "b", "name = \"b\"\ndatastore_id = 1\nclone_from_image = \"os\"")
	for text, test := range map[string]struct {
		quota  onesim.Quota
		config string
	}{
		"VMS: the limit is 1, 0 is in use, and the plan so far needs 2": {onesim.Quota{VMs: 1}, vms},
		"CPU (in hundredths): the limit is 150":                         {onesim.Quota{CPU: 1.5}, vms},
		"MEMORY (in MiB): the limit is 200":                             {onesim.Quota{MemoryMiB: 200}, vms},
		"SYSTEM_DISK_SIZE (in MiB): the limit is 2000":                  {onesim.Quota{SystemDiskMiB: 2000}, vms},
		"IMAGES in datastore 1: the limit is 1":                         {onesim.Quota{Images: 1}, images},
		"SIZE in datastore 1 (in MiB): the limit is 2000":               {onesim.Quota{ImageMiB: 2000}, images},
	} {
		for owner, set := range map[string]func(*onesim.Cloud, onesim.Quota){
			"the user's ": (*onesim.Cloud).SetQuota, "the group's ": (*onesim.Cloud).SetGroupQuota,
		} {
			asTenant(t, func(w *world) {
				set(w.one, test.quota)
				w.warns(w.Plan(test.config), owner+text)
				for range 2 {
					w.Fails(w.Apply(test.config), "limit of")
					equal(w, "resources and disks", [2]int{len(w.State), len(w.one.Disks())}, [2]int{1, 1})
				}
			})
		}
	}
}

func TestAQuotaCountsWhatAPlanFrees(t *testing.T) {
	asTenant(t, func(w *world) {
		w.one.SetQuota(onesim.Quota{VMs: 1, SystemDiskMiB: 2048, MemoryMiB: 128, ImageMiB: 100})
		w.silentOn(w.Converge(vm(disks(bootDisk, "image_id = 0"))), "quota")
		w.silentOn(w.Converge(vm(disks("image_id = 3", "image_id = 0"))), "quota")
		w.silentOn(w.Plan(vm(discard, disks("image_id = 3", "image_id = 2"))), "quota")
		w.warns(w.Plan(vm(disks("image_id = 3", "image_id = 0; size = 1500"))), "2048 is in use, and the plan so far needs 476 more")
		w.warns(w.Plan(vm(keep, disks("image_id = 3"))), "SIZE in datastore 1")
		w.warns(w.Plan(strings.Replace(vm(disks("image_id = 3", "image_id = 0")), "128", "256", 1)), "MEMORY")
		_, err := w.one.AddTemplate("large", "CPU=1 MEMORY=64 DISK=[IMAGE_ID=1,SIZE=5120] DISK=[IMAGE_ID=0]")
		w.Must(err)
		w.warns(w.Plan(bareVM("template_id = 1")), "needs 4096 more")
		w.warns(w.Plan(bareVM("template_id = 0")), "template 0 could not be checked")
	})
}

func TestAnApplyAsksAgainAboutWhatWasMissing(t *testing.T) {
	e := start(t, onesim.Options{})
	// The plan of the first VM learns that there is no image 4, which is made before the second is planned again.
	first := otherVM("first", disks(bootDisk), "template_id = 1")
	_, err := e.one.AddTemplate("lists image 4", "CPU=1 MEMORY=64 DISK=[IMAGE_ID=4]")
	e.Must(err)
	made := image("name = \"new\"\nsize = 1024\ndepends_on = [opennebula_virtual_machine.first]")
	e.Converge(first + vm(discard, disks(bootDisk, "image_id = 0")))
	e.Converge(strings.Replace(first, "image_id = 1", "image_id = 3", 1) + made +
		vm(discard, disks(bootDisk, "image_id = "+imageAddress+".id")))
	e.stored(map[string]string{"DISK.1/IMAGE_ID": "4"})
}

func TestAFailedVMIsNotReplacedIfThatSpoilsItsImage(t *testing.T) {
	inProcess(t, func(w *world) {
		persistent := w.addImage("kept", "DATABLOCK", "YES")
		w.Converge(vm(disks(bootDisk, persistent)))
		w.Must(w.one.SetState("0", onesim.UndeployFailure))
		w.Fails(w.Plan(vm(disks("image_id = 3", persistent))), "would put persistent image 4 in ERROR")
	})
}
