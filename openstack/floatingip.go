package openstack

import (
	"cmp"
	"context"
	"regexp"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func floatingIPResource() resource {
	limit := schema.DefaultTimeout(10 * time.Minute)
	return resource{
		Description: "A Neutron floating IP.",
		Schema: attributes{
			"region": regionAttribute(),
			"pool": attr.String("The name of the external network to take the address from (`OS_POOL_NAME`).",
				attr.Required, attr.ForceNew,
				attr.Checked(checkPool),
				func(s *schema.Schema) { s.DefaultFunc = schema.EnvDefaultFunc("OS_POOL_NAME", nil) }),
			"address": attr.String("The address, which as a rule only an administrator may choose.",
				attr.OptionalComputed, attr.ForceNew, attr.Checked(checkAddress)),
			"description": attr.String("The floating IP's description.", attr.Optional, atMost(maxText)),
			"port_id":     attr.String("The port that the address leads to.", attr.OptionalComputed, anID),
			"fixed_ip": attr.String("Which of the port's addresses it leads to.",
				attr.OptionalComputed, attr.Checked(checkAddress)),
			"tenant_id": attr.String("The project that owns the address.", attr.OptionalComputed, attr.ForceNew),
			"subnet_id": attr.String("The subnet to take the address from; an address that exists stays as it is.",
				attr.OptionalComputed, anID),
			"subnet_ids": attr.Strings(schema.TypeList, "Subnets to try in turn, until one has a free address.",
				attr.Optional, attr.Conflicts("subnet_id")),
			"value_specs": attr.Strings(schema.TypeMap, "Further attributes for Neutron, sent as they are.",
				attr.Optional, attr.ForceNew),
			"tags": attr.Strings(schema.TypeSet, "Tags to keep on the floating IP; other tags are left alone.",
				attr.Optional),
			"all_tags": attr.Strings(schema.TypeSet, "All of the floating IP's tags.", attr.Computed),
			"dns_name": attr.String("The host name to publish, on clouds with DNS integration.",
				attr.OptionalComputed, attr.ForceNew),
			"dns_domain": attr.String("The domain to publish it in, ending with a dot.",
				attr.OptionalComputed, attr.ForceNew,
				attr.Validated(validation.StringMatch(regexp.MustCompile(`^$|\.$`), "it must end with a dot"))),
		},
		Timeouts: &schema.ResourceTimeout{Create: limit, Delete: limit},
		Origin:   originIn(api.Neutron),
		Plan:     planner(preflightFloatingIP, planFloatingIP),
		Create:   regional(createFloatingIP),
		Read:     regional(readFloatingIP),
		Update:   regional(updateFloatingIP),
		Delete: regional(func(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
			return client.DeleteFloatingIP(ctx, op.ID())
		}),
		Import: importUUID,
	}
}

func createFloatingIP(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	pool, err := client.NetworkNamed(ctx, op.State.String("pool"))
	if err != nil {
		return err
	}
	subnets, extra := op.State.Strings("subnet_ids"), op.State.Map("value_specs")
	if subnet := op.State.String("subnet_id"); subnet != "" {
		subnets = []string{subnet}
	}
	id, subnet, err := client.CreateFloatingIP(ctx, api.FloatingIP{
		NetworkID: pool.ID,
		Address:   op.State.String("address"),
		PortID:    op.State.String("port_id"),
		FixedIP:   op.State.String("fixed_ip"),
		ProjectID: op.State.String("tenant_id"),
		DNSName:   op.State.String("dns_name"),
		DNSDomain: op.State.String("dns_domain"),
	}, subnets, extra)
	if err != nil {
		return err
	}
	op.SetID(id)
	if subnet != "" {
		if err := op.Set(map[string]any{"subnet_id": subnet}); err != nil {
			return err
		}
	}
	if err := client.DescribeFloatingIP(ctx, id,
		cmp.Or(extra["description"], op.State.String("description"))); err != nil {
		return err
	}
	if tags := op.State.Strings("tags"); len(tags) > 0 {
		return client.SetFloatingIPTags(ctx, id, tags)
	}
	return nil
}

func readFloatingIP(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	ip, err := client.FloatingIP(ctx, op.ID())
	if err != nil {
		return err
	}
	values := map[string]any{
		"region":      client.Region,
		"address":     ip.Address,
		"description": ip.Description,
		"port_id":     ip.PortID,
		"fixed_ip":    ip.FixedIP,
		"tenant_id":   ip.ProjectID, "dns_name": ip.DNSName, "dns_domain": ip.DNSDomain,
	}
	tagAttributes(op.State, ip.Tags, values)
	// An address never changes its network, and a network's new name must not cost the address.
	if op.State.String("pool") == "" {
		pool, err := client.Network(ctx, ip.NetworkID)
		if err != nil {
			return err
		}
		values["pool"] = pool.Name
	}
	return op.Set(values)
}

func updateFloatingIP(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	if op.Changed("description") {
		if err := client.DescribeFloatingIP(ctx, op.ID(), op.State.String("description")); err != nil {
			return err
		}
	}
	if op.Changed("port_id", "fixed_ip") {
		if err := client.Associate(ctx, op.ID(), op.State.String("port_id"),
			op.Planned.String("fixed_ip")); err != nil {
			return err
		}
	}
	if !op.Changed("tags") {
		return nil
	}
	ip, err := client.FloatingIP(ctx, op.ID())
	if err != nil {
		return err
	}
	return client.SetFloatingIPTags(ctx, op.ID(), editedTags(op.Request, ip.Tags))
}
