package openstack_test

import (
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const firstImage, secondImage = stacksim.ImageID, stacksim.SecondImageID

var rebuildPolicy = block("disk_policy", `on_boot_change = "rebuild"`, `on_discard = "delete"`)

func smallServer(parts ...string) string {
	return hcl(vm, append(parts, `name = "db"`, `flavor_name = "lab.small"`)...)
}

func bootBlock(destination, image string, lines ...string) string {
	return block("block_device", append(lines, `source_type = "image"`, argument("uuid", image),
		argument("destination_type", destination), "boot_index = 0", "delete_on_termination = true")...)
}

func bootVolume(image string) string { return bootBlock("volume", image, "volume_size = 2") }

func (w *world) fillDisks() {
	for _, disk := range w.cloud.Disks() {
		w.Must(w.cloud.Write(disk.Identity, "data"))
	}
}

// expectContents checks what the boot disk and the other volumes hold.
func (w *world) expectContents(boot, others string) {
	w.Helper()
	for _, disk := range w.cloud.Disks() {
		if disk.Boot && disk.Contents != boot || !disk.Boot && disk.ID != "" && disk.Contents != others {
			w.Errorf("want %q on the boot disk and %q on the others, and there is %+v", boot, others, disk)
		}
	}
}

func (w *world) expectWarning(result minitf.Result, texts ...string) {
	w.Helper()
	for _, text := range texts {
		if len(result.Errors) > 0 || !strings.Contains(strings.Join(result.Warnings, "\n"), text) {
			w.Errorf("want a warning with %q, and got %q with the errors %q", text, result.Warnings, result.Errors)
		}
	}
}

func TestANewImageRebuildsTheServer(t *testing.T) {
	byID := func(image string) string { return argument("image_id", image) + "\n" }
	const stopped = "power_state = \"shutoff\"\n"
	for name, c := range map[string]struct{ from, to string }{
		"by id":          {byID(firstImage), byID(secondImage)},
		"by name":        {`image_name = "lab-image"`, `image_name = "lab-image-2"`},
		"known at apply": {byID(firstImage), "image_id = " + minitf.Unknown(`"`+secondImage+`"`)},
		"stopped":        {stopped + byID(firstImage), stopped + byID(secondImage)},
		"unpaused":       {paused + "\n" + byID(firstImage), byID(secondImage)},
		"with its block": {byID(firstImage) + bootBlock("local", firstImage), byID(secondImage) + bootBlock("local", secondImage)},
		"by its block":   {bootBlock("local", firstImage), rebuildPolicy + "\n" + bootBlock("local", secondImage)},
		"boot volume":    {bootVolume(firstImage), rebuildPolicy + "\n" + bootVolume(secondImage)},
		"grown boot volume": {
			bootVolume(firstImage), rebuildPolicy + "\n" + bootBlock("volume", secondImage, "volume_size = 3"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			inProcess(t, stacksim.Options{}, func(w *world) {
				w.Converge(smallServer(c.from, blank(3)))
				w.fillDisks()
				id, address := w.Get(vm, "id"), w.Get(vm, "access_ip_v4")
				result := w.Apply(smallServer(c.to, blank(3)))
				if name == "known at apply" {
					w.expectWarning(result, "DATA IS LOST")
					c.to = byID(secondImage)
				} else {
					w.expectWarning(result, "REBUILD", "data is lost")
				}
				w.EmptyPlan(smallServer(c.to, blank(3)))
				w.expectContents("", "data")
				now := w.cloud.VMs()[0]
				if now.ID != id || w.Get(vm, "access_ip_v4") != address || now.Running == (name == "stopped") {
					t.Errorf("server %s at %s is now %+v at %s", id, address, now, w.Get(vm, "access_ip_v4"))
				}
				image := w.Get(vm, "image_id") + " " + w.Get(vm, "image_name")
				if !strings.Contains(name, "volume") && image != secondImage+" lab-image-2" {
					t.Errorf("state has the image %s", image)
				}
			})
		})
	}
}

func TestAnUnknownImageThatStaysWipesNothing(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(smallServer(argument("image_id", firstImage)))
		w.fillDisks()
		w.expectWarning(w.Apply(smallServer("image_id = "+minitf.Unknown(`"`+firstImage+`"`))), "DATA IS LOST")
		w.expectContents("data", "")
	})
}

