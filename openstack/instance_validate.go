package openstack

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// These limits are fixed in Nova's request schemas. Quotas, which vary, are left to the cloud.
const (
	maxServerTag  = 60
	maxServerTags = 50
	maxUserData   = math.MaxUint16
)

var serverMetadataKey = regexp.MustCompile(`^[a-zA-Z0-9_:. -]{1,255}$`)

// checkName accepts the empty string, which modules pass for "not set".
func checkName(name string) error {
	switch {
	case utf8.RuneCountInString(name) > maxText:
		return fmt.Errorf("it can have at most %d characters", maxText)
	case name != strings.TrimSpace(name):
		return errors.New("it cannot start or end with a space")
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("it cannot hold a control character")
	}
	return nil
}

func checkServerName(name string) error {
	if name == "" {
		return errors.New("it cannot be empty")
	}
	return checkName(name)
}

func checkUserData(data string) error {
	size := len(data)
	if _, err := base64.StdEncoding.DecodeString(data); err != nil {
		size = base64.StdEncoding.EncodedLen(size)
	}
	if size > maxUserData {
		return fmt.Errorf("it has %d bytes in base64, and Nova takes at most %d", size, maxUserData)
	}
	return nil
}

func checkIP(version int) func(string) error {
	return func(text string) error {
		address, err := netip.ParseAddr(text)
		if text != "" && (err != nil || address.Is4() != (version == 4)) {
			return fmt.Errorf("%q is not an IPv%d address", text, version)
		}
		return nil
	}
}

func validateServerMetadata(value any, name string) (_ []string, errs []error) {
	metadata, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		text, _ := metadata[key].(string)
		switch {
		case !serverMetadataKey.MatchString(key):
			errs = append(errs,
				fmt.Errorf(`%s: the key %q must have 1 to %d letters, digits, spaces or any of "-_:."`, name, key,
					maxText))
		case strings.Trim(key, ".") == "":
			errs = append(errs, fmt.Errorf(
				"%s: the key %q could not be removed again, since it cannot be part of a URL", name, key))
		case utf8.RuneCountInString(text) > maxText:
			errs = append(errs, fmt.Errorf("%s: the value of %q has more than %d characters", name, key, maxText))
		}
	}
	return nil, errs
}

func checkServerTags(tags []string) error {
	if len(tags) > maxServerTags {
		return fmt.Errorf("a server can have %d, and there are %d", maxServerTags, len(tags))
	}
	for _, tag := range tags {
		if utf8.RuneCountInString(tag) > maxServerTag || strings.ContainsAny(tag, ",/") {
			return fmt.Errorf("the tag %q must have at most %d characters, and no comma or slash", tag, maxServerTag)
		}
	}
	return nil
}
