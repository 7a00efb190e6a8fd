package oscsim

import (
	"cmp"
	"encoding/base64"
	"slices"

	osc "github.com/outscale/osc-sdk-go/v2"
)

const maxUserData = 500 << 10

var performanceFlags = map[string]string{"p1": "highest", "p2": "high", "p3": "medium"}

func checkOneOf(parameter, value string, allowed ...string) error {
	if !slices.Contains(allowed, value) {
		return invalid(codeBadValue, "The %s '%s' is not one of %v.", parameter, value, allowed)
	}
	return nil
}

// configure applies and checks the settings that CreateVms and UpdateVm share.
// After an error s is to be thrown away.
func (a *account) configure(s *vmView, r osc.UpdateVmRequest) error {
	shutdown, actions := &s.ShutdownBehaviorConfiguration, &s.ActionsOnNextBoot
	shutdown.GuestAction = valueOr(r.GetShutdownBehaviorConfiguration().GuestAction, shutdown.GuestAction)
	shutdown.HostAction = valueOr(r.GetShutdownBehaviorConfiguration().HostAction, shutdown.HostAction)
	actions.SecureBoot = valueOr((*string)(r.GetActionsOnNextBoot().SecureBoot), actions.SecureBoot)
	s.DeletionProtection = valueOr(r.DeletionProtection, s.DeletionProtection)
	s.KeypairName = valueOr(r.KeypairName, s.KeypairName)
	s.NestedVirtualization = valueOr(r.NestedVirtualization, s.NestedVirtualization)
	s.Performance = valueOr(r.Performance, s.Performance)
	s.UserData = valueOr(r.UserData, s.UserData)
	s.VmInitiatedShutdownBehavior = valueOr(r.VmInitiatedShutdownBehavior, s.VmInitiatedShutdownBehavior)
	s.VmType = valueOr(r.VmType, s.VmType)

	if err := cmp.Or(
		checkOneOf("GuestAction", shutdown.GuestAction, "stop", "terminate"),
		checkOneOf("HostAction", shutdown.HostAction, "stop", "restart"),
		checkOneOf("Performance", s.Performance, "medium", "high", "highest"),
		checkOneOf("VmInitiatedShutdownBehavior", s.VmInitiatedShutdownBehavior, "stop", "restart", "terminate"),
	); err != nil {
		return err
	}
	_, notBase64 := base64.StdEncoding.DecodeString(s.UserData)
	_, flag, typeExists := parseVMType(s.VmType)
	switch {
	case !typeExists:
		return invalid(codeBadValue, "The VmType '%s' does not exist.", s.VmType)
	case notBase64 != nil || len(s.UserData) > maxUserData:
		return invalid(codeBadValue, "UserData must be Base64, and at most 500 KiB.")
	case s.NestedVirtualization && s.Placement.Tenancy != "dedicated":
		return invalid(codeBadValue, "NestedVirtualization needs dedicated tenancy.")
	case r.HasKeypairName() && !slices.Contains(a.keypairs, s.KeypairName):
		return keypairKind.absent(s.KeypairName)
	}
	// A flag in the type silently overrules Performance.
	s.Performance = cmp.Or(performanceFlags[flag], s.Performance)
	return nil
}

func (c *call) updateVM(request osc.UpdateVmRequest) (reply, error) {
	v, err := find(c.vms, "i", request.VmId)
	if err != nil {
		return nil, err
	}
	err = v.checkSteady()
	if request.HasVmType() || request.HasUserData() || request.HasPerformance() || request.HasNestedVirtualization() {
		err = v.checkState(stopped)
	}
	settings := v.vmView
	if err := cmp.Or(err, c.configure(&settings, request)); err != nil {
		return nil, err
	}
	if err := c.checkQuota(usage{}.addVMs(settings.VmType, 1).addVMs(v.VmType, -1)); err != nil {
		return nil, err
	}
	if request.HasIsSourceDestChecked() {
		if v.NetId == "" {
			return nil, invalid(codeBadValue, "IsSourceDestChecked applies only to a VM in a Net.")
		}
		settings.IsSourceDestChecked = request.GetIsSourceDestChecked()
	}
	if request.HasSecurityGroupIds() {
		if len(request.GetSecurityGroupIds()) == 0 {
			return nil, invalid(codeBadValue, "A VM needs at least one security group.")
		}
		if settings.SecurityGroups, err = c.findGroups(v.NetId, request.GetSecurityGroupIds(), nil); err != nil {
			return nil, err
		}
	}
	fates := map[*link]bool{}
	for _, m := range request.GetBlockDeviceMappings() {
		linked, err := c.mappedVolume(v, m)
		if err != nil {
			return nil, err
		}
		fates[linked.link] = valueOr(m.Bsu.DeleteOnVmDeletion, linked.link.diesWithVM)
	}

	v.vmView = settings
	for l, dies := range fates {
		l.diesWithVM = dies
	}
	if len(v.nics) > 0 {
		v.nics[0].SecurityGroups, v.nics[0].IsSourceDestChecked = v.SecurityGroups, v.IsSourceDestChecked
	}
	return reply{"Vm": c.vmView(v)}, nil
}
