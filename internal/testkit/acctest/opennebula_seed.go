package acctest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
)

// datastoreVariable names the variable with the id of the image datastore that a real OpenNebula's tests use.
const datastoreVariable = "MULTIDISK_OPENNEBULA_DATASTORE"

// seed makes the images, the template and the network of one test, and has
// cloud name them. Each is removed at the test's end.
func (o oned) seed(cloud *Cloud) {
	datastore, err := strconv.Atoi(cmp.Or(os.Getenv(datastoreVariable), "1"))
	if err != nil {
		o.e.Fatalf("%s must be the id of a datastore: %v", datastoreVariable, err)
	}
	images := nebulaImages{
		boot:      o.seedImage("os", "OS", datastore),
		otherBoot: o.seedImage("other-boot", "DATABLOCK", datastore),
		data:      o.seedImage("data", "DATABLOCK", datastore),
		otherData: o.seedImage("other-data", "DATABLOCK", datastore),
	}
	for _, id := range []int{images.boot, images.otherBoot, images.data, images.otherData} {
		image, err := o.untilImageIdle(id)
		o.e.Must(err)
		if image.State == onedImageError {
			o.e.Fatalf("image %d cannot be made: %s", id, image.Error)
		}
	}
	cloud.Block = images.block

	body := fmt.Sprintf(`NAME="%s" CPU="1" MEMORY="128" DISK=[IMAGE_ID="%d"]`, o.e.VMName, images.boot)
	template, err := o.allocate("one.template.allocate", body)
	o.e.Must(err)
	o.e.Cleanup(func() { o.remove("one.template.delete", template) })
	cloud.OwnBootDisk = fmt.Sprint("template_id = ", template)

	nic, arguments := o.seedNetwork(), cloud.Arguments
	cloud.Arguments = func(name string, large bool) string { return arguments(name, large) + nic }
}

// seedImage makes a blank image, since no test looks inside a guest.
func (o oned) seedImage(name, kind string, datastore int) int {
	const format = `NAME="%s-%s" TYPE="%s" SIZE="1024" FORMAT="qcow2" DEV_PREFIX="vd"`
	id, err := o.allocate("one.image.allocate", fmt.Sprintf(format, o.e.VMName, name, kind), datastore)
	o.e.Must(err)
	o.e.Cleanup(func() { o.deleteImage(id) })
	return id
}

// seedNetwork makes a network that leads nowhere, and returns the block of a NIC on it.
func (o oned) seedNetwork() string {
	const format = `NAME="%s" VN_MAD="bridge" AR=[TYPE="IP4",IP="192.0.2.10",SIZE="16"]`
	id, err := o.allocate("one.vn.allocate", fmt.Sprintf(format, o.e.VMName), -1)
	if errors.Is(err, errNotAuthorized) {
		o.e.Log("this user may not make a network, so the VMs have no NIC")
		return ""
	}
	o.e.Must(err)
	o.e.Cleanup(func() { o.remove("one.vn.delete", id) })
	o.e.Must(o.until(fmt.Sprint("network ", id), func() (bool, error) {
		const ready = 1
		var network struct {
			State int `xml:"STATE"`
		}
		err := o.read(&network, "one.vn.info", id, false)
		return network.State == ready, err
	}))
	return fmt.Sprintf("\n  nic {\n    network_id = %d\n  }", id)
}

func (o oned) remove(method string, id int) {
	if _, err := o.call(method, id); err != nil {
		o.e.Errorf("object %d is left behind: %v", id, err)
	}
}
