package openstack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"gopkg.in/yaml.v2"
)

// quotedValue is how the YAML parser repeats a value, which may be a secret.
var quotedValue = regexp.MustCompile("`[^`]*`|anchor '[^']*'")

// readCloud returns an entry of clouds.yaml, with secure.yaml laid over it and
// its profile under it. clouds.Parse would also take OS_CERT and OS_KEY for
// paths, and repeat them in its error when they hold the PEM text itself.
func readCloud(name string) (clouds.Cloud, error) {
	home, _ := os.UserHomeDir() // without one, the other folders remain
	folders := []string{".", filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "openstack"), "/etc/openstack"}
	places := func(file string) (paths []string) {
		for _, folder := range folders {
			paths = append(paths, filepath.Join(folder, file))
		}
		return paths
	}
	mainPaths := places("clouds.yaml")
	if chosen := os.Getenv("OS_CLIENT_CONFIG_FILE"); chosen != "" {
		mainPaths, folders = []string{chosen}, append([]string{filepath.Dir(chosen)}, folders...)
	}

	var main, secure clouds.Clouds
	var public clouds.PublicClouds
	if err := errors.Join(readFirst(mainPaths, &main), readFirst(places("secure.yaml"), &secure)); err != nil {
		return clouds.Cloud{}, err
	}
	entry, exists := main.Clouds[name]
	if !exists {
		return entry, fmt.Errorf("it is not in the first of these files that exists: %s", strings.Join(mainPaths, ", "))
	}
	profile := cmp.Or(entry.Profile, entry.Cloud)
	if profile != "" {
		if err := readFirst(places("clouds-public.yaml"), &public); err != nil {
			return entry, err
		}
	}
	// The JSON form leaves out what a layer does not set.
	var merged clouds.Cloud
	for _, layer := range []clouds.Cloud{public.Clouds[profile], entry, secure.Clouds[name]} {
		encoded, err := json.Marshal(layer)
		if err := errors.Join(err, json.Unmarshal(encoded, &merged)); err != nil {
			return entry, err
		}
	}
	if merged.AuthInfo == nil {
		return entry, errors.New("it has no auth section")
	}
	return merged, nil
}

// readFirst decodes the first of the files that exists, if any does.
func readFirst(paths []string, into any) error {
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if err := yaml.Unmarshal(text, into); err != nil {
			return fmt.Errorf("%s: %s", path, quotedValue.ReplaceAllString(err.Error(), "(hidden)"))
		}
		break
	}
	return nil
}
