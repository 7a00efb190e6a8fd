package outscale_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

// shown renders the mapping for /dev/sdb with arguments beside its bsu block, and tags in it.
func shown(arguments string, tags ...string) string {
	data := mapping("/dev/sdb", append(tags, "volume_size = 3")...)
	return strings.Replace(data, "{\n", "{\n"+arguments+"\n", 1)
}

func (w *world) expectShown(device, name, role string) {
	w.Helper()
	w.cloud.Core().Settle()
	if got, tags := w.cloud.Shows(w.diskAt(device).Identity); got != name || tags["role"] != role {
		w.Fatalf("%s shows %q with %q, want %q with the role %q", device, got, tags, name, role)
	}
}

func TestNewVolumesAreNamedWithOneWriteEach(t *testing.T) {
	inProcess(t, func(w *world) {
		parts := []string{tag("Name", "db"), root(""), shown(`volume_metadata = { role = "a" }`, tag("Name", "mine"))}
		w.Converge(vm(parts...))
		w.expectShown("/dev/sda1", "db-boot", "")
		w.expectShown("/dev/sdb", "mine", "a")

		parts = append(parts, labelled("wal", mapping("/dev/sdc", "volume_size = 1")))
		if writes := fmt.Sprint(w.writesOf(vm(parts...))); writes != "[CreateVolume CreateTags LinkVolume]" {
			w.Errorf("the writes are %s", writes)
		}
		w.expectShown("/dev/sdc", "db-wal", "")
		if state := fmt.Sprint(w.State[vmAddress].Attributes().(map[string]any)["block_device_mappings"]); strings.Contains(state, "db-") {
			w.Errorf("a mapping shows its default name: %s", state)
		}
	})
}

func TestADefaultNameFitsItsTag(t *testing.T) {
	inProcessWith(t, oscsim.Options{LateTags: true}, func(w *world) {
		long := strings.Repeat("é", 255)
		w.Converge(vm(tag("Name", long), shown("")))
		w.expectShown("/dev/sdb", long, "")
		w.Converge("")
		w.Converge(vm(kept("db", "/dev/sdb", "volume_size = 1")))
		first := w.Get(vmAddress, "id")
		w.Converge("")
		w.Converge(vm(kept("db", "/dev/sdb", "volume_size = 1")))
		w.expectShown("/dev/sdb", first+"-db", "")
	})
}

func TestATagPassesBetweenArgumentsAndStays(t *testing.T) {
	inProcess(t, func(w *world) {
		old := vm(shown("", tag("Name", "orders"), tag("role", "a")))
		current := vm(shown("volume_name = \"orders\"\nvolume_metadata = { role = \"a\" }"))
		w.Converge(old)
		for _, config := range []string{current, old, current} {
			if writes := w.writesOf(config); len(writes) > 0 {
				w.Errorf("the writes are %v", writes)
			}
			w.expectShown("/dev/sdb", "orders", "a")
		}
		w.tag(w.diskAt("/dev/sdb").ID, "Name", "drift")
		w.tag(w.diskAt("/dev/sdb").ID, "role", "drift")
		if writes := w.writesOf(current); !slices.Equal(writes, []string{"CreateTags"}) {
			w.Errorf("the writes are %v", writes)
		}
		w.expectShown("/dev/sdb", "orders", "a")
		w.Converge(vm(shown("", tag("role", "b"))))
		w.expectShown("/dev/sdb", "orders", "b")
	})
}

func TestATagThatCannotBeStoredFailsThePlanOrTheCreate(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Fails(w.Plan(vm(shown(`volume_name = "a"`, tag("Name", "a")))), "drop one of the two")
		w.Fails(w.Plan(vm(shown(`volume_metadata = { k = "a" }`, tag("k", "b")))), "drop one of the two")
		w.Fails(w.Plan(vm(shown(`volume_metadata = { Name = "a" }`))), "set volume_name")
		w.Fails(w.Plan(vm(shown(`volume_metadata = { k = "`+strings.Repeat("x", 256)+`" }`))), "at most 255")
		w.cloud.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool { return r.Call == "CreateTags" }})
		w.Fails(w.Apply(vm(shown(`volume_name = "a"`))), "tagging /dev/sdb")
	})
}

func TestGuestPathsFollowTheDevice(t *testing.T) {
	const prefix = "/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_"
	e := start(t, oscsim.Options{})
	rest := volume("size = 1") + link(`device_name = "/dev/xvdba"`)
	e.Converge(vm(root(""), shown(`label = "data"`)) + rest)
	e.has(e.State("outscale_volume_link.l"), "guest_path", prefix+"sdba")
	e.has(e.State(vmAddress), "guest_paths.data", prefix+"sdb")
	if path := e.State(vmAddress).Get("block_device_mappings.0.guest_path"); path.Raw != nil {
		t.Errorf("the root has the path %s", path)
	}
	e.Converge(vm(root(""), labelled("data", mapping("/dev/xvdc", "volume_size = 3"))) + rest)
	e.has(e.State(vmAddress), "guest_paths.data", prefix+"sdc")
}
