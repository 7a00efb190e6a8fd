package oscsim

import (
	"net/netip"

	osc "github.com/outscale/osc-sdk-go/v2"
)

// DefaultRegion is the region of a cloud with zero Options.
const DefaultRegion = "eu-west-2"

// The two accounts. The second holds only a default security group.
const (
	AccountID = "100000000001"
	AccessKey = "SIMULATEDACCESSKEY01"
	SecretKey = "SIMULATEDSECRETKEY0000000000000000000001"

	OtherAccountID = "100000000002"
	OtherAccessKey = "SIMULATEDACCESSKEY02"
	OtherSecretKey = "SIMULATEDSECRETKEY0000000000000000000002"
)

// The public images, each with a standard root of 10 GiB, and a public snapshot.
const (
	Image        = "ami-00000001"
	SecondImage  = "ami-00000002"
	WindowsImage = "ami-00000003" // its VMs get AdminPassword, a stage after they run
	TwoDiskImage = "ami-00000004" // also maps DataSnapshot at /dev/sdb

	DataSnapshot         = "snap-00000005" // 5 GiB
	DataSnapshotContents = "seeded data"

	AdminPassword = "c2ltdWxhdGVkIHBhc3N3b3Jk"
)

// The main account's network.
const (
	Net          = "vpc-00000001"
	Subnet       = "subnet-00000001" // 10.0.0.0/24
	SecondSubnet = "subnet-00000002" // 10.0.1.0/24
	SpareNIC     = "eni-00000001"    // in Subnet, at 10.0.0.200

	// Security groups for VMs in the Net.
	NetWebGroup     = "sg-00000001" // named net-web
	NetDBGroup      = "sg-00000002" // named net-db
	NetDefaultGroup = "sg-00000003" // named default
	// Security groups for VMs outside it.
	WebGroup     = "sg-00000004" // named web
	DBGroup      = "sg-00000005" // named db
	DefaultGroup = "sg-00000006" // named default

	Keypair       = "admin"
	SecondKeypair = "deploy"
)

const (
	publisherID    = "000000000001"
	publisherAlias = "Outscale"
	seedDate       = "2024-01-01T00:00:00.000Z"
	linuxProduct   = "0001"
	windowsProduct = "0002"
)

func (c *Cloud) seedImages() {
	c.images, c.public = map[string]*image{}, map[string]*snapshot{}
	everyone := permissions{AccountIds: []string{}, GlobalPermission: true}
	mapping := func(device, id string, gib int32, contents string) imageMapping {
		c.public[id] = &snapshot{
			AccountAlias: publisherAlias, AccountId: publisherID, CreationDate: seedDate,
			PermissionsToCreateVolume: everyone, Progress: 100, SnapshotId: id,
			State: completed, VolumeSize: gib, contents: contents,
		}
		return imageMapping{device, imageBsu{true, id, gib, standard}}
	}
	add := func(id, name, product, rootSnapshot string, more ...imageMapping) {
		c.images[id] = &image{
			AccountAlias: publisherAlias, AccountId: publisherID, Architecture: "x86_64",
			BlockDeviceMappings: append([]imageMapping{mapping(rootDevice, rootSnapshot, 10, name)}, more...),
			BootModes:           []string{"uefi", "legacy"}, CreationDate: seedDate,
			ImageId: id, ImageName: name, ImageType: "machine", PermissionsToLaunch: everyone,
			ProductCodes: []string{product}, RootDeviceName: rootDevice, RootDeviceType: "bsu", State: available,
		}
	}
	add(Image, "linux", linuxProduct, "snap-00000001")
	add(SecondImage, "linux-next", linuxProduct, "snap-00000002")
	add(WindowsImage, "windows", windowsProduct, "snap-00000003")
	add(TwoDiskImage, "linux-two-disks", linuxProduct, "snap-00000004",
		mapping("/dev/sdb", DataSnapshot, 5, DataSnapshotContents))
}

func (c *Cloud) seedNetwork() {
	a := c.main
	a.keypairs = []string{Keypair, SecondKeypair}
	a.subnets[Subnet] = &subnet{Subnet, netip.MustParsePrefix("10.0.0.0/24")}
	a.subnets[SecondSubnet] = &subnet{SecondSubnet, netip.MustParsePrefix("10.0.1.0/24")}
	for _, g := range []group{
		{NetWebGroup, "net-web", Net}, {NetDBGroup, "net-db", Net}, {NetDefaultGroup, "default", Net},
		{WebGroup, "web", ""}, {DBGroup, "db", ""}, {DefaultGroup, "default", ""},
	} {
		a.groups[g.SecurityGroupId] = &g
	}
	c.other.groups["sg-00000007"] = &group{"sg-00000007", "default", ""}
	a.addNIC(SpareNIC, nicPlan{
		subnet: a.subnets[Subnet], description: "spare",
		ips:    []netip.Addr{netip.MustParseAddr("10.0.0.200")},
		groups: []group{*a.groups[NetDefaultGroup]},
	})
}

// SeedVMs adds n running VMs of Image to the main account and returns their
// ids. Each has its root, and standard volumes of 10 GiB at /dev/sdb and
// /dev/sdc. All three die with the VM.
func (c *Cloud) SeedVMs(n int) (ids []string, err error) {
	data := &osc.BsuToCreate{VolumeSize: new(int32(10))}
	request := osc.CreateVmsRequest{ImageId: Image, BlockDeviceMappings: &[]osc.BlockDeviceMappingVmCreation{
		{DeviceName: new("/dev/sdb"), Bsu: data},
		{DeviceName: new("/dev/sdc"), Bsu: data},
	}}
	c.core.Do(func() {
		var plan vmPlan
		if plan, err = c.main.planVM(request); err != nil {
			return
		}
		for range n {
			v := c.main.addVM(plan)
			c.main.finishVolumes(v)
			c.main.run(v)
			ids = append(ids, v.VmId)
		}
	})
	return ids, err
}
