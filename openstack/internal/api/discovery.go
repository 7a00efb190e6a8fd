package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// discover finds the highest microversion of the service at a URL. A proxy may
// hide any of its version documents, so each is tried, and then the service itself.
func (c *Client) discover(ctx context.Context, service *Service, url string, documents ...string) (endpoint, error) {
	if service.header == "" {
		return endpoint{url: url}, nil
	}
	var first error
	for _, document := range documents {
		minor, err := c.documentedVersion(wait.Briefly(ctx), service, document)
		if err == nil {
			return service.at(url, minor)
		}
		if ctx.Err() != nil {
			return endpoint{}, err
		}
		first = cmp.Or(first, err)
	}
	minor, err := c.latestVersion(ctx, service, url)
	if err != nil && ctx.Err() != nil {
		return endpoint{}, fmt.Errorf("asking %s for its microversion: %w", url, err)
	}
	if err != nil {
		return endpoint{}, first // it says more about a wrong URL
	}
	return service.at(url, minor)
}

func (s *Service) at(url string, minor int) (endpoint, error) {
	if minor < s.least {
		return endpoint{}, &TooOld{Feature{s, s.least}, minor}
	}
	return endpoint{url, minor}, nil
}

// minorOf reads one of the service's microversions, such as "2.93".
func (s *Service) minorOf(version string) (minor int, valid bool) {
	text, ours := strings.CutPrefix(version, fmt.Sprintf("%d.", s.major))
	minor, err := strconv.Atoi(text)
	return minor, ours && err == nil
}

func (c *Client) documentedVersion(ctx context.Context, service *Service, document string) (int, error) {
	type version struct{ ID, Version string }
	var reply struct {
		Version  version
		Versions []version
	}
	// gophercloud's utils.GetServiceVersions takes no URL: it derives one from the endpoint.
	_, err := c.callURL(ctx, document, service.base(), func(ctx context.Context, client *serviceClient) error {
		options := rawOptions{JSONResponse: &reply, OkCodes: []int{http.StatusOK, http.StatusMultipleChoices}}
		_, err := sendRaw(ctx, client, http.MethodGet, document, options)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("asking %s for its versions: %w", document, err)
	}
	var offered []string
	for _, v := range append(reply.Versions, reply.Version) {
		if minor, valid := service.minorOf(v.Version); valid {
			return minor, nil
		}
		if v.ID != "" {
			offered = append(offered, v.ID)
		}
	}
	if len(offered) == 0 {
		return 0, fmt.Errorf("%s is not %s: it lists no versions", document, service.name)
	}
	return 0, service.lacks(offered)
}

// latestVersion makes a call at the microversion "latest", for which the reply names the number.
func (c *Client) latestVersion(ctx context.Context, service *Service, url string) (int, error) {
	var header http.Header
	_, err := c.callURL(ctx, url+"/", service.base(), func(ctx context.Context, client *serviceClient) error {
		client.Microversion = "latest"
		client.MoreHeaders = map[string]string{"Cache-Control": "no-cache"}
		var err error
		header, err = sendRaw(ctx, client, http.MethodGet, client.ServiceURL(service.probe)+"?limit=1", rawOptions{})
		return err
	})
	if err != nil {
		return 0, err
	}
	version := strings.TrimPrefix(header.Get("OpenStack-API-Version"), service.header+" ")
	minor, valid := service.minorOf(cmp.Or(version, header.Get("X-OpenStack-Nova-API-Version")))
	if !valid {
		return 0, errors.New("the reply names no microversion")
	}
	return minor, nil
}
