package api

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
)

// The Find functions are for the checks of a plan. They only list, and a run asks for an object once.
// An object that is absent is asked for again. During an apply, so is one on its way to another state.
var (
	// ErrAbsent says that two lists in a row lack an object. That is enough to stop a plan, and not to forget one.
	ErrAbsent = errors.New("the cloud does not list it")
	// ErrForbidden says that the keys may not ask.
	ErrForbidden = errors.New("the keys may not ask for it")
)

type catalogKey struct{ kind, name string }

// finding is an object, or the refusal to show it.
type finding struct {
	object    any
	forbidden bool
}

// findOnce returns the first object of a list. passing, if set, tells an answer that is soon out of date.
func findOnce[T any](ctx context.Context, c *Client, key catalogKey, list pager[T], passing func(T) bool) (T, error) {
	found, err := c.catalog.Get(ctx, key, func() (finding, error) {
		for range 2 {
			items, err := pages(ctx, list)
			switch {
			case isForbidden(err):
				return finding{forbidden: true}, nil
			case hasCode(err, codeMalformedFilter) || hasCode(err, codeMalformedID):
				return finding{}, ErrAbsent
			case err != nil:
				return finding{}, err
			case len(items) > 0:
				return finding{object: items[0]}, nil
			}
		}
		return finding{}, ErrAbsent
	})
	object, _ := found.object.(T)
	if found.forbidden {
		return object, ErrForbidden
	}
	if err == nil && passing != nil && passing(object) && !fleet.OnlyPlans(ctx) {
		c.catalog.Forget(key, func(finding) bool { return true })
	}
	return object, err
}

// FindImage finds an image by its id.
func (c *Client) FindImage(ctx context.Context, id string) (osc.Image, error) {
	list := func(ctx context.Context, page *string, size *int32) ([]osc.Image, *string, error) {
		filters := osc.FiltersImage{ImageIds: &[]string{id}}
		request := osc.ReadImagesRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
		reply, err := call(ctx, c, "ReadImages", c.sdk.ImageApi.ReadImages(ctx).ReadImagesRequest(request).Execute)
		return reply.GetImages(), reply.NextPageToken, err
	}
	return findOnce(ctx, c, catalogKey{"image", id}, list, func(i osc.Image) bool { return i.GetState() == pending })
}

// FindSnapshot finds a snapshot by its id.
func (c *Client) FindSnapshot(ctx context.Context, id string) (Snapshot, error) {
	list := c.snapshots(osc.FiltersSnapshot{SnapshotIds: &[]string{id}})
	return findOnce(ctx, c, catalogKey{"snapshot", id}, list, func(s Snapshot) bool { return !s.Completed() })
}

// FindVolume finds a volume by its id.
func (c *Client) FindVolume(ctx context.Context, id string) (Volume, error) {
	// A list never refuses a plan, so it answers only for an object that is sound.
	if volume, listed := fleet.Listed[Volume](ctx, c, id); listed && !volume.broken() {
		return volume, nil
	}
	return findOnce(ctx, c, catalogKey{"volume", id}, c.volumes(osc.FiltersVolume{VolumeIds: &[]string{id}}), nil)
}

// FindVM finds a VM that is not terminated by its id.
func (c *Client) FindVM(ctx context.Context, id string) (VM, error) {
	if vm, listed := fleet.Listed[VM](ctx, c, id); listed && vm.steady() {
		return vm, nil
	}
	vm, err := findOnce(ctx, c, catalogKey{"vm", id}, c.vms(osc.FiltersVm{VmIds: &[]string{id}}), nil)
	if vm.GetState() == terminated {
		err = ErrAbsent
	}
	return vm, err
}

// FindNIC finds a network interface by its id.
func (c *Client) FindNIC(ctx context.Context, id string) (NIC, error) {
	list := c.nics(osc.FiltersNic{NicIds: &[]string{id}})
	return findOnce(ctx, c, catalogKey{"nic", id}, list, func(n NIC) bool { return n.VMID() != "" })
}

// FindSubnet finds a subnet by its id.
func (c *Client) FindSubnet(ctx context.Context, id string) (osc.Subnet, error) {
	list := func(ctx context.Context, page *string, size *int32) ([]osc.Subnet, *string, error) {
		filters := osc.FiltersSubnet{SubnetIds: &[]string{id}}
		request := osc.ReadSubnetsRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
		reply, err := call(ctx, c, "ReadSubnets", c.sdk.SubnetApi.ReadSubnets(ctx).ReadSubnetsRequest(request).Execute)
		return reply.GetSubnets(), reply.NextPageToken, err
	}
	return findOnce(ctx, c, catalogKey{"subnet", id}, list, nil)
}

// FindSubregion finds a subregion of the client's region by its name.
func (c *Client) FindSubregion(ctx context.Context, name string) (osc.Subregion, error) {
	list := func(ctx context.Context, page *string, size *int32) ([]osc.Subregion, *string, error) {
		filters := osc.FiltersSubregion{SubregionNames: &[]string{name}}
		request := osc.ReadSubregionsRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
		prepared := c.sdk.SubregionApi.ReadSubregions(ctx).ReadSubregionsRequest(request)
		reply, err := call(ctx, c, "ReadSubregions", prepared.Execute)
		return reply.GetSubregions(), reply.NextPageToken, err
	}
	return findOnce(ctx, c, catalogKey{"subregion", name}, list, nil)
}

