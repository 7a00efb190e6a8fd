package opennebula

import (
	"maps"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// vmSpec is what a new VM is made from.
type vmSpec struct {
	planned     attr.Object
	defaultTags map[string]string
	// template is the body of the VM's template, if it has one.
	template api.Template
	disks    []tfdisk.NewDisk
	// serials holds each disk's SERIAL.
	serials []string
	// persistent holds, by the disk's index, the images that are known to be persistent.
	persistent map[int]*api.Image
	// keepsRestricted says that the NICs repeat the restricted keys of the template's.
	keepsRestricted bool
}

// templateID is negative for a VM without a template.
func (spec vmSpec) templateID() int { return spec.planned.Int("template_id") }

func (spec vmSpec) onHold() bool { return spec.planned.Bool("pending") }

// expand returns the attributes of the new VM, which replace those of its template.
func (spec vmSpec) expand() api.Template {
	planned, template := spec.planned, spec.template
	defaults := maps.Clone(spec.defaultTags)
	maps.DeleteFunc(defaults, func(key, _ string) bool { return hasKey(template.Values(), key) })

	t := capacity(planned, capacityArguments)
	t.Add("NAME", planned.String("name"))
	t = append(t, customAttributes(planned, allTags(planned, defaults), userArguments...)...)
	for _, s := range sections {
		t.AddVector(s.name, s.expand(planned))
	}
	if group := planned.Block("vmgroup"); group.IsSet("role") {
		id := strconv.Itoa(group.Int("vmgroup_id"))
		t.AddVector("VMGROUP", api.Vector{"VMGROUP_ID": id, "ROLE": group.String("role")})
	}
	if own := planned.Map("context"); len(own) > 0 {
		t.AddVector("CONTEXT", overlaid(template.Vector("CONTEXT"), upperKeys(own)))
	}
	for _, n := range nicsOf(planned) {
		t = append(t, n.attribute())
	}
	for i, disk := range spec.disks {
		t.AddVector("DISK", expandDisk(disk, spec.persistent[i], spec.serials[i]))
	}

	keepLimits(template.Vectors("DISK"), t.Vectors("DISK"))
	if spec.keepsRestricted {
		keepRestricted(template, t)
	}
	return t
}

func overlaid(base, top api.Vector) api.Vector {
	both := api.Vector{}
	maps.Copy(both, base)
	maps.Copy(both, top)
	return both
}
