package acctest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/instanceactions"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/volumeattach"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// contentsKey is the volume metadata that stands in for data, which dies with its volume too.
const contentsKey = "test_contents"

// copiedDiskKey is the metadata in which one of the provider's snapshots names its volume.
const copiedDiskKey = "multidisk_snapshot_disk"

// stack is the truth on a real OpenStack. It shares no code with the provider's client.
type stack struct {
	e            *Env
	nova, cinder *gophercloud.ServiceClient
	// seen lists the volumes that have belonged to the test. A volume's identity is its index plus one.
	seen []string
}

func realOpenStack(e *Env) Truth {
	options, err := openstack.AuthOptionsFromEnv()
	if domain := os.Getenv("OS_USER_DOMAIN_NAME"); domain != "" && os.Getenv("OS_PASSWORD") != "" {
		// gophercloud reads only OS_DOMAIN_NAME.
		options, err = gophercloud.AuthOptions{
			IdentityEndpoint: os.Getenv("OS_AUTH_URL"), Username: os.Getenv("OS_USERNAME"), Password: os.Getenv("OS_PASSWORD"), DomainName: domain,
			Scope: &gophercloud.AuthScope{ProjectName: os.Getenv("OS_PROJECT_NAME"), DomainName: os.Getenv("OS_PROJECT_DOMAIN_NAME")},
		}, nil
	}
	e.Must(err)
	client, err := openstack.AuthenticatedClient(e.Context(), options)
	e.Must(err)
	s, region := &stack{e: e}, gophercloud.EndpointOpts{Region: os.Getenv("OS_REGION_NAME")}
	s.nova, err = openstack.NewComputeV2(client, region)
	e.Must(err)
	s.cinder, err = openstack.NewBlockStorageV3(client, region)
	e.Must(err)
	s.nova.Microversion, s.cinder.Microversion, s.cinder.Type = "2.79", "3.42", "volume"
	e.Cleanup(s.sweep)
	return s
}

func (s *stack) until(what string, check func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	return wait.Until(ctx, what, func(ctx context.Context) (bool, string, error) {
		done, err := check(ctx)
		return done, "not yet", err
	})
}

func (s *stack) untilVolume(id string, ready func(*volumes.Volume) bool) error {
	return s.until("volume "+id, func(ctx context.Context) (bool, error) {
		volume, err := volumes.Get(ctx, s.cinder, id).Extract()
		return err == nil && ready(volume), err
	})
}

func (s *stack) servers() []servers.Server {
	pages, err := servers.List(s.nova, servers.ListOpts{Name: "^" + s.e.VMName}).AllPages(context.Background())
	s.e.Must(err)
	list, err := servers.ExtractServers(pages)
	s.e.Must(err)
	slices.Reverse(list)
	// Nova lists a deleted server for a moment.
	return slices.DeleteFunc(list, func(server servers.Server) bool { return server.Status == "DELETED" })
}

func (s *stack) VMs() (vms []sim.VM) {
	for _, server := range s.servers() {
		vm := sim.VM{ID: server.ID, Name: server.Name, Type: fmt.Sprint(server.Flavor["original_name"]), Running: server.Status == "ACTIVE"}
		pages, err := instanceactions.List(s.nova, server.ID, nil).AllPages(context.Background())
		s.e.Must(err)
		actions, err := instanceactions.ExtractInstanceActions(pages)
		s.e.Must(err)
		for _, action := range actions {
			if slices.Contains([]string{"stop", "reboot", "resize", "rebuild", "shelve"}, action.Action) {
				vm.Stops++
			}
		}
		vms = append(vms, vm)
	}
	return vms
}

func (s *stack) volumes() []volumes.Volume {
	pages, err := volumes.List(s.cinder, nil).AllPages(context.Background())
	s.e.Must(err)
	all, err := volumes.ExtractVolumes(pages)
	s.e.Must(err)
	return all
}

