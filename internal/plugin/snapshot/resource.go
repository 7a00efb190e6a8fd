package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/memo"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
)

func resource() lifecycle.Resource[lifecycle.Clouds] {
	attributes := withCommonSchema(map[string]*schema.Schema{
		"vm_id": attr.String("The VM whose disks are copied. A later change does not replace the snapshot.",
			attr.Optional),
		"volume_id": attr.String("The standalone volume or image to copy, in place of a VM's disks. "+
			"A later change does not replace the snapshot.", attr.Optional),
		"disks": attr.Strings(schema.TypeSet, "The disks to copy, each by its label, `keep_as` name, device or id. "+
			"By default all that can be copied. A change replaces the snapshot.", attr.Optional, attr.ForceNew),
		"disk_ids": attr.Strings(schema.TypeMap, "Disk ids by the names in `disks`. The VM's own `disk_ids` fits. "+
			"It is needed for a label that its disk was not made with.", attr.Optional),
		"name": attr.String("A name to find the snapshot by. A change replaces the snapshot.",
			attr.Optional, attr.ForceNew, attr.Checked(tfdisk.CheckStoredText)),
		"stop_vm": attr.Bool("Whether to stop the VM for the copies, which makes them consistent with one another. "+
			"That is downtime.", attr.Optional),
	}, attr.ForceNew)
	tfdisk.AddPolicy(attributes)

	var attempts memo.Locks
	limit := schema.DefaultTimeout(time.Hour)
	return lifecycle.Resource[lifecycle.Clouds]{
		Description: "Copies of a VM's disks, or of one volume, that outlive them and can be restored.",
		Schema:      attributes,
		Timeouts:    &schema.ResourceTimeout{Create: limit, Delete: limit},
		Plan:        lifecycle.NewPlanner(preflight, plan),
		Origin:      origin,
		Create: func(ctx context.Context, op *lifecycle.Operation, clouds lifecycle.Clouds) error {
			return create(ctx, op, clouds, &attempts)
		},
		Read: read,
		// Every argument that changes in place counts only when the copies are taken.
		Update: func(context.Context, *lifecycle.Operation, lifecycle.Clouds) error { return nil },
		Delete: remove,
		Import: importSet,
	}
}

func origin(ctx context.Context, op *lifecycle.Operation, clouds lifecycle.Clouds) (lifecycle.Origin, error) {
	cloud, err := connect(op, clouds)
	if err != nil {
		return lifecycle.Origin{}, err
	}
	endpoint, scope, err := cloud.Where(ctx)
	return lifecycle.Origin{Endpoint: endpoint, Scope: scope}, err
}

// finished is the [tfdisk.AttemptTag] of a snapshot whose create has ended.
const finished = "finished"

func create(ctx context.Context, op *lifecycle.Operation, clouds lifecycle.Clouds, attempts *memo.Locks) error {
	env, err := envOf(clouds, op.Request, op.State)
	if err != nil {
		return err
	}
	cloud, err := env.Snapshots()
	if err != nil {
		return err
	}
	chosen, err := choose(ctx, op.Request, env, op.State)
	if err != nil {
		return err
	}
	vm, keys := op.State.String("vm_id"), slices.Sorted(maps.Keys(chosen))
	attempt := tfdisk.AttemptOf(vm, op.State.String("volume_id"), op.State.String("name"), keys)
	// Two resources with equal arguments must not take each other's copies for leftovers.
	unlock, err := attempts.Lock(ctx, attempt)
	if err != nil {
		return err
	}
	defer unlock()
	if err := removeLeftovers(ctx, cloud, attempt); err != nil {
		return err
	}

	op.SetID(tfdisk.NewSetID())
	copies := make([]tfdisk.Copy, len(keys))
	for i, key := range keys {
		copies[i] = tfdisk.Copy{Disk: chosen[key], Tags: tfdisk.Tags{
			tfdisk.SetTag: op.ID(), tfdisk.KindTag: tfdisk.Manual, tfdisk.AttemptTag: attempt,
			tfdisk.NameTag: op.State.String("name"), tfdisk.KeyTag: key,
		}}
	}
	if err := take(ctx, cloud, vm, copies, op.State.Bool("stop_vm")); err != nil {
		dropErr := tfdisk.DropCopies(ctx, cloud, copies)
		if dropErr == nil {
			op.SetID("") // the next try finds any copy whose id never arrived
		}
		return errors.Join(err, dropErr)
	}
	ids := map[string]string{}
	for i, key := range keys {
		ids[key] = copies[i].ID
	}
	op.State = op.State.With("ids", attr.StringMap(ids))
	return op.Set(map[string]any{"ids": ids})
}

func take(ctx context.Context, cloud tfdisk.Snapshots, vm string, copies []tfdisk.Copy, stop bool) (err error) {
	start := func(ctx context.Context) error { return tfdisk.StartCopies(ctx, cloud, vm, copies) }
	if stop {
		err = cloud.WhileStopped(ctx, vm, start)
	} else {
		err = start(ctx)
	}
	if err != nil {
		return err
	}
	if err := tfdisk.AwaitCopies(ctx, cloud, copies); err != nil {
		return err
	}
	for _, c := range copies {
		if err := cloud.SetTag(ctx, c.ID, tfdisk.AttemptTag, finished); err != nil {
			return err
		}
	}
	return nil
}

