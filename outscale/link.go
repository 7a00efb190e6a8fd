package outscale

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

func linkResource() resource {
	bySlot := func(s *schema.Schema) {
		s.DiffSuppressFunc = func(_, before, after string, _ *schema.ResourceData) bool {
			return api.Slot(before) == api.Slot(after)
		}
	}
	return resource{
		Description: "The link of a volume to a VM, which the VM's mappings leave alone; its id is the volume's.",
		Schema: attributes{
			"vm_id": attr.String("The VM.", attr.Required, attr.ForceNew, checked(api.VMKind.Check)),
			"volume_id": attr.String("The volume, in the VM's subregion.",
				attr.Required, attr.ForceNew, checked(api.VolumeKind.Check)),
			"device_name": attr.String("The device: `/dev/sdX` or `/dev/xvdX`, which are one device.",
				attr.Required, attr.ForceNew, checked(api.CheckDevice), bySlot),
			"force_unlink": attr.Bool(
				"Whether to unlink the volume even if the guest holds on to it, which can damage its data.",
				attr.Default(false)),

			deleteWithVMArgument: attr.Bool("Whether the volume dies with the VM.", attr.Computed),
			"request_id":         requestIDSchema(),
			"state":              attr.String("The link's state.", attr.Computed),
		},
		Timeouts: timeouts(10*time.Minute, 5*time.Minute),
		Origin:   origin,
		Plan:     lifecycle.NewPlanner(preflightLink, planLink),
		Create:   createLink,
		Read:     readLink,
		// force_unlink matters only to a later Delete.
		Update: func(context.Context, *lifecycle.Operation, *api.Client) error { return nil },
		Delete: deleteLink,
		Import: importer(api.VolumeKind),
	}
}

// linkFacts holds the states of a new link's VM and volume. Each is empty if it was not read.
type linkFacts struct{ vmState, volumeState string }

// preflightLink leaves to the apply whatever cannot be read now.
func preflightLink(ctx context.Context, p *lifecycle.Plan, connect connector, facts *linkFacts) error {
	if !p.Creating() {
		return nil
	}
	client, err := connect()
	if err != nil {
		return nil //nolint:nilerr // the apply reports it
	}
	if id := p.Config.String("vm_id"); id != "" {
		if vm, err := client.VM(ctx, id); err == nil {
			facts.vmState = vm.GetState()
		}
	}
	if id := p.Config.String("volume_id"); id != "" {
		if volume, err := client.Volume(ctx, id); err == nil {
			facts.volumeState = volume.GetState()
		}
	}
	return nil
}

// planLink refuses a new link to a VM or of a volume whose state rules it out.
func planLink(p *lifecycle.Plan, facts *linkFacts) error {
	if wayOut := lockedStates[facts.vmState]; wayOut != "" {
		return fmt.Errorf("vm_id: %s is in the state %q, so no volume can be linked to it. %s",
			p.Config.String("vm_id"), facts.vmState, wayOut)
	}
	if api.Unusable(facts.volumeState) {
		return fmt.Errorf("volume_id: %s is in the state %q, so it cannot be linked",
			p.Config.String("volume_id"), facts.volumeState)
	}
	return nil
}

func createLink(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	id, vmID := op.State.String("volume_id"), op.State.String("vm_id")
	if err := client.StartLink(ctx, id, vmID, op.State.String("device_name")); err != nil {
		return err
	}
	op.SetID(id)
	_, err := client.AwaitLink(ctx, id, vmID)
	return err
}

func readLink(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	volume, err := client.Volume(ctx, op.ID())
	if err != nil {
		return gone(err)
	}
	// A link to another VM is someone else's, and taking it for ours would have it undone.
	link, vmID := volume.Link(), op.State.String("vm_id")
	if link == nil || vmID != "" && link.GetVmId() != vmID {
		return fmt.Errorf("%w: %s has no such link", lifecycle.ErrGone, op.ID())
	}
	return op.Set(values{
		deleteWithVMArgument: link.GetDeleteOnVmDeletion(),
		"device_name":        link.GetDeviceName(),
		"force_unlink":       op.State.Bool("force_unlink"),
		"request_id":         requestID(op.State, volume.RequestID),
		"state":              link.GetState(),
		"vm_id":              link.GetVmId(),
		"volume_id":          op.ID(),
	})
}

func deleteLink(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	if _, err := client.Volume(ctx, op.ID()); err != nil {
		return gone(err)
	}
	return client.Unlink(ctx, op.ID(), op.State.String("vm_id"), op.State.Bool("force_unlink"))
}
