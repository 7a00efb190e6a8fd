package tfdisk

import (
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// unplugKey is in the private data of a plan that has held its detaches to on_downtime.
const unplugKey = request.KeyPrefix + "_unplug"

// Attachment is a volume's place on a VM, as an attachment resource or a volume sees it.
type Attachment struct {
	// Volume is the volume's id, and Device its device if that is known.
	Volume, Device string
	// VM is what messages call the VM, such as `server "db" (id 1f3a)`.
	VM string
	// Running says that the VM's guest is running, or may be.
	Running bool
}

// AddPolicy adds disk_policy to the schema of a resource that is no disk and has none.
func AddPolicy(attributes map[string]*schema.Schema) {
	attributes[policyAttribute] = policySchema("Overrides the provider's `disk_policy` for this resource. " +
		"Only `on_downtime` bears on it.")
}

// PlanAttachment previews the plan of an attachment resource, and holds its detach to
// on_downtime. The plan code calls it last, with the attachment that is in state.
func PlanAttachment(p *request.Plan, attachment Attachment) {
	if !p.Destroying() && !p.Replacing() {
		return
	}
	rows, allowed := planUnplugs(p, []Attachment{attachment})
	if !allowed || !previewWanted(p.Request) {
		return
	}
	text := "The resource is destroyed"
	if p.Replacing() {
		text = "The resource is replaced, because " + strings.Join(replacedBecause(p, nil, ""), ", and because ")
	}
	p.AddWarning("Disk plan for "+p.Title(), text+".\n\n"+rows.String()+"\n\nThe volume and its data are kept.")
}

// planUnplugs returns the preview of some detaches, or refuses them.
func planUnplugs(p *request.Plan, attachments []Attachment) (rows table, allowed bool) {
	if err := judgeUnplugs(PolicyOf(p.Request), attachments); err != nil {
		refuse(p.Request, p.Title(), err, nil)
		return rows, false
	}
	p.Private.Store(unplugKey, true)
	for _, a := range attachments {
		detail := "from " + a.VM
		if a.Device != "" {
			detail += ", where it is " + a.Device
		}
		if a.Running {
			detail += "; DOWNTIME: the VM is running"
		}
		rows.add(a.Volume, string(diskdiff.Detach), detail)
	}
	return rows, true
}

func judgeUnplugs(policy diskdiff.Policy, attachments []Attachment) error {
	in := diskdiff.Input{Policy: policy}
	for _, a := range attachments {
		if a.Running {
			in.Stops = append(in.Stops, fmt.Sprintf("this takes the volume %s from %s, which is running", a.Volume, a.VM))
		}
	}
	_, err := diskdiff.Diff(in)
	return err
}

// AllowUnplug is for a Delete to call before it detaches a volume. It enforces on_downtime where no
// plan has: for a taint and for -replace. attachments is called only if the policy could refuse.
func AllowUnplug(req *request.Request, attachments func() ([]Attachment, error)) error {
	var planned bool
	policy := PolicyOf(req)
	if req.Private.Load(unplugKey, &planned) || policy.OnDowntime != diskdiff.Refuse {
		return nil
	}
	now, err := attachments()
	if err != nil {
		return err
	}
	return judgeUnplugs(policy, now)
}
