package openstack_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func TestServersOwnEditsWorkOrFailAtPlanInEveryState(t *testing.T) {
	edits := map[string]func(config string) string{
		"name":    func(config string) string { return strings.Replace(config, `"db"`, `"other"`, 1) },
		"flavor":  func(config string) string { return strings.Replace(config, "lab.small", "lab.large", 1) },
		"destroy": func(string) string { return "" },
	}
	for name, line := range map[string]string{
		"metadata": `metadata = {a = "1"}`, "tags": `tags = ["x"]`, "groups": `security_groups = ["web"]`, "password": `admin_pass = "new"`,
	} {
		edits[name] = func(config string) string { return strings.Replace(config, "{\n", "{\n"+line+"\n", 1) }
	}
	for _, test := range []struct {
		state          stacksim.ServerState
		locked         bool
		power, refused string
	}{
		{stacksim.Stopped, false, "shutoff", "password"},
		{stacksim.Paused, false, "paused", "flavor password"},
		{stacksim.Paused, false, "active", ""},
		{stacksim.Suspended, false, "active", ""},
		{stacksim.Suspended, false, "shutoff", "password"},
		{stacksim.Suspended, false, "shelved_offloaded", "flavor password"},
		{stacksim.Shelved, false, "active", ""},
		{stacksim.Shelved, false, "shelved_offloaded", "flavor metadata tags password"},
		{stacksim.Offloaded, false, "shelved_offloaded", "flavor metadata tags password"},
		{stacksim.Offloaded, false, "paused", "flavor password"},
		{stacksim.Rescued, false, "active", "flavor metadata tags password"},
		{stacksim.Rescued, false, "shutoff", "name groups flavor metadata tags password"},
		{stacksim.VerifyResize, false, "active", "flavor metadata tags password"},
		{stacksim.VerifyResize, false, "shutoff", "name groups flavor metadata tags password"},
		{stacksim.Failed, false, "active", "flavor metadata tags password"},
		{stacksim.Migrating, false, "active", ""},
		{stacksim.Migrating, false, "shutoff", ""},
		{stacksim.Active, true, "active", "flavor metadata password destroy"},
		{stacksim.Active, true, "shutoff", "name groups flavor metadata tags password destroy"},
	} {
		for name, edit := range edits {
			t.Run(fmt.Sprint(test.state, "/", test.locked, "/", test.power, "/", name), func(t *testing.T) {
				inProcess(t, stacksim.Options{}, func(w *world) {
					w.Converge(small("stop_before_destroy = true"))
					server := w.Get(vm, "id")
					w.Must(w.cloud.SetServerState(server, test.state))
					w.Must(w.cloud.SetServerLock(server, test.locked))
					if test.state == stacksim.Migrating {
						ends := time.AfterFunc(time.Minute, func() { _ = w.cloud.SetServerState(server, stacksim.Active) }) // it may be gone
						defer ends.Stop()
					}
					config := edit(small("stop_before_destroy = true", `power_state = "`+test.power+`"`))
					switch {
					case !slices.Contains(strings.Fields(test.refused), name):
						w.Converge(config)
					case test.locked:
						w.Fails(w.Plan(config), "is locked")
					default:
						w.Fails(w.Plan(config), strings.Replace(string(test.state), "stopped", "shutoff", 1))
					}
				})
			})
		}
	}
}

func TestLockStopsAReplacementAtPlanAndNoAdministrator(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small())
		w.Must(w.cloud.SetServerLock(w.Get(vm, "id"), true))
		w.Fails(w.Plan(small(`user_data = "new"`)), "is locked")
		w.Fails(w.Plan(strings.Replace(small(), "lab-image", "lab-image-2", 1)), "is locked")
		w.Setenv("OS_USERNAME", stacksim.Admin)
		w.Setenv("OS_PROJECT_NAME", stacksim.Admin)
		w.Converge(small(`metadata = {a = "1"}`))
		w.Converge("")
	})
}

