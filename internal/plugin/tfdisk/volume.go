package tfdisk

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const configuredSizeAttribute = "configured_size"

// Volume describes a resource that is one disk. The cloud's Read sets the size and
// the settings to their real values, as for any argument.
type Volume struct {
	// Size names the size argument, which counts in Unit.
	Size string
	Unit diskdiff.Size
	// Settings names the other arguments that change the disk itself.
	Settings []string
	// FinalCopy, if set, says from the resource's state where its data goes when it
	// is deleted, as in `a snapshot named "last"`, or returns "" if it is lost.
	FinalCopy func(state attr.Object) string

	attributes map[string]*schema.Schema
}

// Extend adds disk_policy, disk_changes, protect and configured_size to a resource's schema.
func (v *Volume) Extend(attributes map[string]*schema.Schema) {
	addPolicyAndChanges(attributes)
	attributes[protectAttribute] = protectSchema()
	requirePositive(attributes[v.Size])
	attributes[configuredSizeAttribute] = attr.Int("`"+v.Size+"` as it was last applied. "+
		"It tells growth outside Terraform from an edit that lowers the size.", attr.Computed)
	v.attributes = attributes
}

// Hidden names the attributes that the SDK must not plan or store.
func (v *Volume) Hidden() []string { return []string{changesAttribute, configuredSizeAttribute} }

func (v *Volume) size(resource attr.Object, name string) diskdiff.Size {
	if !resource.Known(name) {
		return diskdiff.UnknownSize
	}
	return diskdiff.Size(resource.Int(name)) * v.Unit
}

// block describes a configuration, a plan or a state to diskdiff. There, the disk
// that cannot be swapped without its resource is the boot disk.
func (v *Volume) block(resource attr.Object) diskdiff.Block {
	b := diskdiff.Block{Boot: true, Size: v.size(resource, v.Size), Settings: map[string]string{}}
	for _, name := range v.Settings {
		value := resource.Get(name)
		if v.attributes[name].Default != nil {
			value = stored(v.attributes[name], value) // a configuration comes without its defaults
		}
		if text := toText(value); text != "" && text != "0" {
			b.Settings[name] = text
		}
	}
	return b
}

// disks returns the one disk that a state stands for, or none for a null state.
func (v *Volume) disks(state attr.Object) []Disk {
	if state.IsNull() {
		return nil
	}
	b := v.block(state)
	disk := Disk{ID: state.String("id"), Size: b.Size, Settings: b.Settings, Boot: true}
	if v.FinalCopy != nil {
		disk.FinalCopy = v.FinalCopy(state)
	}
	disk.DiesWithVM = disk.FinalCopy == ""
	return []Disk{disk}
}

func (v *Volume) input(req *request.Request, wanted attr.Object, rules diskdiff.Rules) diskdiff.Input {
	in := diskdiff.Input{Blocks: []diskdiff.Block{v.block(wanted)}, Rules: rules, Policy: PolicyOf(req)}
	for _, disk := range withoutBlocks(v.disks(req.Prior)) {
		disk.Standing = diskdiff.Managed
		disk.Block = diskdiff.Block{Boot: true, Size: disk.Size}
		if req.Prior.IsSet(configuredSizeAttribute) {
			disk.Block.Size = v.size(req.Prior, configuredSizeAttribute)
		}
		in.Disks = append(in.Disks, disk)
	}
	return in
}

// protected returns the volume's id if its state or its configuration protects it.
func (v *Volume) protected(req *request.Request) []string {
	configured := req.Config.Bool(protectAttribute) || !req.Config.Known(protectAttribute)
	if req.Prior.IsNull() || !req.Prior.Bool(protectAttribute) && !configured {
		return nil
	}
	return []string{req.Prior.String("id")}
}

func volumeName(step diskdiff.Step) string {
	if step.Disk == "" {
		return "new"
	}
	return step.Disk
}