// FindKeypair finds a keypair by its name.
func (c *Client) FindKeypair(ctx context.Context, name string) (osc.Keypair, error) {
	list := func(ctx context.Context, page *string, size *int32) ([]osc.Keypair, *string, error) {
		filters := osc.FiltersKeypair{KeypairNames: &[]string{name}}
		request := osc.ReadKeypairsRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
		prepared := c.sdk.KeypairApi.ReadKeypairs(ctx).ReadKeypairsRequest(request)
		reply, err := call(ctx, c, "ReadKeypairs", prepared.Execute)
		return reply.GetKeypairs(), reply.NextPageToken, err
	}
	return findOnce(ctx, c, catalogKey{"keypair", name}, list, nil)
}

func (c *Client) securityGroups(filters osc.FiltersSecurityGroup) pager[osc.SecurityGroup] {
	return func(ctx context.Context, page *string, size *int32) ([]osc.SecurityGroup, *string, error) {
		request := osc.ReadSecurityGroupsRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
		prepared := c.sdk.SecurityGroupApi.ReadSecurityGroups(ctx).ReadSecurityGroupsRequest(request)
		reply, err := call(ctx, c, "ReadSecurityGroups", prepared.Execute)
		return reply.GetSecurityGroups(), reply.NextPageToken, err
	}
}

// FindGroup finds a security group by its id.
func (c *Client) FindGroup(ctx context.Context, id string) (osc.SecurityGroup, error) {
	list := c.securityGroups(osc.FiltersSecurityGroup{SecurityGroupIds: &[]string{id}})
	return findOnce(ctx, c, catalogKey{"group", id}, list, nil)
}

// FindNamedGroup finds a security group of a Net by name. netID is empty for the groups outside any Net.
func (c *Client) FindNamedGroup(ctx context.Context, netID, name string) (osc.SecurityGroup, error) {
	named := c.securityGroups(osc.FiltersSecurityGroup{SecurityGroupNames: &[]string{name}})
	list := func(ctx context.Context, page *string, size *int32) ([]osc.SecurityGroup, *string, error) {
		groups, next, err := named(ctx, page, size)
		return slices.DeleteFunc(groups, func(group osc.SecurityGroup) bool {
			return group.GetNetId() != netID || group.GetSecurityGroupName() != name
		}), next, err
	}
	return findOnce(ctx, c, catalogKey{"group in " + netID, name}, list, nil)
}

// VMSize is what a VM type has.
type VMSize struct{ Cores, GiB int }

var tinaType = regexp.MustCompile(`^tinav[1-9]\d*\.c([1-9]\d{0,5})r([1-9]\d{0,5})(?:p[1-3])?$`)

// FindVMType finds a VM type by its name. The cloud lists only predefined types, and a TINA name gives its own size.
func (c *Client) FindVMType(ctx context.Context, name string) (VMSize, error) {
	if parts := tinaType.FindStringSubmatch(name); parts != nil {
		cores, _ := strconv.Atoi(parts[1]) // the pattern takes only a few digits
		gib, _ := strconv.Atoi(parts[2])
		return VMSize{cores, gib}, nil
	}
	list := func(ctx context.Context, page *string, size *int32) ([]osc.VmType, *string, error) {
		filters := osc.FiltersVmType{VmTypeNames: &[]string{name}}
		request := osc.ReadVmTypesRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
		reply, err := call(ctx, c, "ReadVmTypes", c.sdk.VmApi.ReadVmTypes(ctx).ReadVmTypesRequest(request).Execute)
		return reply.GetVmTypes(), reply.NextPageToken, err
	}
	found, err := findOnce(ctx, c, catalogKey{"type", name}, list, nil)
	return VMSize{int(found.GetVcoreCount()), int(found.GetMemorySize())}, err
}

// FindQuotas returns the quotas of the whole account.
func (c *Client) FindQuotas(ctx context.Context) ([]osc.Quota, error) {
	// A page may end within the account's quotas, so all pages are joined into one answer.
	list := func(ctx context.Context, _ *string, _ *int32) ([][]osc.Quota, *string, error) {
		quotas, err := pages(ctx, c.globalQuotas)
		return [][]osc.Quota{quotas}, nil, err
	}
	return findOnce(ctx, c, catalogKey{kind: "quotas"}, list, nil)
}

func (c *Client) globalQuotas(ctx context.Context, page *string, size *int32) (all []osc.Quota, _ *string, _ error) {
	filters := osc.FiltersQuota{QuotaTypes: &[]string{"global"}}
	request := osc.ReadQuotasRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
	reply, err := call(ctx, c, "ReadQuotas", c.sdk.QuotaApi.ReadQuotas(ctx).ReadQuotasRequest(request).Execute)
	for _, kind := range reply.GetQuotaTypes() {
		all = append(all, kind.GetQuotas()...)
	}
	return all, reply.NextPageToken, err
}
