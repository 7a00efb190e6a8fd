package outscale

import (
	"cmp"
	"context"
	"maps"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

type quotas map[string]lifecycle.Quota

// readQuotas returns the account's limits. They give only a warning, so a failure to read them gives none.
func readQuotas(ctx context.Context, p *lifecycle.Plan, connect connector) quotas {
	if !p.CountsQuota() {
		return nil
	}
	client, err := connect()
	if err != nil {
		return nil
	}
	listed, _ := client.FindQuotas(ctx)
	limits := quotas{}
	for _, quota := range listed {
		if limit := int(quota.GetMaxValue()); limit > 0 {
			limits[quota.GetName()] = lifecycle.Quota{Limit: limit, Used: int(quota.GetUsedValue())}
		}
	}
	return limits
}

// count adds a resource to the plan's total. A provider has one account in one region, and so one scope.
func (q quotas) count(p *lifecycle.Plan, before, after lifecycle.Usage) {
	p.CountQuota("outscale", q, before, after)
}

func volumeUsage(volumes ...api.VolumeSpec) lifecycle.Usage {
	usage := lifecycle.Usage{}
	for _, volume := range volumes {
		usage["volume_limit"]++
		usage["volume_size_limit"] += int(volume.GiB)
		usage[cmp.Or(volume.Type, api.Standard)+"_volume_size_limit"] += int(volume.GiB)
		if volume.Type == api.IO1 {
			usage["iops_limit"] += int(volume.IOPS)
		}
	}
	return usage
}

func vmUsage(size api.VMSize, volumes []api.VolumeSpec) lifecycle.Usage {
	usage := volumeUsage(volumes...)
	usage["vm_limit"], usage["core_limit"], usage["memory_limit"] = 1, size.Cores, size.GiB
	return usage
}

// withCopies adds the snapshots that snapshot_before takes. Retention frees none until they are there.
func withCopies(usage lifecycle.Usage, copies []diskdiff.Step) lifecycle.Usage {
	all := lifecycle.Usage{"snapshot_limit": len(copies)}
	maps.Copy(all, usage)
	return all
}

func takesCopies(p *lifecycle.Plan) bool { return p.Policy.SnapshotBefore != diskdiff.SnapshotNever }

func specOfDisk(disk tfdisk.Disk) api.VolumeSpec {
	spec := mappingSpecOf(disk.Settings)
	spec.GiB = int32(disk.Size / diskdiff.GiB)
	return spec
}

// reuse is a volume that exists, as it is and as its new mapping makes it.
type reuse struct{ before, after api.VolumeSpec }

func reuseOf(has api.VolumeSpec, a tfdisk.Arguments) reuse {
	wanted := mappingSpecOf(a)
	return reuse{before: has, after: api.VolumeSpec{
		GiB:  max(wanted.GiB, has.GiB),
		Type: cmp.Or(wanted.Type, has.Type),
		IOPS: cmp.Or(wanted.IOPS, has.IOPS),
	}}
}

// withReuses puts each reused volume on both sides of a count, so that only its change counts.
func withReuses(before, after []api.VolumeSpec, reuses []reuse) (_, _ []api.VolumeSpec) {
	for _, volume := range reuses {
		before, after = append(before, volume.before), append(after, volume.after)
	}
	return before, after
}

// countVM counts a VM's plan, whose steps are in disks.
func countVM(p *lifecycle.Plan, facts *vmFacts, disks diskdiff.Plan) {
	if p.Creating() {
		had, made := withReuses(nil, facts.newVMVolumes, facts.newVMReuses)
		facts.quotas.count(p, volumeUsage(had...), vmUsage(facts.size, made))
		return
	}
	var all, dying []api.VolumeSpec
	for _, disk := range p.Blocks.Recorded() {
		all = append(all, specOfDisk(disk))
		if disk.DiesWithVM {
			dying = append(dying, specOfDisk(disk))
		}
	}
	copies := p.Blocks.Copies()
	switch {
	case p.Destroying():
		facts.quotas.count(p, vmUsage(facts.priorSize, dying), withCopies(nil, copies))
	case p.Replacing():
		had, made := withReuses(dying, facts.newVMVolumes, facts.newVMReuses)
		facts.quotas.count(p, vmUsage(facts.priorSize, had), withCopies(vmUsage(facts.size, made), copies))
	default:
		had, peak := withReuses(all, volumesAtPeak(p, facts, disks), facts.reused)
		facts.quotas.count(p, vmUsage(facts.priorSize, had), withCopies(vmUsage(facts.size, peak), copies))
	}
}

// volumesAtPeak returns the volumes that an update needs room for. Additions come before
// removals, so a deletion makes room only in an update that adds nothing.
func volumesAtPeak(p *lifecycle.Plan, facts *vmFacts, disks diskdiff.Plan) []api.VolumeSpec {
	volumes := map[string]api.VolumeSpec{}
	for _, disk := range p.Blocks.Recorded() {
		volumes[disk.ID] = specOfDisk(disk)
	}
	mappings, _ := p.Blocks.Declared() // while their number is unknown, there are no steps
	peak := facts.addedVolumes
	for _, step := range disks.Steps {
		switch had := volumes[step.Disk]; step.Action {
		case diskdiff.Grow, diskdiff.Modify:
			if step.Block == diskdiff.NoBlock {
				continue // it is released as it is
			}
			wanted := mappingSpecOf(mappings[step.Block])
			volumes[step.Disk] = api.VolumeSpec{
				GiB:  int32(step.To / diskdiff.GiB),
				Type: cmp.Or(wanted.Type, had.Type),
				IOPS: cmp.Or(wanted.IOPS, had.IOPS),
			}
		case diskdiff.Delete:
			if len(facts.addedVolumes) == 0 {
				delete(volumes, step.Disk)
			}
		}
	}
	for _, volume := range volumes {
		peak = append(peak, volume)
	}
	return peak
}
