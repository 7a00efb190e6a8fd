package openstack_test

import (
	"context"
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
)

type object = map[string]any

// call makes a request outside Terraform, at a path below a service's URL in the catalog.
func call(e *acctest.Env, service, method, path string, body any) (reply acctest.Value) {
	e.Helper()
	ctx := context.Background() // the test's has ended by the time of a clean-up
	client, err := openstack.AuthenticatedClient(ctx, gophercloud.AuthOptions{
		IdentityEndpoint: e.Env["OS_AUTH_URL"], Username: e.Env["OS_USERNAME"], Password: e.Env["OS_PASSWORD"],
		TenantName: e.Env["OS_PROJECT_NAME"], DomainName: e.Env["OS_USER_DOMAIN_NAME"],
	})
	e.Must(err)
	base, err := client.EndpointLocator(gophercloud.EndpointOpts{Type: service, Region: e.Env["OS_REGION_NAME"], Availability: gophercloud.AvailabilityPublic})
	e.Must(err)
	options := &gophercloud.RequestOpts{JSONBody: body, OkCodes: []int{200, 201, 202, 204}}
	if method != http.MethodDelete {
		options.JSONResponse = &reply.Raw
	}
	response, err := client.Request(ctx, method, strings.TrimSuffix(base, "/")+"/"+path, options)
	e.Must(err)
	e.Must(response.Body.Close())
	return reply
}

// newPort makes a port on the private network, for the length of the test.
func newPort(e *acctest.Env, groups ...string) string {
	network := call(e, "network", "GET", "v2.0/networks?name=private", nil).Get("networks.0.id").String()
	port := call(e, "network", "POST", "v2.0/ports", object{"port": object{"network_id": network, "security_groups": append([]string{}, groups...)}}).Get("port.id").String()
	e.Cleanup(func() { call(e, "network", "DELETE", "v2.0/ports/"+port, nil) })
	return port
}
