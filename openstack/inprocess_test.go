package openstack_test

import (
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

type world struct {
	*acctest.World
	cloud *stacksim.Cloud
}

func inProcess(t *testing.T, options stacksim.Options, test func(w *world)) {
	t.Helper()
	acctest.InWorld(t, acctest.OpenStack, func() *stacksim.Cloud { return stacksim.New(options) }, func(w *acctest.World, cloud *stacksim.Cloud) {
		test(&world{w, cloud})
	})
}

// small renders a server that boots from an image onto a local disk.
func small(parts ...string) string {
	return hcl(vm, append(parts, `name = "db"`, `image_name = "lab-image"`, `flavor_name = "lab.small"`)...)
}

func (w *world) link(parts ...string) string {
	return hcl(link, append(parts, `instance_id = "`+w.Get(vm, "id")+`"`, `volume_id = "`+w.Get(data, "id")+`"`)...)
}
