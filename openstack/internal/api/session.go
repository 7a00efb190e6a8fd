// Package api talks to Keystone, Nova, Cinder, Glance and Neutron. It owns the
// login, the choice of endpoints and microversions, and the knowledge of when a
// piece of work has really finished. It knows nothing of Terraform.
//
// A method that changes something returns nil only once the cloud shows the
// result, unless its comment names the method that waits.
package api

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/memo"
)

// Config says which cloud to use, and as whom.
type Config struct {
	// Auth.AllowReauth lets an expired token be replaced.
	Auth gophercloud.AuthOptions
	TLS  *tls.Config
	// Region may be empty if the catalog has one region.
	Region    string
	Interface gophercloud.Availability
	// Overrides maps a service type to a URL, or to another type in the catalog.
	Overrides map[string]string
	// Retries is as in [httpclient.Options].
	Retries int
	// AllowCaching leaves out the header that keeps proxies from caching replies.
	AllowCaching bool
	// Log, if set, is told of each call. It gets no header and no body.
	Log func(ctx context.Context, fields map[string]any)
}

// Session is one login, shared by all regions. It is safe for concurrent use.
type Session struct {
	config  Config
	http    *http.Client
	logins  memo.Map[struct{}, *login]
	clients memo.Map[string, *Client]
}

// login is a token and what came with it, or Keystone's refusal. A refusal is
// remembered because repeating a wrong password can lock the account.
type login struct {
	provider *gophercloud.ProviderClient
	catalog  []tokens.CatalogEntry
	project  string
	refusal  error
}

// NewSession sends no request.
func NewSession(config Config) *Session {
	options := httpclient.Options{TLS: config.TLS, Retries: config.Retries, WellFormed: wellFormed}
	return &Session{config: config, http: httpclient.New(options)}
}

func wellFormed(reply *http.Response, body []byte) bool {
	isText := strings.HasPrefix(reply.Header.Get("Content-Type"), "text/")
	acknowledges := len(body) == 0 || reply.StatusCode == http.StatusAccepted && isText
	if reply.Request.Method != http.MethodGet && acknowledges {
		return true
	}
	return json.Valid(body)
}

func (s *Session) login(ctx context.Context) (*login, error) {
	current, err := s.logins.Get(ctx, struct{}{}, func() (*login, error) {
		fresh, err := s.authenticate(ctx)
		if err == nil {
			return fresh, nil
		}
		auth := s.config.Auth
		err = fmt.Errorf("cannot log in at %s: %w", auth.IdentityEndpoint,
			explain(err, "Keystone", auth.Password, auth.TokenID, auth.ApplicationCredentialSecret))
		if hasStatus(err, http.StatusUnauthorized) {
			return &login{refusal: err}, nil
		}
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	return current, current.refusal
}

func (s *Session) authenticate(ctx context.Context) (*login, error) {
	provider, err := openstack.NewClient(s.config.Auth.IdentityEndpoint)
	if err != nil {
		return nil, err
	}
	provider.HTTPClient = *s.http
	provider.UserAgent.Prepend("terraform-provider-multidisk")
	// gophercloud's own second login would hide whether a write's outcome is known.
	auth := s.config.Auth
	auth.AllowReauth = false
	err = openstack.AuthenticateV3(httpclient.Repeatable(ctx), provider, &auth, gophercloud.EndpointOpts{})
	if err != nil {
		return nil, err
	}
	token, ok := provider.GetAuthResult().(interface {
		ExtractServiceCatalog() (*tokens.ServiceCatalog, error)
		ExtractProject() (*tokens.Project, error)
	})
	if !ok || provider.Token() == "" {
		return nil, errors.New("the reply holds no token")
	}
	catalog, catalogErr := token.ExtractServiceCatalog()
	project, projectErr := token.ExtractProject()
	if err := errors.Join(catalogErr, projectErr); err != nil {
		return nil, err
	}
	fresh := &login{provider: provider, catalog: catalog.Entries}
	if project != nil {
		fresh.project = project.ID
	}
	return fresh, nil
}

// withLogin runs a call, and once more with a new login if the token has expired.
func (s *Session) withLogin(ctx context.Context, call func(*login) error) error {
	for again := s.config.Auth.AllowReauth; ; again = false {
		current, err := s.login(ctx)
		if err != nil {
			return err
		}
		err = call(current)
		if !again || !gophercloud.ResponseCodeIs(err, http.StatusUnauthorized) {
			return err
		}
		s.logins.Forget(struct{}{}, func(held *login) bool { return held == current })
	}
}

// Client reaches the services of one region.
type Client struct {
	session *Session
	// Region is empty if neither the resource nor the settings name one.
	Region string

	endpoints         memo.Map[*Service, endpoint]
	flavors           memo.Map[string, Flavor]
	allFlavor         memo.Map[struct{}, []Flavor]
	images            memo.Map[string, Image]
	sources           memo.Map[[2]string, Source]
	quotas            memo.Map[*Service, map[string]Quota]
	defaultType       memo.Map[struct{}, string]
	imageIDs          memo.Map[string, string]
	types             memo.Map[struct{}, []VolumeType]
	snapshots         memo.Map[struct{}, []Snapshot]
	askedForSnapshots atomic.Int64
	networking
	placement
	zones memo.Map[string, bool]
	locks memo.Locks

	joinedVolumes joiner[Volume]
	joinedServers joiner[Server]
	growths       growths
	guestPace     pace

	// Waking holds the ids of the servers that the plan of this run makes active.
	Waking sync.Map
	// parting holds the links that the plans of this run have ended so far.
	parting sync.Map
}

// AnnounceParting notes that this run ends an attachment, or with no volume all those of a server.
func (c *Client) AnnounceParting(link Link) {
	c.parting.Store([2]string{link.ServerID, link.VolumeID}, true)
}

// Parting reports whether the end of an attachment, or of its server, has been announced.
func (c *Client) Parting(link Link) bool {
	_, alone := c.parting.Load([2]string{link.ServerID, link.VolumeID})
	_, withServer := c.parting.Load([2]string{link.ServerID, ""})
	return alone || withServer
}

// In returns the client for a region, or for the configured one if that is empty.
func (s *Session) In(region string) *Client {
	if region == "" {
		region = s.config.Region
	}
	client, _ := s.clients.Get(context.Background(), region, func() (*Client, error) {
		return &Client{session: s, Region: region}, nil
	})
	return client
}

// Where returns the service's URL and the id of the project that is logged in.
func (c *Client) Where(ctx context.Context, service *Service) (url, project string, err error) {
	at, err := c.endpoint(ctx, service)
	if err != nil {
		return "", "", err
	}
	current, err := c.session.login(ctx)
	if err != nil {
		return "", "", err
	}
	return at.url, current.project, nil
}
