package openstack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func argument(name, value string) string { return fmt.Sprintf("%s = %q", name, value) }

// reimport forgets a resource and imports it again.
func (w *world) reimport(address string) {
	w.Helper()
	id := w.Get(address, "id")
	delete(w.State, address)
	result := minitf.Import(w.Context(), w.State, w.Provider, address, id)
	if len(result.Errors) > 0 {
		w.Fatalf("the import fails: %q", result.Errors)
	}
	w.State = result.State
}

func (w *world) expectReplaced(address, config string) {
	w.Helper()
	if result := w.Plan(config); result.Actions[address] != "replace" {
		w.Errorf("got %v %q for %s", result.Actions, result.Errors, config)
	}
}

func TestVolumeIsTheSameWhateverNamesItsImage(t *testing.T) {
	byName, byID := argument("image_id", "lab-image"), argument("image_id", stacksim.ImageID)
	for _, made := range []string{byName, byID} {
		for _, imported := range []bool{false, true} {
			inProcess(t, stacksim.Options{}, func(w *world) {
				w.Converge(sized(2, made))
				if imported {
					w.reimport(data)
				}
				w.expectReplaced(data, sized(2, argument("image_id", "lab-image-2")))
				w.expectReplaced(data, sized(2, argument("image_id", stacksim.SecondImageID)))
				w.cloud.DeleteImage(stacksim.ImageID)
				before := w.volumeOf(w.Get(data, "id"))
				for i, written := range []string{byName, byID, "", argument("image_id", "")} {
					w.EmptyPlan(sized(2+i, written))
					w.Converge(sized(3+i, written))
				}
				w.expectGrown(before, 6)
			})
		}
	}
}

func TestImportedVolumeIsTheSameWithOrWithoutHowItWasMade(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		const source = volumeType + ".source"
		original := hcl(source, "size = 2", argument("image_id", "lab-image"))
		w.Converge(original)
		backupID, err := w.cloud.AddBackup(w.Get(source, "id"))
		w.Must(err)
		w.snapshot(w.cloud.Token(), w.Get(source, "id"))
		_, listed, _ := strings.Cut(w.send("GET", "/volume/v3/snapshots", ""), `"id":"`)
		other := w.outside("POST", "/volume/v3/snapshots", object{"snapshot": object{"volume_id": w.Get(source, "id")}})
		otherSnapshot := other.Get("snapshot.id").String()
		for _, made := range []string{
			argument("snapshot_id", listed[:len(groupID)]), argument("source_vol_id", w.Get(source, "id")),
			argument("backup_id", backupID), argument("availability_zone", stacksim.Zone),
			block("scheduler_hints", `same_host = ["`+w.Get(source, "id")+`"]`),
		} {
			w.Converge(original + sized(2, made))
			w.EmptyPlan(original + sized(2))
			w.reimport(data)
			w.EmptyPlan(original + sized(2, made))
			w.EmptyPlan(original + sized(2))
			w.expectReplaced(data, original+sized(2, argument("image_id", "lab-image")))
			w.expectReplaced(data, original+sized(2, argument("snapshot_id", otherSnapshot)))
			w.Converge(original)
		}
		w.Converge(original + sized(2))
		w.expectReplaced(data, original+sized(2, argument("consistency_group_id", groupID)))
		w.Must(w.cloud.SetVolumeGroup(w.Get(data, "id"), groupID))
		w.EmptyPlan(original + sized(2, argument("consistency_group_id", groupID)))
	})
}

func TestAttachmentIsTheSameWithOrWithoutItsTag(t *testing.T) {
	for _, most := range []string{"2.60", "2.93"} {
		inProcess(t, stacksim.Options{MaxCompute: most}, func(w *world) {
			tagged := w.attachVolume(`tag = "db"`) + sized(2)
			w.expectReplaced(link, small()+sized(2)+w.link(`tag = "logs"`))
			w.reimport(link)
			w.EmptyPlan(tagged)
			w.EmptyPlan(small() + sized(2) + w.link())
		})
	}
}

func TestFloatingIPIsTheSameAsItIsDescribed(t *testing.T) {
	inProcess(t, stacksim.Options{DNS: true}, func(w *world) {
		specs := func(project string) string { return "value_specs = {" + argument("project_id", project) + "}" }
		names := argument("dns_name", "Web") + "\n" + argument("dns_domain", "Example.com.")
		w.Converge(floatingIP(names, specs(stacksim.ProjectID)))
		w.EmptyPlan(floatingIP())
		w.reimport(floating)
		w.EmptyPlan(floatingIP(names, specs(stacksim.ProjectID), argument("address", w.Get(floating, "address")),
			argument("tenant_id", stacksim.ProjectID)))
		w.expectReplaced(floating, floatingIP(specs(stacksim.OtherProjectID)))
		w.expectReplaced(floating, floatingIP(argument("dns_name", "mail")))
		w.expectReplaced(floating, hcl(floating, `pool = "private"`))
	})
}

func TestTheOnlyRegionCanBeWrittenOut(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Setenv("OS_REGION_NAME", "")
		w.Converge(w.attachVolume() + sized(2) + floatingIP())
		region := argument("region", stacksim.Region)
		w.EmptyPlan(small() + w.link(region) + sized(2, region) + floatingIP(region))
	})
}

func TestOddButValidTextSettles(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		text := argument("name", " db ") + "\n" + argument("description", "one line\n")
		w.Converge(sized(2, text, `metadata = {".." = "a", "a b" = "", kept = "b"}`))
		w.Converge(sized(2, text, `metadata = {kept = "b"}`))
		if shown := w.send("GET", "/volume/v3/volumes/"+w.Get(data, "id")+"/metadata", ""); !strings.Contains(shown, `{"kept":"b"}`) {
			w.Errorf("the metadata is %s", shown)
		}
	})
}

func TestValuesThatCannotWorkFailAtPlan(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		long := strings.Repeat("é", 256)
		attached := func(part string) string {
			return hcl(link, part, argument("instance_id", groupID), argument("volume_id", groupID))
		}
		for config, reason := range map[string]string{
			sized(1, argument("name", long)):                   "256 characters",
			sized(1, argument("description", long)):            "256 characters",
			sized(1, "metadata = {"+argument("key", long)+"}"): "256 characters",
			sized(1, `metadata = {"a=b" = "c"}`):               `"a=b"`,
			sized(1, `metadata = {"" = "c"}`):                  `the key ""`,
			sized(1, `metadata = {multidisk_marker = "c"}`):    "the provider's own",
			attached(`tag = "a,b"`):                            "comma",
			attached(argument("tag", strings.Repeat("a", 61))): "the limit is 60",
			attached(`device = "vdb"`):                         "/dev/vdb",
			floatingIP(argument("description", long)):          "256 characters",
			floatingIP(fmt.Sprintf("tags = [%q]", long)):       "256 characters",
			floatingIP(`address = "203.0.113.300"`):            "IP address",
			hcl(floating, `pool = ""`):                         "pool",
		} {
			w.Fails(w.Plan(config), reason)
		}
	})
}
