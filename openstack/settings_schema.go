package openstack

import (
	"errors"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

func settingsSchema() *schema.Resource {
	return &schema.Resource{Description: "How to reach OpenStack. " +
		"An argument that is not set comes from the variable named with it.", Schema: attributes{
		"cloud": attr.String("An entry of `clouds.yaml`, whose credentials take precedence over those given "+
			"here, except that a token goes before its password (`OS_CLOUD`).", attr.Optional),
		"auth_url": attr.String("The URL of Keystone's v3 API (`OS_AUTH_URL`).", attr.Optional),
		"region":   attr.String("The region for resources that name none (`OS_REGION_NAME`).", attr.Optional),

		"user_name": attr.String("The user to log in as (`OS_USERNAME`).", attr.Optional),
		"user_id": attr.String("The user's id, in place of the name and domain (`OS_USER_ID`).",
			attr.Optional),
		"password": attr.String("The user's password (`OS_PASSWORD`).", attr.Optional, attr.Sensitive),
		"token": attr.String("A token to use in place of a password (`OS_TOKEN`, `OS_AUTH_TOKEN`).",
			attr.Optional, attr.Sensitive),
		"user_domain_name": attr.String("The name of the user's domain (`OS_USER_DOMAIN_NAME`).", attr.Optional),
		"user_domain_id":   attr.String("The id of the user's domain (`OS_USER_DOMAIN_ID`).", attr.Optional),

		"application_credential_id": attr.String(
			"The id of an application credential to log in with (`OS_APPLICATION_CREDENTIAL_ID`).", attr.Optional),
		"application_credential_name": attr.String(
			"The name of one of the user's application credentials (`OS_APPLICATION_CREDENTIAL_NAME`).", attr.Optional),
		"application_credential_secret": attr.String(
			"The application credential's secret (`OS_APPLICATION_CREDENTIAL_SECRET`).", attr.Optional, attr.Sensitive),

		"tenant_name": attr.String("The name of the project to work in (`OS_TENANT_NAME`, `OS_PROJECT_NAME`).",
			attr.Optional),
		"tenant_id": attr.String(
			"The project's id, in place of the name and domain (`OS_TENANT_ID`, `OS_PROJECT_ID`).", attr.Optional),
		"project_domain_name": attr.String("The name of the project's domain (`OS_PROJECT_DOMAIN_NAME`).",
			attr.Optional),
		"project_domain_id": attr.String("The id of the project's domain (`OS_PROJECT_DOMAIN_ID`).", attr.Optional),
		"domain_name": attr.String("The name of the domain of both user and project, "+
			"and the scope if there is no project (`OS_DOMAIN_NAME`).", attr.Optional),
		"domain_id": attr.String("The same as `domain_name`, by id (`OS_DOMAIN_ID`).", attr.Optional),
		"default_domain": attr.String(
			"The id of the domain to assume where none is given; the default is `default` (`OS_DEFAULT_DOMAIN`).",
			attr.Optional),
		"system_scope": attr.Bool("Whether to ask for a token scoped to the system (`OS_SYSTEM_SCOPE`).",
			attr.Optional),
		"allow_reauth": attr.Bool(
			"Whether to log in again when the token expires; the default is `true` (`OS_ALLOW_REAUTH`).",
			attr.Optional),

		"cacert_file": attr.String("The authorities to trust, as a PEM file's path or contents (`OS_CACERT`).",
			attr.Optional),
		"cert": attr.String("A client certificate, as a PEM file's path or contents (`OS_CERT`).",
			attr.Optional),
		"key": attr.String("The client certificate's key, as a PEM file's path or contents (`OS_KEY`).",
			attr.Optional, attr.Sensitive),
		"insecure": attr.Bool("Whether to accept any server certificate (`OS_INSECURE`).", attr.Optional),

		"endpoint_type": attr.String("Which of the catalog's endpoints to use: `public` (the default), "+
			"`internal` or `admin` (`OS_ENDPOINT_TYPE`).", attr.Optional),
		"endpoint_overrides": attr.Strings(schema.TypeMap,
			"For `compute`, `volumev3`, `network` or `image`, a URL or another catalog type to use in its place.",
			attr.Optional),
		"max_retries": attr.Int("How often to repeat a request that is throttled, "+
			"or that failed and is safe to repeat; 0 means the default, 8.",
			attr.Optional, attr.Validated(validation.IntAtLeast(0))),
		"extend": attr.String("How an attached volume grows: `online` (the default), "+
			"or `offline` for backends that need it detached. "+
			"Offline, the server is stopped and the volume detached meanwhile; a boot volume stays attached.",
			attr.Optional, attr.OneOf("", "online", "offline")),
		"disable_no_cache_header": attr.Bool("Whether to leave `Cache-Control: no-cache` out of requests.",
			attr.Optional),
		"enable_logging": attr.Bool("Whether to log each call's path, microversion, "+
			"status and request id at level INFO; bodies are never logged.", attr.Optional),

		"delayed_auth": attr.Bool("Only `true` has meaning, since the login always waits for the cloud's first use.",
			attr.Optional,
			attr.Validated(func(value any, _ string) (warnings []string, _ []error) {
				if value == false {
					warnings = append(warnings,
						"delayed_auth = false has no effect: this provider logs in to a cloud on its first use")
				}
				return warnings, nil
			})),
		"swauth": attr.Bool("Must be `false`, since Swift's own login reaches none of these services.", attr.Optional,
			attr.Validated(func(value any, _ string) (_ []string, errs []error) {
				if value == true {
					errs = append(errs, errors.New(
						"swauth logs in to Swift alone, and servers and volumes need Keystone"))
				}
				return nil, errs
			})),
	}}
}
