package tfdisk

import "github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"

// NeedsNewVM tells the preflight step whether the edit of the blocks alone would replace
// the VM under these rules. Some such edits put no question to the rules.
func (p *BlocksPlan) NeedsNewVM(rules diskdiff.Rules) bool {
	if p.plan.Creating() || p.plan.Destroying() || !p.record.disksRead() {
		return false
	}
	plan, _ := diskdiff.Diff(p.planInput(rules)) // Decide reports a refusal
	return len(plan.Replace) > 0
}
