package outscale

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

func settingsSchema() *schema.Resource {
	older := deprecated("Set this in the api block instead.")
	return &schema.Resource{
		Description: "How to reach Outscale: each setting comes from this block, or else the profile file, or else the environment.",
		Schema: attributes{
			"access_key_id": optional(text, "The access key (`OSC_ACCESS_KEY`).", secret),
			"secret_key_id": optional(text, "The secret key (`OSC_SECRET_KEY`).", secret),
			"region":        optional(text, "The region, `eu-west-2` by default (`OSC_REGION`)."),
			"config_file":   optional(text, "The profile file, `~/.osc/config.json` by default (`OSC_CONFIG_FILE`)."),
			"profile":       optional(text, "The profile to use, by default the one marked or named `default` (`OSC_PROFILE`)."),
			"api": optional(list, "Settings of the API's endpoint, which take precedence over those outside this block.", single, of(attributes{
				"endpoint":       optional(text, "The API's URL, with `/api/v1` (`OSC_ENDPOINT_API`)."),
				"region":         optional(text, "The region."),
				"x509_cert_path": optional(text, "The file of a client certificate, in PEM (`OSC_X509_CLIENT_CERT`)."),
				"x509_key_path":  optional(text, "The file of that certificate's key, in PEM (`OSC_X509_CLIENT_KEY`)."),
				"insecure":       optional(boolean, "Whether to accept any server certificate (`OSC_TLS_SKIP_VERIFY`)."),
			})),
			"endpoints": optional(set, "The older place for the endpoint.", older, of(attributes{
				"api": optional(text, "The same as `api.endpoint`."),
			})),
			"x509_cert_path": optional(text, "The same as `api.x509_cert_path`.", older),
			"x509_key_path":  optional(text, "The same as `api.x509_key_path`.", older),
			"insecure":       optional(boolean, "The same as `api.insecure`.", older),
		},
	}
}

func profileOf(settings lifecycle.Settings) (api.Profile, error) {
	inner := settings.Block("api")
	either := func(name string) string { return cmp.Or(inner.String(name), settings.String(name)) }
	profile := api.Profile{
		AccessKey: settings.String("access_key_id"), SecretKey: settings.String("secret_key_id"), Region: either("region"),
		CertPath: either("x509_cert_path"), KeyPath: either("x509_key_path"),
		Insecure: inner.IsTrue("insecure") || settings.IsTrue("insecure"),
	}
	profile.Endpoints.API = inner.String("endpoint")
	for _, endpoints := range settings.Blocks("endpoints") {
		profile.Endpoints.API = cmp.Or(profile.Endpoints.API, endpoints.String("api"))
	}
	return profile.Resolve(settings.String("config_file"), settings.String("profile"))
}

func connect(settings lifecycle.Settings) (*api.Client, error) {
	profile, err := profileOf(settings)
	if err != nil {
		return nil, err
	}
	return api.New(profile)
}
