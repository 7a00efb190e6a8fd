package openstack

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func preflightFloatingIP(ctx context.Context, p *lifecycle.Plan, pf preflight) error {
	if p.Creating() || p.Destroying() {
		return nil
	}
	id := p.Prior.String("id")
	err := pf.askIfTrue("pool", func(c *api.Client, name string) (bool, error) {
		ip, err := c.FloatingIP(ctx, id)
		if err != nil {
			return false, err
		}
		pool, err := c.Network(ctx, ip.NetworkID)
		return pool.Name == name, err
	})
	if err != nil || !edited(p.Request, "value_specs") {
		return err
	}
	shown := ask(pf, func(c *api.Client) (api.Attributes, error) { return c.FloatingIPAttributes(ctx, id) })
	wanted, recorded := p.Config.Map("value_specs"), p.Prior.Map("value_specs")
	pf.alreadyTrue["value_specs"] = shown.known && describes(wanted, recorded, shown.value)
	return shown.err
}

func planFloatingIP(p *lifecycle.Plan, f *facts) error {
	if p.Destroying() {
		return nil
	}
	for _, tag := range p.Planned.Strings("tags") {
		if err := checkLength(tag, maxText); err != nil {
			return invalid("tags", fmt.Errorf("a tag is too long: %w", err))
		}
	}
	if p.Creating() {
		hasPort := p.Config.Given("port_id") || p.Config.Given("value_specs")
		if p.Config.String("fixed_ip") != "" && !hasPort {
			return invalid("fixed_ip", errors.New("it is one of a port's addresses, so set port_id too"))
		}
		return nil
	}

	keepRegion(p)
	for _, name := range []string{"dns_name", "dns_domain"} {
		// Neutron stores them in lower case.
		if edited(p.Request, name) && strings.EqualFold(p.Prior.String(name), p.Config.String(name)) {
			p.Keep(name)
		}
	}
	for _, name := range []string{"pool", "value_specs"} {
		if f.alreadyTrue[name] {
			p.Keep(name)
		}
	}
	if p.Changed("subnet_id", "subnet_ids") {
		p.Warn("The address stays as it is",
			"subnet_id and subnet_ids count only when an address is allocated. Use -replace to get another.")
	}
	planFixedIP(p)
	if mayChange(p, "tags") {
		p.SetUnknown("all_tags")
	}
	return nil
}

// planFixedIP leaves the fixed address open when the port changes and Neutron is to choose it.
// An empty port_id is no change: the SDK keeps the port that state has.
func planFixedIP(p *lifecycle.Plan) {
	if p.Config.Given("port_id") && mayChange(p, "port_id") && !p.Config.Given("fixed_ip") {
		p.SetUnknown("fixed_ip")
	}
}

// describes reports whether no wanted attribute is known to differ, by what Neutron shows or else by what state has.
func describes(wanted, recorded map[string]string, shown api.Attributes) bool {
	for key, value := range wanted {
		has, known := recorded[key]
		if known && has == value {
			continue
		}
		if now, shows := shown[key]; shows {
			has, known = fmt.Sprint(now), true
		}
		if known && has != value {
			return false
		}
	}
	return true
}
