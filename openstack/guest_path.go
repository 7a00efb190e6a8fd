package openstack

import (
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
)

// virtioSerial is how many characters of a serial number virtio passes on.
const virtioSerial = 20

// guestPath returns the link that udev makes for a volume, or "". Nova's libvirt driver gives a
// disk its volume's id as the serial number, and names the device for its bus.
func guestPath(volumeID, device string, sdIsSCSI bool) string {
	switch {
	case !isUUID(volumeID):
	case strings.HasPrefix(device, "/dev/vd"):
		return "/dev/disk/by-id/virtio-" + volumeID[:virtioSerial]
	case strings.HasPrefix(device, "/dev/sd") && sdIsSCSI:
		// libvirt passes the whole serial number as QEMU's device_id.
		return "/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_" + volumeID
	}
	return ""
}

// sdIsSCSI reports whether nothing suggests that a server has other devices whose names start with "sd".
// It judges the whole server, since a new server's blocks are paired with its volumes only after the read.
func sdIsSCSI(declared []tfdisk.Arguments, volumes []attachedVolume) bool {
	sharesPrefix := func(bus string) bool { return bus == "sata" || bus == "usb" }
	byBlock := slices.ContainsFunc(declared, func(a tfdisk.Arguments) bool {
		return sharesPrefix(a["disk_bus"]) || a["device_type"] != "" && a["device_type"] != "disk"
	})
	return !byBlock && !slices.ContainsFunc(volumes, func(v attachedVolume) bool {
		return sharesPrefix(v.ImageMetadata.DiskBus)
	})
}

func withGuestPath(_ *lifecycle.Operation, attachment attr.Object) attr.Object {
	path := guestPath(attachment.String("volume_id"), attachment.String("device"), true)
	return attachment.With("guest_path", tfdisk.GuestPathValue(path))
}
