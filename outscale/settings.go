package outscale

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

func settingsSchema() *schema.Resource {
	older := attr.Deprecated("Set this in the api block instead.")
	return &schema.Resource{
		Description: "How to reach Outscale: each setting comes from this block, or else the profile file, " +
			"or else the environment.",
		Schema: attributes{
			"access_key_id": attr.String("The access key (`OSC_ACCESS_KEY`).", attr.Optional, attr.Sensitive),
			"secret_key_id": attr.String("The secret key (`OSC_SECRET_KEY`).", attr.Optional, attr.Sensitive),
			"region":        attr.String("The region, `eu-west-2` by default (`OSC_REGION`).", attr.Optional),
			"config_file": attr.String("The profile file, `~/.osc/config.json` by default (`OSC_CONFIG_FILE`).",
				attr.Optional),
			"profile": attr.String(
				"The profile to use, by default the one marked or named `default` (`OSC_PROFILE`).", attr.Optional),
			"max_requests_per_second": attr.Int("The most requests to send in a second. "+
				"With or without it, the provider keeps to 5 for a minute after the cloud throttles one.",
				attr.Optional, attr.Between(1, 1000)),
			"api": attr.Blocks(schema.TypeList,
				"Settings of the API's endpoint, which take precedence over those outside this block.", attributes{
					"endpoint": attr.String("The API's URL, with `/api/v1` (`OSC_ENDPOINT_API`).", attr.Optional),
					"region":   attr.String("The region.", attr.Optional),
					"x509_cert_path": attr.String("The file of a client certificate, in PEM (`OSC_X509_CLIENT_CERT`).",
						attr.Optional),
					"x509_key_path": attr.String("The file of that certificate's key, in PEM (`OSC_X509_CLIENT_KEY`).",
						attr.Optional),
					"insecure": attr.Bool("Whether to accept any server certificate (`OSC_TLS_SKIP_VERIFY`).",
						attr.Optional),
				}, attr.Optional, attr.Single),
			"endpoints": attr.Blocks(schema.TypeSet, "The older place for the endpoint.", attributes{
				"api": attr.String("The same as `api.endpoint`.", attr.Optional),
			}, attr.Optional, older),
			"x509_cert_path": attr.String("The same as `api.x509_cert_path`.", attr.Optional, older),
			"x509_key_path":  attr.String("The same as `api.x509_key_path`.", attr.Optional, older),
			"insecure":       attr.Bool("The same as `api.insecure`.", attr.Optional, older),
		},
	}
}

func profileOf(settings attr.Object) (api.Profile, error) {
	inner := settings.Block("api")
	either := func(name string) string { return cmp.Or(inner.String(name), settings.String(name)) }
	profile := api.Profile{
		Profile: osc.Profile{
			AccessKey:      settings.String("access_key_id"),
			SecretKey:      settings.String("secret_key_id"),
			Region:         either("region"),
			X509ClientCert: either("x509_cert_path"),
			X509ClientKey:  either("x509_key_path"),
		},
		Insecure:          inner.Bool("insecure") || settings.Bool("insecure"),
		RequestsPerSecond: settings.Int("max_requests_per_second"),
	}
	profile.Endpoints.API = inner.String("endpoint")
	for _, endpoints := range settings.Blocks("endpoints") {
		profile.Endpoints.API = cmp.Or(profile.Endpoints.API, endpoints.String("api"))
	}
	return profile.Resolve(settings.String("config_file"), settings.String("profile"))
}

func connect(settings attr.Object) (*api.Client, error) {
	profile, err := profileOf(settings)
	if err != nil {
		return nil, err
	}
	return api.New(profile)
}
