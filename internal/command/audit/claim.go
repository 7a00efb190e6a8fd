package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// claim is what one object in a state says of the cloud. With a vm and a volume it is an attachment.
type claim struct {
	file, address string
	cloud, region string
	origin        lifecycle.Origin
	created       string
	// sensitive says that a value which a finding could show is marked so.
	sensitive bool

	vm     string
	blocks []block
	// volume is the id of a volume, an image or a snapshot, and set that of a snapshot's set.
	volume, set string
	sizes       sizes
}

func (c claim) isVM() bool { return c.vm != "" && c.volume == "" }

// block is one of a VM's disks in state.
type block struct {
	// path is where the resource has it, as in disk[1].
	path, device string
	// volume is the id that it has apart from its VM, if state tells.
	volume    string
	sizes     sizes
	arguments tfdisk.Arguments
}

// sizes holds the size that was asked for, and the one that was last read. Either may be 0.
type sizes struct{ asked, read diskdiff.Size }

// other returns a size in state that is not the real one, or 0.
func (s sizes) other(real diskdiff.Size) diskdiff.Size {
	for _, size := range []diskdiff.Size{s.asked, s.read} {
		if size > 0 && size != real {
			return size
		}
	}
	return 0
}

type reader func(c claim, values tfjson.Value) []claim

// readers holds every type that has, is or attaches a disk, upstream's included.
var readers = map[string]reader{
	"openstack_compute_instance_v2": vm("openstack", "volume_size", diskdiff.GiB, "block_device"),
	"opennebula_virtual_machine":    vm("opennebula", "size", diskdiff.MiB, "disk", "template_disk"),
	"outscale_vm":                   outscaleVM,

	"openstack_blockstorage_volume_v1": volume("openstack", "size", diskdiff.GiB),
	"openstack_blockstorage_volume_v2": volume("openstack", "size", diskdiff.GiB),
	"openstack_blockstorage_volume_v3": volume("openstack", "size", diskdiff.GiB),
	"opennebula_image":                 volume("opennebula", "size", diskdiff.MiB),
	"outscale_volume":                  volume("outscale", "size", diskdiff.GiB),
	"outscale_snapshot":                volume("outscale", "volume_size", diskdiff.GiB),
	"multidisk_snapshot":               snapshotSet,

	"openstack_compute_volume_attach_v2": attachment("openstack", "instance_id"),
	"outscale_volume_link":               attachment("outscale", "vm_id"),
	"outscale_volumes_link":              attachment("outscale", "vm_id"),
}

// shown names the attributes, of any of those types, that a finding's devices, ids and sizes come from.
var shown = []string{
	"block_device", "disk", "block_device_mappings", "size", "volume_size", "volume_id", "instance_id", "vm_id",
}

func claimsOf(r tfjson.Resource, file string) []claim {
	read := readers[r.Type]
	if read == nil || r.Mode == "data" {
		return nil
	}
	origin := r.Values.Get("origin")
	c := claim{
		file: file, address: r.Address, region: r.Values.Get("region").String(),
		origin:  lifecycle.Origin{Endpoint: origin.Get("endpoint").String(), Scope: origin.Get("scope").String()},
		created: origin.Get("created").String(),
	}
	marked := func(name string) bool { return r.Sensitive.Get(name).Marked() }
	c.sensitive = r.Sensitive.Bool() || slices.ContainsFunc(shown, marked)
	if r.Deposed != "" {
		c.address += " (deposed " + r.Deposed + ")"
	}
	return read(c, r.Values)
}

func sizeOf(number tfjson.Value, unit diskdiff.Size) diskdiff.Size {
	return diskdiff.Size(max(number.Int(), 0)) * unit
}

func volume(cloud, size string, unit diskdiff.Size) reader {
	return func(c claim, values tfjson.Value) []claim {
		c.cloud, c.volume = cloud, values.Get("id").String()
		c.sizes = sizes{asked: sizeOf(values.Get("configured_size"), unit), read: sizeOf(values.Get(size), unit)}
		return []claim{c}
	}
}

func snapshotSet(c claim, values tfjson.Value) (claims []claim) {
	c.cloud, c.set = values.Get("cloud").String(), values.Get("id").String()
	for _, key := range values.Get("ids").Keys() {
		c.volume = values.Get("ids", key).String()
		c.sizes.read = sizeOf(values.Get("sizes_mib", key), diskdiff.MiB)
		claims = append(claims, c)
	}
	return claims
}

func attachment(cloud, vmID string) reader {
	return func(c claim, values tfjson.Value) []claim {
		c.cloud = cloud
		if vm, volume := values.Get(vmID).String(), values.Get("volume_id").String(); vm != "" && volume != "" {
			c.vm, c.volume = vm, volume
		}
		return []claim{c}
	}
}

func vm(cloud, size string, unit diskdiff.Size, lists ...string) reader {
	return func(c claim, values tfjson.Value) []claim {
		c.cloud, c.vm = cloud, values.Get("id").String()
		for _, list := range lists {
			for i, value := range values.Get(list).List() {
				a := argumentsOf(value, value.Get("bsu").At(0))
				b := block{
					path: fmt.Sprintf("%s[%d]", list, i), arguments: a, volume: a["volume_id"],
					device: cmp.Or(a["computed_device"], a["computed_target"], a["device_name"], a["target"]),
					sizes:  sizes{diskdiff.Size(a.Int(size)) * unit, diskdiff.Size(a.Int("computed_size")) * unit},
				}
				if a["source_type"] == "volume" { // Nova ignores the size of such a block
					b.volume, b.sizes.asked = cmp.Or(b.volume, a["uuid"]), 0
				}
				c.blocks = append(c.blocks, b)
			}
		}
		return []claim{c}
	}
}

// outscaleVM also reads the ids that no mapping has: the root's, and in upstream's states every volume's.
// The other links in that list may be another owner's, and come and go.
func outscaleVM(c claim, values tfjson.Value) []claim {
	const links = "block_device_mappings_created"
	c = vm("outscale", "volume_size", diskdiff.GiB, "block_device_mappings")(c, values)[0]
	slot := func(device string) string { return strings.Replace(device, "/xvd", "/sd", 1) }
	for i, link := range values.Get(links).List() {
		device, id := link.Get("device_name").String(), link.Get("bsu", "volume_id").String()
		at := slices.IndexFunc(c.blocks, func(b block) bool { return slot(b.device) == slot(device) })
		switch {
		case at < 0 && device == values.Get("root_device_name").String():
			c.blocks = append(c.blocks, block{
				path: fmt.Sprintf("%s[%d]", links, i), device: device, volume: id,
				arguments: tfdisk.Arguments{"device_name": device, "volume_id": id, "volume_size": ""},
			})
		case at >= 0 && c.blocks[at].volume == "" && c.blocks[at].arguments["virtual_device_name"] == "":
			c.blocks[at].volume, c.blocks[at].arguments["volume_id"] = id, id
		}
	}
	return []claim{c}
}

// argumentsOf joins the plain attributes of a block and of its inner block.
func argumentsOf(blocks ...tfjson.Value) tfdisk.Arguments {
	a := tfdisk.Arguments{}
	for _, value := range blocks {
		for _, key := range value.Keys() {
			switch member := value.Get(key); {
			case member.IsBool():
				a[key] = strconv.FormatBool(member.Bool())
			case member.IsNumber():
				a[key] = strconv.FormatInt(member.Int(), 10)
			default:
				a[key] = member.String()
			}
		}
	}
	return a
}