// removeLeftovers deletes the sets that earlier tries of this create did not finish.
func removeLeftovers(ctx context.Context, cloud tfdisk.Snapshots, attempt string) error {
	leftovers, err := cloud.Find(ctx, tfdisk.AttemptTag, attempt)
	if err != nil {
		return err
	}
	for _, leftover := range leftovers {
		if err := removeSet(ctx, cloud, leftover.Tags[tfdisk.SetTag], []string{leftover.ID}); err != nil {
			return err
		}
	}
	return nil
}

func removeSet(ctx context.Context, cloud tfdisk.Snapshots, set string, ids []string) error {
	if set != "" {
		listed, err := cloud.Find(ctx, tfdisk.SetTag, set)
		if err != nil {
			return err
		}
		for _, s := range listed {
			ids = append(ids, s.ID)
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if err := cloud.Delete(ctx, id); err != nil {
			return fmt.Errorf("deleting %s: %w", id, err)
		}
	}
	return nil
}

// members returns the snapshots of a set that exist. A list proves no absence, so it asks for each by its id.
func members(ctx context.Context, op *lifecycle.Operation, cloud tfdisk.Snapshots) (set []tfdisk.Snapshot, err error) {
	ids := op.State.Map("ids")
	if len(ids) == 0 {
		return cloud.Find(ctx, tfdisk.SetTag, op.ID())
	}
	for _, key := range slices.Sorted(maps.Keys(ids)) {
		s, err := cloud.Get(ctx, ids[key])
		if err != nil && !errors.Is(err, tfdisk.ErrNoSnapshot) {
			return nil, err
		}
		// Some clouds reuse ids.
		if err == nil && s.Tags[tfdisk.SetTag] == op.ID() {
			set = append(set, s)
		}
	}
	return set, nil
}

// lostKey lists, in private state, the keys that have left ids because their snapshots were deleted.
const lostKey = request.KeyPrefix + "_lost"

func lostKeys(req *request.Request) (keys []string) {
	req.Private.Load(lostKey, &keys)
	return keys
}

// existing connects, and returns the members of the set, or [lifecycle.ErrGone] if it has none.
func existing(
	ctx context.Context, op *lifecycle.Operation, clouds lifecycle.Clouds,
) (cloud tfdisk.Snapshots, set []tfdisk.Snapshot, err error) {
	if cloud, err = connect(op, clouds); err != nil {
		return nil, nil, err
	}
	set, err = members(ctx, op, cloud)
	if err == nil && len(set) == 0 {
		err = lifecycle.ErrGone
	}
	return cloud, set, err
}

func read(ctx context.Context, op *lifecycle.Operation, clouds lifecycle.Clouds) error {
	_, set, err := existing(ctx, op, clouds)
	if err != nil {
		return err
	}
	values := flatten(set)
	for key, id := range op.State.Map("ids") {
		if !slices.ContainsFunc(set, func(s tfdisk.Snapshot) bool { return s.ID == id }) {
			op.Private.Store(lostKey, append(lostKeys(op.Request), key))
			op.Warn("A snapshot is gone", fmt.Sprintf("The snapshot %s of %q was deleted outside Terraform. "+
				"The others stay. No new one is taken, since it would not hold the same data.", id, key))
		}
	}
	if op.Importing {
		values["name"], values["vm_id"] = set[0].Tags[tfdisk.NameTag], set[0].Tags[tfdisk.VMTag]
		if set[0].Tags[tfdisk.VMTag] == "" {
			values["volume_id"] = values["source_id"]
		}
	}
	return op.Set(values)
}

func remove(ctx context.Context, op *lifecycle.Operation, clouds lifecycle.Clouds) error {
	cloud, set, err := existing(ctx, op, clouds)
	if err != nil {
		return err
	}
	var ids []string
	for _, s := range set {
		ids = append(ids, s.ID)
	}
	return removeSet(ctx, cloud, "", ids)
}

// importSet takes "<cloud>/<id>" or "openstack/<region>/<id>", with the id of the set or of one of its snapshots.
func importSet(ctx context.Context, op *lifecycle.Operation, clouds lifecycle.Clouds) error {
	parts := strings.Split(op.ID(), "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return fmt.Errorf(`the import id must be "<cloud>/<id>" or "openstack/<region>/<id>", and is %q`, op.ID())
	}
	id, where := parts[len(parts)-1], map[string]string{"cloud": parts[0], "region": ""}
	if len(parts) == 3 {
		where["region"] = parts[1]
	}
	object := attr.ObjectOfStrings(where)
	env, err := envOf(clouds, &request.Request{Type: op.Type, Provider: op.Provider, Config: object}, object)
	if err != nil {
		return err
	}
	cloud, err := env.Snapshots()
	if err != nil {
		return err
	}
	first, err := anyMember(ctx, cloud, id)
	if err != nil {
		return err
	}
	if first.Tags[tfdisk.KindTag] != tfdisk.Manual {
		return fmt.Errorf("%s was not taken by a %s. Find an automatic snapshot with the data source", id, typeName)
	}
	op.SetID(first.Tags[tfdisk.SetTag])
	return op.Set(map[string]any{"cloud": where["cloud"], "region": where["region"]})
}

func anyMember(ctx context.Context, cloud tfdisk.Snapshots, id string) (tfdisk.Snapshot, error) {
	set, err := cloud.Find(ctx, tfdisk.SetTag, id)
	if err != nil {
		return tfdisk.Snapshot{}, err
	}
	if len(set) > 0 {
		return set[0], nil
	}
	return cloud.Get(ctx, id)
}
