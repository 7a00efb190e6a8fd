package oscsim

import osc "github.com/outscale/osc-sdk-go/v2"

type image struct {
	AccountAlias, AccountId, Architecture string
	BlockDeviceMappings                   []imageMapping
	BootModes                             []string
	CreationDate, Description             string
	ImageId, ImageName, ImageType         string
	PermissionsToLaunch                   permissions
	ProductCodes                          []string
	RootDeviceName, RootDeviceType, State string
	SecureBoot, TpmMandatory              bool
	Tags                                  [0]tag // a publisher's tags are its own
}

type imageMapping struct {
	DeviceName string
	Bsu        imageBsu
}

type imageBsu struct {
	DeleteOnVmDeletion bool
	SnapshotId         string
	VolumeSize         int32
	VolumeType         string
}

type permissions struct {
	AccountIds       []string
	GlobalPermission bool
}

func (c *call) readImages(osc.ReadImagesRequest) (reply, error) {
	return list(c, "Images", candidates(c, "ImageIds", c.images), func(id string) (*image, bool) {
		found, ok := c.images[id]
		return found, ok
	}, imageFilters)
}

func ofImageMappings(value func(imageMapping) any) func(*image) []string {
	return func(i *image) []string { return each(i.BlockDeviceMappings, value) }
}

var imageFilters = withTags(func(*image) []tag { return nil }, filters[*image]{
	"AccountAliases":                       func(i *image) []string { return one(i.AccountAlias) },
	"AccountIds":                           func(i *image) []string { return one(i.AccountId) },
	"Architectures":                        func(i *image) []string { return one(i.Architecture) },
	"BlockDeviceMappingDeleteOnVmDeletion": ofImageMappings(func(m imageMapping) any { return m.Bsu.DeleteOnVmDeletion }),
	"BlockDeviceMappingDeviceNames":        ofImageMappings(func(m imageMapping) any { return m.DeviceName }),
	"BlockDeviceMappingSnapshotIds":        ofImageMappings(func(m imageMapping) any { return m.Bsu.SnapshotId }),
	"BlockDeviceMappingVolumeSizes":        ofImageMappings(func(m imageMapping) any { return m.Bsu.VolumeSize }),
	"BlockDeviceMappingVolumeTypes":        ofImageMappings(func(m imageMapping) any { return m.Bsu.VolumeType }),
	"BootModes":                            func(i *image) []string { return i.BootModes },
	"Descriptions":                         func(i *image) []string { return one(i.Description) },
	"FileLocations":                        none[*image],
	"Hypervisors":                          func(*image) []string { return one(hypervisor) },
	"ImageIds":                             func(i *image) []string { return one(i.ImageId) },
	"ImageNames":                           func(i *image) []string { return one(i.ImageName) },
	"PermissionsToLaunchAccountIds":        func(i *image) []string { return i.PermissionsToLaunch.AccountIds },
	"PermissionsToLaunchGlobalPermission":  func(i *image) []string { return one(i.PermissionsToLaunch.GlobalPermission) },
	"ProductCodeNames":                     func(i *image) []string { return one(productNames[i.ProductCodes[0]]) },
	"ProductCodes":                         func(i *image) []string { return i.ProductCodes },
	"RootDeviceNames":                      func(i *image) []string { return one(i.RootDeviceName) },
	"RootDeviceTypes":                      func(i *image) []string { return one(i.RootDeviceType) },
	"SecureBoot":                           func(i *image) []string { return one(i.SecureBoot) },
	"States":                               func(i *image) []string { return one(i.State) },
	"TpmMandatory":                         func(i *image) []string { return one(i.TpmMandatory) },
	"VirtualizationTypes":                  func(*image) []string { return one("hvm") },
})

var productNames = map[string]string{linuxProduct: "Linux/UNIX", windowsProduct: "Windows"}
