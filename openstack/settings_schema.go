package openstack

import (
	"errors"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
)

func settingsSchema() *schema.Resource {
	return &schema.Resource{Description: "How to reach OpenStack. An argument that is not set comes from the variable named with it.", Schema: attributes{
		"cloud":    str("An entry of `clouds.yaml`, whose credentials take precedence over those given here (`OS_CLOUD`).", optional),
		"auth_url": str("The URL of Keystone's v3 API (`OS_AUTH_URL`).", optional),
		"region":   str("The region for resources that name none (`OS_REGION_NAME`).", optional),

		"user_name":        str("The user to log in as (`OS_USERNAME`).", optional),
		"user_id":          str("The user's id, in place of the name and domain (`OS_USER_ID`).", optional),
		"password":         str("The user's password (`OS_PASSWORD`).", optional, sensitive),
		"token":            str("A token to use in place of a password (`OS_TOKEN`, `OS_AUTH_TOKEN`).", optional, sensitive),
		"user_domain_name": str("The name of the user's domain (`OS_USER_DOMAIN_NAME`).", optional),
		"user_domain_id":   str("The id of the user's domain (`OS_USER_DOMAIN_ID`).", optional),

		"application_credential_id":     str("The id of an application credential to log in with (`OS_APPLICATION_CREDENTIAL_ID`).", optional),
		"application_credential_name":   str("The name of one of the user's application credentials (`OS_APPLICATION_CREDENTIAL_NAME`).", optional),
		"application_credential_secret": str("The application credential's secret (`OS_APPLICATION_CREDENTIAL_SECRET`).", optional, sensitive),

		"tenant_name":         str("The name of the project to work in (`OS_TENANT_NAME`, `OS_PROJECT_NAME`).", optional),
		"tenant_id":           str("The project's id, in place of the name and domain (`OS_TENANT_ID`, `OS_PROJECT_ID`).", optional),
		"project_domain_name": str("The name of the project's domain (`OS_PROJECT_DOMAIN_NAME`).", optional),
		"project_domain_id":   str("The id of the project's domain (`OS_PROJECT_DOMAIN_ID`).", optional),
		"domain_name":         str("The name of the domain of both user and project, and the scope if there is no project (`OS_DOMAIN_NAME`).", optional),
		"domain_id":           str("The same as `domain_name`, by id (`OS_DOMAIN_ID`).", optional),
		"default_domain":      str("The id of the domain to assume where none is given; the default is `default` (`OS_DEFAULT_DOMAIN`).", optional),
		"system_scope":        flag("Whether to ask for a token scoped to the system (`OS_SYSTEM_SCOPE`).", optional),
		"allow_reauth":        flag("Whether to log in again when the token expires; the default is `true` (`OS_ALLOW_REAUTH`).", optional),

		"cacert_file": str("The authorities to trust, as a PEM file's path or contents (`OS_CACERT`).", optional),
		"cert":        str("A client certificate, as a PEM file's path or contents (`OS_CERT`).", optional),
		"key":         str("The client certificate's key, as a PEM file's path or contents (`OS_KEY`).", optional, sensitive),
		"insecure":    flag("Whether to accept any server certificate (`OS_INSECURE`).", optional),

		"endpoint_type": str("Which of the catalog's endpoints to use: `public` (the default), `internal` or `admin` (`OS_ENDPOINT_TYPE`).", optional),
		"endpoint_overrides": attribute(schema.TypeMap,
			"For `compute`, `volumev3`, `network` or `image`, a URL or another catalog type to use in its place.", optional),
		"max_retries": attribute(schema.TypeInt, "How often to repeat a request that is throttled, or that failed and is safe to repeat; 0 means the default, 8.",
			optional, checked(validation.IntAtLeast(0))),
		"disable_no_cache_header": flag("Whether to leave `Cache-Control: no-cache` out of requests.", optional),
		"enable_logging":          flag("Whether to log each call's path, microversion, status and request id at level INFO; bodies are never logged.", optional),

		"delayed_auth": flag("Only `true` has meaning, since the login always waits for the cloud's first use.", optional,
			checked(func(value any, _ string) (warnings []string, _ []error) {
				if value == false {
					warnings = append(warnings, "delayed_auth = false has no effect: this provider logs in to a cloud on its first use")
				}
				return warnings, nil
			})),
		"swauth": flag("Must be `false`, since Swift's own login reaches none of these services.", optional,
			checked(func(value any, _ string) (_ []string, errs []error) {
				if value == true {
					errs = append(errs, errors.New("swauth logs in to Swift alone, and servers and volumes need Keystone"))
				}
				return nil, errs
			})),
	}}
}
