package openstack

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// The most characters that Cinder and Neutron take for a text, and Nova for a device's tag.
const (
	maxText      = 255
	maxDeviceTag = 60
)

var (
	volumeMetadataKey = regexp.MustCompile(`^[a-zA-Z0-9_:. /-]{1,255}$`)
	devicePath        = regexp.MustCompile(`^/dev/[a-z]+[0-9]*$`)
)

func checkLength(value string, most int) error {
	if length := utf8.RuneCountInString(value); length > most {
		return fmt.Errorf("it has %d characters, and the limit is %d", length, most)
	}
	return nil
}

func atMost(characters int) attr.Trait {
	return attr.Checked(func(value string) error { return checkLength(value, characters) })
}

func checkVolumeMetadata(metadata map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if !volumeMetadataKey.MatchString(key) {
			return fmt.Errorf(`the key %q must be 1 to 255 ASCII letters, digits, spaces or signs of "-_:./"`, key)
		}
		if key == api.MarkerKey || slices.Contains(blockKeys, key) || strings.HasPrefix(key, api.TagPrefix) {
			return fmt.Errorf("the key %q is the provider's own", key)
		}
		if err := checkLength(metadata[key], maxText); err != nil {
			return fmt.Errorf("the value of %q is too long: %w", key, err)
		}
	}
	return nil
}

func checkDevice(device string) error {
	if device != "" && !devicePath.MatchString(device) {
		return fmt.Errorf("it must be a path such as /dev/vdb, and is %q", device)
	}
	return nil
}

func checkDeviceTag(tag string) error {
	if strings.ContainsAny(tag, ",/") {
		return errors.New("it may have neither a comma nor a slash")
	}
	return checkLength(tag, maxDeviceTag)
}

func checkAddress(address string) error {
	if _, err := netip.ParseAddr(address); address != "" && err != nil {
		return fmt.Errorf("it must be an IP address, and is %q", address)
	}
	return nil
}

func checkPool(name string) error {
	if name == "" {
		return errors.New("it must name an external network")
	}
	return nil
}
