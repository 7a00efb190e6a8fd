package openstack

import (
	"cmp"
	"context"
	"errors"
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
			"pool": attr.String("The name of the external network to take the address from (`OS_POOL_NAME`).", attr.Required, attr.ForceNew,
				attr.Checked(checkPool),
				func(s *schema.Schema) { s.DefaultFunc = schema.EnvDefaultFunc("OS_POOL_NAME", nil) }),
			"address":     attr.String("The address, which as a rule only an administrator may choose.", attr.OptionalComputed, attr.ForceNew, attr.Checked(checkAddress)),
			"description": attr.String("The floating IP's description.", attr.Optional, atMost(maxText)),
			"port_id":     attr.String("The port that the address leads to.", attr.OptionalComputed, anID),
			"fixed_ip":    attr.String("Which of the port's addresses it leads to.", attr.OptionalComputed, attr.Checked(checkAddress)),
			"tenant_id":   attr.String("The project that owns the address.", attr.OptionalComputed, attr.ForceNew),
			"subnet_id":   attr.String("The subnet to take the address from; an address that exists stays as it is.", attr.OptionalComputed, anID),
			"subnet_ids":  attr.Strings(schema.TypeList, "Subnets to try in turn, until one has a free address.", attr.Optional, attr.Conflicts("subnet_id")),
			"value_specs": attr.Strings(schema.TypeMap, "Further attributes for Neutron, sent as they are.", attr.Optional, attr.ForceNew),
			"tags":        attr.Strings(schema.TypeSet, "Tags to keep on the floating IP; other tags are left alone.", attr.Optional),
			"all_tags":    attr.Strings(schema.TypeSet, "All of the floating IP's tags.", attr.Computed),
			"dns_name":    attr.String("The host name to publish, on clouds with DNS integration.", attr.OptionalComputed, attr.ForceNew),
			"dns_domain": attr.String("The domain to publish it in, ending with a dot.", attr.OptionalComputed, attr.ForceNew,
				attr.Validated(validation.StringMatch(regexp.MustCompile(`^$|\.$`), "it must end with a dot"))),
		},
		Timeouts: &schema.ResourceTimeout{Create: limit, Delete: limit},
		Origin:   originIn(api.Neutron),
		Review:   reviewFloatingIP,
		Plan:     planFloatingIP,
		Create:   regional(createFloatingIP),
		Read:     regional(readFloatingIP),
		Update:   regional(updateFloatingIP),
		Delete: regional(func(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
			return client.DeleteFloatingIP(ctx, d.Id())
		}),
		Import: importUUID,
	}
}

func planFloatingIP(ctx context.Context, d *schema.ResourceDiff, connect connector) error {
	if err := checkFloatingIP(d); err != nil || d.Id() == "" {
		return err
	}
	if d.HasChanges("subnet_id", "subnet_ids") {
		lifecycle.Warn(ctx, "The address stays as it is", "subnet_id and subnet_ids count only when an address is allocated. Use -replace to get another.")
	}
	err := planFixedIP(ctx, d, connect)
	if edited(d, "tags") {
		err = errors.Join(err, d.SetNewComputed("all_tags"))
	}
	return err
}

// planFixedIP leaves the fixed address open when the port changes and Neutron is to choose it.
// An empty port_id is no change: the SDK keeps the port that state has.
func planFixedIP(_ context.Context, d *schema.ResourceDiff, _ connector) error {
	if d.Id() != "" && configured(d, "port_id") && edited(d, "port_id") && !configured(d, "fixed_ip") {
		return d.SetNewComputed("fixed_ip")
	}
	return nil
}

func plannedFixedIP(ctx context.Context) string {
	return attr.ObjectOf(lifecycle.CallOf(ctx).Planned).String("fixed_ip")
}

func createFloatingIP(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	pool, err := client.NetworkNamed(ctx, text(d, "pool"))
	if err != nil {
		return err
	}
	subnets, extra := texts(d.Get("subnet_ids")), attr.TextMap(d.Get("value_specs"))
	if subnet := text(d, "subnet_id"); subnet != "" {
		subnets = []string{subnet}
	}
	id, subnet, err := client.CreateFloatingIP(ctx, api.FloatingIP{
		NetworkID: pool.ID, Address: text(d, "address"), PortID: text(d, "port_id"), FixedIP: text(d, "fixed_ip"),
		ProjectID: text(d, "tenant_id"), DNSName: text(d, "dns_name"), DNSDomain: text(d, "dns_domain"),
	}, subnets, extra)
	if err != nil {
		return err
	}
	if d.SetId(id); subnet != "" {
		if err := d.Set("subnet_id", subnet); err != nil {
			return err
		}
	}
	if err := client.DescribeFloatingIP(ctx, id, cmp.Or(extra["description"], text(d, "description"))); err != nil {
		return err
	}
	if tags := texts(d.Get("tags")); len(tags) > 0 {
		return client.SetFloatingIPTags(ctx, id, tags)
	}
	return nil
}

func readFloatingIP(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	ip, err := client.FloatingIP(ctx, d.Id())
	if err != nil {
		return err
	}
	values := map[string]any{
		"region": client.Region, "address": ip.Address, "description": ip.Description, "port_id": ip.PortID, "fixed_ip": ip.FixedIP,
		"tenant_id": ip.ProjectID, "dns_name": ip.DNSName, "dns_domain": ip.DNSDomain,
	}
	tagAttributes(d, ip.Tags, values)
	// An address never changes its network, and a network's new name must not cost the address.
	if text(d, "pool") == "" {
		pool, err := client.Network(ctx, ip.NetworkID)
		if err != nil {
			return err
		}
		values["pool"] = pool.Name
	}
	return lifecycle.Set(d, values)
}

func updateFloatingIP(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	if d.HasChange("description") {
		if err := client.DescribeFloatingIP(ctx, d.Id(), text(d, "description")); err != nil {
			return err
		}
	}
	if d.HasChanges("port_id", "fixed_ip") {
		if err := client.Associate(ctx, d.Id(), text(d, "port_id"), plannedFixedIP(ctx)); err != nil {
			return err
		}
	}
	if !d.HasChange("tags") {
		return nil
	}
	ip, err := client.FloatingIP(ctx, d.Id())
	if err != nil {
		return err
	}
	return client.SetFloatingIPTags(ctx, d.Id(), editedTags(d, ip.Tags))
}
