package opennebula

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
)

func TestSettings(t *testing.T) {
	server := httptest.NewUnstartedServer(onesim.New(onesim.Options{}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	for name, c := range map[string]struct {
		variables, block map[string]string
		failure          string
	}{
		"variables alone are enough":    {},
		"the block wins":                {variables: map[string]string{"PASSWORD": "wrong"}, block: map[string]string{"password": onesim.AdminPassword}},
		"TLS is verified by default":    {variables: map[string]string{"INSECURE": ""}, failure: "certificate"},
		"a missing setting is named":    {variables: map[string]string{"USERNAME": ""}, failure: "OPENNEBULA_USERNAME"},
		"a malformed flag is named":     {variables: map[string]string{"INSECURE": "maybe"}, failure: "OPENNEBULA_INSECURE"},
		"a Windows line end is named":   {variables: map[string]string{"PASSWORD": onesim.AdminPassword + "\r"}, failure: "line end"},
		"a byte order mark is named":    {block: map[string]string{"password": "\ufeff" + onesim.AdminPassword}, failure: "byte order mark"},
		"a wrong password is not shown": {variables: map[string]string{"PASSWORD": onesim.AdminPassword + "x"}, failure: "authenticated"},
		"an endpoint must be a URL":     {variables: map[string]string{"ENDPOINT": "u:" + onesim.AdminPassword + "@one"}, failure: "not a URL"},
		"a missing path gets a hint":    {variables: map[string]string{"ENDPOINT": server.URL}, failure: "ends in /RPC2"},
	} {
		t.Run(name, func(t *testing.T) {
			variables := map[string]string{"ENDPOINT": server.URL + "/RPC2", "USERNAME": onesim.AdminName, "PASSWORD": onesim.AdminPassword, "INSECURE": "true"}
			maps.Copy(variables, c.variables)
			for name, value := range variables {
				t.Setenv("OPENNEBULA_"+name, value)
			}
			values := map[string]cty.Value{}
			for name, kind := range settingsSchema().CoreConfigSchema().ImpliedType().AttributeTypes() {
				if values[name] = cty.NullVal(kind); c.block[name] != "" {
					values[name] = cty.StringVal(c.block[name])
				}
			}
			conn, err := connect(attr.ObjectOf(cty.ObjectVal(values)))
			if err == nil {
				_, err = conn.groupID(t.Context(), "users")
			}
			if text := fmt.Sprint(err); (err == nil) != (c.failure == "") || !strings.Contains(text, c.failure) || strings.Contains(text, onesim.AdminPassword) {
				t.Fatalf("got %v, want %q and no password", err, c.failure)
			}
		})
	}
}
