package openstack

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func associationResource() resource {
	return resource{
		Description: "The association of an existing floating IP with a port. Its id is the floating IP's.",
		Schema: attributes{
			"region":      regionAttribute(),
			"floating_ip": attr.String("The floating IP's address.", attr.Required, attr.ForceNew, attr.Validated(validation.IsIPAddress)),
			"port_id":     attr.String("The port that the address leads to.", attr.Required, anID),
			"fixed_ip":    attr.String("Which of the port's addresses it leads to.", attr.OptionalComputed, attr.Checked(checkAddress)),
		},
		Origin: originIn(api.Neutron),
		Review: reviewRegion,
		Plan:   planFixedIP,
		Create: regional(func(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
			ip, err := client.FloatingIPAt(ctx, text(d, "floating_ip"))
			if err == nil {
				err = client.Associate(ctx, ip.ID, text(d, "port_id"), text(d, "fixed_ip"))
			}
			if err == nil {
				d.SetId(ip.ID)
			}
			return err
		}),
		Read: regional(func(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
			ip, err := client.FloatingIP(ctx, d.Id())
			if err != nil {
				return err
			}
			return lifecycle.Set(d, map[string]any{"region": client.Region, "floating_ip": ip.Address, "port_id": ip.PortID, "fixed_ip": ip.FixedIP})
		}),
		Update: regional(func(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
			return client.Associate(ctx, d.Id(), text(d, "port_id"), plannedFixedIP(ctx))
		}),
		Delete: regional(func(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
			// An address that leads elsewhere by now is someone else's association.
			ip, err := client.FloatingIP(ctx, d.Id())
			if err != nil || ip.PortID == "" || ip.PortID != text(d, "port_id") {
				return err
			}
			return client.Associate(ctx, d.Id(), "", "")
		}),
		Import: importUUID,
	}
}
