package oscsim

import (
	"cmp"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

const maxVMsPerCall = 100

// vmPlan is a VM that has passed its checks.
type vmPlan struct {
	settings vmView
	mappings []mappingPlan
	nics     []nicPlan
}

func (c *call) createVMs(request osc.CreateVmsRequest) (reply, error) {
	return c.once(func() (creation, error) {
		plan, err := c.planVM(request)
		if err != nil {
			return creation{}, err
		}
		least := valueOr(request.MinVmsCount, 1)
		count := int(min(valueOr(request.MaxVmsCount, least), maxVMsPerCall))
		if least < 1 || count < int(least) {
			return creation{}, invalid(codeBadValue, "MinVmsCount must be between 1 and MaxVmsCount, and at most %d.", maxVMsPerCall)
		}
		if err := cmp.Or(c.checkAddresses(plan.nics, count), c.checkQuota(plan.usage(count))); err != nil {
			return creation{}, err
		}
		vms := make([]*vm, count)
		for i := range vms {
			plan.settings.LaunchNumber = i
			vms[i] = c.addVM(plan)
			c.launch(vms[i], valueOr(request.BootOnCreation, true))
		}
		return creation{
			reply: func() reply {
				views := make([]vmView, count)
				for i, v := range vms {
					views[i] = c.vmView(v)
				}
				return reply{"Vms": views}
			},
			gone: func() bool { return !slices.ContainsFunc(vms, func(v *vm) bool { return v.State != terminated }) },
		}, nil
	})
}

func (a *account) planVM(request osc.CreateVmsRequest) (plan vmPlan, err error) {
	source, err := find(a.images, "ami", request.ImageId)
	if err != nil {
		return plan, err
	}
	s := &plan.settings
	*s = vmView{
		Architecture: source.Architecture, BootMode: string(valueOr(request.BootMode, "uefi")),
		ClientToken: request.GetClientToken(), Hypervisor: hypervisor, ImageId: source.ImageId,
		IsSourceDestChecked: true, Performance: "high", ProductCodes: source.ProductCodes,
		ReservationId: a.newID("r"), RootDeviceName: rootDevice, RootDeviceType: "ebs", State: pending,
		TpmEnabled: request.GetTpmEnabled(), VmInitiatedShutdownBehavior: "stop", VmType: "t2.small",
	}
	s.ActionsOnNextBoot.SecureBoot = "none"
	s.ShutdownBehaviorConfiguration.GuestAction, s.ShutdownBehaviorConfiguration.HostAction = "stop", "stop"
	placement := request.GetPlacement()
	s.Placement.SubregionName = cmp.Or(placement.GetSubregionName(), a.Subregion())
	s.Placement.Tenancy = cmp.Or(placement.GetTenancy(), "default")

	err = cmp.Or(
		a.checkSubregion(s.Placement.SubregionName),
		checkOneOf("Tenancy", s.Placement.Tenancy, "default", "dedicated"),
		a.configure(s, osc.UpdateVmRequest{
			ActionsOnNextBoot: request.ActionsOnNextBoot, DeletionProtection: request.DeletionProtection,
			KeypairName: request.KeypairName, NestedVirtualization: request.NestedVirtualization,
			Performance: request.Performance, ShutdownBehaviorConfiguration: request.ShutdownBehaviorConfiguration,
			UserData: request.UserData, VmInitiatedShutdownBehavior: request.VmInitiatedShutdownBehavior,
			VmType: request.VmType,
		}),
		a.planNetwork(&plan, request),
	)
	if err != nil {
		return plan, err
	}
	plan.mappings, err = a.planMappings(source, request.GetBlockDeviceMappings())
	return plan, err
}

func (a *account) addVM(plan vmPlan) *vm {
	v := &vm{vmView: plan.settings}
	v.VmId, v.CreationDate = a.newID("i"), a.timestamp()
	a.vms[v.VmId] = v
	for _, m := range plan.mappings {
		if m.volume == nil {
			v.ephemeral = append(v.ephemeral, slotOf(m.device))
			continue
		}
		a.attach(a.addVolume(*m.volume, v.Placement.SubregionName), v, m.device).diesWithVM = m.diesWithVM
	}
	a.connect(v, plan.nics)
	return v
}

// finishVolumes ends the creation of the volumes that a VM was created with.
func (a *account) finishVolumes(v *vm) {
	delete(a.unseen, v.VmId)
	for _, linked := range v.volumes {
		if linked.state == creating {
			linked.state, linked.link.state = inUse, attached
			delete(a.unseen, linked.id)
		}
	}
}

func (c *call) launch(v *vm, boot bool) {
	c.hideOnce(v.VmId)
	for _, linked := range v.volumes {
		c.hideOnce(linked.id)
	}
	c.then(v, sim.CreateVM, func() {
		c.finishVolumes(v)
		switch {
		case c.failing():
			for _, linked := range v.volumes {
				linked.link.diesWithVM = true
			}
			c.terminate(v, c.reason())
		case boot:
			c.boot(v)
		default:
			c.halt(v, byUser)
		}
	})
}
