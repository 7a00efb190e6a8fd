package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// settings reads arguments and their variables, and gathers what is wrong with them.
type settings struct {
	attr.Object
	errs []error
}

// line reads a one-line setting, whose variable is OS_ and its name unless others are given.
func (s *settings) line(name string, variables ...string) string {
	if len(variables) == 0 {
		variables = []string{"OS_" + strings.ToUpper(name)}
	}
	value := s.StringOrEnv(name, variables...)
	if strings.HasSuffix(value, "\r") {
		s.errs = append(s.errs, fmt.Errorf(
			"%s (%s) ends in a carriage return; save the file that sets it with Unix line endings", name, variables[0]))
	}
	return value
}

func (s *settings) flag(name string, fallback bool, variables ...string) bool {
	value, err := s.BoolOrEnv(name, fallback, variables...)
	s.errs = append(s.errs, err)
	return value
}

func configure(block attr.Object) (api.Config, error) {
	s := &settings{Object: block}
	var config api.Config
	file := clouds.Cloud{AuthInfo: &clouds.AuthInfo{}}
	region := s.line("region", "OS_REGION_NAME")
	if name := s.line("cloud"); name != "" {
		var err error
		file, err = readCloud(name, region)
		if err != nil {
			return config,
				errors.Join(append(s.errs, fmt.Errorf("reading the cloud %q from clouds.yaml: %w", name, err))...)
		}
	}
	if profile := cmp.Or(file.Profile, file.Cloud); profile != "" && file.AuthInfo.AuthURL+s.line("auth_url") == "" {
		return config,
			fmt.Errorf("the cloud has no auth_url, and no clouds-public.yaml gives one for its profile %q", profile)
	}
	config.Auth = s.credentials(*file.AuthInfo)
	config.Auth.AllowReauth = s.flag("allow_reauth", true, "OS_ALLOW_REAUTH")
	config.TLS = s.tls(file)
	config.Region = cmp.Or(region, file.RegionName)
	config.Overrides, config.Retries = s.Map("endpoint_overrides"), s.Int("max_retries")
	config.AllowCaching = s.flag("disable_no_cache_header", false)
	if s.flag("enable_logging", false) {
		config.Log = func(ctx context.Context, fields map[string]any) { tflog.Info(ctx, "OpenStack call", fields) }
	}
	switch face := strings.TrimSuffix(cmp.Or(s.line("endpoint_type"), file.EndpointType), "URL"); face {
	case "":
	case "public", "internal", "admin":
		config.Interface = gophercloud.Availability(face)
	default:
		s.errs = append(s.errs, fmt.Errorf("endpoint_type must be public, internal or admin, and is %q", face))
	}
	return config, errors.Join(s.errs...)
}

// domain is given by id or by name.
type domain struct{ id, name string }

// firstDomain returns the first that is given, in the one form that Keystone takes.
func firstDomain(domains ...domain) domain {
	first := cmp.Or(domains...)
	if first.id != "" {
		first.name = ""
	}
	return first
}

func (s *settings) domain(prefix string) domain {
	return domain{s.line(prefix + "domain_id"), s.line(prefix + "domain_name")}
}

