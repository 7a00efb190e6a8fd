// Package snapshot holds multidisk_snapshot, the resource and the data source. They work
// on whichever cloud they name, through its [tfdisk.Snapshots].
package snapshot

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const typeName = "multidisk_snapshot"

// Types returns this package's part of the provider.
func Types() lifecycle.AnyCloud {
	return lifecycle.Common{
		Resources:   map[string]lifecycle.Resource[lifecycle.Clouds]{typeName: resource()},
		DataSources: map[string]lifecycle.DataSource[lifecycle.Clouds]{typeName: dataSource()},
	}
}

// withCommonSchema adds what the resource and the data source both have. traits apply to cloud.
func withCommonSchema(own map[string]*schema.Schema, traits ...attr.Trait) map[string]*schema.Schema {
	sizes := attr.New(schema.TypeMap, "Each snapshot's size in MiB, with the keys of `ids`.", attr.Computed)
	sizes.Elem = &schema.Schema{Type: schema.TypeInt}
	maps.Copy(own, map[string]*schema.Schema{
		"cloud": attr.String("`openstack`, `opennebula` or `outscale`.", append(traits, attr.Required)...),
		"region": attr.String("On OpenStack, the region if it is not the provider's. "+
			"A snapshot stays in the region where it was taken.", attr.Optional),
		"ids": attr.Strings(schema.TypeMap,
			"Each disk's snapshot, for `restore_from`. The keys are the names in `disks`, "+
				"or else each disk's label, `keep_as` name or device.", attr.Computed),
		"sizes_mib": sizes,
		"times": attr.Strings(schema.TypeMap,
			"When each snapshot started, in RFC 3339 form, with the keys of `ids`.", attr.Computed),
		"source_id": attr.String("The id of the VM or the volume that was copied.", attr.Computed),
	})
	return own
}

// envOf returns the environment of the cloud that an object names.
func envOf(clouds lifecycle.Clouds, req *request.Request, object attr.Object) (tfdisk.Env, error) {
	name := object.String("cloud")
	env, known := clouds[name]
	switch {
	case !known:
		return tfdisk.Env{}, cty.GetAttrPath("cloud").NewErrorf(
			"cloud is %q, and must be one of %s", name, strings.Join(slices.Sorted(maps.Keys(clouds)), ", "))
	case name != "openstack" && object.String("region") != "":
		return tfdisk.Env{}, cty.GetAttrPath("region").NewErrorf("region is for OpenStack only")
	}
	return env(req), nil
}

// connect returns the cloud of an operation.
func connect(op *lifecycle.Operation, clouds lifecycle.Clouds) (tfdisk.Snapshots, error) {
	env, err := envOf(clouds, op.Request, op.State)
	if err != nil {
		return nil, err
	}
	return env.Snapshots()
}

// flatten returns the attributes that describe the snapshots of one set.
func flatten(set []tfdisk.Snapshot) map[string]any {
	ids, sizes, times := map[string]string{}, map[string]int{}, map[string]string{}
	for _, s := range set {
		key := s.Tags[tfdisk.KeyTag]
		ids[key] = s.ID
		sizes[key] = int(s.Size / diskdiff.MiB)
		times[key] = s.Time().Format(time.RFC3339)
	}
	source := set[0].Tags[tfdisk.VMTag]
	if source == "" {
		source = set[0].Tags[tfdisk.DiskTag]
	}
	return map[string]any{"ids": ids, "sizes_mib": sizes, "times": times, "source_id": source}
}

func quoted(texts []string) string {
	all := make([]string, len(texts))
	for i, text := range texts {
		all[i] = fmt.Sprintf("%q", text)
	}
	return strings.Join(all, ", ")
}
