package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

var (
	// shownArguments are those that an import fills in from the server, whoever set them.
	shownArguments = []string{"key_pair", "config_drive", "metadata", "tags"}
	// hiddenArguments count only when a server is built, and Nova does not show them to its owner afterwards.
	hiddenArguments = []string{
		"user_data", "personality", "scheduler_hints", "network_mode", "availability_zone_hints", "hypervisor_hostname",
	}
)

// review takes out of an edit whatever only describes the server as it is.
func (i instance) review(ctx context.Context, review *lifecycle.Review, connect connector) error {
	prior := attr.ObjectOf(review.Prior)
	cloud := abilitiesIn(ctx, prior, connect)
	reviewBlanks(review)
	reviewImport(ctx, review)
	i.reviewImage(ctx, review)
	// The SDK hides such a difference too, but still reports it to the rest of the plan as a change.
	power := cmp.Or(attr.ObjectOf(review.Proposed).String("power_state"), api.Active)
	if review.Proposed.GetAttr("power_state").IsKnown() && samePowerState(prior.String("power_state"), power) {
		review.Keep("power_state")
	}
	hint := attr.ObjectOf(review.Proposed).String("availability_zone_hints")
	if review.Edited("availability_zone_hints") && (hint == "" || hint == prior.String("availability_zone")) {
		review.Keep("availability_zone_hints")
	}
	return errors.Join(reviewBuildArguments(review, cloud), reviewNetworks(review, cloud))
}

func unset(value cty.Value) bool {
	return value.IsKnown() && (lifecycle.Blank(value) || value.RawEquals(cty.False))
}

// saysNothing reports whether a value is unset, or is made of blocks that set nothing.
func saysNothing(value cty.Value) bool {
	if unset(value) || !value.IsKnown() || !value.CanIterateElements() {
		return unset(value)
	}
	return !slices.ContainsFunc(value.AsValueSlice(), func(element cty.Value) bool { return !saysNothing(element) })
}

// reviewBlanks takes the empty string, which modules pass for "not set", as just that.
func reviewBlanks(review *lifecycle.Review) {
	for _, name := range []string{"flavor_id", "flavor_name", "image_id", "image_name", "availability_zone", "hypervisor_hostname"} {
		if unset(review.Proposed.GetAttr(name)) {
			review.Keep(name)
		}
	}
	if saysNothing(review.Prior.GetAttr("scheduler_hints")) && saysNothing(review.Proposed.GetAttr("scheduler_hints")) {
		review.Keep("scheduler_hints")
	}
}

// reviewImport squares the configuration with what an import could and could not read.
func reviewImport(ctx context.Context, review *lifecycle.Review) {
	call := lifecycle.CallOf(ctx)
	for _, name := range shownArguments {
		if call.FromImport(name) && unset(review.Proposed.GetAttr(name)) {
			review.Keep(name)
		}
	}
	for _, name := range hiddenArguments {
		wanted := review.Proposed.GetAttr(name)
		if !call.FromImport(name) || !lifecycle.Blank(review.Prior.GetAttr(name)) || !review.Edited(name) || saysNothing(wanted) {
			continue
		}
		if name == "availability_zone_hints" && wanted.RawEquals(review.Prior.GetAttr("availability_zone")) {
			continue
		}
		if name == "user_data" {
			wanted = cty.StringVal(hashUserData(wanted.AsString()))
		}
		review.Record(name, wanted)
		lifecycle.Warn(ctx, name+" is taken on trust", "Nova does not show what the imported server was built with, "+
			"so the value goes into state and the server stays as it is. A later change of it replaces the server.")
	}
}

// claimConfigured makes the arguments that an update has applied the configuration's own.
func claimConfigured(ctx context.Context, d *schema.ResourceData) {
	for _, name := range slices.Concat(shownArguments, hiddenArguments) {
		if !unset(d.GetRawConfig().GetAttr(name)) {
			lifecycle.CallOf(ctx).Claim(name)
		}
	}
}

// warnOfReleased says that what the plan drops from an imported server's metadata or tags stays on the server.
func warnOfReleased(ctx context.Context, name string, dropped []string) {
	if len(dropped) > 0 && lifecycle.CallOf(ctx).FromImport(name) {
		lifecycle.Warn(ctx, "Imported "+name+" left alone", fmt.Sprintf("The import found %q, which may be another tool's. "+
			"They leave this argument and stay on the server.", dropped))
	}
}

// reviewImage keeps the image out of the plan of a server whose block_device gives it a root volume.
func (i instance) reviewImage(ctx context.Context, review *lifecycle.Review) {
	if declared, _ := i.blocks.Declared(ctx); !declaresRootVolume(declared) {
		return
	}
	review.Keep("image_id")
	// A name that the configuration once gave is edited in place, with a warning that it has no effect.
	if last := attr.ObjectOf(review.Prior); last.String("image_id") != noImageID || last.String("image_name") == "" {
		review.Keep("image_name")
	}
}

// reviewBuildArguments asks Nova about a key pair or a drive that the configuration gains.
func reviewBuildArguments(review *lifecycle.Review, cloud abilities) error {
	for _, name := range []string{"key_pair", "config_drive"} {
		wanted := review.Proposed.GetAttr(name)
		if !review.Edited(name) || !unset(review.Prior.GetAttr(name)) || unset(wanted) {
			continue
		}
		server, err := cloud.server(attr.ObjectOf(review.Prior).String("id"))
		if err != nil {
			return err
		}
		has := map[string]cty.Value{"key_pair": cty.StringVal(server.KeyName), "config_drive": cty.BoolVal(server.HasConfigDrive())}
		if wanted.RawEquals(has[name]) {
			review.Keep(name)
		}
	}
	return nil
}