func TestARefusedRebuildWipesNothing(t *testing.T) {
	local, newLocal := argument("image_id", firstImage), argument("image_id", secondImage)+"\n"
	volume, newVolume := bootVolume(firstImage), rebuildPolicy+"\n"+bootVolume(secondImage)+"\n"
	blankBoot := strings.Replace(blank(2), "-1", "0", 1)
	for name, c := range map[string]struct {
		options        stacksim.Options
		from, to, says string
	}{
		"on_destroy":    {from: local, to: newLocal + block("disk_policy", `on_destroy = "error"`), says: "on_destroy"},
		"on_downtime":   {from: local, to: newLocal + block("disk_policy", `on_downtime = "error"`), says: "on_downtime"},
		"shelved":       {from: local + "\n" + shelved, to: newLocal + shelved, says: "shelved_offloaded"},
		"paused volume": {from: volume + "\n" + paused, to: newVolume + paused, says: "this one is paused"},
		"old Nova":      {stacksim.Options{MaxCompute: "2.92"}, volume, newVolume, "2.93"},
		"old Cinder":    {stacksim.Options{MaxVolume: "3.67"}, volume, newVolume, "3.68"},
		"no image":      {from: volume, to: rebuildPolicy + "\n" + blankBoot, says: "only an image"},
		"on_discard":    {from: volume, to: strings.Replace(newVolume, `"delete"`, `"keep"`, 1), says: "cannot be kept"},
	} {
		t.Run(name, func(t *testing.T) {
			inProcess(t, c.options, func(w *world) {
				w.Converge(smallServer(c.from))
				w.Fails(w.Plan(smallServer(c.to)), c.says)
			})
		})
	}
}

func TestAFailedRebuildIsTriedAgain(t *testing.T) {
	for _, fault := range []sim.Fault{sim.WorkFails, sim.WorkVanishes} {
		for name, root := range map[string]func(string) string{
			"local":       func(image string) string { return argument("image_id", image) },
			"local block": func(image string) string { return bootBlock("local", image) },
			"volume":      bootVolume,
		} {
			t.Run(name+", "+string(fault), func(t *testing.T) {
				inProcess(t, stacksim.Options{}, func(w *world) {
					w.Converge(smallServer(rebuildPolicy, root(firstImage), blank(3)))
					w.fillDisks()
					w.cloud.Core().Inject(sim.Rule{Fault: fault, Match: ofKind(sim.OtherWrite), Times: 1})
					config := smallServer(rebuildPolicy, root(secondImage), blank(3))
					w.Fails(w.Apply(config), "was not rebuilt")
					w.Converge(config)
					w.expectContents("", "data")
				})
			})
		}
	}
}

func TestARebuildPreviewsTheLossOfTheEphemeralDisk(t *testing.T) {
	for _, root := range []func(string) string{bootVolume, func(id string) string { return argument("image_id", id) }} {
		inProcess(t, stacksim.Options{}, func(w *world) {
			config := strings.Replace(smallServer(rebuildPolicy, root(firstImage)), "lab.small", stacksim.EphemeralFlavor, 1)
			w.Converge(config)
			w.expectWarning(w.Plan(strings.Replace(config, firstImage, secondImage, 1)), "local-ephemeral  REBUILD")
		})
	}
}

func TestAFlavorsNewLocalDisksArePreviewed(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small())
		w.expectWarning(w.Converge(withFlavor(stacksim.EphemeralFlavor)), "none -> 4 GiB", "local-swap", "none -> 512 MiB")
		if disks := w.cloud.Disks(); len(disks) != 3 {
			t.Errorf("the cloud has %+v", disks)
		}
	})
}

func TestUnpluggingIsDowntimeUnlessTheServerIsOff(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		const stopped = `power_state = "shutoff"`
		strict := block("disk_policy", `on_downtime = "error"`)
		w.Converge(small(blank(3)))
		w.Fails(w.Plan(small(strict)), "on_downtime")
		w.Converge(small(stopped, blank(3)))
		w.Converge(small(stopped, strict))
	})
}
