package openstack

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/memo"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// preflight gathers the facts for a plan, or for the disk steps of an update.
type preflight struct {
	*facts
	req    *request.Request
	client func() (*api.Client, error)
	limits *memo.Map[*api.Service, map[string]api.Quota]
}

func newPreflight(req *request.Request, into *facts, client func() (*api.Client, error)) preflight {
	*into = facts{
		missing:        map[api.Feature]error{},
		alreadyTrue:    map[string]bool{},
		servers:        map[string]answer[api.Server]{},
		serversToStop:  map[string]answer[api.Server]{},
		volumeTypes:    map[string]answer[api.VolumeType]{},
		volumes:        map[string]answer[api.Volume]{},
		shelvedHolders: map[string]answer[string]{},
		changesQoS:     map[string]answer[bool]{},
		moveHindrances: map[string]answer[string]{},
	}
	return preflight{facts: into, req: req, client: client, limits: &memo.Map[*api.Service, map[string]api.Quota]{}}
}

func updatePreflight(op *lifecycle.Operation, client *api.Client) preflight {
	return newPreflight(op.Request, &facts{}, func() (*api.Client, error) { return client, nil })
}

// planner joins a resource's two steps of a plan, and points the first at the resource's region.
func planner(
	gather func(context.Context, *lifecycle.Plan, preflight) error,
	decide func(*lifecycle.Plan, *facts) error,
) lifecycle.Planner[*api.Session] {
	inRegion := func(ctx context.Context, p *lifecycle.Plan, connect connector, into *facts) error {
		client := func() (*api.Client, error) { return regionalClient(p, connect) }
		return gather(ctx, p, newPreflight(p.Request, into, client))
	}
	return lifecycle.NewPlanner(inRegion, func(p *lifecycle.Plan, f *facts) error {
		if err := decide(p, f); err != nil {
			return err
		}
		countQuota(p, f)
		return reportFindings(p, f.findings)
	})
}

func regionalClient(p *lifecycle.Plan, connect connector) (*api.Client, error) {
	region := p.Prior.String("region")
	if p.Creating() {
		if !p.Config.Known("region") {
			return nil, lifecycle.ErrSettingsUnknown
		}
		region = p.Config.String("region")
	}
	session, err := connect()
	if err != nil {
		return nil, err
	}
	return session.In(region), nil
}

// ask puts a question to the cloud. It has no answer if the cloud is not known
// yet, or lacks an object that this apply may still make; the plan at apply asks again.
func ask[T any](pf preflight, question func(*api.Client) (T, error)) answer[T] {
	var value T
	client, err := pf.client()
	if err == nil {
		value, err = question(client)
	}
	absent := isAbsent(err)
	switch {
	case absent, errors.Is(err, lifecycle.ErrSettingsUnknown):
		return answer[T]{absent: absent}
	case err != nil:
		return answer[T]{err: err}
	}
	return answer[T]{value: value, known: true}
}

func isAbsent(err error) bool {
	return errors.Is(err, api.ErrNoMatch) || errors.Is(err, api.ErrNotFound)
}

// together asks at the same time, so that a plan waits for the slowest answer and not for their sum.
// Of the facts, a part may write to findings, which keep the order of the parts, and to maps that no other part uses.
func (pf preflight) together(parts ...func(preflight)) {
	own := make([]facts, len(parts))
	var group errgroup.Group
	for i, part := range parts {
		own[i] = *pf.facts
		own[i].findings = nil
		branch := pf
		branch.facts = &own[i]
		group.Go(func() error {
			return crash.Catch(func() error {
				part(branch)
				return nil
			})
		})
	}
	if crashed := group.Wait(); crashed != nil {
		panic(crashed) // as if there had been no other goroutine
	}
	for _, f := range own {
		pf.findings = append(pf.findings, f.findings...)
	}
}

// askAtPlan is for a question that only lets a plan fail sooner than its apply would. There is
// no answer in an update, where the cloud itself refuses, or for a user who may not ask.
func askAtPlan[T any](pf preflight, question func(*api.Client) (T, error)) answer[T] {
	if pf.req.Phase != request.Planning {
		return answer[T]{}
	}
	reply := ask(pf, question)
	if errors.Is(reply.err, api.ErrForbidden) {
		return answer[T]{}
	}
	return reply
}

func (pf preflight) askVolume(ctx context.Context, id string) {
	if _, asked := pf.volumes[id]; asked || !isUUID(id) {
		return
	}
	pf.volumes[id] = askAtPlan(pf, func(c *api.Client) (api.Volume, error) { return c.VolumeForPlan(ctx, id) })
}

func (pf preflight) askServer(ctx context.Context, id string) {
	if _, asked := pf.servers[id]; asked || !isUUID(id) {
		return
	}
	pf.servers[id] = askAtPlan(pf, func(c *api.Client) (api.Server, error) { return c.ServerForPlan(ctx, id) })
}

func (pf preflight) askFeatures(ctx context.Context, features ...api.Feature) {
	for _, feature := range features {
		reply := ask(pf, func(c *api.Client) (any, error) { return nil, c.Require(ctx, feature) })
		pf.missing[feature] = reply.err
	}
}

// askIfTrue asks whether the object already has the new value of an edited argument.
func (pf preflight) askIfTrue(name string, has func(c *api.Client, wanted string) (bool, error)) error {
	wanted := pf.req.Config.String(name)
	if !edited(pf.req, name) || wanted == "" {
		return nil
	}
	reply := ask(pf, func(c *api.Client) (bool, error) { return has(c, wanted) })
	pf.alreadyTrue[name] = reply.value
	return reply.err
}

// announceWaking tells the attachments, which Terraform plans after their server, that the server will be active.
func (pf preflight) announceWaking() {
	if pf.req.Prior.String("power_state") == api.Active || powerTarget(pf.req) != api.Active {
		return
	}
	if client, err := pf.client(); err == nil {
		client.Waking.Store(pf.req.Prior.String("id"), true)
	}
}

func (pf preflight) askWaking(serverID string) {
	if client, err := pf.client(); err == nil {
		_, pf.serverWakes = client.Waking.Load(serverID)
	}
}
