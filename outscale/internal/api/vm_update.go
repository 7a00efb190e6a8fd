package api

import (
	"context"
	"fmt"
	"slices"
	"strings"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// UpdateVM changes the settings of a VM that is running or stopped, and waits until reads show them.
func (c *Client) UpdateVM(ctx context.Context, request osc.UpdateVmRequest) error {
	prepared := c.sdk.VmApi.UpdateVm(httpclient.Repeatable(ctx)).UpdateVmRequest(request)
	if _, err := call(ctx, c, "UpdateVm", prepared.Execute); err != nil {
		return err
	}
	work := newProgress()
	return wait.Until(ctx, request.VmId+" to show its new settings", func(ctx context.Context) (bool, string, error) {
		vm, err := c.VM(ctx, request.VmId)
		lacking := strings.Join(vm.missing(request), " and ")
		if err == nil && work.rolledBack(lacking != "") {
			err = fmt.Errorf("the cloud accepted the update of %s, but does not show the new %s", request.VmId, lacking)
		}
		return lacking == "", "the old " + lacking, err
	})
}

// missing names the settings of a request that the VM does not show. The API does
// not act on BsuOptimized, and may have used up ActionsOnNextBoot.
func (v VM) missing(r osc.UpdateVmRequest) (names []string) {
	shutdown, wanted := v.GetShutdownBehaviorConfiguration(), r.GetShutdownBehaviorConfiguration()
	groups := GroupIDs(v.GetSecurityGroups())
	slices.Sort(groups)
	check := func(name string, lacking bool) {
		if lacking {
			names = append(names, name)
		}
	}
	check("DeletionProtection", differs(r.DeletionProtection, v.GetDeletionProtection()))
	check("GuestAction", differs(wanted.GuestAction, shutdown.GetGuestAction()))
	check("HostAction", differs(wanted.HostAction, shutdown.GetHostAction()))
	check("IsSourceDestChecked", differs(r.IsSourceDestChecked, v.GetIsSourceDestChecked()))
	check("KeypairName", differs(r.KeypairName, v.GetKeypairName()))
	check("NestedVirtualization", differs(r.NestedVirtualization, v.GetNestedVirtualization()))
	check("Performance", differs(r.Performance, v.GetPerformance()))
	check("UserData", differs(r.UserData, v.GetUserData()))
	check("VmInitiatedShutdownBehavior", differs(r.VmInitiatedShutdownBehavior, v.GetVmInitiatedShutdownBehavior()))
	check("VmType", differs(r.VmType, v.GetVmType()))
	wantedGroups := slices.Sorted(slices.Values(r.GetSecurityGroupIds()))
	check("SecurityGroupIds", r.HasSecurityGroupIds() && !slices.Equal(wantedGroups, groups))
	slices.Sort(names)
	return names
}

// GroupIDs returns the ids of some security groups.
func GroupIDs(groups []osc.SecurityGroupLight) []string {
	var ids []string
	for _, group := range groups {
		ids = append(ids, group.GetSecurityGroupId())
	}
	return ids
}

func differs[T comparable](wanted *T, shown T) bool { return wanted != nil && *wanted != shown }
