// Package api is a thin client for oned's XML-RPC API. It owns the transport,
// the template syntax and the documents that oned returns, and knows nothing of
// Terraform. It waits for nothing: a write that returns nil has only been accepted.
package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/kolo/xmlrpc"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
)

// oned serves 15 connections at once, and has other clients.
const concurrency = 10

// Config says where oned is and who calls it.
type Config struct {
	Endpoint, Username, Password string
	// Insecure turns off the verification of TLS certificates.
	Insecure bool
}

// Client calls one oned as one user. It is safe for concurrent use.
type Client struct {
	config Config
	shown  string
	http   *http.Client
	shared sharedReads
}

// New returns a client. It sends no request.
func New(config Config) (*Client, error) {
	address, err := url.Parse(config.Endpoint)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		// The text is not repeated, since a URL can hold a password.
		return nil, errors.New("the endpoint is not a URL such as https://one.example.com/RPC2")
	}
	shown := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
	return &Client{config: config, shown: shown.String(), http: httpclient.New(httpclient.Options{
		TLS:         &tls.Config{InsecureSkipVerify: config.Insecure},
		Concurrency: concurrency,
		WellFormed: func(_ *http.Response, body []byte) bool {
			return bytes.HasSuffix(bytes.TrimSpace(body), []byte("</methodResponse>"))
		},
	})}, nil
}

// Endpoint returns the endpoint without any credentials that it holds.
func (c *Client) Endpoint() string { return c.shown }

// Username returns the name of the caller.
func (c *Client) Username() string { return c.config.Username }

func (c *Client) call(ctx context.Context, method string, args ...any) (any, error) {
	value, err := c.post(ctx, method, args)
	if err != nil {
		return nil, redact(err, c.config.Password)
	}
	return value, nil
}

func (c *Client) post(ctx context.Context, method string, args []any) (any, error) {
	session := c.config.Username + ":" + c.config.Password
	request, err := xmlrpc.NewRequest(c.config.Endpoint, method, append([]any{session}, args...))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	reply, err := c.http.Do(request.WithContext(ctx))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		hint := ""
		if reply.StatusCode == http.StatusNotFound && !strings.HasSuffix(c.shown, "/RPC2") {
			hint = "; oned's endpoint usually ends in /RPC2"
		}
		return nil, fmt.Errorf("%s: %s answered %s%s", method, c.shown, reply.Status, hint)
	}
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return parseReply(method, body)
}

// parseReply opens oned's envelope: [true, value, 0] or [false, message, code, ...].
func parseReply(method string, body []byte) (any, error) {
	if err := xmlrpc.Response(body).Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	var envelope []any
	if err := xmlrpc.Response(body).Unmarshal(&envelope); err != nil || len(envelope) < 3 {
		return nil, unreadable(method)
	}
	succeeded, isBool := envelope[0].(bool)
	message, isText := envelope[1].(string)
	code, isCode := envelope[2].(int64)
	switch {
	case succeeded:
		return envelope[1], nil
	case isBool && isText && isCode:
		return nil, &Error{Code: int(code), Message: withoutContext(message)}
	default:
		return nil, unreadable(method)
	}
}

func unreadable(method string) error {
	return fmt.Errorf("%s: the reply is not one of oned's (%w)", method, httpclient.ErrOutcomeUnknown)
}

// write makes a call that is not safe to repeat; see [httpclient.Write].
func (c *Client) write(ctx context.Context, method string, args ...any) error {
	c.noteWrite()
	_, err := c.call(ctx, method, args...)
	return err
}

// set makes a call that is harmless to repeat.
func (c *Client) set(ctx context.Context, method string, args ...any) error {
	return c.write(httpclient.Repeatable(ctx), method, args...)
}

// create makes a call that returns a new object's id. It is not safe to repeat.
func (c *Client) create(ctx context.Context, method string, args ...any) (int, error) {
	c.noteWrite()
	value, err := c.call(ctx, method, args...)
	if err != nil {
		return 0, err
	}
	id, ok := value.(int64)
	if !ok || id < 0 {
		return 0, unreadable(method)
	}
	return int(id), nil
}

// read makes a call that returns a document.
func read[T any](ctx context.Context, c *Client, method string, args ...any) (*T, error) {
	value, err := c.call(httpclient.Repeatable(ctx), method, args...)
	if err != nil {
		return nil, err
	}
	text, _ := value.(string) // any other type fails as an empty document
	var document T
	if err := xml.Unmarshal([]byte(text), &document); err != nil {
		return nil, fmt.Errorf("%s: cannot read oned's document: %w", method, err)
	}
	return &document, nil
}

// Version returns the numbers in oned's version. It asks once.
func (c *Client) Version(ctx context.Context) ([]int, error) {
	return c.shared.version.Get(ctx, struct{}{}, func() (numbers []int, err error) {
		value, err := c.call(httpclient.Repeatable(ctx), "one.system.version")
		text, _ := value.(string) // any other type counts as an old version
		for part := range strings.SplitSeq(text, ".") {
			numbers = append(numbers, number(part))
		}
		return numbers, err
	})
}
