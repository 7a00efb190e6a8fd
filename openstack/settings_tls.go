package openstack

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// tls lays the settings over what clouds.yaml says.
func (s *settings) tls(file clouds.Cloud) *tls.Config {
	config := &tls.Config{InsecureSkipVerify: s.flag("insecure", file.Verify != nil && !*file.Verify, "OS_INSECURE")}
	if authorities := s.pem("cacert_file", "OS_CACERT", file.CACertFile); authorities != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			s.errs = append(s.errs, errors.New("cacert_file holds no certificate in PEM form"))
		}
	}
	cert := s.pem("cert", "OS_CERT", file.ClientCertFile)
	key := s.pem("key", "OS_KEY", file.ClientKeyFile)
	switch {
	case cert != nil && key != nil:
		pair, err := tls.X509KeyPair(cert, key)
		config.Certificates = []tls.Certificate{pair}
		if err != nil {
			s.errs = append(s.errs, fmt.Errorf("cert and key are no client certificate: %w", err))
		}
	case cert != nil || key != nil:
		s.errs = append(s.errs, errors.New("a client certificate needs both cert and key"))
	}
	return config
}

// pem reads a setting that is a PEM file's path or its contents. It is nil if unset.
func (s *settings) pem(name, variable, fallback string) []byte {
	value := cmp.Or(s.StringOrEnv(name, variable), fallback)
	if value == "" {
		return nil
	}
	contents := []byte(value)
	if !strings.Contains(value, "-----BEGIN") {
		if rest, short := strings.CutPrefix(cmp.Or(s.line(name, variable), fallback), "~/"); short {
			home, _ := os.UserHomeDir() // without one, the file is not found below
			value = filepath.Join(home, rest)
		}
		var err error
		contents, err = os.ReadFile(value)
		if err != nil {
			// The value is not repeated: it may be a key that has lost its armour.
			s.errs = append(s.errs,
				fmt.Errorf("%s (%s) is neither PEM text nor a file that can be read: %w", name, variable,
					errors.Unwrap(err)))
			return nil
		}
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), contents)
	s.errs = append(s.errs, err)
	return decoded
}
