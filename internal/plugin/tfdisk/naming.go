package tfdisk

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// The settings that say how a disk shows in its cloud's console. A cloud reports the
// first in [Disk.Settings], and the second in [Disk.Metadata].
const (
	NameSetting = "volume_name"
	// MetadataSetting is JSON, for [ParseMetadata]. A change sets the keys of To, and removes the other keys of From.
	MetadataSetting = "volume_metadata"
)

const noMetadata = "{}"

func addNaming(block map[string]*schema.Schema) {
	block[NameSetting] = attr.String("The disk's name in the cloud, changed in place. Without it a new disk is "+
		"named for its VM and its label, and an existing one keeps its name.", attr.Optional, attr.Checked(CheckStoredText))
	block[MetadataSetting] = attr.Strings(schema.TypeMap,
		"The disk's metadata, tags or attributes, changed in place. Other keys are left alone.", attr.Optional)
}

func validateNaming(b block) (argument string, err error) {
	metadata := ParseMetadata(b.arguments[MetadataSetting])
	argument = NameSetting
	if len(metadata) > 0 {
		argument = MetadataSetting
	}
	switch {
	case len(metadata) == 0 && !isName(b.arguments[NameSetting]):
		return "", nil
	case b.Fixed:
		return argument, errors.New("a local or ephemeral disk has none")
	case b.Source.Kind == diskdiff.Volume:
		return argument, errors.New("that of a volume which is named by id belongs to the volume's own resource")
	}
	for key := range metadata {
		if key == "" || strings.HasPrefix(strings.ToLower(key), "multidisk") {
			return argument, errors.New(`a key may not be empty, nor start with "multidisk"`)
		}
	}
	return "", nil
}

// ParseMetadata returns the map in a [MetadataSetting], which is empty while that is not known.
func ParseMetadata(text string) map[string]string {
	metadata := map[string]string{}
	_ = json.Unmarshal([]byte(text), &metadata) // any other text stands for none
	return metadata
}

// VolumeName returns the name for a new disk of a VM. The cloud may have to shorten a default one.
func (d NewDisk) VolumeName(vm string) string {
	role := "disk"
	switch {
	case d.Boot:
		role = "boot"
	case d.Device != "":
		role = path.Base(d.Device)
	}
	return cmp.Or(d.Arguments[NameSetting], vm+"-"+cmp.Or(d.Label, d.KeepAs, role))
}

// withMetadata gives the disk a [MetadataSetting] with the keys that some such settings have.
// A disk from the record has that setting already, and no Metadata.
func (d Disk) withMetadata(named ...string) Disk {
	has := d.Metadata
	if has == nil {
		has = ParseMetadata(d.Settings[MetadataSetting])
	}
	own := map[string]string{}
	for _, setting := range named {
		for key := range ParseMetadata(setting) {
			if value, present := has[key]; present {
				own[key] = value
			}
		}
	}
	settings := map[string]string{}
	maps.Copy(settings, d.Settings)
	settings[MetadataSetting] = toText(attr.StringMap(own))
	d.Settings = settings
	return d
}

// observeMetadata keeps, of each disk's metadata, the keys that its block names or named before it drifted.
func (o *BlocksOperation) observeMetadata(pairs []pair) {
	named := map[string][]string{}
	for _, p := range pairs {
		named[p.disk] = []string{o.spec.arguments(p.value)[MetadataSetting]}
	}
	for _, d := range o.record.Drift {
		if d.Argument == MetadataSetting && o.update == nil {
			named[d.Disk] = append(named[d.Disk], d.Applied)
		}
	}
	for i, disk := range o.observed {
		o.observed[i] = disk.withMetadata(named[disk.ID]...)
	}
}
