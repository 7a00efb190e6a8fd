package openstack

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func associationResource() resource {
	return resource{
		Description: "The association of an existing floating IP with a port. Its id is the floating IP's.",
		Schema: attributes{
			"region": regionAttribute(),
			"floating_ip": attr.String("The floating IP's address.",
				attr.Required, attr.ForceNew, attr.Validated(validation.IsIPAddress)),
			"port_id": attr.String("The port that the address leads to.", attr.Required, anID),
			"fixed_ip": attr.String("Which of the port's addresses it leads to.",
				attr.OptionalComputed, attr.Checked(checkAddress)),
		},
		Origin: originIn(api.Neutron),
		Plan:   lifecycle.OfflinePlanner[*api.Session](planAssociation),
		Create: regional(func(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
			ip, err := client.FloatingIPAt(ctx, op.State.String("floating_ip"))
			if err != nil {
				return err
			}
			err = client.Associate(ctx, ip.ID, op.State.String("port_id"), op.State.String("fixed_ip"))
			if err != nil {
				return err
			}
			op.SetID(ip.ID)
			return nil
		}),
		Read: regional(func(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
			ip, err := client.FloatingIP(ctx, op.ID())
			if err != nil {
				return err
			}
			return op.Set(map[string]any{
				"region":      client.Region,
				"floating_ip": ip.Address,
				"port_id":     ip.PortID,
				"fixed_ip":    ip.FixedIP,
			})
		}),
		Update: regional(func(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
			return client.Associate(ctx, op.ID(), op.State.String("port_id"), op.Planned.String("fixed_ip"))
		}),
		Delete: regional(func(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
			// An address that leads elsewhere by now is someone else's association.
			ip, err := client.FloatingIP(ctx, op.ID())
			if err != nil || ip.PortID == "" || ip.PortID != op.State.String("port_id") {
				return err
			}
			return client.Associate(ctx, op.ID(), "", "")
		}),
		Import: importUUID,
	}
}

func planAssociation(p *lifecycle.Plan) error {
	if !p.Creating() && !p.Destroying() {
		keepRegion(p)
		planFixedIP(p)
	}
	return nil
}
