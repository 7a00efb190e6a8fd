package outscale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// movingNICTag holds "<VM id>:<device number>:<whether it dies with the VM>" on an interface that is on
// its way to that number. If the move is cut short, the next apply finds it by the tag, addresses and all.
const movingNICTag = "multidisk-moving-to"

// vmNICs changes the interfaces of one VM.
type vmNICs struct {
	client *api.Client
	id     string
}

// apply changes settings first, while each interface is where state has it. It then unlinks,
// which frees device numbers and addresses, and links last.
func (m vmNICs) apply(ctx context.Context, edits []nicEdit) error {
	for _, stage := range []struct {
		concerns func(nicEdit) bool
		take     func(context.Context, nicEdit) error
	}{
		{func(e nicEdit) bool { return e.Had != nil && !e.removes() }, m.change},
		{nicEdit.removes, m.remove},
		{nicEdit.moves, m.setAside},
		{nicEdit.links, m.link},
	} {
		for _, edit := range edits {
			if !stage.concerns(edit) {
				continue
			}
			if err := stage.take(ctx, edit); err != nil {
				return fmt.Errorf("%s: %w", edit.name(), err)
			}
		}
	}
	return nil
}

func (e nicEdit) name() string {
	if e.Had == nil {
		return "the new network interface " + deviceOf(e.Wanted)
	}
	return fmt.Sprintf("the network interface %s (%s)", deviceOf(e.Had), e.Had.GetNicId())
}

// held reads an interface that the plan took to be the VM's.
func (m vmNICs) held(ctx context.Context, edit nicEdit) (api.NIC, error) {
	nic, err := m.client.IdleNIC(ctx, edit.Had.GetNicId())
	if err == nil && nic.VMID() != m.id {
		err = errors.New("it has been unlinked since the plan was made; plan again")
	}
	return nic, err
}

func (m vmNICs) change(ctx context.Context, edit nicEdit) error {
	nic, err := m.held(ctx, edit)
	if err != nil {
		return err
	}
	if err := m.configure(ctx, nic, edit); err != nil {
		return err
	}
	return m.finishLink(ctx, nic, edit.Wanted)
}

// configure gives an interface its groups and addresses.
func (m vmNICs) configure(ctx context.Context, nic api.NIC, edit nicEdit) error {
	id, has := nic.GetNicId(), api.GroupIDs(nic.GetSecurityGroups())
	if groups := edit.groups(has); !sameSet(groups, has) {
		if err := m.client.UpdateNIC(ctx, osc.UpdateNicRequest{NicId: id, SecurityGroupIds: &groups}); err != nil {
			return err
		}
	}
	primary, secondary := nic.Addresses()
	named := except(addressesOf(*edit.Wanted), []string{primary})
	added, kept := except(named, secondary), except(secondary, edit.DropAddresses)
	more := 0
	if edit.Wanted.HasSecondaryPrivateIpCount() {
		more = int(edit.Wanted.GetSecondaryPrivateIpCount()) - len(kept) - len(added)
		unnamed := except(kept, named)
		kept = except(kept, unnamed[len(unnamed)-min(max(-more, 0), len(unnamed)):])
	}
	if dropped := except(secondary, kept); len(dropped) > 0 {
		if err := m.client.UnlinkAddresses(ctx, id, dropped); err != nil {
			return err
		}
	}
	if err := m.linkAddresses(ctx, id, added, 0); err != nil {
		return err
	}
	return m.linkAddresses(ctx, id, nil, more)
}

func (m vmNICs) linkAddresses(ctx context.Context, id string, named []string, count int) error {
	if len(named) == 0 && count <= 0 {
		return nil
	}
	nic, err := m.client.NIC(ctx, id)
	if err != nil {
		return err
	}
	return m.client.LinkAddresses(ctx, nic, named, count)
}

// finishLink sets what has to wait until an interface is linked: whether it dies with the VM,
// and its description, by which a new one is found until then.
func (m vmNICs) finishLink(ctx context.Context, nic api.NIC, wanted *nicSpec) error {
	id := nic.GetNicId()
	if !agrees(wanted.DeleteOnVmDeletion, nic.LinkNic.GetDeleteOnVmDeletion()) {
		link := osc.LinkNicToUpdate{LinkNicId: nic.LinkNic.LinkNicId, DeleteOnVmDeletion: wanted.DeleteOnVmDeletion}
		if err := m.client.UpdateNIC(ctx, osc.UpdateNicRequest{NicId: id, LinkNic: &link}); err != nil {
			return err
		}
	}
	if !agrees(wanted.Description, nic.GetDescription()) {
		request := osc.UpdateNicRequest{NicId: id, Description: wanted.Description}
		if err := m.client.UpdateNIC(ctx, request); err != nil {
			return err
		}
	}
	return m.client.UpdateTags(ctx, id, api.TagsOf(nic.GetTags()).Only(api.Tags{movingNICTag: ""}), nil)
}