// credentials fills in what clouds.yaml leaves out, and keeps only what one way
// of logging in needs: Keystone refuses a mixture, and shells are full of them.
func (s *settings) credentials(file clouds.AuthInfo) gophercloud.AuthOptions {
	auth := gophercloud.AuthOptions{IdentityEndpoint: cmp.Or(file.AuthURL, s.line("auth_url"))}
	if auth.IdentityEndpoint == "" {
		s.errs = append(s.errs, errors.New("set auth_url (OS_AUTH_URL) or cloud (OS_CLOUD)"))
		return auth
	}
	address, err := url.Parse(auth.IdentityEndpoint)
	if err != nil || address.Host == "" || address.User != nil ||
		address.Scheme != "http" && address.Scheme != "https" {
		s.errs = append(s.errs, errors.New("auth_url must be an http or https URL without a user in it, "+
			"such as https://keystone.example.com:5000/v3"))
	}

	proof := file
	// A token is how a user with a second factor gets past the file's password.
	if file.Token == "" {
		proof.Token = s.line("token", "OS_TOKEN", "OS_AUTH_TOKEN")
	}
	if file.Password == "" && file.Token == "" && file.ApplicationCredentialID == "" &&
		file.ApplicationCredentialName == "" {
		proof.Password = s.line("password")
		proof.ApplicationCredentialID, proof.ApplicationCredentialName = s.line("application_credential_id"),
			s.line("application_credential_name")
	}
	whole := firstDomain(domain{file.DomainID, file.DomainName}, s.domain(""))
	fallback := firstDomain(whole, domain{id: cmp.Or(file.DefaultDomain, s.line("default_domain"), "default")})
	identify := func() {
		auth.UserID, auth.Username = file.UserID, file.Username
		if file.UserID == "" && file.Username == "" {
			auth.UserID, auth.Username = s.line("user_id"), s.line("user_name", "OS_USERNAME")
		}
		switch home := firstDomain(domain{file.UserDomainID, file.UserDomainName}, s.domain("user_"), fallback); {
		case auth.UserID != "":
			auth.Username = ""
		case auth.Username == "":
			s.errs = append(s.errs, errors.New("set user_name (OS_USERNAME) or user_id (OS_USER_ID)"))
		default:
			auth.DomainID, auth.DomainName = home.id, home.name
		}
	}

	switch {
	case proof.ApplicationCredentialID != "" || proof.ApplicationCredentialName != "":
		auth.ApplicationCredentialSecret = cmp.Or(file.ApplicationCredentialSecret,
			s.line("application_credential_secret"))
		if auth.ApplicationCredentialSecret == "" {
			s.errs = append(s.errs, errors.New("set application_credential_secret (OS_APPLICATION_CREDENTIAL_SECRET)"))
		}
		auth.ApplicationCredentialID = proof.ApplicationCredentialID
		if auth.ApplicationCredentialID == "" {
			auth.ApplicationCredentialName = proof.ApplicationCredentialName
			identify()
		}
		return auth // it has its own scope
	case proof.Token != "":
		auth.TokenID = proof.Token
	case proof.Password != "":
		auth.Password = proof.Password
		identify()
	default:
		s.errs = append(s.errs, errors.New("set password (OS_PASSWORD), "+
			"token (OS_TOKEN) or an application credential; with cloud, they may be in clouds.yaml or secure.yaml"))
	}
	auth.Scope = s.scope(file, whole, fallback)
	return auth
}

// scope is the project if one is named, and else the whole domain, if one is.
func (s *settings) scope(file clouds.AuthInfo, whole, fallback domain) *gophercloud.AuthScope {
	id, name := file.ProjectID, file.ProjectName
	if id == "" && name == "" {
		id, name = s.line("tenant_id", "OS_TENANT_ID", "OS_PROJECT_ID"),
			s.line("tenant_name", "OS_TENANT_NAME", "OS_PROJECT_NAME")
	}
	switch {
	case file.TrustID != "":
		return &gophercloud.AuthScope{TrustID: file.TrustID}
	case file.SystemScope != "" || s.flag("system_scope", false, "OS_SYSTEM_SCOPE"):
		return &gophercloud.AuthScope{System: true}
	case id != "":
		return &gophercloud.AuthScope{ProjectID: id}
	case name != "":
		home := firstDomain(domain{file.ProjectDomainID, file.ProjectDomainName}, s.domain("project_"), fallback)
		return &gophercloud.AuthScope{ProjectName: name, DomainID: home.id, DomainName: home.name}
	}
	return &gophercloud.AuthScope{DomainID: whole.id, DomainName: whole.name}
}
