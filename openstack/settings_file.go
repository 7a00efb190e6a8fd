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
	mainPath, mainErr := readFirst(mainPaths, &main)
	_, secureErr := readFirst(places("secure.yaml"), &secure)
	entry, exists := main.Clouds[name]
	switch err := errors.Join(mainErr, secureErr); {
	case err != nil:
		return entry, err
	case mainPath == "":
		return entry, fmt.Errorf("there is no file at %s", strings.Join(mainPaths, ", nor at "))
	case !exists:
		return entry, fmt.Errorf("%s does not have it, and its clouds are %q", mainPath, slices.Sorted(maps.Keys(main.Clouds)))
	}
	profile := cmp.Or(entry.Profile, entry.Cloud)
	if profile != "" {
		if _, err := readFirst(places("clouds-public.yaml"), &public); err != nil {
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
			return path, fmt.Errorf("%s: %s", path, plainWords.Replace(quotedValue.ReplaceAllString(err.Error(), "(hidden)")))
		}
		return path, nil
	}
	return "", nil
}
