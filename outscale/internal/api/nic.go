package api

import (
	"context"
	"errors"
	"fmt"
	"slices"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// NIC is a network interface.
type NIC struct{ osc.Nic }

func (n NIC) id() string { return n.GetNicId() }

// VMID returns the id of the VM that the interface is linked to, or "".
func (n NIC) VMID() string {
	if n.LinkNic.GetState() == detached {
		return ""
	}
	return n.LinkNic.GetVmId()
}

// Addresses returns the interface's private addresses. The secondary ones are in order.
func (n NIC) Addresses() (primary string, secondary []string) {
	for _, ip := range n.GetPrivateIps() {
		if ip.GetIsPrimary() {
			primary = ip.GetPrivateIp()
		} else {
			secondary = append(secondary, ip.GetPrivateIp())
		}
	}
	slices.Sort(secondary)
	return primary, secondary
}

func (n NIC) busy() bool {
	passing := []string{attaching, detaching}
	return slices.Contains(passing, n.GetState()) || slices.Contains(passing, n.LinkNic.GetState())
}

func (c *Client) nics(filters osc.FiltersNic) pager[NIC] {
	return func(ctx context.Context, page *string, size *int32) (nics []NIC, _ *string, _ error) {
		request := osc.ReadNicsRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
		reply, err := call(ctx, c, "ReadNics", c.sdk.NicApi.ReadNics(ctx).ReadNicsRequest(request).Execute)
		for _, nic := range reply.GetNics() {
			nics = append(nics, NIC{nic})
		}
		return nics, reply.NextPageToken, err
	}
}

// NICs lists the interfaces that pass the filters. An empty list is asked for twice.
func (c *Client) NICs(ctx context.Context, filters osc.FiltersNic) ([]NIC, error) {
	nics, err := pages(ctx, c.nics(filters))
	if err != nil || len(nics) > 0 {
		return nics, err
	}
	return pages(ctx, c.nics(filters))
}

// NIC reads an interface. One that is not listed gives [ErrAbsent].
func (c *Client) NIC(ctx context.Context, id string) (nic NIC, err error) {
	err = wait.Until(ctx, id+" to be listed", func(ctx context.Context) (bool, string, error) {
		nics, err := c.NICs(ctx, osc.FiltersNic{NicIds: &[]string{id}})
		if len(nics) > 0 {
			nic = nics[0]
			c.created.Delete(id)
		} else if err == nil && !c.justCreated(id) {
			err = fmt.Errorf("%s: %w", id, ErrAbsent)
		}
		return len(nics) > 0, "not listed yet", err
	})
	return nic, err
}

// IdleNIC waits until an interface is neither being linked nor unlinked.
func (c *Client) IdleNIC(ctx context.Context, id string) (nic NIC, err error) {
	err = wait.Until(ctx, "work on "+id+" to end", func(ctx context.Context) (_ bool, _ string, err error) {
		nic, err = c.NIC(ctx, id)
		return !nic.busy(), nic.GetState(), err
	})
	return nic, err
}

// CreateNIC makes an interface and returns its id. The call takes no client token, so
// the description stands in for one: no other unlinked interface of the subnet may have it.
func (c *Client) CreateNIC(ctx context.Context, request osc.CreateNicRequest) (string, error) {
	var made NIC
	err := httpclient.Write(ctx, func(ctx context.Context) error {
		reply, err := call(ctx, c, "CreateNic", c.sdk.NicApi.CreateNic(ctx).CreateNicRequest(request).Execute)
		if made.Nic = reply.GetNic(); err == nil && made.id() == "" {
			return fmt.Errorf("the reply names no new object (%w)", httpclient.ErrOutcomeUnknown)
		}
		return err
	}, func(ctx context.Context) (bool, error) {
		nics, err := c.UnlinkedNICs(ctx, request.SubnetId, request.GetDescription())
		if len(nics) > 0 {
			made = nics[0]
		}
		return len(nics) > 0, err
	})
	if err == nil {
		c.noteCreated(made.id())
	}
	return made.id(), err
}

// UnlinkedNICs lists the free interfaces of a subnet that have a description.
func (c *Client) UnlinkedNICs(ctx context.Context, subnetID, description string) ([]NIC, error) {
	return c.NICs(ctx, osc.FiltersNic{
		SubnetIds: &[]string{subnetID}, Descriptions: &[]string{description}, States: &[]string{"available"},
	})
}

// changeNIC makes a write, and waits until the interface shows it. what completes "the cloud accepted".
func (c *Client) changeNIC(
	ctx context.Context, id, what string, send func(context.Context) error, shows func(NIC) bool,
) error {
	err := httpclient.Write(ctx, send, func(ctx context.Context) (bool, error) {
		nic, err := c.NIC(ctx, id)
		return err == nil && (nic.busy() || shows(nic)), err
	})
	if err != nil {
		return err
	}
	work := newProgress()
	return wait.Until(ctx, id+" to show "+what, func(ctx context.Context) (bool, string, error) {
		nic, err := c.NIC(ctx, id)
		if err == nil && work.rolledBack(!nic.busy() && !shows(nic)) {
			err = fmt.Errorf("the cloud accepted %s of %s, but does not show it", what, id)
		}
		return !nic.busy() && shows(nic), nic.GetState(), err
	})
}

// LinkNIC links a free interface to a VM.
func (c *Client) LinkNIC(ctx context.Context, id, vmID string, device int32) error {
	return c.changeNIC(ctx, id, "the link", func(ctx context.Context) error {
		request := osc.LinkNicRequest{NicId: id, VmId: vmID, DeviceNumber: device}
		_, err := call(ctx, c, "LinkNic", c.sdk.NicApi.LinkNic(ctx).LinkNicRequest(request).Execute)
		return err
	}, func(nic NIC) bool { return nic.VMID() == vmID })
}

// UnlinkNIC makes sure that a VM does not hold an interface. A link to any other VM stays.
func (c *Client) UnlinkNIC(ctx context.Context, id, vmID string) error {
	nic, err := c.IdleNIC(ctx, id)
	if err != nil || nic.VMID() != vmID {
		return err
	}
	return c.changeNIC(ctx, id, "the unlink", func(ctx context.Context) error {
		request := osc.UnlinkNicRequest{LinkNicId: nic.LinkNic.GetLinkNicId()}
		_, err := call(ctx, c, "UnlinkNic", c.sdk.NicApi.UnlinkNic(ctx).UnlinkNicRequest(request).Execute)
		return err
	}, func(nic NIC) bool { return nic.VMID() != vmID })
}

// UpdateNIC changes one attribute of an interface, which is all that one call can.
func (c *Client) UpdateNIC(ctx context.Context, request osc.UpdateNicRequest) error {
	groups := slices.Sorted(slices.Values(request.GetSecurityGroupIds()))
	return c.changeNIC(ctx, request.NicId, "the update", func(ctx context.Context) error {
		_, err := call(ctx, c, "UpdateNic", c.sdk.NicApi.UpdateNic(ctx).UpdateNicRequest(request).Execute)
		return err
	}, func(nic NIC) bool {
		has := slices.Sorted(slices.Values(GroupIDs(nic.GetSecurityGroups())))
		return !differs(request.Description, nic.GetDescription()) &&
			!differs(request.GetLinkNic().DeleteOnVmDeletion, nic.LinkNic.GetDeleteOnVmDeletion()) &&
			(groups == nil || slices.Equal(groups, has))
	})
}

// LinkAddresses gives an interface secondary addresses: the named ones, or else count of the cloud's choice.
func (c *Client) LinkAddresses(ctx context.Context, nic NIC, named []string, count int) error {
	request := osc.LinkPrivateIpsRequest{NicId: nic.id(), SecondaryPrivateIpCount: Optional(int32(count))}
	if len(named) > 0 {
		request.PrivateIps, request.SecondaryPrivateIpCount, count = &named, nil, len(named)
	}
	return c.changeNIC(ctx, nic.id(), "the new addresses", func(ctx context.Context) error {
		prepared := c.sdk.NicApi.LinkPrivateIps(ctx).LinkPrivateIpsRequest(request)
		_, err := call(ctx, c, "LinkPrivateIps", prepared.Execute)
		return err
	}, func(now NIC) bool { return len(now.GetPrivateIps()) >= len(nic.GetPrivateIps())+count })
}

// UnlinkAddresses takes secondary addresses from an interface.
func (c *Client) UnlinkAddresses(ctx context.Context, id string, addresses []string) error {
	return c.changeNIC(ctx, id, "the removal of addresses", func(ctx context.Context) error {
		request := osc.UnlinkPrivateIpsRequest{NicId: id, PrivateIps: addresses}
		prepared := c.sdk.NicApi.UnlinkPrivateIps(ctx).UnlinkPrivateIpsRequest(request)
		_, err := call(ctx, c, "UnlinkPrivateIps", prepared.Execute)
		return err
	}, func(nic NIC) bool {
		_, has := nic.Addresses()
		return !slices.ContainsFunc(has, func(address string) bool { return slices.Contains(addresses, address) })
	})
}

// DeleteNIC deletes an interface that no VM holds.
func (c *Client) DeleteNIC(ctx context.Context, id string) error {
	return remove(ctx, id, func(ctx context.Context) error {
		request := osc.DeleteNicRequest{NicId: id}
		_, err := call(ctx, c, "DeleteNic", c.sdk.NicApi.DeleteNic(ctx).DeleteNicRequest(request).Execute)
		return err
	}, func(ctx context.Context) (string, error) {
		nic, err := c.NIC(ctx, id)
		if errors.Is(err, ErrAbsent) {
			err = ErrNotFound
		}
		return nic.GetState(), err
	})
}
