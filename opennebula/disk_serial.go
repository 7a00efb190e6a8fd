package opennebula

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// serialsSince is the first oned that gives KVM a disk's SERIAL both at boot and at a hot attach.
var serialsSince = []int{7, 0, 2}

// ownSerial matches the serials of [serialFor], which fill the 20 bytes that virtio has for one.
var ownSerial = regexp.MustCompile(`^md[0-9a-f]{18}$`)

// serialFor returns the SERIAL of a new disk, or "" to set none. That of a persistent
// image follows from its id, so that the guest's path outlives the VM.
func (c *connection) serialFor(ctx context.Context, disk tfdisk.NewDisk) (string, error) {
	version, err := c.Version(ctx)
	if api.Inaccessible(err) {
		return "", nil
	}
	if err != nil || slices.Compare(version, serialsSince) < 0 {
		return "", err
	}
	seed := disk.Marker
	if id := imageToAttach(disk); id >= 0 {
		image, err := c.sharedImage(ctx, id)
		switch {
		case api.Inaccessible(err): // oned gives the reason when it is asked for the disk
		case err != nil:
			return "", err
		case image.Template.Get("SERIAL") != "":
			return "", nil // the disk inherits it, and the guest may depend on that
		case image.Persistent:
			seed = fmt.Sprint("image ", id, " ", image.Created)
		}
	}
	sum := sha256.Sum256([]byte(seed))
	return fmt.Sprintf("md%x", sum[:9]), nil
}

// refusesSerial reports whether a call may have failed because an administrator has restricted
// DISK/SERIAL. oned names only the vector when it compares a request with a template.
func refusesSerial(err error) bool {
	name := api.Restricted(err)
	return certainlyRefused(err) && (name == "SERIAL" || name == "DISK")
}

// attachDisk starts to attach a disk, and goes without its serial if that is refused.
func (m *vmClient) attachDisk(ctx context.Context, disk api.Vector) error {
	err := m.conn.AttachDisk(ctx, m.id, disk)
	if disk["SERIAL"] == "" || !refusesSerial(err) {
		return err
	}
	delete(disk, "SERIAL")
	return m.conn.AttachDisk(ctx, m.id, disk)
}

// sharedImage returns an image as this run's plans have seen it, or else reads it.
func (c *connection) sharedImage(ctx context.Context, id int) (*api.Image, error) {
	got, err := c.answers.Get(ctx, question{"image", id}, func() (answer, error) {
		image, err := c.Image(ctx, id)
		return answer{value: image}, err
	})
	if image, isImage := got.value.(*api.Image); isImage || err != nil {
		return image, err
	}
	return c.Image(ctx, id)
}

// guestPath is set for virtio alone. The bus of any other device is up to the settings of the
// host and the cluster, and can differ between a hot attach and the next boot.
func guestPath(disk api.Disk) string {
	serial := disk.Vector["SERIAL"]
	if !ownSerial.MatchString(serial) || !strings.HasPrefix(disk.Vector["TARGET"], "vd") || isCDROM(disk) {
		return ""
	}
	return "/dev/disk/by-id/virtio-" + serial
}
