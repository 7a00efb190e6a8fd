package outscale

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
)

// nicEditsKey passes the edits from a plan to its apply. The planned blocks would not
// do, since they do not tell what the configuration leaves open from what it asks for.
const nicEditsKey = request.KeyPrefix + "_outscale_nic_edits"

// nicEdit is what an update does to one interface.
type nicEdit struct {
	// Had is the interface in state, or nil for an addition. Wanted is nil for a removal.
	Had, Wanted *nicSpec
	// DropGroups and DropAddresses are those that the configuration no longer has.
	DropGroups, DropAddresses []string
}

func (e nicEdit) removes() bool { return e.Wanted == nil }

func (e nicEdit) moves() bool {
	return e.Had != nil && e.Wanted != nil && e.Had.GetDeviceNumber() != e.Wanted.GetDeviceNumber()
}

func (e nicEdit) unplugs() bool { return e.removes() || e.moves() }

func (e nicEdit) links() bool { return e.Had == nil || e.moves() }

func (e nicEdit) changesAddresses() bool {
	return len(e.DropAddresses) > 0 || !hasAddresses(*e.Wanted, *e.Had)
}

// groups returns those that an interface has after the edit.
func (e nicEdit) groups(before []string) []string {
	kept := except(before, e.DropGroups)
	return append(kept, except(distinct(e.Wanted.GetSecurityGroupIds()), kept)...)
}

func (e nicEdit) changesFirstGroups() bool {
	before := e.Had.GetSecurityGroupIds()
	return e.Had != nil && e.Had.GetDeviceNumber() == 0 && !sameSet(e.groups(before), before)
}

func loadNICEdits(req *request.Request) (edits []nicEdit) {
	req.Private.Load(nicEditsKey, &edits)
	return edits
}

func deviceOf(nic *nicSpec) string { return strconv.Itoa(int(nic.GetDeviceNumber())) }

// planNICs plans the interfaces of a VM that keeps its first one.
func planNICs(p *lifecycle.Plan) (edits []nicEdit, err error) {
	for _, name := range nicAttributes {
		if !p.Config.Known(name) {
			planUndecidedNICs(p, name)
			return nil, nil
		}
	}
	// ignore_changes can fill in a second of these arguments. It then repeats the state, and so asks for no edit.
	edits = diffPrivateIPs(p)
	for _, name := range nicAttributes {
		more, err := diffNICs(p, name)
		switch {
		case err != nil:
			return nil, errorAt(name, "%s: %s", name, err)
		case len(more) > 0 && len(edits) > 0:
			return nil, errorAt(name, "nics, primary_nic and private_ips cannot go together; use only one")
		}
		edits = append(edits, more...)
	}
	if err := checkNICEdits(p.Config, edits); err != nil || len(edits) == 0 {
		return nil, err
	}
	p.Private.Store(nicEditsKey, edits)
	planNICBlocks(p, edits)
	return edits, nil
}

// planUndecidedNICs leaves all that the interfaces bear on to the plan at apply.
func planUndecidedNICs(p *lifecycle.Plan, name string) {
	p.SetUnknown("nics")
	first, found := firstNIC(p.Config, name)
	asItIs := found && first.Value().IsWhollyKnown() &&
		describesNIC(expandNIC(first), expandNIC(p.Prior.Block("primary_nic")))
	if !asItIs || p.Changed("private_ips") {
		p.SetUnknown("primary_nic", "security_groups", "security_group_ids")
	}
}