// remove gives an interface the fate that it would meet if its VM were deleted.
func (m vmNICs) remove(ctx context.Context, edit nicEdit) error {
	nic, err := m.held(ctx, edit)
	if err != nil {
		return err
	}
	id, dies := nic.GetNicId(), edit.Had.GetDeleteOnVmDeletion()
	if !dies {
		if err := m.disown(ctx, nic); err != nil {
			return err
		}
	}
	if err := m.client.UnlinkNIC(ctx, id, m.id); err != nil || !dies {
		return err
	}
	if err := m.client.DeleteNIC(ctx, id); err != nil {
		return fmt.Errorf("%w; it is unlinked and no resource manages it, so delete it in the cloud", err)
	}
	return nil
}

// disown takes from an interface whatever would let a later apply mistake it for its own unfinished work.
func (m vmNICs) disown(ctx context.Context, nic api.NIC) error {
	if !strings.HasPrefix(nic.GetDescription(), m.marker("")) {
		return m.finishLink(ctx, nic, &nicSpec{})
	}
	return m.finishLink(ctx, nic, &nicSpec{Description: new("Once linked to " + m.id)})
}

// marker is the description of an interface that is made for a device number.
func (m vmNICs) marker(device string) string { return "Made for " + m.id + " as interface " + device }

func (m vmNICs) setAside(ctx context.Context, edit nicEdit) error {
	id, dies := edit.Had.GetNicId(), edit.Had.GetDeleteOnVmDeletion()
	tags := api.Tags{movingNICTag: m.destination(edit.Wanted, dies)}
	if err := m.client.UpdateTags(ctx, id, nil, tags); err != nil {
		return err
	}
	return m.client.UnlinkNIC(ctx, id, m.id)
}

func (m vmNICs) destination(wanted *nicSpec, dies bool) string {
	return m.id + ":" + deviceOf(wanted) + ":" + strconv.FormatBool(dies)
}

func (m vmNICs) link(ctx context.Context, edit nicEdit) error {
	nic, err := m.obtain(ctx, edit)
	if err != nil {
		return err
	}
	id, wanted := nic.GetNicId(), *edit.Wanted
	if vm := nic.VMID(); vm != "" {
		return fmt.Errorf("%s is linked to %s", id, vm)
	}
	moving := api.TagsOf(nic.GetTags())[movingNICTag]
	if !wanted.HasDeleteOnVmDeletion() {
		wanted.SetDeleteOnVmDeletion(moving == m.destination(&wanted, true))
	}
	if !strings.HasPrefix(moving, m.id+":") && wanted.HasSecurityGroupIds() {
		edit.DropGroups = except(api.GroupIDs(nic.GetSecurityGroups()), wanted.GetSecurityGroupIds())
	}
	if err = m.configure(ctx, nic, edit); err == nil {
		err = m.client.LinkNIC(ctx, id, m.id, wanted.GetDeviceNumber())
	}
	if err != nil {
		return fmt.Errorf("%w; %s keeps its addresses, and the next apply of this edit links it", err, id)
	}
	if nic, err = m.client.NIC(ctx, id); err != nil {
		return err
	}
	return m.finishLink(ctx, nic, &wanted)
}

// obtain returns the interface to link: the one that is named, one that an earlier apply left unlinked, or a new one.
func (m vmNICs) obtain(ctx context.Context, edit nicEdit) (api.NIC, error) {
	wanted := edit.Wanted
	switch {
	case edit.Had != nil:
		return m.client.IdleNIC(ctx, edit.Had.GetNicId())
	case wanted.HasNicId():
		return m.client.IdleNIC(ctx, wanted.GetNicId())
	}
	left, err := m.leftUnlinked(ctx, wanted)
	if err != nil {
		return api.NIC{}, err
	}
	if len(left) > 0 {
		return m.client.IdleNIC(ctx, left[0].GetNicId())
	}
	id, err := m.client.CreateNIC(ctx, osc.CreateNicRequest{
		SubnetId:         wanted.GetSubnetId(),
		Description:      new(m.marker(deviceOf(wanted))),
		PrivateIps:       unlessEmpty(slices.DeleteFunc(slices.Clone(wanted.GetPrivateIps()), anyPrimary)),
		SecurityGroupIds: wanted.SecurityGroupIds,
	})
	if err != nil {
		return api.NIC{}, err
	}
	return m.client.NIC(ctx, id)
}

// leftUnlinked lists the interfaces that an earlier apply was moving to the wanted place, or had made for it.
func (m vmNICs) leftUnlinked(ctx context.Context, wanted *nicSpec) ([]api.NIC, error) {
	const key = movingNICTag + "="
	tags := []string{key + m.destination(wanted, true), key + m.destination(wanted, false)}
	moving, err := m.client.NICs(ctx, osc.FiltersNic{Tags: &tags, SubnetIds: &[]string{wanted.GetSubnetId()}})
	if err != nil {
		return nil, err
	}
	made, err := m.client.UnlinkedNICs(ctx, wanted.GetSubnetId(), m.marker(deviceOf(wanted)))
	made = slices.DeleteFunc(made, func(nic api.NIC) bool { return api.TagsOf(nic.GetTags())[movingNICTag] != "" })
	return slices.DeleteFunc(slices.Concat(moving, made), func(nic api.NIC) bool {
		address, _ := nic.Addresses()
		return nic.VMID() != "" || !agrees(api.Optional(primaryAddress(*wanted)), address)
	}), err
}
