package openstack

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// finding is an objection to something that an argument names.
type finding struct {
	path cty.Path
	err  error
}

// notYet is an objection that another resource may remove in the same apply.
type notYet string

func (n notYet) Error() string { return string(n) }

func notYetf(format string, args ...any) error { return notYet(fmt.Sprintf(format, args...)) }

// doubt is an objection that may not hold, and so is only ever a warning.
type doubt string

func (d doubt) Error() string { return string(d) }

func doubtf(format string, args ...any) error { return doubt(fmt.Sprintf(format, args...)) }

// taken is the objection that a server has something which only one can have.
type taken struct{ server, text string }

func (t taken) Error() string { return t.text }

// lacking makes a lookup that found nothing a [notYet].
func lacking(err error, what string) error {
	if errors.Is(err, api.ErrNoMatch) || errors.Is(err, api.ErrNotFound) {
		return notYet(what + " does not exist")
	}
	return err
}

// checkReference notes what a check objects to. One that the cloud does not let this user make is skipped.
func (pf preflight) checkReference(
	ctx context.Context, service *api.Service, path cty.Path, check func(*api.Client) error,
) {
	reply := ask(pf, func(client *api.Client) (any, error) {
		if listed, err := client.Lists(ctx, service); !listed {
			return nil, err
		}
		return nil, check(client)
	})
	if reply.err != nil && !api.Withheld(reply.err) {
		pf.findings = append(pf.findings, finding{path, reply.err})
	}
}

// reportFindings hands on what may yet come to be, and returns the first objection that will stand.
func reportFindings(p *lifecycle.Plan, findings []finding) error {
	for _, f := range findings {
		var doubted doubt
		var held taken
		var curable notYet
		switch {
		case errors.As(f.err, &doubted):
			p.Warn("The apply may fail", doubted.Error()+".")
		case p.Replacing():
			// Its second plan finds this again, unless the value is one that ignore_changes has copied from state.
		case errors.As(f.err, &held):
			p.Taken(f.path, held.server, held.text)
		case errors.As(f.err, &curable):
			p.Missing(f.path, curable.Error())
		default:
			return f.path.NewErrorf("%s: %s", f.path[0].(cty.GetAttrStep).Name, f.err)
		}
	}
	return nil
}

// askAboutNewServer checks the networks, the groups, the key pair and the zone of a new server.
// A replacement comes here too, in the second of its plans.
func (pf preflight) askAboutNewServer(ctx context.Context, p *lifecycle.Plan) {
	pf.together(
		func(pf preflight) { pf.askAboutNewPlugs(ctx, p) },
		func(pf preflight) { pf.askAboutGroups(ctx, p.Config.Strings("security_groups")) },
		func(pf preflight) { pf.askAboutKeyPair(ctx) },
		func(pf preflight) { pf.askAboutPlacement(ctx) },
	)
}

func (pf preflight) askAboutNewPlugs(ctx context.Context, p *lifecycle.Plan) {
	check := plugCheck{plan: p}
	if p.ReplacesAnother() {
		check.replaced = networkIntentOf(p.Request)
	}
	wanted := wantedInterfaces(p.Config)
	pf.askAboutPlugs(ctx, check, wanted)
	if len(wanted) == 0 && p.Config.Known("network", "network_mode") && !isUnplugged(p.Config) {
		pf.checkReference(ctx, api.Neutron, cty.GetAttrPath("network"), func(client *api.Client) error {
			return check.novasChoice(ctx, client)
		})
	}
}

func (pf preflight) askAboutKeyPair(ctx context.Context) {
	if name := pf.req.Config.String("key_pair"); name != "" {
		pf.checkReference(ctx, api.Nova, cty.GetAttrPath("key_pair"), func(client *api.Client) error {
			return lacking(client.RequireKeyPair(ctx, name), fmt.Sprintf("the key pair %q", name))
		})
	}
}

func (pf preflight) askAboutPlacement(ctx context.Context) {
	for _, hints := range pf.req.Config.Blocks("scheduler_hints") {
		if id := hints.String("group"); id != "" {
			pf.checkReference(ctx, api.Nova, cty.GetAttrPath("scheduler_hints"), func(client *api.Client) error {
				return lacking(client.RequireServerGroup(ctx, id), "the server group "+id)
			})
		}
	}
	pf.askAboutZone(ctx, "availability_zone")
	pf.askAboutZone(ctx, "availability_zone_hints")
}

// askAboutEditedServer checks the interfaces and the groups that an edit in place adds.
func (pf preflight) askAboutEditedServer(ctx context.Context, p *lifecycle.Plan) {
	groups := p.Config.Strings("security_groups")
	if edit := pf.networkEdit; edit != nil && edit.attaches() {
		pf.askAboutPlugs(ctx, plugCheck{plan: p}, edit.wanted)
	} else {
		groups = minus(groups, p.Prior.Strings("security_groups"))
	}
	pf.askAboutGroups(ctx, groups)
}

func (pf preflight) askAboutGroups(ctx context.Context, groups []string) {
	// Neutron makes each project's default group when it is first needed.
	for _, name := range minus(groups, []string{"default"}) {
		pf.checkReference(ctx, api.Neutron, cty.GetAttrPath("security_groups"), func(client *api.Client) error {
			_, err := client.SecurityGroup(ctx, name)
			return lacking(err, fmt.Sprintf("the security group %q", name))
		})
	}
}

func (pf preflight) askAboutZone(ctx context.Context, argument string) {
	// Nova does not check the zone in zone:host.
	zone := pf.req.Config.String(argument)
	if zone == "" || strings.Contains(zone, ":") {
		return
	}
	pf.checkReference(ctx, api.Nova, cty.GetAttrPath(argument), func(client *api.Client) error {
		builds, err := client.BuildsIn(ctx, zone)
		if err == nil && !builds {
			return notYetf("the availability zone %q does not exist or is not available", zone)
		}
		return err
	})
}
