package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// The states of a VM.
const (
	Running      = "running"
	Stopped      = "stopped"
	Stopping     = "stopping"
	pending      = "pending"
	ShuttingDown = "shutting-down"
	terminated   = "terminated"
	Quarantine   = "quarantine"
)

// VM is a VM, and the id of the request that showed it.
type VM struct {
	osc.Vm
	RequestID string
}

func (v VM) id() string { return v.GetVmId() }

// Mappings lists the volumes that the VM holds.
func (v VM) Mappings() []osc.BlockDeviceMappingCreated {
	return slices.DeleteFunc(slices.Clone(v.GetBlockDeviceMappings()), func(m osc.BlockDeviceMappingCreated) bool {
		return m.Bsu.GetVolumeId() == "" || m.Bsu.GetState() == detached
	})
}

// HasAdminPassword reports whether the VM may be a Windows one.
func (v VM) HasAdminPassword() bool {
	return !slices.ContainsFunc(v.GetProductCodes(), func(code string) bool {
		return code == "0001" || code == "0004" || code == "0006"
	})
}

func (c *Client) vms(filters osc.FiltersVm) pager[VM] {
	return func(ctx context.Context, page *string, size *int32) (vms []VM, _ *string, _ error) {
		request := osc.ReadVmsRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
		reply, err := call(ctx, c, "ReadVms", c.sdk.VmApi.ReadVms(ctx).ReadVmsRequest(request).Execute)
		for _, vm := range reply.GetVms() {
			vms = append(vms, VM{vm, reply.ResponseContext.GetRequestId()})
		}
		return vms, reply.NextPageToken, err
	}
}

// VM reads a VM. A terminated one gives [ErrNotFound].
func (c *Client) VM(ctx context.Context, id string) (VM, error) {
	vm, err := lookup[VM]{
		kind:   VMKind,
		absent: codeNoVM,
		all:    c.vms(osc.FiltersVm{}),
		one:    c.vms(osc.FiltersVm{VmIds: &[]string{id}}),
		joined: c.joinedVM,
		probe: func(ctx context.Context) error {
			_, err := c.AdminPassword(ctx, id)
			return err
		},
	}.find(ctx, c, id)
	if err == nil && vm.GetState() == terminated {
		err = fmt.Errorf("%s is terminated (%s) and %w any more", id, because(vm.GetStateReason()), ErrNotFound)
	}
	return vm, err
}

// ListedVM reports whether a VM is listed and not terminated. Unlike [Client.VM] it does
// not wait out an outage, so it suits a plan, which has no time limit.
func (c *Client) ListedVM(ctx context.Context, id string) (_ VM, listed bool, _ error) {
	if vm, ok := c.joinedVM(ctx, id); ok {
		return vm, vm.GetState() != terminated, nil
	}
	for range 2 { // one empty list proves nothing
		vms, err := pages(ctx, c.vms(osc.FiltersVm{VmIds: &[]string{id}}))
		if err != nil {
			return VM{}, false, err
		}
		if at := slices.IndexFunc(vms, func(vm VM) bool { return vm.id() == id }); at >= 0 {
			return vms[at], vms[at].GetState() != terminated, nil
		}
	}
	return VM{}, false, nil
}

// VMWithVolumes is a VM with its volumes.
type VMWithVolumes struct {
	VM
	// Volumes holds the volume of every mapping, by id.
	Volumes map[string]Volume
}

// VMWithVolumes reads a VM and all its volumes, in two requests. The volumes named in
// also are included unless the cloud says that they do not exist.
func (c *Client) VMWithVolumes(ctx context.Context, id string, also ...string) (VMWithVolumes, error) {
	return c.withVolumes(ctx, id, c.VM, also)
}

func (c *Client) withVolumes(
	ctx context.Context, id string, read func(context.Context, string) (VM, error), also []string,
) (m VMWithVolumes, err error) {
	misses := 0
	err = wait.Until(ctx, "the volumes of "+id+" to be listed",
		func(ctx context.Context) (_ bool, _ string, err error) {
			m.VM, err = read(ctx, id)
			if err != nil {
				return false, "", err
			}
			var linked []string
			for _, mapping := range m.Mappings() {
				linked = append(linked, mapping.Bsu.GetVolumeId())
			}
			m.Volumes, err = c.volumesByID(ctx, slices.Concat(linked, also))
			if err != nil {
				return false, "", err
			}
			missing := slices.DeleteFunc(linked, func(id string) bool { return m.Volumes[id].id() == id })
			misses++
			if len(missing) > 0 && misses >= maxMisses {
				return false, "", fmt.Errorf("%s holds the volumes %v, but the cloud does not list them", id, missing)
			}
			return len(missing) == 0, fmt.Sprint(missing, " not listed"), nil
		})
	if err != nil {
		return m, err
	}
	for _, id := range also {
		if _, listed := m.Volumes[id]; listed {
			continue
		}
		if volume, err := c.Volume(ctx, id); err == nil {
			m.Volumes[id] = volume
		} else if !errors.Is(err, ErrNotFound) {
			return m, err
		}
	}
	return m, nil
}

