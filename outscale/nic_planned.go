package outscale

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// planNICBlocks plans the interfaces with each value either right or unknown.
func planNICBlocks(p *lifecycle.Plan, edits []nicEdit) {
	var all, first []attr.Object
	for _, block := range p.Prior.Blocks("nics") {
		at := slices.IndexFunc(edits, func(e nicEdit) bool { return e.Had.GetNicId() == block.String("nic_id") })
		switch {
		case at < 0:
			all = append(all, block)
		case !edits[at].removes():
			all = append(all, editedNIC(block, edits[at]))
		}
	}
	for _, edit := range edits {
		switch {
		case edit.Had == nil:
			all = append(all, addedNIC(p.Config, edit))
		case edit.Had.GetDeviceNumber() == 0:
			first = append(first, editedNIC(p.Prior.Block("primary_nic"), edit))
			planFirstGroups(p, edit)
		}
	}
	p.Planned = p.Planned.WithBlocks("nics", all)
	if len(first) > 0 {
		p.Planned = p.Planned.WithBlocks("primary_nic", first)
	}
}

// planFirstGroups plans the VM's groups, which are those of its first interface.
func planFirstGroups(p *lifecycle.Plan, edit nicEdit) {
	if edit.changesFirstGroups() {
		p.SetUnknown("security_groups")
		p.Set("security_group_ids", cty.SetVal(stringValues(edit.groups(edit.Had.GetSecurityGroupIds()))))
	}
}

func editedNIC(block attr.Object, edit nicEdit) attr.Object {
	wanted, before := edit.Wanted, edit.Had.GetSecurityGroupIds()
	block = block.With("device_number", cty.NumberIntVal(int64(wanted.GetDeviceNumber())))
	if wanted.HasDescription() {
		block = block.With("description", cty.StringVal(wanted.GetDescription()))
	}
	if edit.moves() || !agrees(wanted.DeleteOnVmDeletion, edit.Had.GetDeleteOnVmDeletion()) {
		block = block.WithUnknown("link_nic")
	}
	if wanted.HasDeleteOnVmDeletion() {
		block = block.With(deleteWithVMArgument, cty.BoolVal(wanted.GetDeleteOnVmDeletion()))
	}
	if groups := edit.groups(before); !sameSet(groups, before) {
		block = block.WithUnknown("security_groups").WithElements("security_group_ids", stringValues(groups))
	}
	if edit.changesAddresses() {
		block = block.WithUnknown("private_ips", "secondary_private_ip_count")
	}
	return block
}

// addedNIC leaves to the cloud all that the block of a new interface does not say.
func addedNIC(config attr.Object, edit nicEdit) attr.Object {
	blocks := config.Blocks("nics")
	block := blocks[slices.IndexFunc(blocks, func(block attr.Object) bool {
		return block.Int("device_number") == int(edit.Wanted.GetDeviceNumber())
	})]
	open := []string{"private_ips"}
	for name := range block.Value().Type().AttributeTypes() {
		if name != deleteWithVMArgument && unset(block, name) || !block.IsSet(name) {
			open = append(open, name)
		}
	}
	return block.WithUnknown(open...)
}
