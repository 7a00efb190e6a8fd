package stacksim

import (
	"cmp"
	"net/http"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var (
	limitRoutes = []route{{"GET limits", sim.Read, 0, nil, (*Cloud).showLimits}}
	quotaRoutes = []route{{"GET os-quota-sets/*", sim.Read, 0, nil, (*Cloud).showQuotaSet}}
)

// Quota limits each project. Zero is no limit.
type Quota struct {
	GiB          int64 // of volumes and snapshots together
	PerVolumeGiB int64
	Volumes      int
	// TypeGiB and TypeVolumes hold the limits of volume types, by their names.
	TypeGiB, TypeVolumes map[string]int64

	Servers, Cores, RAMMiB int64
}

// shownLimit gives "no limit" as the services do.
func shownLimit(limit int64) int64 {
	if limit == 0 {
		return -1
	}
	return limit
}

// volumeUsage counts the volumes of one type, or with nil of all.
func (c *Cloud) volumeUsage(o owner, kind *volumeType) (count, gib, reserved int64) {
	for _, v := range c.volumes {
		if v.project == o.project && v.region == o.region && (kind == nil || v.kind == kind) {
			count, gib, reserved = count+1, gib+v.gib, reserved+v.reservedGiB
			for _, s := range v.snapshots {
				gib += s.gib
			}
		}
	}
	return count, gib, reserved
}

// checkQuota judges a request for more volumes and space of a type, which leaves one volume with the given size.
func (c *Cloud) checkQuota(o owner, kind *volumeType, moreVolumes, moreGiB, size int64) *answer {
	if most := c.quota.PerVolumeGiB; most > 0 && size > most {
		return refuse(http.StatusRequestEntityTooLarge,
			"VolumeSizeExceedsLimit: Requested volume size %dG is larger than maximum allowed limit %dG.", size, most)
	}
	return cmp.Or(c.checkUsage(o, nil, moreVolumes, moreGiB),
		c.checkUsage(o, cmp.Or(kind, volumeTypes[0]), moreVolumes, moreGiB))
}

// checkUsage judges by the quotas of one type, or with nil by those of all together.
func (c *Cloud) checkUsage(o owner, kind *volumeType, moreVolumes, moreGiB int64) *answer {
	suffix, mostVolumes, mostGiB := "", int64(c.quota.Volumes), c.quota.GiB
	if kind != nil {
		suffix, mostVolumes, mostGiB = "_"+kind.name, c.quota.TypeVolumes[kind.name], c.quota.TypeGiB[kind.name]
	}
	if mostVolumes == 0 && mostGiB == 0 {
		return nil
	}
	const status = http.StatusRequestEntityTooLarge
	count, inUse, reserved := c.volumeUsage(o, kind)
	switch used := inUse + reserved; {
	case mostGiB > 0 && used+moreGiB > mostGiB:
		return refuse(status, "VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed "+
			"gigabytes%s quota. Requested %dG, quota is %dG and %dG has been consumed.", suffix, moreGiB, mostGiB, used)
	case mostVolumes > 0 && moreVolumes > 0 && count+moreVolumes > mostVolumes:
		return refuse(status,
			"VolumeLimitExceeded: Maximum number of volumes allowed (%d) exceeded for quota 'volumes%s'.",
			mostVolumes, suffix)
	}
	return nil
}

func (c *Cloud) showQuotaSet(q *call) *answer {
	if q.args[0] != q.project && !q.admin {
		return forbidden("volume_extension:quotas:show")
	}
	withUsage, _ := parseFlag(q.query.Get("usage"))
	set := doc{"id": q.args[0]}
	show := func(name string, limit, used, reserved int64) {
		set[name] = shownLimit(limit)
		if withUsage {
			set[name] = doc{"limit": shownLimit(limit), "in_use": used, "reserved": reserved}
		}
	}
	of := owner{project: q.args[0], region: q.region}
	count, gib, reserved := c.volumeUsage(of, nil)
	show("volumes", int64(c.quota.Volumes), count, 0)
	show("gigabytes", c.quota.GiB, gib, reserved)
	show("per_volume_gigabytes", c.quota.PerVolumeGiB, 0, 0)
	for _, kind := range volumeTypes {
		count, gib, reserved := c.volumeUsage(of, kind)
		show("volumes_"+kind.name, c.quota.TypeVolumes[kind.name], count, 0)
		show("gigabytes_"+kind.name, c.quota.TypeGiB[kind.name], gib, reserved)
	}
	return ok(doc{"quota_set": set})
}

func (c *Cloud) serverUsage(o owner) (servers, cores, ramMiB int64) {
	for _, s := range c.servers {
		if s.project == o.project && s.region == o.region && s.state != "deleted" {
			servers, cores, ramMiB = servers+1, cores+s.flavor.vcpus, ramMiB+s.flavor.ramMiB
		}
	}
	return servers, cores, ramMiB
}

// checkServerQuota judges a request for more servers, cores and memory.
func (c *Cloud) checkServerQuota(o owner, moreServers, moreCores, moreMiB int64) *answer {
	if c.quota.Servers+c.quota.Cores+c.quota.RAMMiB == 0 {
		return nil
	}
	servers, cores, ramMiB := c.serverUsage(o)
	for _, quota := range []struct {
		name              string
		more, used, limit int64
	}{
		{"instances", moreServers, servers, c.quota.Servers},
		{"cores", moreCores, cores, c.quota.Cores},
		{"ram", moreMiB, ramMiB, c.quota.RAMMiB},
	} {
		if quota.limit > 0 && quota.more > 0 && quota.used+quota.more > quota.limit {
			return refuse(http.StatusForbidden, "Quota exceeded for %s: Requested %d, but already used %d of %d %[1]s",
				quota.name, quota.more, quota.used, quota.limit)
		}
	}
	return nil
}

func (c *Cloud) showLimits(q *call) *answer {
	servers, cores, ramMiB := c.serverUsage(q.owner)
	return ok(doc{"limits": doc{"rate": []doc{}, "absolute": doc{
		"maxTotalInstances": shownLimit(c.quota.Servers), "totalInstancesUsed": servers,
		"maxTotalCores": shownLimit(c.quota.Cores), "totalCoresUsed": cores,
		"maxTotalRAMSize": shownLimit(c.quota.RAMMiB), "totalRAMUsed": ramMiB,
		"maxServerMeta": 128, "maxTotalKeypairs": 100,
	}}})
}
