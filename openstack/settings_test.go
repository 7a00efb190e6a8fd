package openstack

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

type pairs = map[string]string

// TestSettingsReachTheCloud logs in at a simulator that demands a client certificate.
func TestSettingsReachTheCloud(t *testing.T) {
	cloud := stacksim.New(stacksim.Options{Regions: []string{stacksim.Region, "RegionTwo"}})
	server := httptest.NewUnstartedServer(cloud)
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	const secret = stacksim.Password
	clouds := fmt.Sprintf("clouds:\n  lab:\n    region_name: RegionTwo\n    auth:\n      auth_url: %s/identity\n      username: lab\n      project_name: other\n", server.URL)
	secure := "clouds:\n  lab:\n    auth:\n      password: " + secret + "\n"
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	fromFile := pairs{"OS_CLOUD": "lab", "OS_REGION_NAME": "", "OS_PASSWORD": "stale"}
	regions := strings.Replace(clouds, "    region_name: RegionTwo\n", `    regions:
      - name: RegionOne
        values: {auth: {project_name: lab}}
      - RegionTwo
`, 1)
	regionalSecret := "clouds: {lab: {regions: [{name: RegionOne, values: {auth: {password: " + secret + "}}}]}}"
	profile := strings.Replace(regions, "clouds:\n  lab:", "public-clouds:\n  vendor:", 1)
	inRegion := func(name string) pairs { return pairs{"OS_CLOUD": "lab", "OS_REGION_NAME": name} }
	const home, away = "/compute/v2.1 " + stacksim.ProjectID, "/RegionTwo/compute/v2.1 " + stacksim.OtherProjectID

	for name, c := range map[string]struct {
		env, files pairs
		block      map[string]cty.Value
		want       string
	}{
		"variables alone":         {want: home},
		"arguments win":           {block: map[string]cty.Value{"tenant_name": cty.StringVal("other"), "region": cty.StringVal("RegionTwo")}, want: away},
		"the default domain":      {env: pairs{"OS_USER_DOMAIN_NAME": "", "OS_PROJECT_DOMAIN_NAME": ""}, want: home},
		"ids beside names":        {env: pairs{"OS_USER_ID": stacksim.UserID, "OS_PROJECT_ID": stacksim.ProjectID, "OS_PROJECT_DOMAIN_ID": "default"}, want: home},
		"a token":                 {env: pairs{"OS_TOKEN": cloud.Token(), "OS_PASSWORD": "", "OS_PROJECT_NAME": ""}, want: home},
		"a token, scoped anew":    {env: pairs{"OS_AUTH_TOKEN": cloud.Token(), "OS_PASSWORD": "", "OS_PROJECT_NAME": "other", "OS_REGION_NAME": "RegionTwo"}, want: away},
		"a credential by id":      {env: pairs{"OS_PASSWORD": "", "OS_APPLICATION_CREDENTIAL_ID": stacksim.CredentialID, "OS_APPLICATION_CREDENTIAL_SECRET": stacksim.CredentialSecret}, want: home},
		"a credential by name":    {env: pairs{"OS_PASSWORD": "", "OS_APPLICATION_CREDENTIAL_NAME": stacksim.CredentialName, "OS_APPLICATION_CREDENTIAL_SECRET": stacksim.CredentialSecret}, want: home},
		"clouds and secure.yaml":  {env: fromFile, files: pairs{"clouds.yaml": clouds, "secure.yaml": secure}, want: away},
		"files saved on Windows":  {env: fromFile, files: pairs{"clouds.yaml": windows(clouds), "secure.yaml": windows(secure), "ca.pem": windows(cert)}, want: away},
		"a password beside them":  {env: pairs{"OS_CLOUD": "lab", "OS_REGION_NAME": ""}, files: pairs{"clouds.yaml": clouds}, want: away},
		"an override":             {block: map[string]cty.Value{"endpoint_overrides": cty.MapVal(map[string]cty.Value{"compute": cty.StringVal(server.URL + "/RegionTwo/compute/")})}, want: "/RegionTwo" + home},
		"insecure":                {env: pairs{"OS_CACERT": "", "OS_INSECURE": "true"}, want: home},
		"an unknown authority":    {env: pairs{"OS_CACERT": ""}, want: "unknown authority"},
		"a wrong password":        {env: pairs{"OS_PASSWORD": secret + "x"}, want: "Keystone answered 401"},
		"no such endpoint":        {env: pairs{"OS_ENDPOINT_TYPE": "internalURL"}, want: "no internal endpoint of type compute"},
		"no project":              {env: pairs{"OS_PROJECT_NAME": ""}, want: "set tenant_name"},
		"nothing":                 {env: pairs{"OS_AUTH_URL": ""}, want: "set auth_url"},
		"half a certificate":      {env: pairs{"OS_KEY": ""}, want: "needs both cert and key"},
		"an openrc with CRLF":     {env: pairs{"OS_PASSWORD": secret + "\r"}, want: "OS_PASSWORD) ends in a carriage return"},
		"a cloud without auth":    {env: pairs{"OS_CLOUD": "lab"}, files: pairs{"clouds.yaml": "clouds:\n  lab:\n    region_name: x\n"}, want: home},
		"an empty entry":          {env: pairs{"OS_CLOUD": "lab"}, files: pairs{"clouds.yaml": "clouds:\n  lab:\n"}, want: home},
		"a region's values":       {env: inRegion("RegionOne"), files: pairs{"clouds.yaml": regions}, want: home},
		"a region without values": {env: inRegion("RegionTwo"), files: pairs{"clouds.yaml": regions}, want: away},
		"the first region":        {env: inRegion(""), files: pairs{"clouds.yaml": regions}, want: home},
		"the file's own region":   {env: inRegion(""), files: pairs{"clouds.yaml": regions + "    region_name: RegionTwo\n"}, want: away},
		"a region's secret":       {env: fromFile, files: pairs{"clouds.yaml": regions, "secure.yaml": regionalSecret}, want: home},
		"a profile's regions":     {env: inRegion(""), files: pairs{"clouds.yaml": "clouds: {lab: {profile: vendor}}", "clouds-public.yml": profile}, want: home},
		"an unknown profile":      {env: pairs{"OS_CLOUD": "lab", "OS_AUTH_URL": ""}, files: pairs{"clouds.yaml": "clouds: {lab: {profile: vendor}}"}, want: `its profile "vendor"`},
		"names that end in yml":   {env: fromFile, files: pairs{"clouds.yml": clouds, "secure.yml": secure}, want: away},
		"JSON":                    {env: inRegion("RegionTwo"), files: pairs{"clouds.json": "{\n\t\"clouds\": {\"lab\": {\"auth\": {\"project_name\": \"other\"}}}\n}"}, want: away},
		"a secure file by name":   {env: pairs{"OS_CLOUD": "lab", "OS_REGION_NAME": "", "OS_PASSWORD": "", "OS_CLIENT_SECURE_FILE": "s"}, files: pairs{"clouds.yaml": clouds, "s": secure}, want: away},
		"only in secure.yaml":     {env: inRegion(""), files: pairs{"clouds.yaml": "", "secure.yaml": clouds}, want: away},
		"a token over a password": {env: pairs{"OS_CLOUD": "lab", "OS_REGION_NAME": "", "OS_TOKEN": cloud.Token()}, files: pairs{"clouds.yaml": clouds + "      password: stale\n"}, want: away},
		"a tab":                   {env: fromFile, files: pairs{"clouds.yaml": clouds, "secure.yaml": strings.ReplaceAll(secure, "      ", "\t")}, want: "line 4: found character that cannot start any token; look for a tab"},
		"an empty clouds.yaml":    {env: fromFile, files: pairs{"clouds.yaml": ""}, want: "clouds.yaml does not have it, and its clouds are []"},
		"another cloud's name":    {env: pairs{"OS_CLOUD": "Lab"}, files: pairs{"clouds.yaml": clouds}, want: `its clouds are ["lab"]`},
		"no clouds.yaml":          {env: pairs{"OS_CLOUD": "lab", "OS_CLIENT_CONFIG_FILE": "nowhere.yaml"}, want: "there is no file at nowhere.yaml"},
		"a secret where none fit": {env: fromFile, files: pairs{"clouds.yaml": "clouds:\n  lab:\n    auth: " + secret + "\n"}, want: "line 3: cannot unmarshal !!str (hidden)"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, entry := range os.Environ() {
				if variable, _, _ := strings.Cut(entry, "="); strings.HasPrefix(variable, "OS_") {
					t.Setenv(variable, "")
				}
			}
			dir := t.TempDir()
			t.Chdir(dir)
			for _, env := range []pairs{cloud.Env(server.URL), {"HOME": dir, "XDG_CONFIG_HOME": dir, "OS_CACERT": "ca.pem", "OS_CERT": cert, "OS_KEY": key}, c.env} {
				for variable, value := range env {
					t.Setenv(variable, value)
				}
			}
			for _, files := range []pairs{{"ca.pem": cert, "secure.json": "{}"}, c.files} {
				for file, contents := range files {
					if err := os.WriteFile(file, []byte(contents), 0o600); err != nil {
						t.Fatal(err)
					}
				}
			}
			block := map[string]cty.Value{}
			for argument, kind := range settingsSchema().CoreConfigSchema().ImpliedType().AttributeTypes() {
				block[argument] = cty.NullVal(kind)
			}
			var url, project string
			config, err := configure(attr.ObjectOf(cty.ObjectVal(block)).WithAll(c.block))
			if err == nil {
				url, project, err = api.NewSession(config).In("").Where(t.Context(), api.Nova)
			}
			if err == nil && url+" "+project != server.URL+c.want || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secret[:7])) {
				t.Errorf("got %s %s, %v; want %s", url, project, err, c.want)
			}
		})
	}
}
