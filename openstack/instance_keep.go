package openstack

import (
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

var (
	// shownArguments are those that an import fills in from the server, whoever set them.
	shownArguments = []string{"key_pair", "config_drive", "metadata", "tags"}
	// hiddenArguments count only when a server is built, and Nova does not show them to its owner afterwards.
	hiddenArguments = []string{
		"user_data", "personality", "scheduler_hints", "network_mode", "availability_zone_hints", "hypervisor_hostname",
	}
)

// keepInstance takes out of an edit whatever only describes the server as it is.
func keepInstance(p *lifecycle.Plan, f *facts) {
	keepBlanks(p)
	keepImported(p)
	keepUnusedImage(p)
	const zoneHint = "availability_zone_hints"
	hint := p.Config.String(zoneHint)
	if edited(p.Request, zoneHint) && (hint == "" || hint == p.Prior.String("availability_zone")) {
		p.Keep(zoneHint)
	}
	server := f.servers[p.Prior.String("id")].value
	if gains(p, "key_pair") && p.Config.String("key_pair") == server.KeyName {
		p.Keep("key_pair")
	}
	if gains(p, "config_drive") && server.HasConfigDrive() {
		p.Keep("config_drive")
	}
	planNetworks(p, f.networkEdit)
}

// gains reports whether the configuration sets an argument that state lacks.
func gains(p *lifecycle.Plan, name string) bool {
	return edited(p.Request, name) && attr.IsZero(p.Prior.Get(name))
}

// saysNothing reports whether a value is unset, or is made of blocks that set nothing.
func saysNothing(value cty.Value) bool {
	if attr.IsZero(value) || !value.IsKnown() || !value.CanIterateElements() {
		return attr.IsZero(value)
	}
	return !slices.ContainsFunc(value.AsValueSlice(), func(element cty.Value) bool { return !saysNothing(element) })
}

// keepBlanks takes the empty string, which modules pass for "not set", as just that.
func keepBlanks(p *lifecycle.Plan) {
	for _, name := range []string{
		"flavor_id",
		"flavor_name",
		"image_id",
		"image_name",
		"availability_zone",
		"hypervisor_hostname",
	} {
		if attr.IsZero(p.Config.Get(name)) {
			p.Keep(name)
		}
	}
	if saysNothing(p.Prior.Get("scheduler_hints")) && saysNothing(p.Config.Get("scheduler_hints")) {
		p.Keep("scheduler_hints")
	}
}

// keepImported squares the configuration with what an import could and could not read.
func keepImported(p *lifecycle.Plan) {
	for _, name := range shownArguments {
		if p.FromImport(name) && attr.IsZero(p.Config.Get(name)) {
			p.Keep(name)
		}
	}
	for _, name := range hiddenArguments {
		wanted := p.Config.Get(name)
		if !p.FromImport(name) || !gains(p, name) || saysNothing(wanted) {
			continue
		}
		if name == "availability_zone_hints" && wanted.RawEquals(p.Prior.Get("availability_zone")) {
			continue
		}
		p.UpdateInPlace(name)
		p.Warn(name+" is taken on trust", "Nova does not show what the imported server was built with, "+
			"so the value goes into state and the server stays as it is. A later change of it replaces the server.")
	}
}

// markConfigured makes the arguments that an update has applied the configuration's own.
func markConfigured(op *lifecycle.Operation) {
	for _, name := range slices.Concat(shownArguments, hiddenArguments) {
		if !attr.IsZero(op.Config.Get(name)) {
			op.MarkConfigured(name)
		}
	}
}

// warnOfReleased says that what the plan drops from an imported server's metadata or tags stays on the server.
func warnOfReleased(p *lifecycle.Plan, name string, dropped []string) {
	if len(dropped) > 0 && p.FromImport(name) {
		p.Warn("Imported "+name+" left alone", fmt.Sprintf("The import found %q, which may be another tool's. "+
			"They leave this argument and stay on the server.", dropped))
	}
}

// keepUnusedImage keeps the image out of the plan of a server whose block_device gives it a root volume.
func keepUnusedImage(p *lifecycle.Plan) {
	if declared, _ := p.Blocks.Declared(); !declaresRootVolume(declared) {
		return
	}
	p.Keep("image_id")
	// A name that the configuration once gave is edited in place, with a warning that it has no effect.
	if p.Prior.String("image_id") != noImageID || p.Prior.String("image_name") == "" {
		p.Keep("image_name")
	}
}
