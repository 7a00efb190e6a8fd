package guest

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// serialLength is how much of a volume's id fits in the serial number of a virtio disk.
const serialLength = 20

// listDisks prints each disk's name and serial number. A SCSI disk has that after the header of a data page.
const listDisks = `for disk in /sys/block/[sv]d*; do
  echo "${disk##*/} $(cat $disk/serial 2>/dev/null || tail -c +5 $disk/device/vpd_pg80 2>/dev/null)"
done`

// File is random data on a volume. Its checksum is kept outside the guest.
type File struct {
	VolumeID, Name, SHA256 string
}

// Devices maps the serial number of each disk, cut to what virtio allows, to its device.
func (g *Guest) Devices() map[string]string {
	g.t.Helper()
	devices := map[string]string{}
	for line := range strings.Lines(g.Run(listDisks)) {
		name, serial, _ := strings.Cut(strings.TrimSpace(line), " ")
		devices[shortSerial(serial)] = "/dev/" + name
	}
	return devices
}

func shortSerial(id string) string { return id[:min(len(id), serialLength)] }

// Device returns the guest's name for a volume, such as /dev/vdb. It gives the guest time to notice a new disk.
func (g *Guest) Device(volumeID string) string {
	g.t.Helper()
	for range 60 {
		if device, found := g.Devices()[shortSerial(volumeID)]; found {
			return device
		}
		time.Sleep(time.Second / 2)
	}
	g.t.Fatalf("the guest has no disk for volume %s, only %v", volumeID, g.Devices())
	return ""
}

// linkOf prints the name that udev's 60-persistent-storage.rules give a disk under /dev/disk/by-id. For SCSI
// that is scsi_id's: the vendor, the model, and the first identifier in the data page 0x83, if it is of type 0.
const linkOf = `cd /sys/block/%s
if [ -e serial ]; then echo "virtio-$(cat serial)"; else
  set -- $(od -An -tu1 -j5 -N3 device/vpd_pg83)
  id=$(tail -c +9 device/vpd_pg83 | head -c "$3")
  echo "scsi-$(($1 & 15))$(echo $(cat device/vendor device/model) "$id" | tr ' ' _)"
fi
cd /`

// StablePath returns the link that udev would make for a volume. The guest has no udev, so it is built from /sys.
func (g *Guest) StablePath(volumeID string) string {
	g.t.Helper()
	return "/dev/disk/by-id/" + strings.TrimSpace(g.Run(fmt.Sprintf(linkOf, path.Base(g.Device(volumeID)))))
}

// Number runs a script that prints a number.
func (g *Guest) Number(script string) int64 {
	g.t.Helper()
	number, err := strconv.ParseInt(g.Run(script), 10, 64)
	if err != nil {
		g.t.Fatalf("%s: %v", script, err)
	}
	return number
}

// ExpectSize checks the size that the guest's kernel has for a volume.
func (g *Guest) ExpectSize(volumeID string, gib int) {
	g.t.Helper()
	device := g.Device(volumeID)
	if size := g.Number("blockdev --getsize64 " + device); size != int64(gib)<<30 {
		g.t.Fatalf("%s has %d bytes in the guest, want %d GiB", device, size, gib)
	}
}

// Write puts a new file on a volume, which it formats if that has no file system, and leaves mounted.
func (g *Guest) Write(volumeID string) File {
	g.t.Helper()
	device := g.dataDevice(volumeID)
	if g.Run("wipefs --noheadings "+device) == "" {
		g.Run("mkfs.ext4 -q -E nodiscard " + device + " 32M")
	}
	name := uuid.NewString()
	sum := g.WriteFile(path.Join(g.mount(volumeID), name))
	return File{VolumeID: volumeID, Name: name, SHA256: sum}
}

// Verify checks that the files are on their volumes as they were written. It mounts a volume that is not mounted.
func (g *Guest) Verify(files ...File) {
	g.t.Helper()
	for _, file := range files {
		g.VerifyFile(path.Join(g.mount(file.VolumeID), file.Name), file.SHA256)
	}
}

// Unmount readies a volume for a detach.
func (g *Guest) Unmount(volumeID string) {
	g.t.Helper()
	g.Run("umount " + mountPoint(volumeID))
}

// WriteFile writes 1 MiB of random data through to the disk, and returns its checksum.
func (g *Guest) WriteFile(name string) string {
	g.t.Helper()
	return g.Run(fmt.Sprintf("head -c 1048576 /dev/urandom | tee %s | sha256sum | cut -c -64; sync", name))
}

// VerifyFile reads a file from the disk, not from the guest's cache, and checks its checksum.
func (g *Guest) VerifyFile(name, want string) {
	g.t.Helper()
	got := g.Run(fmt.Sprintf("sync; echo 3 >/proc/sys/vm/drop_caches; sha256sum %s | cut -c -64", name))
	if got != want {
		g.t.Fatalf("%s has the checksum %s, want %s", name, got, want)
	}
}

// dataDevice is the whole of a data disk, and the spare partition of a disk that was made from the lab's image.
func (g *Guest) dataDevice(volumeID string) string {
	g.t.Helper()
	return g.Run(fmt.Sprintf("ls %[1]s2 2>/dev/null || echo %[1]s", g.Device(volumeID)))
}

func mountPoint(volumeID string) string { return "/mnt/" + volumeID }

func (g *Guest) mount(volumeID string) string {
	g.t.Helper()
	folder := mountPoint(volumeID)
	if !strings.Contains(g.Run("cat /proc/mounts"), folder) {
		g.Run(fmt.Sprintf("mkdir -p %[1]s; mount -t ext4 %[2]s %[1]s", folder, g.dataDevice(volumeID)))
	}
	return folder
}
