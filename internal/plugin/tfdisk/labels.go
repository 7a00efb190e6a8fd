package tfdisk

import "github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"

// Labels is what this Terraform run knows of one VM's labels. Other resources cannot read the VM's
// state, and the cloud has only the labels that the disks were made with.
type Labels struct {
	// Disks holds each label's disk id.
	Disks map[string]string
	// Changing says that the VM has an update planned, and Applied that it has been made.
	Changing, Applied bool
}

// Labels returns what is known of a VM, if it is in this run.
func (e Env) Labels(vm string) (labels Labels, known bool) {
	e.Peers.mu.Lock()
	defer e.Peers.mu.Unlock()
	labels, known = e.Peers.labels[[2]string{e.Cloud, vm}]
	return labels, known
}

func (e Env) setLabels(vm string, labels Labels) {
	e.Peers.mu.Lock()
	defer e.Peers.mu.Unlock()
	if e.Peers.labels == nil {
		e.Peers.labels = map[[2]string]Labels{}
	}
	e.Peers.labels[[2]string{e.Cloud, vm}] = labels
}

// priorLabels returns the labels in state, by disk id.
func (v *vmDisks) priorLabels() map[string]string {
	labels := map[string]string{}
	for _, b := range v.prior {
		if id := v.spec.diskID(b); id != "" {
			labels[id] = b.Label
		}
	}
	return labels
}

func (p *BlocksPlan) shareLabels() {
	if p.plan.Creating() {
		return
	}
	labels := Labels{Disks: map[string]string{}, Changing: !p.plan.Planned.Value().RawEquals(p.plan.Prior.Value())}
	for _, b := range p.prior {
		if b.Label != "" {
			labels.Disks[b.Label] = p.spec.diskID(b)
		}
	}
	p.env.setLabels(p.req.Prior.String("id"), labels)
}

func (o *BlocksOperation) shareLabels(vm string, pairs []pair) {
	if o.req.Phase == request.Refreshing {
		return
	}
	labels := Labels{Disks: map[string]string{}, Applied: true}
	for _, p := range pairs {
		if p.Label != "" {
			labels.Disks[p.Label] = p.disk
		}
	}
	o.env.setLabels(vm, labels)
}
