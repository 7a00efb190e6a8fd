package openstack

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// footprint is what a resource takes of the project's quotas.
type footprint struct {
	servers int
	flavor  api.Flavor
	volumes []volumeUse
}

type volumeUse struct {
	typeRef string
	gib     int
	// inherits says that a volume without a type gets its source's, and not the default.
	inherits bool
	// was is what the volume takes already, if it is a kept one that only changes.
	was *volumeUse
}

// quotaFacts are the arguments of [lifecycle.Plan.CountQuota].
type quotaFacts struct {
	region        string
	limits        map[string]lifecycle.Quota
	before, after lifecycle.Usage
}

// askLimits returns a service's quotas, if the plan is counted. They lead only to a warning,
// so one that cannot be read counts as no limit, and is not asked for again in this plan.
func (pf preflight) askLimits(ctx context.Context, p *lifecycle.Plan, service *api.Service) map[string]api.Quota {
	if !p.CountsQuota() {
		return nil
	}
	limits, _ := pf.limits.Get(ctx, service, func() (map[string]api.Quota, error) {
		return ask(pf, func(c *api.Client) (map[string]api.Quota, error) { return c.Quotas(ctx, service) }).value, nil
	})
	return limits
}

// askAboutQuota reads the quotas of the services that a plan takes from.
func (pf preflight) askAboutQuota(ctx context.Context, p *lifecycle.Plan, before, after footprint) {
	client, err := pf.client()
	if !p.CountsQuota() || err != nil {
		return
	}
	mayCopy := !p.Creating() && p.Policy.SnapshotBefore != diskdiff.SnapshotNever
	limits := map[string]lifecycle.Quota{}
	for service, needed := range map[*api.Service]bool{
		api.Nova: after.servers > 0 || after.flavor.ID != "", api.Cinder: len(after.volumes) > 0 || mayCopy,
	} {
		if !needed {
			continue
		}
		for name, quota := range pf.askLimits(ctx, p, service) {
			limits[name] = lifecycle.Quota(quota)
		}
	}
	byType := slices.ContainsFunc(slices.Collect(maps.Keys(limits)), func(name string) bool {
		return strings.HasPrefix(name, "volumes_") || strings.HasPrefix(name, "gigabytes_")
	})
	typeName := func(v volumeUse) string {
		switch {
		case byType && isUUID(v.typeRef):
			kind, _ := client.VolumeType(ctx, v.typeRef)
			return kind.Name
		case byType && v.typeRef == "" && !v.inherits:
			return client.DefaultType(ctx)
		}
		return v.typeRef
	}
	pf.quota = &quotaFacts{client.Region, limits, before.usage(typeName), after.usage(typeName)}
	if most, limited := limits["per_volume_gigabytes"]; limited {
		for _, v := range after.volumes {
			if v.gib > most.Limit {
				pf.findings = append(pf.findings, finding{err: doubtf(
					"a volume of %d GiB is larger than the quota per_volume_gigabytes, which is %d", v.gib, most.Limit)})
			}
		}
	}
}

func (f footprint) usage(typeName func(volumeUse) string) lifecycle.Usage {
	usage := lifecycle.Usage{"instances": f.servers, "cores": f.flavor.Cores, "ram": f.flavor.RAMMiB}
	count := func(v volumeUse, times int) {
		usage["volumes"] += times
		usage["gigabytes"] += times * v.gib
		if name := typeName(v); name != "" {
			usage["volumes_"+name] += times
			usage["gigabytes_"+name] += times * v.gib
		}
	}
	for _, v := range f.volumes {
		count(v, 1)
		if v.was != nil {
			count(*v.was, -1)
		}
	}
	return usage
}

func countQuota(p *lifecycle.Plan, f *facts) {
	q := f.quota
	if q == nil {
		return
	}
	// The copies come first, and so gain no room by what the plan deletes.
	for name, amount := range plannedCopies(p).usage(func(v volumeUse) string { return v.typeRef }) {
		if amount > 0 {
			q.after[name] = max(q.after[name], q.before[name]) + amount
		}
	}
	p.CountQuota("openstack "+q.region, q.limits, q.before, q.after)
}

// plannedCopies returns the volumes that snapshot_before makes.
func plannedCopies(p *lifecycle.Plan) (copies footprint) {
	if p.Volume != nil && len(p.Volume.Copies()) > 0 {
		return priorVolume(p)
	}
	if p.Blocks == nil {
		return copies
	}
	steps := p.Blocks.Copies()
	for _, disk := range p.Blocks.Recorded() {
		if slices.ContainsFunc(steps, func(step diskdiff.Step) bool { return step.Disk == disk.ID }) {
			copies.volumes = append(copies.volumes, useOf(disk))
		}
	}
	return copies
}
