package api

import (
	"context"
	"strconv"
	"strings"
)

// Quota is one limit of a user or a group.
type Quota struct {
	// Metric is oned's name for what is limited, such as MEMORY.
	Metric string
	// Datastore is the id of the datastore that the limit is on, or empty for a limit on VMs.
	Datastore   string
	Limit, Used float64
}

type quotaSet struct {
	VMs        Template `xml:"VM_QUOTA"`
	Datastores Template `xml:"DATASTORE_QUOTA"`
}

// entries returns the vectors by their datastore, and under "" the one for the VMs of all clusters.
func (s quotaSet) entries() map[string]Vector {
	entries := map[string]Vector{}
	for _, v := range s.VMs.Vectors("VM") {
		if v["CLUSTER_IDS"] == "" {
			entries[""] = v
		}
	}
	for _, v := range s.Datastores.Vectors("DATASTORE") {
		entries[v["ID"]] = v
	}
	return entries
}

// account is a user or a group.
type account struct {
	ID int `xml:"ID"`
	quotaSet
	UserDefaults  quotaSet `xml:"DEFAULT_USER_QUOTAS"`
	GroupDefaults quotaSet `xml:"DEFAULT_GROUP_QUOTAS"`
}

// UserQuotas returns the caller's limits.
func (c *Client) UserQuotas(ctx context.Context) ([]Quota, error) {
	return c.quotas(ctx, "one.user.info")
}

// GroupQuotas returns the limits of the caller's primary group.
func (c *Client) GroupQuotas(ctx context.Context) ([]Quota, error) {
	return c.quotas(ctx, "one.group.info")
}

func (c *Client) quotas(ctx context.Context, method string) ([]Quota, error) {
	const own = -1
	a, err := read[account](ctx, c, method, own, false)
	if err != nil || a.ID == 0 { // no quota binds oneadmin, the user or the group
		return nil, err
	}
	return a.limits(), nil
}

// limits lays an account's limits over the defaults. A limit of -1 asks for the default, and -2 is none.
func (a *account) limits() (quotas []Quota) {
	entries := map[string]Vector{}
	for _, set := range []quotaSet{a.UserDefaults, a.GroupDefaults, a.quotaSet} {
		for datastore, v := range set.entries() {
			if entries[datastore] == nil {
				entries[datastore] = Vector{}
			}
			for key, value := range v {
				if value != "-1" {
					entries[datastore][key] = value
				}
			}
		}
	}
	for datastore, v := range entries {
		for metric, text := range v {
			limit, err := strconv.ParseFloat(text, 64)
			if err != nil || limit < 0 || metric == "ID" || strings.HasSuffix(metric, "_USED") {
				continue
			}
			used, _ := strconv.ParseFloat(v[metric+"_USED"], 64) // it is absent until something is used
			quotas = append(quotas, Quota{Metric: metric, Datastore: datastore, Limit: limit, Used: used})
		}
	}
	return quotas
}