func (s *stack) Disks() (disks []sim.Disk) {
	dies, ours := map[string]bool{}, map[string]bool{}
	for _, server := range s.servers() {
		pages, err := volumeattach.List(s.nova, server.ID).AllPages(context.Background())
		s.e.Must(err)
		attachments, err := volumeattach.ExtractVolumeAttachments(pages)
		s.e.Must(err)
		for _, a := range attachments {
			ours[a.VolumeID], dies[a.VolumeID] = true, a.DeleteOnTermination != nil && *a.DeleteOnTermination
		}
	}
	for _, volume := range slices.Backward(s.volumes()) {
		if volume.Metadata[copiedDiskKey] != "" {
			continue
		}
		if (ours[volume.ID] || strings.HasPrefix(volume.Name, s.e.VMName)) && !slices.Contains(s.seen, volume.ID) {
			s.seen = append(s.seen, volume.ID)
		}
		// A server's volumes are still being deleted when the server is gone.
		if at := slices.Index(s.seen, volume.ID); at >= 0 && volume.Status != "deleting" {
			disk := sim.Disk{
				Identity: sim.Identity(at + 1), ID: volume.ID, MiB: int64(volume.Size) * 1024, Type: volume.VolumeType,
				DiesWithVM: dies[volume.ID], Contents: volume.Metadata[contentsKey],
			}
			if len(volume.Attachments) > 0 {
				disk.VM, disk.Device = volume.Attachments[0].ServerID, volume.Attachments[0].Device
				disk.Boot = strings.HasSuffix(disk.Device, "da")
			}
			disks = append(disks, disk)
		}
	}
	slices.SortFunc(disks, func(a, b sim.Disk) int { return int(a.Identity - b.Identity) })
	return disks
}

func (s *stack) Write(disk sim.Identity, contents string) error {
	volume, err := volumes.Get(context.Background(), s.cinder, s.seen[disk-1]).Extract()
	if err != nil {
		return err
	}
	metadata := map[string]string{}
	maps.Copy(metadata, volume.Metadata)
	metadata[contentsKey] = contents
	return volumes.Update(context.Background(), s.cinder, volume.ID, volumes.UpdateOpts{Metadata: metadata}).Err
}

func (s *stack) GrowDisk(disk sim.Identity, mib int64) error {
	id, size := s.seen[disk-1], int(mib/1024)
	if err := volumes.ExtendSize(context.Background(), s.cinder, id, volumes.ExtendSizeOpts{NewSize: size}).ExtractErr(); err != nil {
		return err
	}
	return s.untilVolume(id, func(v *volumes.Volume) bool { return v.Size == size && v.Status != "extending" })
}

func (s *stack) AttachDisk(vmID string, mib int64) (sim.Identity, error) {
	volume, err := volumes.Create(context.Background(), s.cinder, volumes.CreateOpts{Size: int(mib / 1024)}, nil).Extract()
	if err != nil {
		return 0, err
	}
	s.seen = append(s.seen, volume.ID)
	if err := s.untilVolume(volume.ID, func(v *volumes.Volume) bool { return v.Status == "available" }); err != nil {
		return 0, err
	}
	if err := volumeattach.Create(context.Background(), s.nova, vmID, volumeattach.CreateOpts{VolumeID: volume.ID}).Err; err != nil {
		return 0, err
	}
	return sim.Identity(len(s.seen)), s.untilVolume(volume.ID, func(v *volumes.Volume) bool { return v.Status == "in-use" })
}

func (s *stack) DetachDisk(disk sim.Identity) error {
	volume, err := volumes.Get(context.Background(), s.cinder, s.seen[disk-1]).Extract()
	if err != nil {
		return err
	}
	server := volume.Attachments[0].ServerID
	if err := volumeattach.Delete(context.Background(), s.nova, server, volume.ID).ExtractErr(); err != nil {
		return err
	}
	return s.until("the detach", func(ctx context.Context) (bool, error) {
		return gone(volumeattach.Get(ctx, s.nova, server, volume.ID).Err)
	})
}

func (s *stack) DeleteVM(vmID string) error {
	if err := servers.Delete(context.Background(), s.nova, vmID).ExtractErr(); err != nil {
		return err
	}
	return s.until("the delete", func(ctx context.Context) (bool, error) { return gone(servers.Get(ctx, s.nova, vmID).Err) })
}

func gone(err error) (bool, error) {
	if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		return true, nil
	}
	return false, err
}

// sweep removes the test's servers, volumes and snapshots that no state holds.
func (s *stack) sweep() {
	s.Disks()
	for _, server := range s.servers() {
		s.e.Must(s.DeleteVM(server.ID))
	}
	for _, volume := range s.volumes() {
		ours := slices.Contains(s.seen, volume.ID) || slices.Contains(s.seen, volume.Metadata[copiedDiskKey])
		if !ours || volume.Status == "deleting" {
			continue
		}
		result := volumes.Delete(context.Background(), s.cinder, volume.ID, volumes.DeleteOpts{Cascade: true})
		if _, err := gone(result.ExtractErr()); err != nil {
			s.e.Logf("volume %s is left behind: %v", volume.ID, err)
		}
	}
}
