// Package clouds serves all the simulated clouds on loopback.
package clouds

import (
	"net/http/httptest"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

// Served is a simulator that is listening.
type Served struct {
	sim.Cloud
	// Name is the name of the cloud's block in the provider's configuration.
	Name string
	// Variables points a client at it.
	Variables map[string]string
}

// Serve starts each simulator on a free port. stop closes them all.
func Serve() (served []Served, stop func()) {
	served = []Served{
		{Name: "openstack", Cloud: stacksim.New(stacksim.Options{})},
		{Name: "opennebula", Cloud: onesim.New(onesim.Options{})},
		{Name: "outscale", Cloud: oscsim.New(oscsim.Options{})},
	}
	var servers []*httptest.Server
	for i, cloud := range served {
		servers = append(servers, httptest.NewServer(cloud))
		served[i].Variables = cloud.Env(servers[i].URL)
	}
	return served, func() {
		for _, server := range servers {
			server.CloseClientConnections()
			server.Close()
		}
	}
}
