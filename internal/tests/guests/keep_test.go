package guests_test

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/guest"
)

func TestAKeptDiskBringsItsFilesToTheNextServer(t *testing.T) {
	e := guest.NewEnv(t)
	// Cinder reads a filter as a Python literal, and its database compares without case.
	name := "keep_as = " + acctest.Quote(e.VMName+`/Data "é" *`)
	config := func(gib int, userData string) string {
		disks := []disk{{"boot", 1, "delete_on_termination = true"}, {"data", gib, name}}
		return server(e, disks, fmt.Sprintf("user_data = %q", userData))
	}
	g := guest.Boot(e, config(1, "# first"))
	old, volume := serverID(e), volumeID(e, "data")
	file := g.Write(volume)
	g.Unmount(volume)

	e.Converge(config(2, "# second"))
	if serverID(e) == old || volumeID(e, "data") != volume {
		t.Fatalf("server %s with volume %s is now %s with %s", old, volume, serverID(e), volumeID(e, "data"))
	}
	g = guest.Connect(t, serverID(e))
	g.ExpectSize(volume, 2)
	g.Verify(file)
}
