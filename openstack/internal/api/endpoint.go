package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
)

// Service is one of OpenStack's APIs.
type Service struct {
	name string
	// types are its names in a catalog, the most trusted first.
	types []string
	// path is the version in its URLs.
	path string
	// header names it in OpenStack-API-Version, if it has microversions. Cinder
	// refuses some of its own catalog names there.
	header       string
	major, least int
	// probe is a list that is cheap to ask for, and that any user may read.
	probe string
}

// The services.
var (
	Nova = &Service{
		name: "Nova", types: []string{"compute"},
		path: "v2.1", header: "compute", major: 2, least: 19, probe: "flavors",
	}
	Cinder = &Service{
		name: "Cinder", types: []string{"volumev3", "block-storage", "block-store", "volume", "volumev2"},
		path: "v3", header: "volume", major: 3, probe: "types",
	}
	Neutron = &Service{name: "Neutron", types: []string{"network"}, path: "v2.0"}
	Glance  = &Service{name: "Glance", types: []string{"image"}, path: "v2"}
)

// endpoint is where a service is, and its highest microversion.
type endpoint struct {
	url   string
	minor int
}

var versionedURL = regexp.MustCompile(`^(https?://[^/]+(?:/.*?)??)/(v\d+(?:\.\d+)?)(/[^/]+)?$`)

func (c *Client) endpoint(ctx context.Context, service *Service) (endpoint, error) {
	return c.endpoints.Get(ctx, service, func() (endpoint, error) {
		current, err := c.session.login(ctx)
		if err != nil {
			return endpoint{}, err
		}
		urls, err := c.candidates(current, service)
		if err != nil {
			return endpoint{}, err
		}
		var roots, others []string
		for _, url := range urls {
			parts := versionedURL.FindStringSubmatch(url)
			switch {
			case parts == nil:
				roots = append(roots, url)
			case parts[2] == service.path:
				return c.discover(ctx, service, url, parts[1]+"/"+service.path+"/", parts[1]+"/")
			case service == Nova:
				// The v2 in older catalogs is the same service without microversions.
				current := parts[1] + "/" + service.path
				return c.discover(ctx, service, current+parts[3], parts[1]+"/", current+"/")
			default:
				others = append(others, parts[2]+" at "+url)
			}
		}
		if len(roots) == 0 {
			return endpoint{}, service.lacks(others)
		}
		url := roots[0] + "/" + service.path
		if service == Cinder && current.project != "" {
			url += "/" + current.project
		}
		return c.discover(ctx, service, url, roots[0]+"/", roots[0]+"/"+service.path+"/")
	})
}

func (s *Service) lacks(offered []string) error {
	return fmt.Errorf("this cloud offers only %s's API %s, and %s is needed; "+
		"if it does serve %[3]s, name that URL under %q in endpoint_overrides",
		s.name, strings.Join(offered, " and "), s.path, s.types[0])
}

// candidates lists the service's URLs, in an order that the catalog's has no say in.
func (c *Client) candidates(current *login, service *Service) (urls []string, err error) {
	config, types := c.session.config, service.types
	for _, name := range service.types {
		override := config.Overrides[name]
		// An override for one of Cinder's old APIs is for other clients.
		parts := versionedURL.FindStringSubmatch(strings.TrimRight(override, "/"))
		isOldName := name == "volume" || name == "volumev2"
		if isOldName && (parts == nil || parts[2] != service.path) {
			continue
		}
		if strings.Contains(override, "://") {
			return []string{strings.TrimRight(override, "/")}, nil
		}
		if override != "" {
			types = []string{override}
			break
		}
	}
	availability := string(cmp.Or(config.Interface, gophercloud.AvailabilityPublic))
	var regions []string
	for _, name := range types {
		for _, entry := range current.catalog {
			for _, at := range entry.Endpoints {
				inRegion := slices.Contains([]string{"", at.Region, at.RegionID}, c.Region)
				if entry.Type == name && at.Interface == availability && inRegion {
					urls = append(urls, strings.TrimRight(at.URL, "/"))
					regions = append(regions, cmp.Or(at.RegionID, at.Region))
				}
			}
		}
	}
	slices.Sort(regions)
	regions = slices.Compact(regions)
	switch {
	case len(current.catalog) == 0:
		return nil, errors.New("the login came with no service catalog; " +
			"set tenant_name or tenant_id (OS_PROJECT_NAME) to scope it to a project")
	case len(urls) == 0:
		return nil, fmt.Errorf("the catalog has no %s endpoint of type %s in region %q",
			availability, strings.Join(types, " or "), c.Region)
	case len(regions) > 1 && c.Region == "":
		return nil, fmt.Errorf("%s is in several regions (%s); set region (OS_REGION_NAME)",
			service.name, strings.Join(regions, ", "))
	}
	return urls, nil
}

// Feature is something that a service can do from some microversion on.
type Feature struct {
	service *Service
	minor   int
}

// The features that not every cloud has.
var (
	shelvedVolumes     = Feature{Nova, 20}
	ServerTags         = Feature{Nova, 26}
	NetworkMode        = Feature{Nova, 37}
	embeddedFlavor     = Feature{Nova, 47}
	TaggedAttach       = Feature{Nova, 49}
	GuestExtend        = Feature{Nova, 51}
	tagsAtBoot         = Feature{Nova, 52}
	Multiattach        = Feature{Nova, 60}
	VolumeTypeAtBoot   = Feature{Nova, 67}
	ReadableTags       = Feature{Nova, 70}
	HostAtBoot         = Feature{Nova, 74}
	DeleteFlagOnAttach = Feature{Nova, 79}
	DeleteFlagUpdate   = Feature{Nova, 85}
	RebuildBootVolume  = Feature{Nova, 93}
	userMessages       = Feature{Cinder, 5}
	OnlineExtend       = Feature{Cinder, 42}
	VolumeFromBackup   = Feature{Cinder, 47}
	Reimage            = Feature{Cinder, 68}
)

// lastWithPersonality is the last of Nova's microversions that injects files.
const lastWithPersonality = 56

func (f Feature) String() string {
	return fmt.Sprintf("%s's microversion %d.%d", f.service.name, f.service.major, f.minor)
}

// TooOld is the error of a cloud that lacks a feature.
type TooOld struct {
	needed Feature
	has    int
}

func (e *TooOld) Error() string {
	return fmt.Sprintf("that needs %s, and this cloud stops at %d.%d", e.needed, e.needed.service.major, e.has)
}

// Has reports whether the cloud has a feature.
func (c *Client) Has(ctx context.Context, feature Feature) (bool, error) {
	at, err := c.endpoint(ctx, feature.service)
	return err == nil && at.minor >= feature.minor, err
}

// Require returns a [*TooOld] unless the cloud has all the features.
func (c *Client) Require(ctx context.Context, features ...Feature) error {
	for _, feature := range features {
		at, err := c.endpoint(ctx, feature.service)
		if err != nil {
			return err
		}
		if at.minor < feature.minor {
			return &TooOld{feature, at.minor}
		}
	}
	return nil
}
