package openstack

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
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

func abilitiesOf(ctx context.Context, client *api.Client) abilities {
	return abilities{ctx, func() (*api.Client, error) { return client, nil }}
}

// abilitiesIn is for a resource that exists, and so has its region in state.
func abilitiesIn(ctx context.Context, state attr.Object, connect connector) abilities {
	return abilities{ctx, func() (*api.Client, error) {
		session, err := connect()
		if err != nil {
			return nil, err
		}
		return session.In(state.String("region")), nil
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

// foresee asks a question that only lets a plan fail sooner than its apply would. The answer
// is zero at apply, where the cloud itself refuses, and for a user who may not ask.
func foresee[T any](cloud abilities, question func(*api.Client) (T, error)) (T, error) {
	var none T
	if lifecycle.CallOf(cloud.ctx).Phase != lifecycle.Planning {
		return none, nil
	}
	answer, answered, err := ask(cloud, question)
	if answered {
		return answer, nil
	}
	if errors.Is(err, api.ErrForbidden) {
		return none, nil
	}
	return none, err
}

// volume foresees a volume. It is empty if there is no answer, or no id yet.
func (cloud abilities) volume(id string) (api.Volume, error) {
	if !isUUID(id) {
		return api.Volume{}, nil
	}
	return foresee(cloud, func(c *api.Client) (api.Volume, error) { return c.Volume(cloud.ctx, id) })
}

// server foresees a server. It is empty if there is no answer, or no id yet.
func (cloud abilities) server(id string) (api.Server, error) {
	if !isUUID(id) {
		return api.Server{}, nil
	}
	return foresee(cloud, func(c *api.Client) (api.Server, error) { return c.Server(cloud.ctx, id) })
}

func (cloud abilities) require(features ...api.Feature) error {
	_, _, err := ask(cloud, func(c *api.Client) (any, error) { return nil, c.Require(cloud.ctx, features...) })
	return err
}

func (cloud abilities) volumeType(ref string) (api.VolumeType, bool, error) {
	return ask(cloud, func(c *api.Client) (api.VolumeType, error) { return c.VolumeType(cloud.ctx, ref) })
}

// expectWaking tells the attachments, which Terraform plans after their server, that the server will be active.
func (cloud abilities) expectWaking(serverID string) {
	if client, err := cloud.client(); err == nil {
		client.Waking.Store(serverID, true)
	}
}

func (cloud abilities) wakes(serverID string) bool {
	client, err := cloud.client()
	if err != nil {
		return false
	}
	_, wakes := client.Waking.Load(serverID)
	return wakes
}
