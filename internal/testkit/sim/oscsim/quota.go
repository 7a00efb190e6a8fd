package oscsim

import (
	"maps"
	"slices"
	"strings"
	"sync"

	osc "github.com/outscale/osc-sdk-go/v2"
)

// usage holds amounts by the names of their quotas, which are those in Outscale's own API tests.
type usage map[string]int

var quotaNames = []string{
	"vm_limit", "core_limit", "memory_limit", "volume_limit", "volume_size_limit", "standard_volume_size_limit",
	"gp2_volume_size_limit", "io1_volume_size_limit", "iops_limit", "snapshot_limit",
}

// addVolumes counts n volumes of a shape. n may be negative.
func (u usage) addVolumes(s shape, n int) usage {
	u["volume_limit"] += n
	u["volume_size_limit"] += n * int(s.Size)
	u[s.VolumeType+"_volume_size_limit"] += n * int(s.Size)
	if s.VolumeType == io1 {
		u["iops_limit"] += n * int(valueOr(s.Iops, 0))
	}
	return u
}

// addVMs counts n VMs of a type. Whether a stopped one counts is not known, so it does.
func (u usage) addVMs(vmType string, n int) usage {
	size, _, _ := parseVMType(vmType)
	u["vm_limit"] += n
	u["core_limit"] += n * size.cores
	u["memory_limit"] += n * size.gib
	return u
}

func (plan vmPlan) usage(count int) usage {
	u := usage{}.addVMs(plan.settings.VmType, count)
	for _, m := range plan.mappings {
		if m.volume != nil {
			u.addVolumes(m.volume.shape, count)
		}
	}
	return u
}

func (a *account) used() usage {
	u := usage{"snapshot_limit": len(a.snapshots)}
	for _, v := range a.volumes {
		u.addVolumes(v.shape, 1)
	}
	for _, v := range a.vms {
		if v.State != terminated {
			u.addVMs(v.VmType, 1)
		}
	}
	return u
}

func (a *account) checkQuota(more usage) error {
	used := sync.OnceValue(a.used) // it walks the whole account, which may be large
	for _, name := range slices.Sorted(maps.Keys(more)) {
		if limit := a.quotas[name]; limit > 0 && more[name] > 0 && used()[name]+more[name] > limit {
			code, known := map[string]int{"volume_limit": codeVolumeQuota, "snapshot_limit": codeSnapshotQuota}[name]
			if !known {
				code = codeLimit
			}
			return tooMany(code, strings.TrimSuffix(name, "_limit")+"s")
		}
	}
	return nil
}

func (c *call) readQuotas(osc.ReadQuotasRequest) (reply, error) {
	return list(c, "QuotaTypes", []string{"global"}, func(kind string) (osc.QuotaTypes, bool) {
		var quotas []osc.Quota
		used := c.used()
		for _, name := range quotaNames {
			quotas = append(quotas, osc.Quota{
				AccountId: &c.id, Name: &name, MaxValue: new(int32(c.quotas[name])), UsedValue: new(int32(used[name])),
			})
		}
		return osc.QuotaTypes{QuotaType: &kind, Quotas: &quotas}, true
	}, filters[osc.QuotaTypes]{"QuotaTypes": func(q osc.QuotaTypes) []string { return one(q.GetQuotaType()) }})
}

// SetQuota limits each account by a quota such as "core_limit". 0 is without limit.
func (c *Cloud) SetQuota(name string, limit int) { c.core.Do(func() { c.quotas[name] = limit }) }
