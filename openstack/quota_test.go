package openstack_test

import (
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func TestAPlanThatExceedsAQuotaWarns(t *testing.T) {
	start := smallServer(bootVolume(firstImage), blank(3))
	second := strings.Replace(small(), `"vm"`, `"second"`, 1)
	for says, c := range map[string]struct {
		quota  stacksim.Quota
		config string
	}{
		"gigabytes: the limit is 10, 5 is in use, and the plan so far needs 6 more": {
			stacksim.Quota{GiB: 10}, smallServer(bootVolume(firstImage), blank(6)) + sized(3)},
		"volumes: the limit is 2": {stacksim.Quota{Volumes: 2}, smallServer(bootVolume(firstImage), blank(3), blank(1))},
		"gigabytes_fast: the limit is 2": {
			stacksim.Quota{TypeGiB: map[string]int64{"fast": 2}}, smallServer(bootVolume(firstImage), blank(3, typed("fast")))},
		"volumes_standard: the limit is 2": {stacksim.Quota{TypeVolumes: map[string]int64{"standard": 2}}, start + sized(1)},
		"per_volume_gigabytes":             {stacksim.Quota{PerVolumeGiB: 4}, start + sized(5)},
		"instances: the limit is 1":        {stacksim.Quota{Servers: 1}, start + second},
		"ram: the limit is 1000":           {stacksim.Quota{RAMMiB: 1000}, start + second},
		"cores: the limit is 1":            {stacksim.Quota{Cores: 1}, strings.Replace(start, "lab.small", "lab.large", 1)},
		// The data volume outlives the old server.
		"the old one may be gone": {stacksim.Quota{GiB: 5}, smallServer(bootVolume(secondImage), blank(3))},
	} {
		t.Run(says, func(t *testing.T) {
			inProcess(t, stacksim.Options{}, func(w *world) {
				w.Converge(start)
				w.cloud.SetQuota(c.quota)
				w.expectWarning(w.Plan(c.config), says)
				if result := w.Apply(c.config); len(result.Errors) == 0 {
					t.Error("the apply fits after all")
				}
			})
		})
	}
}

func TestAReplacementThatFreesEnoughQuotaDoesNotWarn(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.cloud.SetQuota(stacksim.Quota{GiB: 2, Volumes: 1, Servers: 1, Cores: 1})
		for _, image := range []string{firstImage, secondImage} {
			if result := w.Converge(smallServer(bootVolume(image))); strings.Contains(strings.Join(result.Warnings, ""), "quota") {
				t.Errorf("the plan warns: %q", result.Warnings)
			}
		}
	})
}

func TestACreateThatFailsOnQuotaLeavesNothing(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		own := w.looseVolume(1)
		w.cloud.SetQuota(stacksim.Quota{GiB: 8})
		config := smallServer(bootVolume(firstImage), blank(3), blank(4), dataFrom("volume", own))
		for range 2 {
			w.Fails(w.Apply(config), "gigabytes quota")
			if disks := w.cloud.Disks(); len(disks) != 1 || disks[0].ID != own || len(w.cloud.VMs())+len(w.State) > 0 {
				t.Fatalf("the cloud has %+v and %+v, and state %d resources", disks, w.cloud.VMs(), len(w.State))
			}
		}
		w.cloud.SetQuota(stacksim.Quota{})
		w.Converge(config)
	})
}

func TestAFailedBuildLeaksNoVolume(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.cloud.Core().Inject(sim.Rule{Fault: sim.WorkFails, Match: ofKind(sim.CreateVM), Times: 1})
		config := smallServer(bootVolume(firstImage), blank(3))
		w.Fails(w.Apply(config), "could not be built")
		w.Converge(config)
		if disks := w.cloud.Disks(); len(disks) != 2 {
			t.Errorf("the cloud has %+v", disks)
		}
	})
}
