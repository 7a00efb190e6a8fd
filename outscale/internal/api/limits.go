package api

import (
	"fmt"
	"regexp"
	"strings"
)

// The volume types.
const (
	Standard = "standard"
	GP2      = "gp2"
	IO1      = "io1"
)

// The cloud's limits.
const (
	MaxVolumeGiB    = 14901
	MaxVolumesPerVM = 40
	MinIOPS         = 100
	MaxIOPS         = 13000
	MaxIOPSPerGiB   = 300
)

// VolumeSpec is what an update can change of a volume. A zero field is not asked for.
type VolumeSpec struct {
	GiB  int32
	Type string
	IOPS int32
}

// CheckIOPS refuses IOPS that do not go with the type and the size.
func (s VolumeSpec) CheckIOPS() error {
	switch {
	case s.Type != IO1 && s.IOPS != 0:
		return fmt.Errorf("only a volume of type %q takes IOPS", IO1)
	case s.Type != IO1:
	case s.IOPS < MinIOPS || s.IOPS > MaxIOPS:
		return fmt.Errorf("a volume of type %q needs between %d and %d IOPS", IO1, MinIOPS, MaxIOPS)
	case s.GiB > 0 && s.IOPS > s.GiB*MaxIOPSPerGiB:
		return fmt.Errorf("a volume of %d GiB takes at most %d IOPS (%d per GiB), and not %d",
			s.GiB, s.GiB*MaxIOPSPerGiB, MaxIOPSPerGiB, s.IOPS)
	}
	return nil
}

// RootDevice is where every VM has its boot volume.
const RootDevice = "/dev/sda1"

var dataDevice = regexp.MustCompile(`^/dev/(sd|xvd)[b-z][a-z]?$`)

// CheckDevice refuses a name that no device has.
func CheckDevice(name string) error {
	if name != RootDevice && !dataDevice.MatchString(name) {
		return fmt.Errorf("%q is neither %s nor a name such as /dev/sdb, /dev/xvdb or /dev/xvdba", name, RootDevice)
	}
	return nil
}

// Slot gives /dev/sdX and /dev/xvdX, which are one device, one name.
func Slot(device string) string { return strings.Replace(device, "/dev/xvd", "/dev/sd", 1) }

// GuestPath returns the path at which Outscale's CSI driver finds the volume of a data device, whose
// serial is its slot. It returns "" for the root, which that driver has no rule for.
func GuestPath(device string) string {
	if !dataDevice.MatchString(device) {
		return ""
	}
	return "/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_" + strings.TrimPrefix(Slot(device), "/dev/")
}

// Optional returns nil for a zero value, which leaves it out of a request.
func Optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
