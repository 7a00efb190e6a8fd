package openstack_test

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func volumeLookup(name, filters string) string {
	return block(fmt.Sprintf("data %q %q", volumeType, name), "provider = multidisk", filters)
}

func TestEachFilterAloneFindsItsVolume(t *testing.T) {
	e, cloud := simulated(t, stacksim.Options{Regions: []string{stacksim.Region, "RegionTwo"}})
	cases := map[string]struct{ arguments, filter string }{
		"name":     {`name = "logs"`, `name = "logs"`},
		"status":   {``, `status = "maintenance"`},
		"metadata": {`metadata = {role = "db", tier = "1"}`, `metadata = {role = "db"}`},
		"escaped":  {`metadata = {role = "a\"b"}`, `metadata = {role = "a\"b"}`},
		"bootable": {`image_id = "` + stacksim.ImageID + `"`, `bootable = "true"`},
		"type":     {`volume_type = "fast"`, `volume_type = "fast"`},
		"region":   {`region = "RegionTwo"`, `region = "RegionTwo"`},
	}
	var volumes, lookups string
	for name, c := range cases {
		volumes += hcl(volumeType+"."+name, "size = 2", c.arguments)
		lookups += volumeLookup(name, c.filter)
	}
	e.Apply(volumes)
	e.Must(cloud.SetVolumeStatus(id(e, volumeType+".status"), "maintenance"))
	e.Apply(volumes + lookups)
	for name := range cases {
		if got, want := id(e, "data."+volumeType+"."+name), disk(e, volumeType+"."+name).ID; got != want {
			e.Errorf("the filter by %s found %q, want %q", name, got, want)
		}
	}
	expect(e, e.State("data."+volumeType+".metadata"), map[string]string{"metadata": `{"role":"db","tier":"1"}`})
	e.Refused(volumes+volumeLookup("none", `name = "logs"; volume_type = "fast"`), "0 volumes match")
	e.Refused(volumes+volumeLookup("many", `bootable = "false"`), "5 volumes match")
}

func TestHostFilterChoosesByBackend(t *testing.T) {
	e, _ := simulated(t, stacksim.Options{})
	asAdmin(e)
	on := func(host string) string {
		return volume(e, 1) + volumeLookup("found", fmt.Sprintf("host = %q; depends_on = [%s]", host, data))
	}
	e.Apply(on(stacksim.Hypervisor + "@lab#lab"))
	expect(e, e.State("data."+volumeType+".found"), map[string]string{"id": disk(e, data).ID})
	e.Refused(on("elsewhere@lab#lab"), "0 volumes match")
}
