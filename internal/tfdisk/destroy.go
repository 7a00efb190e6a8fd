package tfdisk

import (
	"context"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// handover passes from the plan of an existing resource to the plan of its
// successor, which Terraform makes next if it replaces the resource, and from
// there to Delete. Terraform tells a provider nothing else of -replace or
// replace_triggered_by.
type handover struct {
	Title string `json:"title,omitempty"`
	// Unannounced holds the disks of a resource whose end has had no preview.
	Unannounced []Found `json:"unannounced,omitempty"`
	// Protected is on_destroy as the configuration has it, which state may not yet.
	Protected bool `json:"protected"`
}

// announceEnd previews, or refuses, the end of a resource with these disks.
func announceEnd(call *lifecycle.Call, title, how string, reasons []string, disks []diskdiff.Disk, policy diskdiff.Policy) {
	steps, err := diskdiff.Destroy(disks, policy)
	if err != nil {
		refuse(call, title, err, nil)
		return
	}
	if len(steps) == 0 || !previewWanted(call) {
		return
	}
	names := map[string]string{}
	for _, disk := range disks {
		names[disk.ID] = disk.Name()
	}
	var rows table
	for _, step := range steps {
		rows.row(names[step.Disk], actionWord(step), step.Reason)
	}
	text := "The resource is " + how + "."
	if len(reasons) > 0 {
		text = "The resource is " + how + ", because " + strings.Join(reasons, ", and because ") + "."
	}
	call.Warn("Disk plan for "+title, text+"\n\n"+rows.String())
}

// planEnd sees to everything in a plan that concerns the end of the resource or
// of its predecessor. It reports whether the resource ends.
func planEnd(call *lifecycle.Call, memory *record, found []Found, planned cty.Value, replacing bool, reasons []string) bool {
	last := memory.Handover
	if planned.IsNull() {
		memory.Handover = nil
		announceEnd(call, call.Title(), "destroyed", nil, unowned(found), policyOf(call, call.Prior))
		return true
	}
	policy := policyOf(call, call.Config)
	memory.Handover = &handover{Protected: policy.OnDestroy == diskdiff.Refuse}
	switch {
	case call.Prior.IsNull():
		if last != nil {
			announceEnd(call, last.Title, "replaced", nil, unowned(last.Unannounced), policy)
		}
	case replacing || len(reasons) > 0:
		announceEnd(call, call.Title(), "replaced", reasons, unowned(found), policy)
		return true
	default:
		memory.Handover.Title, memory.Handover.Unannounced = call.Title(), found
	}
	return false
}

// AllowDestroy is for Delete to call, with the disks that the cloud shows, before
// its first write. A taint never reaches a plan, so on_destroy is enforced here too.
func AllowDestroy(ctx context.Context, found []Found) error {
	call := lifecycle.CallOf(ctx)
	policy := policyOf(call, call.Prior)
	if last := recall(call).Handover; last != nil {
		if policy.OnDestroy = diskdiff.Warn; last.Protected {
			policy.OnDestroy = diskdiff.Refuse
		}
	}
	_, err := diskdiff.Destroy(unowned(found), policy)
	return err
}
