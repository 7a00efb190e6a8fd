package stacksim

import "github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"

var flavorRoutes = []route{
	{"GET flavors", sim.Read, 0, nil, (*Cloud).listFlavors},
	{"GET flavors/detail", sim.Read, 0, nil, (*Cloud).listFlavors},
	{"GET flavors/*", sim.Read, 0, nil, func(_ *Cloud, q *call) *answer {
		if f := byID(flavors, q.args[0]); f != nil {
			return ok(doc{"flavor": showFlavor(q, f)})
		}
		return notFound("Flavor %s could not be found.", q.args[0])
	}},
}

func showFlavor(q *call, f *flavor) doc {
	d := doc{"id": f.id, "name": f.name, "ram": f.ramMiB, "disk": f.rootGiB, "swap": f.swapMiB, "vcpus": f.vcpus,
		"OS-FLV-EXT-DATA:ephemeral": f.ephemeralGiB, "OS-FLV-DISABLED:disabled": false, "os-flavor-access:is_public": true,
		"rxtx_factor": 1.0, "links": q.links("flavors", f.id)}
	if f.swapMiB == 0 && q.version < 75 {
		d["swap"] = ""
	}
	q.since(55, d, doc{"description": nil})
	q.since(61, d, doc{"extra_specs": doc{}})
	return d
}

func (c *Cloud) listFlavors(q *call) *answer {
	return pager[*flavor]{key: "flavors", size: c.options.PageSize, id: func(f *flavor) string { return f.id }, lost: lostMarker,
		show: func(f *flavor) doc {
			if q.wantsDetail() {
				return showFlavor(q, f)
			}
			return doc{"id": f.id, "name": f.name, "links": q.links("flavors", f.id)}
		}}.page(q, flavors)
}
