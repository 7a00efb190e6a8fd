package acctest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// account is the truth on a real Outscale. The test's objects are those whose Name tag is
// the test's name, and the volumes of those VMs. Nothing else is ever changed or deleted.
type account struct {
	outscaleClient
	e *Env
	// seen lists the volumes that have belonged to the test. A volume's identity is its index plus one.
	seen []string
	// addresses lists, for each VM, the public addresses that it has had. The API does not
	// count stops, but a VM outside a Net gets a new address at each start.
	addresses map[string][]string
	// snapshot stands in for the simulator's, once a configuration has named that.
	snapshot string
}

func realOutscale(e *Env) Truth {
	a := &account{outscaleClient: newOutscaleClient(), e: e, addresses: map[string][]string{}}
	e.Must(checkOutscaleSettings())

	// A profile would win over the variables, and could lead the provider to another account.
	profiles := filepath.Join(e.TempDir(), "config.json")
	e.Must(os.WriteFile(profiles, []byte(`{"default": {}}`), 0o600))
	e.Env["OSC_CONFIG_FILE"] = profiles
	e.Env["OSC_PROFILE"] = "default"

	e.Cleanup(a.sweep)
	return a
}

// ownVMs lists the test's VMs, oldest first. The cloud lists a terminated one for a while.
func (a *account) ownVMs() []osc.Vm {
	vms, err := a.vms(osc.FiltersVm{Tags: &[]string{"Name=" + a.e.VMName}})
	a.e.Must(err)
	slices.SortFunc(vms, func(x, y osc.Vm) int { return strings.Compare(x.GetCreationDate(), y.GetCreationDate()) })
	return vms
}

func (a *account) VMs() (vms []sim.VM) {
	for _, vm := range a.ownVMs() {
		if vm.GetState() == "terminated" {
			continue
		}
		id := vm.GetVmId()
		if vm.GetPublicIp() != "" {
			a.addresses[id] = slices.Compact(append(a.addresses[id], vm.GetPublicIp()))
		}
		vms = append(vms, sim.VM{
			ID:      id,
			Name:    a.e.VMName,
			Type:    vm.GetVmType(),
			Running: vm.GetState() == "running",
			Stops:   max(len(a.addresses[id])-1, 0),
		})
	}
	return vms
}