// diffNICs returns the edits that give the VM the interfaces in one attribute of the configuration.
func diffNICs(p *lifecycle.Plan, name string) (edits []nicEdit, _ error) {
	wanted := expandNICs(p.Config, name)
	if len(wanted) == 0 {
		return nil, nil
	}
	others := loadOwnership(p.Request).all()
	isOthers := func(nic nicSpec) bool {
		return slices.Contains(others, attachment{Kind: nicKind, Device: deviceOf(&nic)})
	}
	has, own := expandNICs(p.Prior, name), expandNICs(p.Prior, name)
	for i := range own {
		own[i].SetSecurityGroupIds(ownGroups(p, own[i]))
	}
	pairs := pairNICs(wanted, own, isOthers)
	for i, w := range wanted {
		edit, at := nicEdit{Wanted: &w}, pairs[i]
		if at >= 0 {
			edit.Had = &has[at]
			if w.HasSecurityGroupIds() {
				edit.DropGroups = except(own[at].GetSecurityGroupIds(), w.GetSecurityGroupIds())
			}
		}
		if edit.links() || !describesNIC(w, own[at]) {
			edits = append(edits, edit)
		}
	}
	for j, h := range has {
		inTheWay := slices.ContainsFunc(wanted, func(w nicSpec) bool { return deviceOf(&w) == deviceOf(&h) })
		switch {
		case slices.Contains(pairs, j):
		case !isOthers(h):
			edits = append(edits, nicEdit{Had: &h})
		case inTheWay:
			return nil, fmt.Errorf("the device number %s is held by %s, which this configuration has never described "+
				"and so leaves alone; unlink it in the cloud, or choose another number", deviceOf(&h), h.GetNicId())
		}
	}
	return edits, nil
}

// ownGroups returns an interface's groups without those that are left alone.
func ownGroups(p *lifecycle.Plan, nic nicSpec) []string {
	others := plannedOwnership(p).all()
	return slices.DeleteFunc(slices.Clone(nic.GetSecurityGroupIds()), func(id string) bool {
		return slices.Contains(others, attachment{Kind: groupKind, Name: id, Device: deviceOf(&nic)})
	})
}

// diffPrivateIPs returns the edit of the first interface that the VM's private_ips asks for, if any.
func diffPrivateIPs(p *lifecycle.Plan) []nicEdit {
	addresses, first := p.Config.Strings("private_ips"), expandNICs(p.Prior, "primary_nic")
	if len(addresses) == 0 || len(first) == 0 || !p.Changed("private_ips") {
		return nil
	}
	wanted := nicSpec{DeviceNumber: new(int32(0))}
	wanted.SetPrivateIps(privateIPs(addresses))
	secondary := except(addressesOf(first[0]), []string{primaryAddress(first[0])})
	dropped := except(p.Prior.Strings("private_ips"), addresses)
	edit := nicEdit{Had: &first[0], Wanted: &wanted, DropAddresses: except(dropped, except(dropped, secondary))}
	if !edit.changesAddresses() {
		return nil
	}
	return []nicEdit{edit}
}

func checkNICEdits(config attr.Object, edits []nicEdit) error {
	for _, edit := range edits {
		hasOwnGroups := !unset(config, "security_group_ids") || !unset(config, "security_group_names")
		if !edit.removes() && edit.changesFirstGroups() && hasOwnGroups {
			return errorAt("security_group_ids", "the VM's security groups are those of its first interface; "+
				"give them there or in security_group_ids and security_group_names, and not in both")
		}
		if edit.Had == nil {
			if err := checkNewNIC("nics", *edit.Wanted); err != nil {
				return err
			}
		} else if !edit.removes() {
			if err := checkAddresses("nics", *edit.Wanted); err != nil {
				return err
			}
		}
	}
	return nil
}

// warnOfUnplugs names the interfaces that the edits take from the VM.
func warnOfUnplugs(p *lifecycle.Plan, edits []nicEdit) {
	var lines []string
	for _, edit := range edits {
		if edit.unplugs() {
			lines = append(lines, fmt.Sprintf("The VM loses %s at %s, which %s.",
				edit.name(), strings.Join(addressesOf(*edit.Had), ", "), edit.fate()))
		}
	}
	if len(lines) > 0 {
		p.Warn("Network plan", strings.Join(lines, "\n"))
	}
}

func (e nicEdit) fate() string {
	switch {
	case e.moves():
		return "comes back as number " + deviceOf(e.Wanted)
	case e.Had.GetDeleteOnVmDeletion():
		return "is deleted"
	default:
		return "is left behind"
	}
}
