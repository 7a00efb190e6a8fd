package oscsim

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

// The states of a link.
const (
	attaching = "attaching"
	attached  = "attached"
	detaching = "detaching"
	detached  = "detached"
)

const (
	rootDevice      = "/dev/sda1"
	maxVolumesPerVM = 40
)

type link struct {
	vm                  *vm
	device, state, date string
	diesWithVM          bool
}

var dataDevice = regexp.MustCompile(`^/dev/(sd|xvd)[b-z][a-z]?$`)

func checkDevice(name string) error {
	if name != rootDevice && !dataDevice.MatchString(name) {
		return invalid(codeBadDevice, "The device name '%s' is not valid.", name)
	}
	return nil
}

// slotOf gives sdX and xvdX one name.
func slotOf(device string) string { return strings.Replace(device, "/dev/xvd", "/dev/sd", 1) }

// volumeAt returns the volume linked under exactly that name, or nil.
func (v *vm) volumeAt(device string) *volume {
	for _, linked := range v.volumes {
		if linked.link.device == device {
			return linked
		}
	}
	return nil
}

func (v *vm) checkRoom(device string) error {
	slot := slotOf(device)
	if slices.Contains(v.ephemeral, slot) ||
		slices.ContainsFunc(v.volumes, func(linked *volume) bool { return slotOf(linked.link.device) == slot }) {
		return conflict("The device '%s' of the VM '%s' is in use.", device, v.VmId)
	}
	if len(v.volumes) >= maxVolumesPerVM {
		return tooMany(codeLimit, "volumes per VM")
	}
	return nil
}

func (c *Cloud) attach(v *volume, holder *vm, device string) *link {
	v.link = &link{vm: holder, device: device, state: attaching, date: c.timestamp()}
	holder.volumes = append(holder.volumes, v)
	return v.link
}

func (v *volume) detach() {
	holder := v.link.vm
	holder.volumes = slices.DeleteFunc(holder.volumes, func(linked *volume) bool { return linked == v })
	v.link = nil
	v.mounted = false
	if v.state != inError {
		v.state = available
	}
}

func (c *call) linkVolume(request osc.LinkVolumeRequest) (reply, error) {
	holder, err := find(c.vms, "i", request.VmId)
	if err != nil {
		return nil, err
	}
	v, err := find(c.volumes, "vol", request.VolumeId)
	if err := cmp.Or(err, checkDevice(request.DeviceName), holder.checkSteady()); err != nil {
		return nil, err
	}
	switch {
	case v.subregion != holder.Placement.SubregionName:
		return nil, invalid(codeBadValue, "The volume '%s' and the VM '%s' are in different subregions.", v.id, holder.VmId)
	case v.state != available:
		return nil, wrongState(codeWrongState, v.id, v.state)
	}
	if err := cmp.Or(v.checkIdle(), holder.checkRoom(request.DeviceName)); err != nil {
		return nil, err
	}
	l := c.attach(v, holder, request.DeviceName)
	v.state = inUse
	c.core.Later(sim.AttachDisk, func() {
		switch {
		case v.link != l || l.state != attaching:
		case c.failing():
			v.detach()
		default:
			l.state = attached
		}
	})
	return nil, nil
}

func (c *call) unlinkVolume(request osc.UnlinkVolumeRequest) (reply, error) {
	v, err := find(c.volumes, "vol", request.VolumeId)
	if err != nil {
		return nil, err
	}
	l := v.link
	if l == nil {
		return nil, wrongState(codeConflict, v.id, "not linked")
	}
	force := request.GetForceUnlink()
	if err := v.checkAttached(); err != nil && !force {
		return nil, err
	}
	if err := cmp.Or(v.checkIdle(), l.vm.checkSteady(), v.checkNotBooted()); err != nil {
		return nil, err
	}
	l.state = detaching
	c.core.Later(sim.DetachDisk, func() {
		switch {
		case v.link != l:
		case c.failing():
			l.state = attached
		case !v.mounted:
			c.finishUnlink(v)
		case force:
			v.contents = ""
			c.finishUnlink(v)
		}
	})
	return nil, nil
}

// finishUnlink ends a link. The volume is in use for one more stage, and lists the link for two.
func (c *Cloud) finishUnlink(v *volume) {
	l := v.link
	before := v.state
	v.detach()
	v.state = before
	v.lastLink = l
	l.state = detached
	c.core.Later(sim.DetachDisk, func() {
		if v.state == inUse {
			v.state = available
		}
		c.core.Later(sim.DetachDisk, func() { v.lastLink = nil })
	})
}

// unmount lets an unlink that was waiting for the guest go on.
func (c *Cloud) unmount(v *volume) {
	waiting := v.mounted && v.link.state == detaching
	v.mounted = false
	if waiting {
		c.finishUnlink(v)
	}
}

func (v *volume) checkAttached() error {
	if v.link.state != attached {
		return wrongState(codeWrongState, v.id, v.link.state)
	}
	return nil
}

func (v *volume) checkNotBooted() error {
	if v.link.device == rootDevice && v.link.vm.State != stopped {
		return conflict("The root volume '%s' can be unlinked only while its VM is stopped.", v.id)
	}
	return nil
}
