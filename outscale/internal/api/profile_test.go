package api

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	osc "github.com/outscale/osc-sdk-go/v2"

	"golang.org/x/text/encoding/unicode"
)

func write(t *testing.T, path, text string) string {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// isolate hides the user's own settings, and returns a new home.
func isolate(t *testing.T) string {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OSC_") {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	return home
}

func TestResolve(t *testing.T) {
	const two = "{\n\"default\": {\"access_key\": \"fileA\", \"secret_key\": \"fileS\"},\n\"prod\": {\"access_key\": \"prodA\", \"secret_key\": \"prodS\", \"region\": \"us-east-2\"}\n}\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(two)
	keys := map[string]string{"OSC_ACCESS_KEY": "envA", "OSC_SECRET_KEY": "envS\r", "OSC_REGION": "us-west-1"}
	for name, c := range map[string]struct {
		block         Profile
		file, profile string
		env           map[string]string
		want          string
	}{
		"the environment alone":       {env: keys, want: "envA envS us-west-1"},
		"the file over the variables": {file: two, env: keys, want: "fileA fileS us-west-1"},
		"the block over the file":     {block: Profile{Profile: osc.Profile{SecretKey: "blockS"}}, file: two, want: "fileA blockS eu-west-2"},
		"OSC_PROFILE":                 {file: two, env: map[string]string{"OSC_PROFILE": "prod"}, want: "prodA prodS us-east-2"},
		"profile over OSC_PROFILE":    {file: two, profile: "default", env: map[string]string{"OSC_PROFILE": "prod"}, want: "fileA fileS eu-west-2"},
		"a profile marked as default": {file: strings.Replace(two, `"region"`, `"default": true, "region"`, 1), want: "prodA prodS us-east-2"},
		"a file without a default":    {file: `{"prod": {"region": "x"}}`, env: keys, want: "envA envS us-west-1"},
		"a BOM and CRLF":              {file: "\uFEFF" + strings.ReplaceAll(two, "\n", "\r\n"), want: "fileA fileS eu-west-2"},
		"UTF-16":                      {file: utf16, want: "fileA fileS eu-west-2"},
		"no keys":                     {want: "OSC_ACCESS_KEY"},
		"a missing profile":           {file: two, profile: "test", env: keys, want: `no profile "test", only ["default" "prod"]`},
		"a profile without a file":    {profile: "prod", env: keys, want: "reading the profile file"},
		"a missing OSC_CONFIG_FILE":   {file: two, env: map[string]string{"OSC_CONFIG_FILE": "nowhere.json"}, want: "nowhere.json"},
		"two defaults":                {file: `{"a": {"default": true}, "b": {"default": true}}`, want: "choose one"},
		"a key without its quotes":    {file: strings.Replace(two, `"prodS"`, "prodS", 1), env: keys, want: "line 3 is not valid JSON"},
		"an empty file":               {file: " ", env: keys, want: "it is empty"},
		"a trailing comma":            {file: strings.Replace(two, "}\n}", "},\n}", 1), want: "line 4 is not valid JSON, which allows no comment and no trailing comma"},
	} {
		t.Run(name, func(t *testing.T) {
			if home := isolate(t); c.file != "" {
				write(t, filepath.Join(home, ".osc", "config.json"), c.file)
			}
			for variable, value := range c.env {
				t.Setenv(variable, value)
			}
			p, err := c.block.Resolve("", c.profile)
			if got := fmt.Sprint(p.AccessKey, " ", p.SecretKey, " ", p.Region); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
		})
	}
}

func TestEndpoint(t *testing.T) {
	for _, c := range []struct{ region, protocol, given, want string }{
		{"eu-west-2", "", "", "https://api.eu-west-2.outscale.com/api/v1"},
		{"cloudgouv-eu-west-1", "http", "", "https://api.cloudgouv-eu-west-1.outscale.com/api/v1"},
		{"us-east-2", "", "api.us-east-2.outscale.com", "https://api.us-east-2.outscale.com/api/v1"},
		{"eu-west-2", "", "http://127.0.0.1:8080/api/v1/", "http://127.0.0.1:8080/api/v1"},
		{"eu-west-2", "", "osc.example.com/api/v1", "https://osc.example.com/api/v1"},
		{"eu-west-2", "http", "osc.example.com/api/v1", "http://osc.example.com/api/v1"},
		{"eu-west-2", "HTTPS", "osc.example.com/api/v1", "https://osc.example.com/api/v1"},
		{"eu-west-2", "", "https://me:hunter2@osc.example.com", ""},
		{"eu-west-2", "", "ftp://osc.example.com", ""},
		{"example.com/", "", "", ""},
	} {
		p := Profile{Profile: osc.Profile{Region: c.region, Protocol: c.protocol}}
		p.Endpoints.API = c.given
		if got, err := p.endpoint(); got != c.want || (err != nil) != (c.want == "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %q and %v", c, got, err)
		}
	}
}

func TestMistypedProtocolIsNamed(t *testing.T) {
	p := Profile{Profile: osc.Profile{Region: defaultRegion, Protocol: "https."}}
	p.Endpoints.API = "osc.example.com/api/v1"
	if _, err := p.endpoint(); err == nil || !strings.Contains(err.Error(), `must be https or http, and is "https."`) {
		t.Errorf("got %v", err)
	}
}

func TestTLSIsVerifiedAndAClientCertificateIsShown(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	certDER, _ := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	keyDER, _ := x509.MarshalPKCS8PrivateKey(key)
	certPEM, keyPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})

	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"Accounts": [{"AccountId": "with %d certificates"}]}`, len(r.TLS.PeerCertificates))
	}))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequestClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	dir := t.TempDir()
	certFile := write(t, filepath.Join(dir, "cert"), "\uFEFF"+strings.ReplaceAll(string(certPEM), "\n", "\r\n"))
	keyFile := write(t, filepath.Join(dir, "key"), string(keyPEM))
	for name, c := range map[string]struct {
		env  map[string]string
		want string
	}{
		"verified by default": {map[string]string{"OSC_TLS_SKIP_VERIFY": "no"}, "failed to verify certificate"},
		"unverified":          {nil, "with 0 certificates"},
		"from files":          {map[string]string{"OSC_X509_CLIENT_CERT": certFile, "OSC_X509_CLIENT_KEY": keyFile}, "with 1 certificates"},
		"from Base64": {map[string]string{
			"OSC_X509_CLIENT_CERT_B64": base64.StdEncoding.EncodeToString(certPEM), "OSC_X509_CLIENT_KEY_B64": base64.StdEncoding.EncodeToString(keyPEM),
		}, "with 1 certificates"},
		"without its key": {map[string]string{"OSC_X509_CLIENT_CERT": certFile}, "client key: it is not set"},
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			t.Setenv("OSC_ENDPOINT_API", server.URL)
			t.Setenv("OSC_TLS_SKIP_VERIFY", "yes")
			for variable, value := range c.env {
				t.Setenv(variable, value)
			}
			profile, err := Profile{Profile: osc.Profile{AccessKey: "a", SecretKey: "s"}}.Resolve("", "")
			if err != nil {
				t.Fatal(err)
			}
			var scope string
			client, err := New(profile)
			if err == nil {
				scope, err = client.Scope(t.Context())
			}
			if got := fmt.Sprint(scope, err); !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %q", got, c.want)
			}
		})
	}
}
