package diskdiff

import (
	"fmt"
	"strings"
)

// SideEffect is what the edit of another of the VM's arguments does to a disk by itself,
// as a new flavor does to the local disks.
type SideEffect struct {
	Kind EffectKind
	// Disk is the disk's id. For one that the cloud does not list, it is the disk's name.
	Disk string
	// Setting names the VM's argument whose edit has the effect.
	Setting string
	// From is the disk's size, or 0 if that is not known. To is its new size, for Resized.
	From, To Size
	// Why is a clause for the user, such as "with the flavor" or "a stop erases ephemeral disks".
	Why string
	// WayOut, if set, is a sentence that ends a refusal.
	WayOut string
	// Uncertain says that a value which is not known yet decides whether it happens.
	Uncertain bool
}

// EffectKind says what happens in a [SideEffect].
type EffectKind int

// The kinds of side effect.
const (
	// Resized gives the disk another size, which must not be smaller.
	Resized EffectKind = iota
	// Erased empties the disk, which on_discard must allow.
	Erased
	// Rebuilt writes another image over the VM's local boot disk, which on_destroy must allow.
	// It also stands for another local disk that the same rebuild empties.
	Rebuilt
	// Harmless makes, remakes or drops a disk that has no data to lose, such as swap.
	// Why says all of that. With equal sizes it is only a remark on the disk.
	Harmless
)

func (d *differ) judgeSideEffects() {
	for _, effect := range d.SideEffects {
		name := effect.Disk
		if k := d.byID[effect.Disk]; k != nil {
			name = k.describe()
		}
		switch {
		case effect.Uncertain:
			d.plan.Undecided = append(d.plan.Undecided, effect.Disk)
			d.plan.Remarks = append(d.plan.Remarks, Remark{Disk: effect.Disk, Text: effect.Why})
		case (effect.Kind == Erased || effect.Kind == Rebuilt) && d.protectsLocal(d.isBoot(effect.Disk)):
			d.refuseProtected(name, effect.Why)
		case effect.Kind == Rebuilt:
			d.judgeRebuilt(effect, name)
		case effect.Kind == Erased:
			d.judgeErasure(effect, name)
		case effect.Kind == Harmless && effect.From == effect.To:
			d.plan.Remarks = append(d.plan.Remarks, Remark{Disk: effect.Disk, Text: effect.Why})
		case effect.Kind == Harmless:
			d.plan.SideEffects = append(d.plan.SideEffects, Step{
				Action: Modify, Disk: effect.Disk, Block: NoBlock, From: effect.From, To: effect.To, Reason: effect.Why,
			})
		case effect.To < effect.From:
			message := fmt.Sprintf("%s has %s and cannot shrink to %s %s. %s",
				name, effect.From, effect.To, effect.Why, effect.WayOut)
			d.refuse(CauseShrink, NoBlock, "%s", strings.TrimSpace(message))
		case effect.To > effect.From:
			d.plan.SideEffects = append(d.plan.SideEffects, Step{
				Action: Grow, Disk: effect.Disk, Block: NoBlock, From: effect.From, To: effect.To,
				Reason: fmt.Sprintf("%s -> %s, %s", effect.From, effect.To, effect.Why),
			})
		}
	}
}

func (d *differ) isBoot(id string) bool { return d.byID[id] != nil && d.byID[id].Boot }

func (d *differ) judgeRebuilt(effect SideEffect, name string) {
	if d.Policy.OnDestroy == Refuse {
		d.refuse(CauseDestroy, NoBlock, `on_destroy is "error", and the data of %s would be lost: %s. `+
			`Undo the edit, or set on_destroy = "warn" in disk_policy to let that data go.`, name, effect.Why)
		return
	}
	d.plan.SideEffects = append(d.plan.SideEffects, Step{
		Action: Rebuild, Disk: effect.Disk, Block: NoBlock, From: effect.From, To: max(effect.From, effect.To),
		DataLost: true, Downtime: true,
		Reason: fmt.Sprintf("%s, data is lost: %s", effect.From, effect.Why),
	})
}

func (d *differ) judgeErasure(effect SideEffect, name string) {
	if d.Policy.OnDiscard != DiscardDelete {
		message := fmt.Sprintf(`The data on %s would be lost: %s. Such a disk cannot be kept. `+
			`Undo the edit, or set on_discard = "delete" in disk_policy to let that data go.`, name, effect.Why)
		if effect.WayOut != "" {
			message += " " + effect.WayOut
		}
		d.refuse(CauseDiscard, NoBlock, "%s", message)
		return
	}
	d.plan.SideEffects = append(d.plan.SideEffects, Step{
		Action: Delete, Disk: effect.Disk, Block: NoBlock, From: effect.From, DataLost: true, Downtime: true,
		Reason: `data is lost (on_discard = "delete"): ` + effect.Why,
	})
}
