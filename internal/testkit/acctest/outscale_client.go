package acctest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go/aws/credentials"  //nolint:staticcheck // the signer that the Outscale SDK uses
	v4 "github.com/aws/aws-sdk-go/aws/signer/v4" //nolint:staticcheck // the signer that the Outscale SDK uses
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// outscaleClient calls the account that OSC_* names. It shares no Outscale code with the provider's client.
type outscaleClient struct {
	http             *http.Client
	endpoint, region string
}

func newOutscaleClient() outscaleClient {
	region := os.Getenv("OSC_REGION")
	signer := v4.NewSigner(credentials.NewStaticCredentials(os.Getenv("OSC_ACCESS_KEY"), os.Getenv("OSC_SECRET_KEY"), ""))
	sign := func(request *http.Request) error {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return err
		}
		_, err = signer.Sign(request, bytes.NewReader(body), "oapi", region, time.Now())
		return err
	}
	return outscaleClient{
		http:     httpclient.New(httpclient.Options{Sign: sign, ThrottledPause: time.Second}),
		endpoint: cmp.Or(os.Getenv("OSC_ENDPOINT_API"), "https://api."+region+".outscale.com/api/v1"),
		region:   region,
	}
}

// call decodes the cloud's answer into reply, unless that is nil.
func (c outscaleClient) call(name string, request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	// Not the test's context, which has ended by the time of the clean-up.
	ctx := context.Background()
	if strings.HasPrefix(name, "Read") {
		ctx = httpclient.Repeatable(ctx)
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint+"/"+name, bytes.NewReader(body))
	if err != nil {
		return err
	}
	post.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(post)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s: %s: %s", name, response.Status, answer)
	case reply == nil:
		return nil
	}
	return json.Unmarshal(answer, reply)
}

func (c outscaleClient) vms(filters osc.FiltersVm) ([]osc.Vm, error) {
	var reply osc.ReadVmsResponse
	err := c.call("ReadVms", osc.ReadVmsRequest{Filters: &filters}, &reply)
	return reply.GetVms(), err
}

func (c outscaleClient) volumes(filters osc.FiltersVolume) ([]osc.Volume, error) {
	var reply osc.ReadVolumesResponse
	err := c.call("ReadVolumes", osc.ReadVolumesRequest{Filters: &filters}, &reply)
	return reply.GetVolumes(), err
}

func (c outscaleClient) tag(id, key, value string) error {
	request := osc.CreateTagsRequest{ResourceIds: []string{id}, Tags: []osc.ResourceTag{{Key: key, Value: value}}}
	return c.call("CreateTags", request, nil)
}

func (c outscaleClient) until(what string, check func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	defer cancel()
	return wait.Until(ctx, what, func(context.Context) (bool, string, error) {
		done, err := check()
		return done, "not yet", err
	})
}

// untilVolume waits for a volume to be ready. One that is not listed is the zero value.
func (c outscaleClient) untilVolume(id string, ready func(osc.Volume) bool) error {
	return c.until("the volume "+id, func() (bool, error) {
		volumes, err := c.volumes(osc.FiltersVolume{VolumeIds: &[]string{id}})
		if len(volumes) == 0 {
			return ready(osc.Volume{}), err
		}
		return ready(volumes[0]), err
	})
}

func tagValue(tags []osc.ResourceTag, key string) string {
	for _, tag := range tags {
		if tag.Key == key {
			return tag.Value
		}
	}
	return ""
}

// linkOf returns a volume's link, which is the zero value if no VM holds it.
func linkOf(volume osc.Volume) osc.LinkedVolume {
	for _, link := range volume.GetLinkedVolumes() {
		if link.GetState() != "detached" {
			return link
		}
	}
	return osc.LinkedVolume{}
}

func isAvailable(volume osc.Volume) bool { return volume.GetState() == "available" }
