package diskdiff

import (
	"fmt"
	"strings"
)

// newDiskStep describes the disk that a block gets from its source.
func newDiskStep(index int, b Block) Step {
	step := Step{Action: Add, Block: index, To: max(b.Size, 0)}
	switch {
	case b.Source.Kind == Volume && b.Source.known():
		step.To = 0
		step.Reason = "existing " + b.Source.String()
	case b.Size == 0:
		step.Reason = "from " + b.Source.String()
	case b.Source == Source{}:
		step.Reason = b.Size.String() + ", blank"
	default:
		step.Reason = fmt.Sprintf("%s from %s", b.Size, b.Source)
	}
	return step
}

func (d *differ) judgeAddition(b *block) Step {
	if b.rebuilt {
		step := d.addStep(b)
		step.Boot, step.Downtime = true, true
		step.Reason += ", as the new boot disk"
		return step
	}
	cost := d.Rules.cost(Edit{Action: Add, Block: b.Block})
	switch cost.Method {
	case Replace:
		d.replace("%s is new: %s", b.name(), cost.Why)
	case Impossible:
		d.refuse(CauseImpossible, b.index, "A disk for %s cannot be added: %s.", b.name(), cost.Why)
	}
	return d.addStep(b)
}

// judgeRemoval decides the fate of a disk that has lost its block: the one that
// it would meet if its VM were deleted, as far as on_discard allows.
func (d *differ) judgeRemoval(k *disk) (step Step, needed bool) {
	if k.Standing == Imported {
		d.release(k, "no block describes it, so it is left alone from now on")
		return step, false
	}
	if d.Policy.OnDiscard == DiscardRelease && k.swapped == "" && !k.Boot && k.Device != "" {
		d.handOver(k)
		return step, false
	}
	step = Step{Action: Detach, Disk: k.ID, Block: NoBlock, From: k.Size}
	step.Restore, step.Downtime = k.restoredTo, k.restoredTo != ""
	cost := d.Rules.cost(Edit{Action: Detach, Disk: k.Disk})
	switch {
	case k.rebuilt:
		step.Boot = true
	case cost.Method == Impossible:
		d.refuse(CauseImpossible, NoBlock, "%s cannot be removed: %s.", k.describe(), cost.Why)
		return step, true
	case k.Boot && cost.Method == Moot:
		d.release(k, "its block is gone, and the boot disk stays as it is")
		return step, false
	case k.Boot:
		d.replace("no block describes the boot disk %s any more", k.describe())
		return step, false
	case cost.Method == Replace:
		d.replace("%s is removed: %s", k.describe(), cost.Why)
		return step, false
	}

	var fate string
	switch {
	case k.savedAs != "":
		step.Save, step.KeepAs, step.Reattached, step.Downtime = true, k.savedAs, true, true
		fate = fmt.Sprintf("saved as %q", k.savedAs)
	case k.KeepAs != "" && k.restoredTo == "":
		step.KeepAs, step.Stored = k.KeepAs, k.StoredID()
		fate = fmt.Sprintf("detached and kept as %q (id %s)", k.KeepAs, step.Stored)
	case (k.borrowed() || !k.DiesWithVM) && (k.restoredTo == "" || d.Policy.OnDiscard.Keeps()):
		fate = "detached and kept"
	case (k.Block.Protect || k.protected) && (!d.Policy.OnDiscard.Keeps() || k.Rescue == NoRescue):
		d.refuseProtected(k.describe(), k.whyRemoved())
	case d.Policy.OnDiscard == DiscardDelete:
		step.Action = Delete
		step.DataLost = true
		fate = `data is lost (on_discard = "delete")`
	case d.Policy.OnDiscard.Keeps() && k.Rescue == ByDetaching:
		fate = `detached and kept (on_discard = "keep")`
	case d.Policy.OnDiscard.Keeps() && k.Rescue == BySaving:
		step.Save = true
		fate = `saved as an image, then detached (on_discard = "keep")`
	default:
		d.refuseDiscard(k)
	}
	step.Reason = k.Size.String() + ", " + fate
	if k.swapped != "" {
		step.Reason += "; " + k.swapped
	}
	if k.bySize {
		step.Reason += "; " + matchedBySize
	}
	switch {
	case k.rebuilt:
		step.Downtime = true
		step.Reason += "; OFFLINE: the VM is stopped to change its boot disk"
	case d.Rules.Running && k.Device != "":
		step.Downtime = true
		step.Reason += "; DOWNTIME: it is unplugged from a running VM"
	}
	return step, true
}

func (k *disk) whyRemoved() string {
	if k.swapped != "" {
		return k.swapped
	}
	return "no block describes it any more"
}

func (d *differ) release(k *disk, why string) {
	d.plan.Released = append(d.plan.Released, k.ID)
	d.remark(k, "%s", why)
}

func (d *differ) refuseDiscard(k *disk) {
	wayOut := `Undo the edit, or set on_discard in disk_policy: "keep" keeps the data, and "delete" deletes the disk.`
	if k.swapped != "" {
		wayOut += " Either way the VM gets a new disk in its place, without that data."
	}
	if k.Rescue == NoRescue {
		wayOut = `A volatile disk cannot be kept. Undo the edit, or set on_discard = "delete" in disk_policy.`
	}
	if k.bySize {
		wayOut += " The disk was " + matchedBySize + "."
	}
	d.refuse(CauseDiscard, NoBlock, "%s (%s) would be removed, and its data lost: %s. %s",
		k.describe(), k.Size, k.whyRemoved(), wayOut)
}

// Destroy tells what destroying a VM does to each of its disks, whoever owns
// them: a Delete or a Detach, after any Copy that the policy asks for. If the policy or a block's
// Protect forbids that, it also returns an error of type [Refusals].
func Destroy(disks []Disk, policy Policy) ([]Step, error) {
	var steps []Step
	var dying []string
	var protected Refusals
	d := newDiffer(Input{Disks: disks})
	for _, k := range d.disks {
		step := Step{Action: Detach, Disk: k.ID, Block: NoBlock, From: k.Size}
		step.Reason = k.Size.String() + ", kept and left behind"
		if k.KeepAs != "" {
			step.KeepAs, step.Stored = k.KeepAs, k.StoredID()
			step.Reason = fmt.Sprintf("%s, kept as %q", k.Size, k.KeepAs)
		}
		if k.KeepAs != "" && k.DiesWithVM {
			protected = append(protected, doomedRefusal(k))
		}
		if k.DiesWithVM {
			step.Action = Delete
			step.DataLost = true
			step.Reason = k.Size.String() + ", data is lost"
			dying = append(dying, fmt.Sprintf("%s (%s)", k.describe(), k.Size))
		}
		if k.DiesWithVM && k.Block.Protect {
			protected = append(protected, protectedRefusal(k.describe(), "its resource is destroyed or replaced"))
		}
		steps = append(steps, step)
	}
	copies, uncopyable := copiesBefore(steps, d.byID, policy)
	steps = append(copies, steps...)
	if refusals := append(protected, uncopyable...); len(refusals) > 0 {
		return steps, refusals
	}
	if len(dying) > 0 && policy.OnDestroy == Refuse {
		message := fmt.Sprintf(`on_destroy is "error", and the data of %s would be lost. `+
			`To allow that, set on_destroy = "warn" in the resource's disk_policy and apply it before destroying. `+
			"To keep a resource that is tainted, run `terraform untaint`.",
			strings.Join(dying, ", "))
		return steps, Refusals{{CauseDestroy, NoBlock, message}}
	}
	return steps, nil
}
