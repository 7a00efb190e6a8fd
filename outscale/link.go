package outscale

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

const guestPathAttribute = "guest_path"

func linkResource() resource {
	bySlot := func(s *schema.Schema) {
		s.DiffSuppressFunc = func(_, before, after string, _ *schema.ResourceData) bool {
			return api.Slot(before) == api.Slot(after)
		}
	}
	link := resource{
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
			guestPathAttribute:   tfdisk.GuestPathSchema(),
			"request_id":         requestIDSchema(),
			"state":              attr.String("The link's state.", attr.Computed),
		},
		Timeouts: timeouts(10*time.Minute, 5*time.Minute),
		Origin:   origin,
		Plan:     lifecycle.NewPlanner(preflightLink, planLink),
		Create:   createLink,
		Read:     readLink,
		// force_unlink and disk_policy matter only to a later Delete.
		Update:     func(context.Context, *lifecycle.Operation, *api.Client) error { return nil },
		Delete:     deleteLink,
		Import:     importer(api.VolumeKind),
		AmendState: amendLinkState,
	}
	tfdisk.AddPolicy(link.Schema)
	return link
}

// linkFacts is what the plan of a link has asked the cloud.
type linkFacts struct {
	findings
	// running is about the VM of a link that is undone.
	running bool
}

func preflightLink(ctx context.Context, p *lifecycle.Plan, connect connector, facts *linkFacts) error {
	if p.Destroying() || p.Replacing() {
		facts.running = mayRun(ctx, connect, p.Prior.String("vm_id"))
	}
	if !p.Creating() {
		return nil
	}
	s := newSurvey(ctx, connect)
	at, vmID, id := cty.GetAttrPath("vm_id"), p.Config.String("vm_id"), p.Config.String("volume_id")
	vm, vmFound := need(s, at, "VM", (*api.Client).FindVM, vmID)
	if wayOut := lockedStates[vm.GetState()]; wayOut != "" {
		s.refuse(at, "vm_id: %s is in the state %q, so no volume can be linked to it. %s", vmID, vm.GetState(), wayOut)
	}
	volume, found := s.volume(id, "be linked")
	if found && vmFound && volume.GetSubregionName() != vm.Placement.GetSubregionName() {
		s.refuse(cty.GetAttrPath("volume_id"), "volume_id: %s is in the subregion %s, and the VM %s is in %s",
			id, volume.GetSubregionName(), vmID, vm.Placement.GetSubregionName())
	}
	facts.findings = s.findings
	return s.err
}

func planLink(p *lifecycle.Plan, facts *linkFacts) error {
	tfdisk.PlanAttachment(p.Plan, attachmentOf(p.Prior, facts.running))
	switch {
	case p.Destroying():
	case !p.Creating():
		p.Keep(guestPathAttribute) // a state that lacks it is no reason for an update
	case p.Config.Known("device_name"):
		p.Set(guestPathAttribute, guestPathOf(p.Config))
	}
	return facts.report(p)
}

func guestPathOf(link attr.Object) cty.Value {
	return tfdisk.GuestPathValue(api.GuestPath(link.String("device_name")))
}

// amendLinkState sets guest_path, which the SDK could not leave null.
func amendLinkState(op *lifecycle.Operation, state attr.Object) attr.Object {
	if op.Phase == request.Updating {
		return state.With(guestPathAttribute, op.Prior.Get(guestPathAttribute)) // as planned
	}
	return state.With(guestPathAttribute, guestPathOf(state))
}

// attachmentOf describes an outscale_volume_link, or an element of a volume's linked_volumes.
func attachmentOf(link attr.Object, running bool) tfdisk.Attachment {
	return tfdisk.Attachment{
		Volume:  link.String("volume_id"),
		Device:  link.String("device_name"),
		VM:      "the VM " + link.String("vm_id"),
		Running: running,
	}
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
	volume, err := client.Volume(ctx, op.ID())
	if err != nil {
		return gone(err)
	}
	vmID := op.State.String("vm_id")
	err = tfdisk.AllowUnplug(op.Request, func() ([]tfdisk.Attachment, error) {
		if volume.Link().GetVmId() != vmID {
			return nil, nil
		}
		vm, err := client.VM(ctx, vmID)
		return []tfdisk.Attachment{attachmentOf(op.State, !halted(vm.GetState()))}, err
	})
	if err != nil {
		return err
	}
	return client.Unlink(ctx, op.ID(), vmID, op.State.Bool("force_unlink"))
}
