package openstack

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func vendorOption(resource attr.Object, name string) bool {
	return resource.Block("vendor_options").Bool(name)
}

func minus(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}

func gibibytes(n int) diskdiff.Size { return diskdiff.Size(n) * diskdiff.GiB }

// edited reports whether an argument of an existing object has a new value, and that is known.
func edited(req *request.Request, name string) bool {
	return !req.Prior.IsNull() && req.Config.Known(name) && req.Changed(name)
}

// mayChange also counts an unknown argument that is computed too, for which the SDK plans the old value.
func mayChange(p *lifecycle.Plan, names ...string) bool {
	return p.Changed(names...) || !p.Config.Known(names...)
}

// invalid makes a plan error that points at an attribute and names it.
func invalid(name string, err error) error {
	return cty.GetAttrPath(name).NewErrorf("%s: %s", name, err)
}