// ownVolumes lists the test's volumes in the order in which it first saw them.
func (a *account) ownVolumes() []osc.Volume {
	vms := a.ownVMs()
	all, err := a.volumes(osc.FiltersVolume{})
	a.e.Must(err)
	slices.SortFunc(all, func(x, y osc.Volume) int { return strings.Compare(x.GetCreationDate(), y.GetCreationDate()) })
	byID := map[string]osc.Volume{}
	for _, volume := range all {
		id := volume.GetVolumeId()
		byID[id] = volume
		link := linkOf(volume)
		// The client token of a volume that was made for a mapping has the VM's id in it.
		ofVM := slices.ContainsFunc(vms, func(vm osc.Vm) bool {
			return link.GetVmId() == vm.GetVmId() || strings.Contains(volume.GetClientToken(), "-"+vm.GetVmId()+"-")
		})
		own := ofVM || tagValue(volume.GetTags(), "Name") == a.e.VMName
		if own && !slices.Contains(a.seen, id) {
			a.seen = append(a.seen, id)
		}
	}
	var volumes []osc.Volume
	for _, id := range a.seen {
		volume, listed := byID[id]
		if listed && volume.GetState() != "deleting" {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func (a *account) Disks() (disks []sim.Disk) {
	for _, volume := range a.ownVolumes() {
		link := linkOf(volume)
		disks = append(disks, sim.Disk{
			Identity:   sim.Identity(slices.Index(a.seen, volume.GetVolumeId()) + 1),
			ID:         volume.GetVolumeId(),
			MiB:        int64(volume.GetSize()) * 1024,
			Type:       volume.GetVolumeType(),
			Contents:   tagValue(volume.GetTags(), contentsKey),
			VM:         link.GetVmId(),
			Device:     link.GetDeviceName(),
			Boot:       link.GetDeviceName() == "/dev/sda1",
			DiesWithVM: link.GetDeleteOnVmDeletion(),
		})
	}
	return disks
}

func (a *account) Write(disk sim.Identity, contents string) error {
	id := a.seen[disk-1]
	if err := a.tag(id, contentsKey, contents); err != nil {
		return err
	}
	return a.untilVolume(id, func(v osc.Volume) bool { return tagValue(v.GetTags(), contentsKey) == contents })
}

func (a *account) GrowDisk(disk sim.Identity, mib int64) error {
	id, size := a.seen[disk-1], int32(mib/1024)
	if err := a.call("UpdateVolume", osc.UpdateVolumeRequest{VolumeId: id, Size: &size}, nil); err != nil {
		return err
	}
	return a.untilVolume(id, func(v osc.Volume) bool { return v.GetSize() == size && v.GetTaskId() == "" })
}

// createVolume makes a blank volume of the test's.
func (a *account) createVolume(subregion string, gib int32) (string, error) {
	var reply osc.CreateVolumeResponse
	if err := a.call("CreateVolume", osc.CreateVolumeRequest{SubregionName: subregion, Size: &gib}, &reply); err != nil {
		return "", err
	}
	id := reply.Volume.GetVolumeId()
	a.seen = append(a.seen, id)
	if err := a.untilVolume(id, isAvailable); err != nil {
		return id, err
	}
	return id, a.tag(id, "Name", a.e.VMName)
}

// AttachDisk links a new volume at the first free device.
func (a *account) AttachDisk(vmID string, mib int64) (sim.Identity, error) {
	vms, err := a.vms(osc.FiltersVm{VmIds: &[]string{vmID}})
	if err != nil {
		return 0, err
	}
	if len(vms) != 1 {
		return 0, fmt.Errorf("there is no VM %s", vmID)
	}
	id, err := a.createVolume(vms[0].Placement.GetSubregionName(), int32(mib/1024))
	if err != nil {
		return 0, err
	}
	request := osc.LinkVolumeRequest{VolumeId: id, VmId: vmID, DeviceName: freeDevice(vms[0])}
	if err := a.call("LinkVolume", request, nil); err != nil {
		return 0, err
	}
	return sim.Identity(len(a.seen)), a.untilVolume(id, func(v osc.Volume) bool {
		link := linkOf(v)
		return link.GetState() == "attached"
	})
}

func freeDevice(vm osc.Vm) string {
	taken := map[string]bool{}
	for _, mapping := range vm.GetBlockDeviceMappings() {
		taken[strings.Replace(mapping.GetDeviceName(), "/dev/sd", "/dev/xvd", 1)] = true
	}
	letter := 'b'
	for taken["/dev/xvd"+string(letter)] {
		letter++
	}
	return "/dev/xvd" + string(letter)
}

func (a *account) DetachDisk(disk sim.Identity) error {
	id := a.seen[disk-1]
	if err := a.call("UnlinkVolume", osc.UnlinkVolumeRequest{VolumeId: id}, nil); err != nil {
		return err
	}
	return a.untilVolume(id, isAvailable)
}

func (a *account) DeleteVM(vmID string) error {
	ids := []string{vmID}
	untilNoneIs := func(states ...string) error {
		return a.until("the VM "+vmID, func() (bool, error) {
			vms, err := a.vms(osc.FiltersVm{VmIds: &ids, VmStateNames: &states})
			return len(vms) == 0, err
		})
	}
	if err := untilNoneIs("pending", "stopping"); err != nil {
		return err
	}
	if err := a.call("DeleteVms", osc.DeleteVmsRequest{VmIds: ids}, nil); err != nil {
		return err
	}
	return untilNoneIs("running", "stopped", "quarantine", "shutting-down")
}

// sweep removes what no state holds. One failure does not keep it from the rest, which costs money too.
func (a *account) sweep() {
	report := func(id string, err error) {
		if err != nil {
			a.e.Errorf("%s is left behind, and is billed until you delete it: %v", id, err)
		}
	}
	a.ownVolumes()
	for _, vm := range a.VMs() {
		report(vm.ID, a.DeleteVM(vm.ID))
	}
	for _, volume := range a.ownVolumes() {
		report(volume.GetVolumeId(), a.deleteVolume(volume.GetVolumeId()))
	}
	copies, err := a.ownCopies()
	report("any snapshot of "+strings.Join(a.seen, ", "), err)
	if a.snapshot != "" {
		copies = append(copies, a.snapshot)
	}
	for _, id := range copies {
		report(id, a.call("DeleteSnapshot", osc.DeleteSnapshotRequest{SnapshotId: id}, nil))
	}
}

// ownCopies lists the snapshots of the test's volumes.
func (a *account) ownCopies() (ids []string, err error) {
	if len(a.seen) == 0 {
		return nil, nil
	}
	var reply osc.ReadSnapshotsResponse
	err = a.call("ReadSnapshots", osc.ReadSnapshotsRequest{Filters: &osc.FiltersSnapshot{VolumeIds: &a.seen}}, &reply)
	for _, s := range reply.GetSnapshots() {
		if slices.Contains(a.seen, s.GetVolumeId()) && s.GetSnapshotId() != a.snapshot && s.GetState() != "deleting" {
			ids = append(ids, s.GetSnapshotId())
		}
	}
	return ids, err
}

func (a *account) deleteVolume(id string) error {
	var state string
	err := a.untilVolume(id, func(v osc.Volume) bool {
		state = v.GetState()
		return state != "in-use" && state != "creating"
	})
	if err != nil || state == "" || state == "deleting" {
		return err
	}
	if err := a.call("DeleteVolume", osc.DeleteVolumeRequest{VolumeId: id}, nil); err != nil {
		return err
	}
	return a.untilVolume(id, func(v osc.Volume) bool { return !isAvailable(v) })
}
