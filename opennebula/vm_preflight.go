package opennebula

import (
	"context"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// vmFacts is what the plan of a VM has asked oned. Each fact is nil unless the edit
// calls for it and the provider's settings are known.
type vmFacts struct {
	// vm is read for the few decisions that state cannot settle.
	vm *api.VM
	// fixedETHKeys says that oned refuses a new value for an ETH key of a context.
	fixedETHKeys bool
	problems     []problem
	quota        quotaFacts
	// displacedOS is the template's OS disk, if the blocks of a new VM leave it out.
	displacedOS api.Vector
}

func preflightVM(ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[*connection], facts *vmFacts) error {
	ctx = api.ForPlan(ctx)
	countWhole := func(k *checker, q quotaFacts) { k.countWholeVMs(ctx, q) }
	if p.Destroying() {
		state := stateOf(p.Prior)
		if state.Failed() && state != api.EpilogFailure {
			facts.vm, _ = priorVM(ctx, p, connect) // the delete reads it again, and judges the error
		}
		facts.quota = measure(ctx, p, connect, countWhole)
		return nil
	}

	var err error
	disks := p.Blocks.Draft(diskRules(p.Prior, p.Config))
	if p.Creating() || p.Replacing() || vmGroupUnknown(p) || len(disks.Replace) > 0 {
		facts.problems, err = findProblems(p, connect, func(k *checker) {
			k.newVM(ctx)
			facts.displacedOS = k.displacedOS(ctx)
		})
		if err == nil {
			facts.quota = measure(ctx, p, connect, countWhole)
		}
		return err
	}

	if needsVM(p, disks) {
		facts.vm, err = priorVM(ctx, p, connect)
		if err != nil {
			return err
		}
	}
	facts.fixedETHKeys = len(editedETHKeys(p)) > 0 && refusesETHUpdates(ctx, connect)
	if len(disks.Steps) > 0 || p.Changed(plainNIC.block, aliasNIC.block, "group") {
		facts.problems, err = findProblems(p, connect, func(k *checker) { k.vmUpdate(ctx, disks) })
	}
	if err == nil && (len(disks.Steps) > 0 || editsAny(p, "cpu", "memory")) {
		facts.quota = measure(ctx, p, connect, func(k *checker, q quotaFacts) { k.countVMUpdate(ctx, q, disks) })
	}
	return err
}

// needsVM reports whether the plan of an update has a question that only the VM itself answers.
func needsVM(p *lifecycle.Plan, disks diskdiff.Plan) bool {
	edited := editedVMAttributes(p)
	return len(fixedKeyEdits(p, edited)) > 0 ||
		lockMayBar(p, disks, edited) ||
		mayNeedRestart(p.Prior) ||
		addsFirstContext(p) ||
		len(editedETHKeys(p)) > 0
}

// refusesETHUpdates leaves it to the apply to report a refusal if oned's settings cannot be read.
func refusesETHUpdates(ctx context.Context, connect lifecycle.Connect[*connection]) bool {
	c, err := connect()
	if err != nil {
		return false
	}
	refuses, _ := c.RefusesETHUpdates(ctx)
	return refuses
}

func priorVM(ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[*connection]) (*api.VM, error) {
	c, err := connect()
	if err != nil {
		return nil, err
	}
	id, err := parseID(p.Prior.String("id"))
	if err != nil {
		return nil, err
	}
	return c.findVM(ctx, id, createdAsIn(p.Prior))
}

// displacedOS returns the OS disk of a new VM's template, if the blocks leave it out.
func (k *checker) displacedOS(ctx context.Context) api.Vector {
	declared, _ := k.plan.Blocks.Declared()
	template := k.plan.Config.Int("template_id")
	if len(declared) == 0 || !k.plan.Config.IsSet("template_id") || template < 0 {
		return nil
	}
	for _, disk := range peek(ctx, k, "template", template, k.conn.ExtendedTemplate).Vectors("DISK") {
		id := disk.Int("IMAGE_ID")
		hasBlock := slices.ContainsFunc(declared, func(block tfdisk.Arguments) bool {
			return block.Known("image_id") && block.Int("image_id") == id
		})
		if id < 0 || hasBlock {
			continue
		}
		if image := peek(ctx, k, "image", id, k.conn.Image); image == nil || image.Type() == "OS" {
			return disk
		}
	}
	return nil
}
