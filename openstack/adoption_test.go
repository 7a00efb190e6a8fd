package openstack_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/provider"
)

func reference(t *testing.T, name ...string) (v acctest.Value) {
	text, err := os.ReadFile(filepath.Join("testdata", filepath.Join(name...)))
	if err == nil {
		err = json.Unmarshal(text, &v.Raw)
	}
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func ourSchemas(t *testing.T) *tfprotov5.GetProviderSchemaResponse {
	schemas, err := provider.New().GetProviderSchema(t.Context(), &tfprotov5.GetProviderSchemaRequest{})
	if err != nil || len(schemas.Diagnostics) > 0 {
		t.Fatal(err, schemas.Diagnostics)
	}
	return schemas
}

func TestUpstreamsStatesOpenWhole(t *testing.T) {
	schemas := ourSchemas(t).ResourceSchemas
	for _, name := range []string{"boot-from-volume", "volume-attach", "count-floating-ip"} {
		for _, resource := range reference(t, "adoption", name, "terraform.tfstate").Get("resources").List() {
			kind := resource.Get("type").String()
			if resource.Get("mode").String() != "managed" {
				continue
			}
			for _, instance := range resource.Get("instances").List() {
				stored := []byte(instance.Get("attributes").String())
				reply, err := provider.New().UpgradeResourceState(t.Context(), &tfprotov5.UpgradeResourceStateRequest{TypeName: kind, RawState: &tfprotov5.RawState{JSON: stored}})
				if err != nil || len(reply.Diagnostics) > 0 {
					t.Fatal(name, kind, err, reply.Diagnostics)
				}
				got, err := reply.UpgradedState.Unmarshal(schemas[kind].ValueType())
				want, wantErr := tftypes.ValueFromJSON(stored, schemas[kind].ValueType()) //nolint:staticcheck // it refuses any attribute that the schema lacks
				if err != nil || wantErr != nil {
					t.Fatal(name, kind, err, wantErr)
				}
				changes, _ := want.Diff(got)
				for _, change := range changes {
					if was := change.Value1; was != nil && !was.IsNull() && reflect.TypeOf(was.Type()) == reflect.TypeOf(tftypes.String) {
						t.Errorf("%s: %s loses %s", name, kind, change.Path)
					}
				}
			}
		}
	}
}

// asUpstreamWroteIt takes out of the state all that upstream would not have put there.
func asUpstreamWroteIt(e *acctest.Env) {
	text, err := os.ReadFile(filepath.Join(e.Dir, "terraform.tfstate"))
	e.Must(err)
	var state acctest.Value
	e.Must(json.Unmarshal(text, &state.Raw))
	strip := func(v acctest.Value, names ...string) {
		maps.DeleteFunc(v.Raw.(object), func(name string, _ any) bool {
			return slices.Contains(names, name) || strings.HasPrefix(name, "computed_")
		})
	}
	for _, resource := range state.Get("resources").List() {
		instance := resource.Get("instances.0")
		strip(instance, "private")
		strip(instance.Get("attributes"), "origin", "disk_changes", "disk_policy", "configured_size")
		for _, device := range instance.Get("attributes.block_device").List() {
			strip(device, "volume_id", "label", "volume_retype_policy")
		}
	}
	e.WriteFile("terraform.tfstate", state.String())
}

func TestBlocksWithoutIDsFindTheirVolumes(t *testing.T) {
	e := anywhere(t)
	config := func(gib ...int) string {
		return e.Config(acctest.VM{Disks: acctest.Sizes(gib...)}) + volume(e, 3) + attachment() + hcl(ipType+".ip", `pool = "public"`)
	}
	e.Apply(config(3, 4))
	m, theirs := e.Machine(), disk(e, data).Identity
	for _, step := range []struct {
		before func()
		want   []acctest.Want
	}{
		{func() { e.Apply(config(4, 3)) }, []acctest.Want{{Was: 0, GiB: 10}, {Was: 2, GiB: 4}, {Was: 1, GiB: 3}}},
		{func() { e.Apply(config(3, 4)); e.Must(e.Truth.GrowDisk(m.Disks[1].Identity, 4096)) }, acctest.Same(10, 4, 4)},
	} {
		step.before()
		asUpstreamWroteIt(e)
		e.EmptyPlan("-refresh=false")
		e.EmptyPlan()
		e.Succeed("apply")
		e.Expect(m, step.want, theirs)
	}

	// The attachment resource's volume looks just like the one that goes.
	e.Must(e.Truth.DetachDisk(m.Disks[1].Identity))
	asUpstreamWroteIt(e)
	e.Succeed("apply", "-refresh-only")
	e.Expect(m, []acctest.Want{{Was: 0, GiB: 10}, {Was: 2, GiB: 4}}, theirs)
}

// upstreamVariable names a folder that holds a build of terraform-provider-openstack.
const upstreamVariable = "MULTIDISK_UPSTREAM_DIR"

func TestRoundTripWithUpstream(t *testing.T) {
	dir := os.Getenv(upstreamVariable)
	if dir == "" {
		t.Skip(upstreamVariable + " is not set, and this test needs the upstream provider")
	}
	e := anywhere(t)
	const theirs, ours = "terraform-provider-openstack/openstack", "providers.internal/storage/multidisk"
	e.Must(e.SetProviders(map[string]string{ours: e.ProviderDir, theirs: dir}))
	write := func(adopted bool, boot, size int) {
		config := e.Config(acctest.VM{Boot: acctest.Disk{GiB: boot}, Disks: []acctest.Disk{{GiB: size, OtherType: true}, {GiB: 4, Outlives: true}}}) +
			volume(e, 2, `metadata = {role = "data"}`) + attachment() + hcl(ipType+".ip", `pool = "public"`)
		if !adopted {
			config = strings.ReplaceAll(config, "provider = multidisk", "")
		}
		e.WriteFile("main.tf", fmt.Sprintf("terraform {\nrequired_providers {\nmultidisk = { source = %q }\nopenstack = { source = %q }\n}\n}\n", ours, theirs)+config)
	}
	write(false, 2, 3)
	e.Succeed("apply")

	write(true, 2, 3)
	expectActions(e, e.Succeed("apply"), map[string]string{})
	m := e.Machine()
	write(true, 5, 6)
	expectActions(e, e.Succeed("apply"), map[string]string{vm: "update"})
	e.Expect(m, acctest.Same(5, 6, 4), disk(e, data).Identity)
	e.EmptyPlan()

	write(false, 5, 6)
	e.Terraform("state", "replace-provider", "-auto-approve", ours, theirs)
	e.EmptyPlan()
	expectActions(e, e.Succeed("apply"), map[string]string{})
	e.Succeed("destroy")
}
