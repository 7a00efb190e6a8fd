package acctest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// nebula is the truth on a real OpenNebula. It shares no code with the provider's client.
//
// oned has nowhere to store data with a disk, so the contents are kept here. They last
// as long as oned lists the disk, and pass to an image that oned says was saved from it.
type nebula struct {
	oned
	// seen lists the disks and saved images that have belonged to the test. An identity is an index plus one.
	seen []*seenDisk
	// vmIDs lists the VMs that have belonged to the test.
	vmIDs []int
}

type seenDisk struct {
	sim.Disk
	// key tells the disk from a later one with the same id.
	key  string
	gone bool
}

func realOpenNebula(e *Env) Truth {
	n := &nebula{oned: connectOned(e)}
	cloud := *e.Cloud
	n.seed(&cloud)
	e.Cloud = &cloud
	e.Cleanup(n.sweep)
	return n
}

// vms returns the test's VMs that are not DONE, oldest first.
func (n *nebula) vms() (vms []onedVM) {
	var pool struct {
		VMs []onedVM `xml:"VM"`
	}
	const anyState = -2
	n.e.Must(n.read(&pool, "one.vmpool.info", onedMine, -1, -1, anyState))
	for _, listed := range slices.Backward(pool.VMs) {
		if !strings.HasPrefix(listed.Name, n.e.VMName) {
			continue
		}
		if !slices.Contains(n.vmIDs, listed.ID) {
			n.vmIDs = append(n.vmIDs, listed.ID)
		}
		vm, err := n.vm(listed.ID)
		n.e.Must(err)
		if vm.State != onedDone {
			vms = append(vms, vm)
		}
	}
	return vms
}

func (n *nebula) VMs() (vms []sim.VM) {
	for _, vm := range n.vms() {
		vms = append(vms, sim.VM{
			ID: strconv.Itoa(vm.ID), Name: vm.Name, Type: vm.Memory, Running: vm.running(), Stops: vm.stops(),
		})
	}
	return vms
}

// see records a disk as it is now, and returns its entry.
func (n *nebula) see(key string, disk sim.Disk) *seenDisk {
	at := slices.IndexFunc(n.seen, func(s *seenDisk) bool { return s.key == key && !s.gone })
	if at < 0 {
		at = len(n.seen)
		n.seen = append(n.seen, &seenDisk{key: key, Disk: disk})
	}
	entry := n.seen[at]
	disk.Identity, disk.Contents = sim.Identity(at+1), entry.Contents
	entry.Disk = disk
	return entry
}

// contentsAt returns what a VM's disk held when the disks were last listed.
func (n *nebula) contentsAt(vmID, diskID string) string {
	for _, entry := range n.seen {
		if !entry.gone && entry.VM == vmID && entry.ID == diskID {
			return entry.Contents
		}
	}
	return ""
}

// owns reports whether the provider has made an image for the test's VMs or from their disks.
func (n *nebula) owns(image onedImage) bool {
	isOwn := func(vm string) bool {
		id, err := strconv.Atoi(vm)
		return err == nil && slices.Contains(n.vmIDs, id)
	}
	return isOwn(image.SavedVM) || isOwn(image.LastVM) || strings.HasPrefix(image.KeepAs, n.e.VMName)
}

// ownImages returns those images by id, apart from snapshots.
func (n *nebula) ownImages() map[string]sim.Disk {
	images := map[string]sim.Disk{}
	for _, image := range n.images() {
		if n.owns(image) && !strings.HasPrefix(image.Name, "multidisk-snapshot-") {
			id := strconv.Itoa(image.ID)
			images[id] = sim.Disk{ID: id, MiB: image.MiB, Contents: n.contentsAt(image.SavedVM, image.SavedDisk)}
		}
	}
	return images
}

// Disks lists a persistent image in use once, as its VM's disk.
func (n *nebula) Disks() (disks []sim.Disk) {
	vms := n.vms()
	images := n.ownImages()
	var present []*seenDisk
	for _, vm := range vms {
		for _, disk := range vm.Disks {
			key := fmt.Sprintf("%d %s %s %s %s %s", vm.ID, disk.ID, disk.Image, disk.Target, disk.Marker, disk.TestKey)
			now := sim.Disk{
				ID: disk.ID, VM: strconv.Itoa(vm.ID), Device: disk.Target, MiB: disk.MiB, Type: disk.Cache,
				Boot: disk.ID == "0", DiesWithVM: disk.Persistent != "YES",
			}
			if !now.DiesWithVM {
				key, now.Contents = "image "+disk.Image, images[disk.Image].Contents
				delete(images, disk.Image)
			}
			present = append(present, n.see(key, now))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(images)) {
		present = append(present, n.see("image "+id, images[id]))
	}
	for _, entry := range n.seen {
		entry.gone = !slices.Contains(present, entry)
		if !entry.gone {
			disks = append(disks, entry.Disk)
		}
	}
	return disks
}

func (n *nebula) Write(disk sim.Identity, contents string) error {
	n.seen[disk-1].Contents = contents
	return nil
}

// onDisk calls a method that takes a VM and one of its disks, and waits for the VM.
func (n *nebula) onDisk(disk sim.Identity, method string, args ...any) error {
	entry := n.seen[disk-1]
	diskID, err := strconv.Atoi(entry.ID)
	if err != nil {
		return err
	}
	return n.onVM(entry.VM, method, append([]any{diskID}, args...)...)
}

// onVM calls a method that takes a VM, waits until that runs again, and lists the disks anew.
func (n *nebula) onVM(vmID, method string, args ...any) error {
	id, err := strconv.Atoi(vmID)
	if err != nil {
		return err
	}
	if _, err := n.call(method, append([]any{id}, args...)...); err != nil {
		return err
	}
	if err := n.untilVM(id, onedVM.running); err != nil {
		return err
	}
	n.Disks()
	return nil
}

func (n *nebula) GrowDisk(disk sim.Identity, mib int64) error {
	return n.onDisk(disk, "one.vm.diskresize", fmt.Sprint(mib))
}

func (n *nebula) DetachDisk(disk sim.Identity) error { return n.onDisk(disk, "one.vm.detach") }

func (n *nebula) AttachDisk(vmID string, mib int64) (sim.Identity, error) {
	key := uuid.NewString()
	disk := fmt.Sprintf(`DISK=[TYPE="fs",DEV_PREFIX="vd",SIZE="%d",TEST_KEY="%s"]`, mib, key)
	if err := n.onVM(vmID, "one.vm.attach", disk); err != nil {
		return 0, err
	}
	at := slices.IndexFunc(n.seen, func(s *seenDisk) bool { return strings.HasSuffix(s.key, key) })
	if at < 0 {
		return 0, fmt.Errorf("VM %s did not get the disk", vmID)
	}
	return n.seen[at].Identity, nil
}

func (n *nebula) DeleteVM(vmID string) error {
	id, err := strconv.Atoi(vmID)
	if err != nil {
		return err
	}
	if _, err := n.call("one.vm.action", "terminate-hard", id); err != nil {
		return err
	}
	return n.untilVM(id, func(vm onedVM) bool { return vm.State == onedDone })
}

// sweep removes the test's VMs that no state holds, and the images that the provider made for them.
func (n *nebula) sweep() {
	for _, vm := range n.VMs() {
		n.e.Must(n.DeleteVM(vm.ID))
	}
	for _, image := range n.images() {
		if n.owns(image) {
			n.deleteImage(image.ID)
		}
	}
}
