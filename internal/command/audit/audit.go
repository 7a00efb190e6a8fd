package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/inventory"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// opener connects to one region of a cloud.
type opener func(cloud, region string) (inventory.Inventory, error)

// place is one project or account in one region, with all that the states say of it.
type place struct {
	cloud     string
	origin    lifecycle.Origin
	inventory inventory.Inventory
	claims    []claim
	report    *report

	stored map[string]inventory.Stored
	// kept holds the ids of the listed disks by their keep_as names.
	kept map[string]string
	// claimed holds the volumes and snapshots that any state names, and sized those with a resource of their own.
	claimed, sized map[string]bool
	vms            map[string]*stateVM
	// proven holds the files of which something was found here. unproven holds what was not
	// found and has no origin, which counts as gone only if its file is proven.
	proven   map[string]bool
	unproven []finding
}

func audit(ctx context.Context, open opener, claims []claim) *report {
	r := newReport()
	for _, p := range placesOf(ctx, open, claims, r) {
		if err := p.audit(ctx); err != nil {
			r.fail(p.cloud, err)
		}
	}
	r.sort()
	return r
}

// placesOf groups claims by where their region leads, since a state may or may not name the default one.
func placesOf(ctx context.Context, open opener, claims []claim, r *report) (places []*place) {
	byRegion, byOrigin := map[[2]string]*place{}, map[lifecycle.Origin]*place{}
	for _, c := range claims {
		if c.vm == "" && c.volume == "" {
			r.fail(c.name(), errors.New("the state has no id for it"))
			continue
		}
		key := [2]string{c.cloud, c.region}
		if _, tried := byRegion[key]; !tried {
			p, err := openPlace(ctx, open, c, r)
			switch {
			case err != nil:
				r.fail(c.cloud, err)
			case byOrigin[p.origin] == nil:
				byOrigin[p.origin], places = p, append(places, p)
			default:
				p = byOrigin[p.origin]
			}
			byRegion[key] = p
		}
		if p := byRegion[key]; p != nil {
			p.claims = append(p.claims, c)
		}
	}
	return places
}

func openPlace(ctx context.Context, open opener, c claim, r *report) (*place, error) {
	source, err := open(c.cloud, c.region)
	if err != nil {
		return nil, err
	}
	endpoint, scope, err := source.Where(ctx, false)
	if err != nil {
		return nil, err
	}
	return &place{
		cloud: c.cloud, origin: lifecycle.Origin{Endpoint: endpoint, Scope: scope}, inventory: source, report: r,
		stored: map[string]inventory.Stored{}, kept: map[string]string{}, vms: map[string]*stateVM{},
		claimed: map[string]bool{}, sized: map[string]bool{}, proven: map[string]bool{},
	}, nil
}

func (p *place) audit(ctx context.Context) error {
	listed, err := p.inventory.List(ctx)
	if err == nil && len(listed) == 0 { // one empty list proves nothing
		listed, err = p.inventory.List(ctx)
	}
	if err != nil {
		return err
	}
	for _, stored := range listed {
		p.stored[stored.ID] = stored
		if stored.KeepAs != "" && stored.Snapshot == nil {
			p.kept[stored.KeepAs] = stored.ID
		}
	}
	for _, c := range p.claims {
		p.noteNames(c)
	}
	for _, c := range p.claims {
		judge := p.judgeVM
		if c.vm == "" {
			judge = p.judgeVolume
		}
		err := judge(ctx, c)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			p.report.fail(c.name(), err)
		} else {
			p.report.judged++
		}
	}
	p.settleUnproven()
	p.judgeAttached()
	return p.judgeLoose(ctx)
}

func (p *place) noteNames(c claim) {
	if c.volume != "" {
		p.claimed[c.volume] = true
		p.sized[c.volume] = p.sized[c.volume] || c.vm == ""
	}
	for _, b := range c.blocks {
		for _, id := range []string{b.volume, b.arguments["restore_from"]} {
			if id != "" {
				p.claimed[id] = true
			}
		}
	}
}

// requireOrigin refuses to take anything for gone that lives elsewhere.
func (p *place) requireOrigin(ctx context.Context, c claim) error {
	endpoint, scope, err := p.inventory.Where(ctx, c.vm != "")
	asked := lifecycle.Origin{Endpoint: endpoint, Scope: scope}
	if err != nil || c.origin == asked || c.origin == (lifecycle.Origin{}) {
		return err
	}
	return fmt.Errorf("it lives at %s, and the credentials lead to %s. Audit it with those that made it",
		c.origin, asked)
}

// addGone reports a claim's own object as gone. Upstream's states have no origin to check.
func (p *place) addGone(c claim, f finding) {
	if c.origin == (lifecycle.Origin{}) {
		p.unproven = append(p.unproven, f)
	} else {
		p.report.add(f)
	}
}

func (p *place) settleUnproven() {
	for _, f := range p.unproven {
		if p.proven[f.File] {
			p.report.add(f)
			continue
		}
		p.report.judged--
		p.report.fail(f.name(), fmt.Errorf("nothing of its state is at %s, and the state does not say where it lives. "+
			"Either all of it is gone, or these are the wrong credentials", p.origin))
	}
}

// isAnother reports whether an object only shares its id with the claim's.
func (c claim) isAnother(created string) bool { return c.created != "" && c.created != created }

func (c claim) name() string { return c.finding("").name() }

func (c claim) finding(k kind) finding {
	return finding{Kind: k, Cloud: c.cloud, File: c.file, Address: c.address, VM: c.vm, Sensitive: c.sensitive}
}
