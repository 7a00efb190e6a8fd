package diskdiff_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func TestSideEffects(t *testing.T) {
	deleting := Policy{OnDiscard: DiscardDelete}
	smaller := SideEffect{Disk: "1", From: 3 * GiB, To: GiB}
	erased := SideEffect{Kind: Erased, Disk: "1"}
	for _, c := range []struct {
		name       string
		effect     SideEffect
		policy     Policy
		want, says string
	}{
		{"larger", SideEffect{Disk: "1", From: 3 * GiB, To: 5 * GiB}, Policy{}, "grow 1", "3 GiB -> 5 GiB, the cause"},
		{"same size", SideEffect{Disk: "1", From: GiB, To: GiB}, Policy{}, "", ""},
		{"smaller", smaller, Policy{}, "no shrink", `disk1 (label "a") has 3 GiB and cannot shrink to 1 GiB`},
		{"smaller is no floor", smaller, Policy{OnShrink: ShrinkIgnore}, "no shrink", "The way out."},
		{"erased", erased, Policy{}, "no discard", "The way out."},
		{"erased cannot be kept", erased, Policy{OnDiscard: DiscardKeep}, "no discard", "cannot be kept"},
		{"erased with leave", erased, deleting, "delete 1 lost offline", "data is lost"},
		{"unlisted disk", SideEffect{Kind: Erased, Disk: "swap"}, Policy{}, "no discard", "The data on swap"},
		{"uncertain", SideEffect{Kind: Erased, Disk: "1", Uncertain: true}, Policy{}, "", "the cause"},
		{"harmless", SideEffect{Kind: Harmless, Disk: "1", From: 3 * GiB, To: GiB}, Policy{}, "modify 1", "the cause"},
		{"harmless remark", SideEffect{Kind: Harmless, Disk: "1", From: GiB, To: GiB}, Policy{}, "", "the cause"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.effect.Why = "the cause"
			c.effect.WayOut = "The way out."
			plan, err := Diff(Input{
				Disks: disks("a:3"), Blocks: blocks("a:3"), SideEffects: []SideEffect{c.effect}, Policy: c.policy,
			})
			if got := outcome(Plan{Steps: plan.SideEffects, Replace: plan.Replace}, err); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if text := fmt.Sprint(plan, err); !strings.Contains(text, c.says) {
				t.Errorf("%q is missing from %s", c.says, text)
			}
			if len(plan.Steps) > 0 {
				t.Errorf("the cloud acts by itself, yet there are steps to take: %v", plan.Steps)
			}
			if plan.Decided() == c.effect.Uncertain {
				t.Errorf("Decided() = %t", plan.Decided())
			}
		})
	}
}
