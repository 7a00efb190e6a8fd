package opennebula

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/memo"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func settingsSchema() *schema.Resource {
	return &schema.Resource{
		Description: "How to reach OpenNebula. Environment variables stand in for what it leaves out.",
		Schema: attributes{
			"endpoint": attr.String("The URL of oned's XML-RPC API, such as `https://one.example.com/RPC2`. "+
				"Defaults to `OPENNEBULA_ENDPOINT`.", attr.Optional),
			"username": attr.String("The user to act as. Defaults to `OPENNEBULA_USERNAME`.", attr.Optional),
			"password": attr.String("The user's password or login token. Defaults to `OPENNEBULA_PASSWORD`.",
				attr.Optional, attr.Sensitive),
			"insecure": attr.Bool("Whether to skip the verification of TLS certificates. "+
				"Defaults to `OPENNEBULA_INSECURE`, or else `false`.", attr.Optional),
			"flow_endpoint": attr.String("The URL of OneFlow, which no resource of this provider uses.", attr.Optional,
				attr.Deprecated("No resource of this provider uses OneFlow, so flow_endpoint has no effect here.")),
			"default_tags": attr.Blocks(schema.TypeSet, "Tags for every VM and image.", attributes{
				"tags": textMap("The tags. A resource's own tags, and those of a VM's template, take precedence.",
					api.CheckValue, attr.Optional),
			}, attr.Optional),
		},
	}
}

// connection is one run's access to oned.
type connection struct {
	*api.Client
	defaultTags map[string]string
	groups      memo.Map[string, int]
	osImages    memo.Map[int, bool]
	// turns is held for work on a VM that two resources, or two copies, must not do at once.
	turns memo.Locks
	// answers is for plans and for choosing serials. All else in an apply must see the cloud as it is.
	answers memo.Map[question, answer]
}

func connect(settings attr.Object) (*connection, error) {
	endpoint, endpointErr := requiredSetting(settings, "endpoint", "OPENNEBULA_ENDPOINT")
	username, usernameErr := requiredSetting(settings, "username", "OPENNEBULA_USERNAME")
	password, passwordErr := requiredSetting(settings, "password", "OPENNEBULA_PASSWORD")
	insecure, insecureErr := settings.BoolOrEnv("insecure", false, "OPENNEBULA_INSECURE")
	if err := errors.Join(endpointErr, usernameErr, passwordErr, insecureErr); err != nil {
		return nil, err
	}
	client, err := api.New(api.Config{Endpoint: endpoint, Username: username, Password: password, Insecure: insecure})
	if err != nil {
		return nil, err
	}
	return &connection{Client: client, defaultTags: defaultTags(settings)}, nil
}

func requiredSetting(settings attr.Object, name, variable string) (string, error) {
	value := settings.StringOrEnv(name, variable)
	if value == "" {
		return "", fmt.Errorf("set %s in the provider's opennebula block, or %s", name, variable)
	}
	if strings.ContainsAny(value, "\r\n\ufeff") {
		return "", fmt.Errorf("%s (or %s) holds a line end or a byte order mark; "+
			"if it comes from a file, strip those or save the file as plain UTF-8 with Unix line ends", name, variable)
	}
	return value, nil
}

func defaultTags(settings attr.Object) map[string]string {
	tags := map[string]string{}
	for _, block := range settings.Blocks("default_tags") {
		maps.Copy(tags, block.Map("tags"))
	}
	return tags
}

func origin(_ context.Context, _ *lifecycle.Operation, c *connection) (lifecycle.Origin, error) {
	return lifecycle.Origin{Endpoint: c.Endpoint(), Scope: "user " + c.Username()}, nil
}
