package tfdisk

import (
	"cmp"
	"math"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	policyAttribute  = "disk_policy"
	previewAttribute = "plan_preview"

	onShrink     = "on_shrink"
	onDiscard    = "on_discard"
	onDowntime   = "on_downtime"
	onDestroy    = "on_destroy"
	onBootChange = "on_boot_change"

	snapshotBefore = "snapshot_before"
	keepSnapshots  = "keep_snapshots"
)

var (
	shrinkPolicies = map[string]diskdiff.ShrinkPolicy{
		"ignore": diskdiff.ShrinkIgnore, "replace": diskdiff.ShrinkReplace,
	}
	discardPolicies = map[string]diskdiff.DiscardPolicy{
		"keep": diskdiff.DiscardKeep, "delete": diskdiff.DiscardDelete, "release": diskdiff.DiscardRelease,
	}
	bootPolicies     = map[string]diskdiff.BootPolicy{"rebuild": diskdiff.BootRebuild}
	snapshotPolicies = map[string]diskdiff.SnapshotPolicy{
		"loss": diskdiff.SnapshotLoss, "change": diskdiff.SnapshotChange,
		"error": diskdiff.SnapshotLoss, // not known yet, and the delete of a replacement never learns more
	}
	strictness = map[string]diskdiff.Strictness{"error": diskdiff.Refuse}
)

// ProviderSchema returns the provider's own settings.
func ProviderSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		policyAttribute: policySchema(
			"The policy for all disks. A resource's own `disk_policy` overrides it field by field."),
		previewAttribute: attr.Bool(
			"Whether a plan shows, in a warning, what happens to each disk. Defaults to `true`.", attr.Optional),
	}
}

func policySchema(description string) *schema.Schema {
	return attr.Blocks(schema.TypeList, description, map[string]*schema.Schema{
		onShrink: attr.String(
			"What a size edited to less than the disk has does: `error` (the default) fails the plan, "+
				"`ignore` treats the size as a floor, and `replace` makes a new, smaller disk.",
			attr.Optional, attr.OneOf("error", "ignore", "replace")),
		onDiscard: attr.String(
			"What an in-place update that would destroy a disk's data does: `error` (the default) fails the plan, "+
				"`keep` detaches the disk or saves it as an image, and `delete` deletes it. "+
				"`release` is `keep`, except that the disk of a removed block stays attached, for another resource to import.",
			attr.Optional, attr.OneOf("error", "keep", "delete", "release")),
		onDowntime: attr.String(
			"Whether stopping the VM, or taking a disk from a running one, is a line in the preview (`warn`, the default) "+
				"or fails the plan (`error`).",
			attr.Optional, attr.OneOf("warn", "error")),
		onDestroy: attr.String(
			"Whether destroying or replacing a resource whose data dies with it is previewed (`warn`, the default) "+
				"or refused (`error`).",
			attr.Optional, attr.OneOf("warn", "error")),
		onBootChange: attr.String(
			"What a new source on the boot disk's block does: `replace` (the default) replaces the VM, and `rebuild` "+
				"gives the same VM a new boot disk. That is downtime, and the old boot disk goes by `on_discard`.",
			attr.Optional, attr.OneOf("replace", "rebuild")),
		snapshotBefore: attr.String(
			"When a disk is copied first: `none` (the default), `loss` before any step that destroys its data, "+
				"or `change` before a grow or a retype too. If the copy fails, the step does not start.",
			attr.Optional, attr.OneOf("none", "loss", "change")),
		keepSnapshots: attr.Int(
			"How many automatic snapshots, which `snapshot_before` takes, are kept of each disk. By default all are kept.",
			attr.Optional, attr.Between(1, math.MaxInt32), attr.OrExactly(0)),
	}, attr.Optional, attr.Single)
}

// PolicyOf returns the policy that holds for a request: the resource's own, laid over the provider's.
func PolicyOf(req *request.Request) diskdiff.Policy {
	own := map[string]string{}
	for _, name := range []string{onShrink, onDiscard, onDowntime, onDestroy, onBootChange, snapshotBefore} {
		own[name] = ownPolicy(policyHolder(req), name)
	}
	return policyOver(req.Provider, own)
}

// policyHolder is the form of the resource whose policy counts. A destroy has no configuration, and goes by the state.
func policyHolder(req *request.Request) attr.Object {
	switch {
	case req.Planned.IsNull():
		return req.Prior
	case req.Phase == request.Planning:
		return req.Config
	default:
		return req.Planned
	}
}

// ownRetention returns a resource's own keep_snapshots, or 0. One that is not known yet keeps all.
func ownRetention(resource attr.Object) int {
	if !resource.Known(policyAttribute) {
		return math.MaxInt32
	}
	return resource.Block(policyAttribute).Int(keepSnapshots)
}

// copiesKnown reports whether a plan can tell which disks are copied first.
func copiesKnown(req *request.Request) bool {
	return ownPolicy(req.Config, snapshotBefore) != "error" && ownPolicy(req.Provider, snapshotBefore) != "error"
}

// ownPolicy returns a field of a resource's own policy, or "". One that is not
// known yet allows nothing: what a guess allowed, apply could not take back.
func ownPolicy(resource attr.Object, name string) string {
	block := resource.Block(policyAttribute)
	if !resource.Get(policyAttribute).IsKnown() || !block.Known(name) {
		return "error"
	}
	return block.String(name)
}

// policyOver lays fields over the provider's policy. There a value that is not
// known yet has its default, and is judged again at apply.
func policyOver(provider attr.Object, own map[string]string) diskdiff.Policy {
	field := func(name string) string { return cmp.Or(own[name], provider.Block(policyAttribute).String(name)) }
	return diskdiff.Policy{
		OnShrink:     shrinkPolicies[field(onShrink)],
		OnDiscard:    discardPolicies[field(onDiscard)],
		OnDowntime:   strictness[field(onDowntime)],
		OnDestroy:    strictness[field(onDestroy)],
		OnBootChange: bootPolicies[field(onBootChange)],

		SnapshotBefore: snapshotPolicies[field(snapshotBefore)],
	}
}

func previewWanted(req *request.Request) bool {
	return !req.Provider.IsSet(previewAttribute) || req.Provider.Bool(previewAttribute)
}
