package openstack

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// abilities asks the cloud what it can do, and only when an edit raises the
// question. It lives for one plan or apply, whose context it holds because
// diskdiff's questions bring none.
type abilities struct {
	ctx    context.Context
	client func() (*api.Client, error)
}

func abilitiesAt(ctx context.Context, d *schema.ResourceDiff, connect connector) abilities {
	return abilities{ctx, func() (*api.Client, error) {
		if !d.GetRawConfig().GetAttr("region").IsKnown() {
			return nil, lifecycle.ErrSettingsUnknown
		}
		session, err := connect()
		if err != nil {
			return nil, err
		}
		return session.In(text(d, "region")), nil
	}}
}

// ask puts a question to the cloud. It has no answer if the cloud is not known
// yet, or lacks an object that this apply may still make; the plan at apply asks again.
func ask[T any](cloud abilities, question func(*api.Client) (T, error)) (answer T, answered bool, err error) {
	client, err := cloud.client()
	if err == nil {
		answer, err = question(client)
	}
	if errors.Is(err, lifecycle.ErrSettingsUnknown) || errors.Is(err, api.ErrNoMatch) || errors.Is(err, api.ErrNotFound) {
		return answer, false, nil
	}
	return answer, err == nil, err
}

func (cloud abilities) require(features ...api.Feature) error {
	_, _, err := ask(cloud, func(c *api.Client) (any, error) { return nil, c.Require(cloud.ctx, features...) })
	return err
}

func (cloud abilities) volumeType(ref string) (api.VolumeType, bool, error) {
	return ask(cloud, func(c *api.Client) (api.VolumeType, error) { return c.VolumeType(cloud.ctx, ref) })
}
