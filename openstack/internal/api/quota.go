package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/quotasets"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/limits"
)

// Quota is a limit and how much of it is in use.
type Quota struct{ Limit, Used int }

// Quotas reads the project's quotas in Nova or Cinder, once a run, by the names that the service gives them.
// It leaves out those without a limit, and has none for a user who may not ask.
func (c *Client) Quotas(ctx context.Context, service *Service) (map[string]Quota, error) {
	return c.quotas.Get(ctx, service, func() (map[string]Quota, error) {
		read := c.volumeQuotas
		if service == Nova {
			read = c.serverQuotas
		}
		all, err := read(ctx)
		if Withheld(err) || errors.Is(err, ErrNotFound) {
			return nil, nil
		}
		for name, quota := range all {
			if quota.Limit < 0 {
				delete(all, name)
			}
		}
		return all, err
	})
}

func (c *Client) serverQuotas(ctx context.Context) (map[string]Quota, error) {
	result, err := c.fetch(ctx, Nova.base(), func(ctx context.Context, nova *serviceClient) gophercloud.Result {
		return limits.Get(ctx, nova, nil).Result
	})
	if err != nil {
		return nil, err
	}
	var reply struct{ Absolute map[string]int }
	if err := extract(result, "limits", &reply); err != nil {
		return nil, err
	}
	quotas := map[string]Quota{}
	for name, keys := range map[string][2]string{
		"instances": {"maxTotalInstances", "totalInstancesUsed"},
		"cores":     {"maxTotalCores", "totalCoresUsed"},
		"ram":       {"maxTotalRAMSize", "totalRAMUsed"},
	} {
		if limit, shown := reply.Absolute[keys[0]]; shown {
			quotas[name] = Quota{limit, reply.Absolute[keys[1]]}
		}
	}
	return quotas, nil
}

func (c *Client) volumeQuotas(ctx context.Context) (map[string]Quota, error) {
	_, project, err := c.Where(ctx, Cinder)
	if err != nil {
		return nil, err
	}
	result, err := c.fetch(ctx, Cinder.base(), func(ctx context.Context, cinder *serviceClient) gophercloud.Result {
		return quotasets.GetUsage(ctx, cinder, url.PathEscape(project)).Result
	})
	if err != nil {
		return nil, err
	}
	var reply map[string]json.RawMessage
	if err := extract(result, "quota_set", &reply); err != nil {
		return nil, err
	}
	quotas := map[string]Quota{}
	for name, entry := range reply {
		var quota struct {
			Limit, Reserved int
			InUse           int `json:"in_use"`
		}
		// The project's id stands among the quotas.
		if json.Unmarshal(entry, &quota) == nil {
			quotas[name] = Quota{quota.Limit, quota.InUse + quota.Reserved}
		}
	}
	return quotas, nil
}
