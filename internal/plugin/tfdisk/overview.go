package tfdisk

import (
	"cmp"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// This file holds the attributes that tell others about a VM's disks.

const (
	pathAttribute  = "guest_path"
	idsAttribute   = "disk_ids"
	pathsAttribute = "guest_paths"
	fatesAttribute = "disk_fates"
	stopsAttribute = "stops_vm"
)

// GuestPathSchema declares guest_path.
func GuestPathSchema() *schema.Schema {
	return attr.String("The disk's stable path in the guest, under `/dev/disk/by-id`. "+
		"It is null where the cloud guarantees none.", attr.Computed)
}

// GuestPathValue is null for the empty path.
func GuestPathValue(path string) cty.Value {
	if path == "" {
		return cty.NullVal(cty.String)
	}
	return cty.StringVal(path)
}

func addOverview(vm, block map[string]*schema.Schema) {
	block[pathAttribute] = GuestPathSchema()
	vm[idsAttribute] = attr.Strings(schema.TypeMap,
		"The id of each block's disk, by its label, or else its `keep_as` name, or else its device.", attr.Computed)
	vm[pathsAttribute] = attr.Strings(schema.TypeMap,
		"Each block's `guest_path`, with the keys of `disk_ids`.", attr.Computed)
	vm[fatesAttribute] = attr.Strings(schema.TypeMap, "What destroying the VM does to each attached disk, "+
		"by id and whoever owns it: `delete`, `detach`, or `keep` for one with a `keep_as` name.", attr.Computed)
	vm[stopsAttribute] = attr.Bool("Whether the planned update stops the VM for the sake of another edit, "+
		"such as a new flavor. Like `disk_changes`, it is for CI policies to read.", attr.Computed)
}

// withMaps sets disk_ids and guest_paths from a resource's blocks. Terraform has no map with some
// keys unknown, so one block whose key is not known yet makes both unknown.
func (l *Blocks) withMaps(resource attr.Object) attr.Object {
	blocks, known := l.blocksIn(resource)
	ids, paths := map[string]cty.Value{}, map[string]cty.Value{}
	for _, b := range blocks {
		key := cmp.Or(b.Label, b.KeepAs, b.Device, l.realDevice(b), b.arguments[l.ID])
		if b.Fixed {
			continue
		}
		known = known && key != diskdiff.Unknown
		// A label wins over another block's name or device.
		if _, taken := ids[key]; key == "" || taken && b.Label == "" {
			continue
		}
		ids[key], paths[key] = cty.StringVal(b.arguments[l.ID]), b.value.GetAttr(pathAttribute)
		if !b.arguments.Known(l.ID) {
			ids[key] = cty.UnknownVal(cty.String)
		}
	}
	if !known {
		return resource.WithUnknown(idsAttribute, pathsAttribute)
	}
	return resource.With(idsAttribute, mapOf(ids)).With(pathsAttribute, mapOf(paths))
}

func (l *Blocks) realDevice(b block) string {
	for name, shows := range l.Computed {
		if shows == diskdiff.DeviceSetting {
			return b.arguments[name]
		}
	}
	return ""
}

func mapOf(texts map[string]cty.Value) cty.Value {
	if len(texts) == 0 {
		return cty.MapValEmpty(cty.String)
	}
	return cty.MapVal(texts)
}

func (p *BlocksPlan) planOverview() {
	// A state that lacks these attributes is no reason for an update.
	if p.plan.Planned.Value().RawEquals(p.plan.Prior.Value()) {
		return
	}
	differs, _ := compareOthers(p.plan.Prior, p.plan.Planned)
	p.plan.Planned = p.spec.withMaps(p.plan.Planned)
	changesFate := func(step diskdiff.Step) bool {
		keepsFate := step.Action == diskdiff.Grow || step.Action == diskdiff.Modify &&
			!changesSetting(step, p.spec.DeleteWithVM) && !changesSetting(step, diskdiff.KeepSetting)
		return !keepsFate
	}
	comesOrGoes := func(effect diskdiff.Step) bool { return effect.From == 0 || effect.To == 0 }
	if !p.result.Decided() || p.in.BlocksUnknown || slices.ContainsFunc(p.result.Steps, changesFate) ||
		slices.ContainsFunc(p.result.SideEffects, comesOrGoes) {
		p.plan.SetUnknown(fatesAttribute)
	}
	stops := len(p.in.Stops) > 0
	switch {
	case p.plan.Config.Value().IsWhollyKnown() || p.plan.Creating():
		p.plan.Set(stopsAttribute, cty.BoolVal(stops))
	case stops || p.mayStop || !differs && p.plan.Prior.Bool(stopsAttribute):
		// The value that is not known yet may turn out to need no stop, or to be no edit.
		p.plan.SetUnknown(stopsAttribute)
	default:
		p.plan.Set(stopsAttribute, cty.False)
	}
}

// withOverview completes a state that has its blocks.
func (o *BlocksOperation) withOverview(state attr.Object) attr.Object {
	fates := map[string]string{}
	steps, _ := diskdiff.Destroy(withoutBlocks(o.record.Disks), diskdiff.Policy{}) // it has the steps all the same
	for _, step := range steps {
		fates[step.Disk] = step.Word()
	}
	state = state.With(fatesAttribute, attr.StringMap(fates))

	stops := o.req.Prior.Bool(stopsAttribute)
	if o.req.Phase != request.Refreshing {
		stops = o.req.Planned.Bool(stopsAttribute)
		// Another resource may have attached a disk meanwhile. That is for the next refresh to show.
		if o.req.Planned.IsSet(fatesAttribute) && !o.req.Failed() {
			state = state.With(fatesAttribute, o.req.Planned.Get(fatesAttribute))
		}
	}
	return o.spec.withMaps(state.With(stopsAttribute, cty.BoolVal(stops)))
}
