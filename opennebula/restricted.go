package opennebula

import (
	"regexp"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

var ioLimit = regexp.MustCompile(`_(BYTES|IOPS)_SEC`)

// keepLimits passes the I/O limits of a template's disks to the disks that take
// their place: those of the same image, and else the rest in order. oned refuses
// a regular user who drops one.
func keepLimits(replaced, disks []api.Vector) {
	free := slices.Clone(disks)
	for _, sameImage := range []bool{true, false} {
		replaced = slices.DeleteFunc(replaced, func(old api.Vector) bool {
			at := slices.IndexFunc(free, func(disk api.Vector) bool {
				return !sameImage || disk["IMAGE_ID"] == old["IMAGE_ID"]
			})
			if at < 0 {
				return false
			}
			for key, value := range old {
				if ioLimit.MatchString(key) {
					free[at][key] = value
				}
			}
			free = slices.Delete(free, at, at+1)
			return true
		})
	}
}

// The keys of a NIC that oned restricts by default. The second kind make sense on one network only.
var (
	nicLimit     = regexp.MustCompile(`^(FILTER.*|(IN|OUT)BOUND_.*|OPENNEBULA_MANAGED|EXTERNAL)$`)
	nicPlacement = regexp.MustCompile(`^(MAC|VLAN_ID|VLAN_TAGGED_ID|BRIDGE)$`)
)

// keepRestricted passes the restricted keys of a template's NICs and aliases to
// those that take their place: those on the same network, and else the rest in order.
func keepRestricted(template, vm api.Template) {
	for _, kind := range nicKinds {
		replaced, free := template.Vectors(kind.name), vm.Vectors(kind.name)
		for _, exact := range []bool{true, false} {
			replaced = slices.DeleteFunc(replaced, func(old api.Vector) bool {
				at := slices.IndexFunc(free, func(n api.Vector) bool {
					return !exact || n["NETWORK_ID"] == old["NETWORK_ID"]
				})
				if at < 0 {
					return false
				}
				// A template that names its network gives no id to compare.
				sameNetwork := exact || old["NETWORK_ID"] == ""
				for key, value := range old {
					passes := nicLimit.MatchString(key) || sameNetwork && nicPlacement.MatchString(key)
					if passes && free[at][key] == "" {
						free[at][key] = value
					}
				}
				free = slices.Delete(free, at, at+1)
				return true
			})
		}
	}
}