// SettledVM is [Client.VMWithVolumes] once no work is under way on the VM, its
// links or its volumes.
func (c *Client) SettledVM(ctx context.Context, id string, also ...string) (m VMWithVolumes, err error) {
	err = wait.Until(ctx, "work on the volumes of "+id+" to end",
		func(ctx context.Context) (_ bool, _ string, err error) {
			m, err = c.withVolumes(ctx, id, c.SteadyVM, also)
			if err != nil {
				return false, "", err
			}
			for _, mapping := range m.Mappings() {
				if volume := m.Volumes[mapping.Bsu.GetVolumeId()]; volume.busy() {
					return false, volume.status(), nil
				}
			}
			return true, "", nil
		})
	return m, err
}

// DeletableVM is [Client.VMWithVolumes] once the VM has stopped or started, and no
// volume of it is being updated, which its shutdown could damage. A VM that is
// stuck must be deletable too, so it gets only half of the time that is left.
func (c *Client) DeletableVM(ctx context.Context, id string) (m VMWithVolumes, err error) {
	start := time.Now()
	deadline, bounded := ctx.Deadline()
	err = wait.Until(ctx, id+" to be ready for deletion", func(ctx context.Context) (_ bool, _ string, err error) {
		m, err = c.VMWithVolumes(ctx, id)
		if err != nil {
			return false, "", err
		}
		for _, volume := range m.Volumes {
			if volume.GetTaskId() != "" || volume.GetState() == updating {
				return false, volume.status(), nil
			}
		}
		passing := m.GetState() == pending || m.GetState() == Stopping
		stuck := bounded && time.Since(start) > time.Until(deadline)
		return !passing || stuck, m.GetState(), nil
	})
	return m, err
}

// CreateVM starts the creation of one VM, and returns its id.
func (c *Client) CreateVM(ctx context.Context, request osc.CreateVmsRequest) (string, error) {
	token := NewToken()
	request.ClientToken, request.MinVmsCount, request.MaxVmsCount = &token, new(int32(1)), new(int32(1))
	vm, err := create(ctx, c, token, func(ctx context.Context) (vm VM, _ error) {
		reply, err := call(ctx, c, "CreateVms", c.sdk.VmApi.CreateVms(ctx).CreateVmsRequest(request).Execute)
		if vms := reply.GetVms(); len(vms) > 0 {
			vm.Vm = vms[0]
		}
		return vm, err
	}, func(ctx context.Context) ([]VM, error) {
		vms, err := pages(ctx, c.vms(osc.FiltersVm{ClientTokens: &[]string{token}}))
		return slices.DeleteFunc(vms, func(vm VM) bool { return vm.GetClientToken() != token }), err
	})
	return vm.id(), err
}

// DeleteVM terminates a VM.
func (c *Client) DeleteVM(ctx context.Context, id string) error {
	request := osc.DeleteVmsRequest{VmIds: []string{id}}
	prepared := c.sdk.VmApi.DeleteVms(httpclient.Repeatable(ctx)).DeleteVmsRequest(request)
	if _, err := call(ctx, c, "DeleteVms", prepared.Execute); err != nil {
		return err
	}
	work := newProgress()
	return wait.Until(ctx, id+" to terminate", func(ctx context.Context) (bool, string, error) {
		vm, err := c.VM(ctx, id)
		switch {
		case errors.Is(err, ErrNotFound):
			return true, "", nil
		case err == nil && work.rolledBack(vm.steady()):
			err = fmt.Errorf("the cloud accepted the deletion of %s, but it is %s: %s",
				id, vm.GetState(), because(vm.GetStateReason()))
		}
		return false, vm.GetState(), err
	})
}

// AdminPassword returns a Windows VM's encrypted password, or "" until it is ready.
func (c *Client) AdminPassword(ctx context.Context, id string) (string, error) {
	ctx = httpclient.Repeatable(ctx)
	request := osc.ReadAdminPasswordRequest{VmId: id}
	prepared := c.sdk.VmApi.ReadAdminPassword(ctx).ReadAdminPasswordRequest(request)
	reply, err := call(ctx, c, "ReadAdminPassword", prepared.Execute)
	return reply.GetAdminPassword(), err
}

// AwaitAdminPassword waits until a Windows VM's password is ready.
func (c *Client) AwaitAdminPassword(ctx context.Context, id string) error {
	return wait.Until(ctx, "the administrator password of "+id, func(ctx context.Context) (bool, string, error) {
		password, err := c.AdminPassword(ctx, id)
		return password != "", "not ready", err
	})
}
