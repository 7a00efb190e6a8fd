// Package api owns access to the Outscale API: credentials, signing, and calls
// that return only once the cloud shows their result. It knows nothing of Terraform.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go/aws/credentials"  //nolint:staticcheck // osc-sdk-go signs with this module too
	v4 "github.com/aws/aws-sdk-go/aws/signer/v4" //nolint:staticcheck // osc-sdk-go signs with this module too
	osc "github.com/outscale/osc-sdk-go/v2"
	"golang.org/x/sync/semaphore"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/memo"
)

// Client is a connection to one account in one region. It is safe for concurrent use.
type Client struct {
	// ephemeral holds, by VM, the devices of its ephemeral disks.
	ephemeral sync.Map

	sdk       *osc.APIClient
	endpoint  string
	region    string
	accessKey string
	keys      keyGate
	pacer     *pacer
	batches   batches
	power     memo.Locks // by VM

	account memo.Map[struct{}, string]
	catalog memo.Map[catalogKey, finding]
	created sync.Map // the time at which this client made an object, by id, until it is listed
	unused  sync.Map // the ids for [Client.SawBeingMade]
}

// New returns a client for a resolved profile. It sends no request.
func New(profile Profile) (*Client, error) {
	endpoint, err := profile.endpoint()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := profile.tls()
	if err != nil {
		return nil, err
	}
	pacer := newPacer(profile.RequestsPerSecond)
	config := osc.NewConfiguration()
	config.UserAgent = "terraform-provider-multidisk " + config.UserAgent
	config.Servers, config.OperationServers = osc.ServerConfigurations{{URL: endpoint}}, nil
	config.HTTPClient = httpclient.New(httpclient.Options{
		TLS:            tlsConfig,
		Sign:           signer(profile),
		Wrap:           pacer.wrap,
		ThrottledPause: throttledPause,
		WellFormed:     func(_ *http.Response, body []byte) bool { return json.Valid(body) },
	})
	return &Client{
		sdk:       osc.NewAPIClient(config),
		endpoint:  endpoint,
		region:    profile.Region,
		accessKey: profile.AccessKey,
		pacer:     pacer,
		keys:      keyGate{first: semaphore.NewWeighted(1)},
	}, nil
}

// Endpoint is the URL that the client calls.
func (c *Client) Endpoint() string { return c.endpoint }

// Region is the region that the client calls.
func (c *Client) Region() string { return c.region }

// signer stands in for the SDK's own, which signs for eu-west-2 whatever the region.
func signer(profile Profile) func(*http.Request) error {
	sigV4 := v4.NewSigner(credentials.NewStaticCredentials(profile.AccessKey, profile.SecretKey, ""))
	return func(request *http.Request) error {
		var body []byte
		if request.Body != nil {
			var err error
			body, err = io.ReadAll(request.Body)
			if err != nil {
				return err
			}
		}
		_, err := sigV4.Sign(request, bytes.NewReader(body), "oapi", profile.Region, time.Now())
		return err
	}
}

// call sends one of the SDK's requests.
func call[Reply any](
	ctx context.Context, c *Client, name string, execute func() (Reply, *http.Response, error),
) (reply Reply, err error) {
	err = c.keys.pass(ctx, func() (err error) {
		var response *http.Response
		reply, response, err = execute()
		if response == nil {
			return err
		}
		defer response.Body.Close()
		failure, ok := errors.AsType[osc.GenericOpenAPIError](err)
		if ok && response.StatusCode >= http.StatusMultipleChoices {
			return newRefusal(response.StatusCode, failure.Body())
		}
		return err
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return reply, err
}

// keyGate has bad keys tried once only, since four tries lock the account:
// calls go one at a time until the cloud has accepted the keys, and none goes
// once it has refused them.
type keyGate struct {
	first    *semaphore.Weighted
	accepted atomic.Bool
	refused  atomic.Pointer[error]
}

func (g *keyGate) pass(ctx context.Context, send func() error) error {
	if !g.accepted.Load() {
		if err := g.first.Acquire(ctx, 1); err != nil {
			return err
		}
		if g.accepted.Load() {
			g.first.Release(1)
		} else {
			defer g.first.Release(1)
		}
	}
	if refused := g.refused.Load(); refused != nil {
		return *refused
	}
	err := send()
	if r, ok := errors.AsType[*refusal](err); ok && r.badKeys() {
		err = fmt.Errorf(
			"%w; check the access key, the secret key, the region and the clock. They are not tried again, "+
				"since four tries lock the account", err)
		g.refused.Store(&err)
	} else if err == nil {
		g.accepted.Store(true)
	}
	return err
}