func TestValuesThatNovaRefusesFailAtPlan(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		long := strings.Repeat("x", 256)
		var many []string
		for i := range 51 {
			many = append(many, fmt.Sprintf(`"t%d"`, i))
		}
		for config, want := range map[string]string{
			small(`metadata = {".." = "1"}`):                                           "could not be removed",
			small(`metadata = {"a/b" = "1"}`):                                          `the key "a/b"`,
			small(`metadata = {"" = "1"}`):                                             `the key ""`,
			small(`metadata = {a = "` + long + `"}`):                                   "255",
			small(`tags = ["a,b"]`):                                                    "comma",
			small(`tags = ["` + long[:61] + `"]`):                                      "60",
			small("tags = [" + strings.Join(many, ",") + "]"):                          "50",
			small(`user_data = "` + strings.Repeat("#", 49152) + `"`):                  "65535",
			small(strings.Replace(blank(1), "-1", "2", 1)):                             "boot_index",
			small(block("network", `name = "private"`, `fixed_ip_v4 = "2001:db8::1"`)): "not an IPv4 address",
			strings.Replace(small(), `"db"`, `""`, 1):                                  "empty",
			strings.Replace(small(), `"db"`, `"db "`, 1):                               "space",
			strings.Replace(small(), `"db"`, `"`+long+`"`, 1):                          "255",
		} {
			w.Fails(w.Plan(config), want)
		}
		w.Converge(small(`metadata = {"a.. b" = "`+long[:255]+`"}`, `tags = ["`+long[:60]+`"]`, `user_data = "`+strings.Repeat("#", 49149)+`"`))
	})
}

func TestServersBuiltAtOnceShareAMultiattachVolume(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		config := hcl(data, "size = 1", `volume_type = "multiattach"`)
		w.Converge(config)
		w.cloud.Core().SetPace(5*time.Second, sim.CreateVM)
		shared := block("block_device", `source_type = "volume"`, `uuid = "`+w.Get(data, "id")+`"`, `destination_type = "volume"`, "boot_index = -1", "multiattach = true")
		for _, name := range []string{"a", "b", "c"} {
			config += strings.Replace(small(shared), `"vm"`, `"`+name+`"`, 1)
		}
		w.Converge(config)
		shown := w.outside("GET", "/volume/v3/"+stacksim.ProjectID+"/volumes/"+w.Get(data, "id"), nil)
		if len(shown.Get("volume.attachments").List()) != 3 || len(w.cloud.VMs()) != 3 {
			w.Errorf("the volume is %s, and the servers are %+v", shown, w.cloud.VMs())
		}
	})
}

func TestHypervisorThatRefusesDeviceTags(t *testing.T) {
	inProcess(t, stacksim.Options{NoDeviceTags: true}, func(w *world) {
		alone := hcl(data, "size = 1")
		w.Converge(small(blank(3), blank(2), blank(2)) + alone)
		before := w.State
		w.Converge(small(blank(3), blank(2), blank(2), blank(4)) + alone)
		w.State = before // the apply was killed
		named := block("block_device", `source_type = "volume"`, `uuid = "`+w.Get(data, "id")+`"`, `destination_type = "volume"`, "boot_index = -1")
		w.Converge(small(blank(3), blank(2), blank(2), blank(4)) + alone)
		w.Converge(small(blank(3), blank(2), blank(2), blank(4), named) + alone)
		if disks := w.cloud.Disks(); len(disks) != 6 || slices.ContainsFunc(disks, func(d sim.Disk) bool { return d.VM == "" }) {
			w.Errorf("the cloud has %+v", disks)
		}
	})
}

func TestInterruptedBuildKeepsItsBlocksAndDoublesNoDisk(t *testing.T) {
	for seconds := 1; seconds < 100; seconds += 10 {
		inProcess(t, stacksim.Options{}, func(w *world) {
			copied := strings.Replace(rootFrom("image", stacksim.SecondImageID), dies, "boot_index = -1", 1)
			config := bare(rootFrom("image", stacksim.ImageID), blank(2), copied, blank(2))
			w.cloud.Core().SetPace(10*time.Second, sim.CreateVM)
			ctx, cancel := context.WithTimeout(w.Context(), time.Duration(seconds)*time.Second)
			defer cancel()
			w.ApplyUnder(ctx, config)
			untainted := w.State[vm]
			untainted.Tainted = false
			w.State[vm] = untainted
			w.Fails(w.Plan(config), "still building")
			w.cloud.Core().Settle()
			w.convergeWithoutWrites(config)
			if disks := w.cloud.Disks(); len(disks) != 4 {
				w.Errorf("after %d s the cloud has %+v", seconds, disks)
			}
		})
	}
}
