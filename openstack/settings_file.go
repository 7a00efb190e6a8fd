package openstack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"gopkg.in/yaml.v2"
)

// quotedValue is how the YAML parser repeats a value, which may be a secret.
var quotedValue = regexp.MustCompile("`[^`]*`|anchor '[^']*'")

// plainWords adds the usual causes to the parser's least helpful message.
var plainWords = strings.NewReplacer("cannot start any token",
	"cannot start any token; look for a tab in the indentation, a pasted code fence, or a value that needs quotes")

// readCloud returns an entry of clouds.yaml. From the bottom up, its layers are
// its profile, the entry, secure.yaml, and then the values that each of them has
// for the region. An empty region stands for the one that the files choose.
//
// Only gophercloud's types are used. Its clouds.Parse ignores regions, panics on an
// entry without auth, and repeats OS_KEY in its error when that holds the key itself.
func readCloud(name, region string) (clouds.Cloud, error) {
	layers, err := readLayers(name)
	if err != nil {
		return clouds.Cloud{}, err
	}
	merged, err := overlay(layers)
	if err != nil {
		return merged, err
	}
	region = cmp.Or(region, merged.RegionName)
	if region == "" && len(merged.Regions) > 0 {
		region = merged.Regions[0].Name
	}
	var regional []clouds.Cloud
	for _, layer := range layers {
		for _, listed := range layer.Regions {
			if listed.Name == region {
				regional = append(regional, listed.Values)
			}
		}
	}
	merged, err = overlay(slices.Concat(layers, regional))
	merged.RegionName = region
	return merged, err
}

// readLayers returns what clouds-public.yaml, clouds.yaml and secure.yaml say of a cloud.
func readLayers(name string) ([]clouds.Cloud, error) {
	mainPaths := searchPaths("clouds", "OS_CLIENT_CONFIG_FILE")
	var main, secure clouds.Clouds
	mainPath, mainErr := readFirst(mainPaths, &main)
	_, secureErr := readFirst(searchPaths("secure", "OS_CLIENT_SECURE_FILE"), &secure)
	if err := errors.Join(mainErr, secureErr); err != nil {
		return nil, err
	}
	entry, inMain := main.Clouds[name]
	secrets, inSecure := secure.Clouds[name]
	switch {
	case mainPath == "":
		return nil, fmt.Errorf("there is no file at %s", strings.Join(mainPaths, ", nor at "))
	case !inMain && !inSecure:
		known := slices.Sorted(maps.Keys(main.Clouds))
		return nil, fmt.Errorf("%s does not have it, and its clouds are %q", mainPath, known)
	}

	profile := cmp.Or(secrets.Profile, secrets.Cloud, entry.Profile, entry.Cloud)
	if profile == "" {
		return []clouds.Cloud{entry, secrets}, nil
	}
	var public clouds.PublicClouds
	_, err := readFirst(searchPaths("clouds-public", ""), &public)
	return []clouds.Cloud{public.Clouds[profile], entry, secrets}, err
}

// searchPaths lists where a file may be, in order. A variable that names it ends the search.
func searchPaths(stem, variable string) []string {
	if chosen := os.Getenv(variable); chosen != "" {
		return []string{chosen}
	}
	var folders []string
	if main := os.Getenv("OS_CLIENT_CONFIG_FILE"); main != "" {
		folders = append(folders, filepath.Dir(main))
	}
	folders = append(folders, ".")
	if config := os.Getenv("XDG_CONFIG_HOME"); config != "" {
		folders = append(folders, filepath.Join(config, "openstack"))
	}
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, filepath.Join(home, ".config", "openstack"))
	}
	folders = append(folders, "/etc/openstack")

	var paths []string
	for _, folder := range slices.Compact(folders) {
		for _, extension := range []string{".yaml", ".yml", ".json"} {
			paths = append(paths, filepath.Join(folder, stem+extension))
		}
	}
	return paths
}

// overlay lays each layer over those before it. Their JSON form leaves out what they do not set.
func overlay(layers []clouds.Cloud) (clouds.Cloud, error) {
	merged := clouds.Cloud{AuthInfo: &clouds.AuthInfo{}}
	for _, layer := range layers {
		// The two are names of one setting.
		layer.EndpointType, layer.Interface = cmp.Or(layer.EndpointType, layer.Interface), ""
		encoded, err := json.Marshal(layer)
		if err != nil {
			return merged, err
		}
		if err := json.Unmarshal(encoded, &merged); err != nil {
			return merged, err
		}
	}
	return merged, nil
}

// readFirst decodes the first of the files that exists, and returns its path, or "" if none does.
func readFirst(paths []string, into any) (string, error) {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return path, err
		}
		if err := yaml.Unmarshal(text, into); err != nil {
			return path,
				fmt.Errorf("%s: %s", path, plainWords.Replace(quotedValue.ReplaceAllString(err.Error(), "(hidden)")))
		}
		return path, nil
	}
	return "", nil
}
