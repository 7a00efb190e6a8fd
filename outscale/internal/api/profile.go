package api

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	osc "github.com/outscale/osc-sdk-go/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const defaultRegion = "eu-west-2"

// Profile says how to reach an account. Its JSON form is that of an entry in
// ~/.osc/config.json.
//
// The SDK's own loaders do not serve: they choose either the file or the environment where
// upstream's provider merges them field by field, and they know neither of the next two fields.
type Profile struct {
	osc.Profile
	Insecure bool `json:"tls_skip_verify"`
	Default  bool `json:"default"`
	// RequestsPerSecond is 0 for no limit until the cloud throttles.
	RequestsPerSecond int `json:"-"`
}

// Resolve fills each field that p leaves empty from the named profile in file,
// and then from the environment. Both arguments may be empty.
func (p Profile) Resolve(file, name string) (Profile, error) {
	stored, err := loadProfile(cmp.Or(file, os.Getenv("OSC_CONFIG_FILE")), cmp.Or(name, os.Getenv("OSC_PROFILE")))
	if err != nil {
		return p, err
	}
	fill := func(field *string, fromFile, variable string) {
		*field = strings.TrimSpace(cmp.Or(*field, fromFile, os.Getenv(variable)))
	}
	fill(&p.AccessKey, stored.AccessKey, "OSC_ACCESS_KEY")
	fill(&p.SecretKey, stored.SecretKey, "OSC_SECRET_KEY")
	fill(&p.Region, stored.Region, "OSC_REGION")
	fill(&p.Protocol, stored.Protocol, "OSC_PROTOCOL")
	fill(&p.Endpoints.API, stored.Endpoints.API, "OSC_ENDPOINT_API")
	fill(&p.X509ClientCert, stored.X509ClientCert, "OSC_X509_CLIENT_CERT")
	fill(&p.X509ClientKey, stored.X509ClientKey, "OSC_X509_CLIENT_KEY")
	fill(&p.X509ClientCertB64, stored.X509ClientCertB64, "OSC_X509_CLIENT_CERT_B64")
	fill(&p.X509ClientKeyB64, stored.X509ClientKeyB64, "OSC_X509_CLIENT_KEY_B64")
	skip := strings.ToLower(os.Getenv("OSC_TLS_SKIP_VERIFY"))
	p.Insecure = p.Insecure || stored.Insecure || skip == "true" || skip == "yes"
	p.Region = cmp.Or(p.Region, defaultRegion)

	if p.AccessKey == "" || p.SecretKey == "" {
		return p, errors.New("an access key and a secret key are needed: set access_key_id and secret_key_id, " +
			"or use a profile in ~/.osc/config.json, or set OSC_ACCESS_KEY and OSC_SECRET_KEY")
	}
	return p, nil
}

// loadProfile may find nothing only if neither a file nor a profile was asked for.
func loadProfile(file, name string) (Profile, error) {
	optional := file == "" && name == ""
	if file == "" {
		home, err := os.UserHomeDir()
		if err != nil && !optional {
			return Profile{}, fmt.Errorf("finding the file of profile %q: %w", name, err)
		}
		if home == "" {
			return Profile{}, nil
		}
		file = filepath.Join(home, ".osc", "config.json")
	}
	text, err := readText(file)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return Profile{}, nil
	}
	if err != nil {
		return Profile{}, fmt.Errorf("reading the profile file: %w", err)
	}
	profiles, err := parseProfiles(text)
	if err != nil {
		return Profile{}, fmt.Errorf("the profile file %s: %w", file, err)
	}

	names := slices.Sorted(maps.Keys(profiles))
	marked := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !profiles[name].Default })
	if name == "" && len(marked) > 1 {
		return Profile{}, fmt.Errorf(
			"the profile file %s marks %q all as the default; choose one with profile or OSC_PROFILE", file, marked)
	}
	name = cmp.Or(name, strings.Join(marked, ""), "default")
	profile, found := profiles[name]
	if !found && !optional {
		return Profile{}, fmt.Errorf("the profile file %s has no profile %q, only %q", file, name, names)
	}
	return profile, nil
}

// readText reads a file as an editor saved it, with or without a byte order mark.
func readText(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return text, err
}

func parseProfiles(text []byte) (profiles map[string]Profile, err error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("it is empty")
	}
	err = json.Unmarshal(text, &profiles)
	// The decoder's own message quotes the text, which may be part of a key.
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("line %d is not valid JSON, which allows no comment and no trailing comma", line)
	}
	return profiles, err
}

var (
	regionName = regexp.MustCompile(`^[a-z0-9-]+$`)
	bareHost   = regexp.MustCompile(`^(https://)?api\.[a-z0-9-]+\.outscale\.com$`)
)

func (p Profile) endpoint() (string, error) {
	if !regionName.MatchString(p.Region) {
		return "", fmt.Errorf("the region %q is not a name such as %s", p.Region, defaultRegion)
	}
	endpoint := strings.TrimRight(p.Endpoints.API, "/")
	if endpoint == "" || bareHost.MatchString(endpoint) {
		return "https://api." + p.Region + ".outscale.com/api/v1", nil
	}
	if !strings.Contains(endpoint, "://") {
		protocol := strings.ToLower(cmp.Or(p.Protocol, "https"))
		if protocol != "https" && protocol != "http" {
			return "", fmt.Errorf("the profile's protocol (OSC_PROTOCOL) must be https or http, and is %q", p.Protocol)
		}
		endpoint = protocol + "://" + endpoint
	}
	// The endpoint goes into state and messages, so it may hold no secret.
	parsed, err := url.Parse(endpoint)
	if err != nil || !isPlainURL(parsed) {
		return "", errors.New(
			"the API endpoint must be an http or https URL without a user or a query, " +
				"such as https://api.eu-west-2.outscale.com/api/v1")
	}
	return endpoint, nil
}

func isPlainURL(u *url.URL) bool {
	web := u.Scheme == "https" || u.Scheme == "http"
	return web && u.Host != "" && u.User == nil && u.RawQuery == ""
}

func (p Profile) tls() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: p.Insecure}
	if p.X509ClientCert+p.X509ClientCertB64+p.X509ClientKey+p.X509ClientKeyB64 == "" {
		return config, nil
	}
	cert, certErr := readPEM("certificate", p.X509ClientCert, p.X509ClientCertB64)
	key, keyErr := readPEM("key", p.X509ClientKey, p.X509ClientKeyB64)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("the x509 client certificate: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

func readPEM(what, path, encoded string) (text []byte, err error) {
	switch {
	case path != "":
		text, err = readText(path)
	case encoded != "":
		text, err = base64.StdEncoding.DecodeString(encoded)
	default:
		err = errors.New("it is not set, and a certificate and its key go together")
	}
	if err != nil {
		return nil, fmt.Errorf("the x509 client %s: %w", what, err)
	}
	return text, nil
}
