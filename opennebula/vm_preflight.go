package opennebula

import (
	"context"
	"slices"

	"github.com/hashicorp/go-cty/cty"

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
	// images holds, by the index of its block, the image of each disk that an update adds.
	images map[int]*api.Image
	// displacedOS is the template's OS disk, if the blocks of a new VM leave it out.
	displacedOS api.Vector
}

func preflightVM(ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[*connection], facts *vmFacts) error {
	if p.Destroying() {
		state := stateOf(p.Prior)
		if state.Failed() && state != api.EpilogFailure {
			facts.vm, _ = priorVM(ctx, p, connect) // the delete reads it again, and judges the error
		}
		return nil
	}

	disks := p.Blocks.Draft(diskRules(p.Prior, p.Config))
	if p.Creating() || p.Replacing() || vmGroupUnknown(p) || len(disks.Replace) > 0 {
		facts.displacedOS = findDisplacedOS(ctx, p, connect)
		return nil
	}

	var err error
	if needsVM(p, disks) {
		facts.vm, err = priorVM(ctx, p, connect)
		if err != nil {
			return err
		}
	}
	facts.images, err = addedImages(ctx, p, connect, disks)
	return err
}

// needsVM reports whether the plan of an update has a question that only the VM itself answers.
func needsVM(p *lifecycle.Plan, disks diskdiff.Plan) bool {
	edited := editedVMAttributes(p)
	return len(fixedKeyEdits(p, edited)) > 0 ||
		lockMayBar(p, disks, edited) ||
		mayNeedRestart(p.Prior) ||
		addsFirstContext(p)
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

func addedImages(
	ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[*connection], disks diskdiff.Plan,
) (map[int]*api.Image, error) {
	declared, _ := p.Blocks.Declared() // unknown blocks have no steps
	images := map[int]*api.Image{}
	for _, step := range disks.Steps {
		if step.Action != diskdiff.Add {
			continue
		}
		block := declared[step.Block]
		if !block.Known("image_id") || block.Int("image_id") < 0 {
			continue
		}
		c, err := connect()
		if err != nil {
			return nil, err
		}
		image, err := c.Image(ctx, block.Int("image_id"))
		if err != nil {
			path := cty.GetAttrPath("disk").IndexInt(step.Block)
			return nil, path.NewErrorf("disk[%d], image_id: %w", step.Block, err)
		}
		images[step.Block] = image
	}
	return images, nil
}

// findDisplacedOS returns the OS disk of a new VM's template, if the blocks leave it out.
// It only leads to advice, so what cannot be read is left for the apply to report.
func findDisplacedOS(ctx context.Context, p *lifecycle.Plan, connect lifecycle.Connect[*connection]) api.Vector {
	declared, _ := p.Blocks.Declared()
	template := p.Config.Int("template_id")
	if len(declared) == 0 || !p.Config.IsSet("template_id") || template < 0 {
		return nil
	}
	c, err := connect()
	if err != nil {
		return nil
	}
	disks, _ := c.TemplateDisks(ctx, template)
	for _, disk := range disks {
		image := disk.Int("IMAGE_ID")
		hasBlock := slices.ContainsFunc(declared, func(block tfdisk.Arguments) bool {
			return block.Known("image_id") && block.Int("image_id") == image
		})
		if image < 0 || hasBlock {
			continue
		}
		if isOS, _ := c.mayBeOS(ctx, image); isOS {
			return disk
		}
	}
	return nil
}
