package acctest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

// The sizes that the scenarios count on.
const (
	rootGiB     = 10
	snapshotGiB = 5
)

func outscaleImage() string { return cmp.Or(os.Getenv("OSC_TEST_IMAGE"), oscsim.Image) }

// checkOutscaleSettings asks once for all tests, since four tries with bad keys lock the account.
var checkOutscaleSettings = sync.OnceValue(func() error {
	for _, name := range []string{"OSC_ACCESS_KEY", "OSC_SECRET_KEY", "OSC_REGION"} {
		if os.Getenv(name) == "" {
			return errors.New("set " + name)
		}
	}
	var reply osc.ReadImagesResponse
	request := osc.ReadImagesRequest{Filters: &osc.FiltersImage{ImageIds: &[]string{outscaleImage()}}}
	if err := newOutscaleClient().call("ReadImages", request, &reply); err != nil {
		return err
	}
	for _, image := range reply.GetImages() {
		mappings := image.GetBlockDeviceMappings()
		if len(mappings) == 1 && mappings[0].Bsu.GetVolumeSize() <= rootGiB {
			return nil
		}
	}
	return fmt.Errorf("set OSC_TEST_IMAGE to an image of %s that has one volume, of at most %d GiB; %s is not one",
		os.Getenv("OSC_REGION"), rootGiB, outscaleImage())
})

var volumeHeader = regexp.MustCompile(`(?m)^resource "outscale_volume" .*\{$`)

// adapt puts the account's objects in the place of the simulator's, and names standalone volumes.
func (a *account) adapt(config string) string {
	// The edit may leave a volume with nothing that ties it to the test.
	a.ownVolumes()
	if a.snapshot == "" && strings.Contains(config, oscsim.DataSnapshot) {
		a.e.Must(a.createSnapshot())
	}
	config = volumeHeader.ReplaceAllString(config, fmt.Sprintf("$0\ntags {\nkey = \"Name\"\nvalue = %q\n}", a.e.VMName))
	return strings.NewReplacer(
		oscsim.Image, outscaleImage(),
		oscsim.DataSnapshot, a.snapshot,
		oscsim.DefaultRegion+"a", a.region+"a",
		smallVMType, cmp.Or(os.Getenv("OSC_TEST_VM_TYPE"), smallVMType),
		largeVMType, cmp.Or(os.Getenv("OSC_TEST_LARGE_VM_TYPE"), largeVMType),
	).Replace(config)
}

// createSnapshot takes a snapshot of a blank volume, which it then deletes.
func (a *account) createSnapshot() error {
	volume, err := a.createVolume(a.region+"a", snapshotGiB)
	if err != nil {
		return err
	}
	var created osc.CreateSnapshotResponse
	request := osc.CreateSnapshotRequest{VolumeId: &volume, Description: &a.e.VMName}
	if err := a.call("CreateSnapshot", request, &created); err != nil {
		return err
	}
	a.snapshot = created.Snapshot.GetSnapshotId()
	err = a.until("the snapshot "+a.snapshot, func() (bool, error) {
		var reply osc.ReadSnapshotsResponse
		filters := osc.FiltersSnapshot{SnapshotIds: &[]string{a.snapshot}, States: &[]string{"completed"}}
		err := a.call("ReadSnapshots", osc.ReadSnapshotsRequest{Filters: &filters}, &reply)
		return len(reply.GetSnapshots()) > 0, err
	})
	if err != nil {
		return err
	}
	return a.deleteVolume(volume)
}
