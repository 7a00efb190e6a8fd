package outscale

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// defaultVMType is the cloud's choice for a VM without vm_type.
const defaultVMType = "t2.small"

// vmFacts is what the plan of a VM has asked the cloud.
type vmFacts struct {
	// findings are about a new VM, or about an update. Those about a replacement come with its second plan.
	findings
	// network holds the findings about an update's interfaces.
	network findings
	// takenNICs holds the configured interfaces that another VM has.
	takenNICs []takenNIC

	quotas          quotas
	priorSize, size api.VMSize
	// newVMVolumes are those of a VM made from the configuration, and addedVolumes those that an update makes.
	newVMVolumes, addedVolumes []api.VolumeSpec
	// newVMReuses and reused are their like for the named volumes that exist already.
	newVMReuses, reused []reuse
}

func preflightVM(ctx context.Context, p *lifecycle.Plan, connect connector, facts *vmFacts) error {
	s := newSurvey(ctx, connect)
	shareEphemeral(p, connect)
	switch {
	case p.Destroying():
		if takesCopies(p) {
			facts.quotas = readQuotas(ctx, p, connect)
		}
		if p.CountsQuota() {
			facts.priorSize, _, _ = ask(s, (*api.Client).FindVMType, p.Prior.String("vm_type"))
		}
		return nil // what a destroy frees is not worth failing it for
	case p.Creating():
		s.newVM(p, facts)
		s.subregion("placement_subregion_name", p.Config.String("placement_subregion_name"))
		s.keypair(p)
		facts.takenNICs = s.network(p.Config, attr.Object{})
		facts.quotas = readQuotas(ctx, p, connect)
	default:
		s.existingVM(p, facts)
	}
	facts.findings = s.findings
	return s.err
}

// newVM checks the type, the image and the volumes of a VM made from the configuration.
func (s *survey) newVM(p *lifecycle.Plan, facts *vmFacts) {
	if p.Config.Given("vm_type") {
		facts.size = s.vmType(p.Config.String("vm_type"))
	} else if p.CountsQuota() {
		facts.size, _, _ = ask(s, (*api.Client).FindVMType, defaultVMType)
	}
	inherited := volumesOfImage(s.image(p.Config))
	mappings, _ := p.Blocks.Declared() // while their number is unknown, only the image's are counted
	for i, a := range mappings {
		slot := api.Slot(a["device_name"])
		if kept, exists := s.kept(p, a); exists {
			facts.newVMReuses = append(facts.newVMReuses, kept)
		} else if hasVolume(a) {
			facts.newVMVolumes = append(facts.newVMVolumes, s.mapping(i, a, inherited[slot], false))
		}
		// The image's root exists for a while beside a named or restored one.
		if a["device_name"] != api.RootDevice || a[diskdiff.KeepSetting]+a[diskdiff.RestoreSetting] == "" {
			delete(inherited, slot)
		}
	}
	for _, bsu := range inherited {
		spec := api.VolumeSpec{GiB: bsu.GetVolumeSize(), Type: bsu.GetVolumeType(), IOPS: bsu.GetIops()}
		facts.newVMVolumes = append(facts.newVMVolumes, spec)
	}
}

// existingVM asks only about what the edit changes.
func (s *survey) existingVM(p *lifecycle.Plan, facts *vmFacts) {
	prior := wholePrior(p.Request)
	draft := p.Blocks.Draft(mappingRules(prior))
	mappings, _ := p.Blocks.Declared() // while their number is unknown, none is added
	for _, step := range draft.Steps {
		if step.Action != diskdiff.Add {
			continue
		}
		if kept, exists := s.kept(p, mappings[step.Block]); exists && step.Restore == "" {
			facts.reused = append(facts.reused, kept)
		} else {
			added := s.mapping(step.Block, mappings[step.Block], osc.BsuToCreate{}, true)
			facts.addedVolumes = append(facts.addedVolumes, added)
		}
	}
	if cmp.Or(p.Config.String("keypair_name_wo"), p.Config.String("keypair_name")) != prior.String("keypair_name") {
		s.keypair(p)
	}
	network := newSurvey(s.ctx, s.connect)
	facts.takenNICs = network.network(p.Config, prior)
	facts.network, s.err = network.findings, cmp.Or(s.err, network.err)

	mayReplace := p.Replacing() || len(draft.Replace) > 0 || len(networkReplacedBy(p.Config, prior)) > 0
	if p.CountsQuota() && (mayReplace || p.Changed("vm_type")) {
		facts.priorSize, _, _ = ask(s, (*api.Client).FindVMType, prior.String("vm_type"))
	}
	if p.CountsQuota() && mayReplace {
		newSurvey(s.ctx, s.connect).newVM(p, facts)
	}
	if p.Changed("vm_type") {
		facts.size = s.vmType(p.Config.String("vm_type"))
	}
	takesMore := func(step diskdiff.Step) bool { return step.Block != diskdiff.NoBlock || takesCopies(p) }
	if mayReplace || p.Changed("vm_type") || slices.ContainsFunc(draft.Steps, takesMore) {
		facts.quotas = readQuotas(s.ctx, p, s.connect)
	}
}

func (s *survey) vmType(name string) api.VMSize {
	size, _, absent := ask(s, (*api.Client).FindVMType, name)
	if absent {
		// Nothing promises that the list is complete, so this stops only a plan that destroys something.
		s.lacks(cty.GetAttrPath("vm_type"),
			"the VM type %q is neither one that the cloud lists, nor a name such as tinav6.c2r4p2", name)
	}
	return size
}

func (s *survey) keypair(p *lifecycle.Plan) {
	need(s, cty.GetAttrPath("keypair_name"), "keypair", (*api.Client).FindKeypair, p.Config.String("keypair_name"))
	// A finding is stored in the plan, where a write-only value must not be.
	if _, _, absent := ask(s, (*api.Client).FindKeypair, p.Config.String("keypair_name_wo")); absent {
		s.lacks(cty.GetAttrPath("keypair_name_wo"), "the keypair that keypair_name_wo names does not exist")
	}
}

func (s *survey) image(config attr.Object) osc.Image {
	at, id := cty.GetAttrPath("image_id"), config.String("image_id")
	image, found := need(s, at, "image", (*api.Client).FindImage, id)
	mode, modes := osc.BootMode(config.String("boot_mode")), image.GetBootModes()
	switch {
	case !found:
	case image.GetState() == "failed":
		s.refuse(at, "image_id: %s is in the state %q, so no VM can be made from it", id, image.GetState())
	case image.GetState() != "available":
		s.lacks(at, "the image %s is not available yet", id)
	case mode != "" && len(modes) > 0 && !slices.Contains(modes, mode):
		s.refuse(cty.GetAttrPath("boot_mode"), "boot_mode: the image %s boots only as %q, and not %q", id, modes, mode)
	case image.GetTpmMandatory() && config.Get("tpm_enabled").RawEquals(cty.False):
		s.refuse(cty.GetAttrPath("tpm_enabled"), "tpm_enabled: the image %s needs a TPM", id)
	}
	return image
}

// kept returns the volume that a mapping gets by its name, if there is one. Its source needs no check.
func (s *survey) kept(p *lifecycle.Plan, a tfdisk.Arguments) (_ reuse, exists bool) {
	name := a[diskdiff.KeepSetting]
	for _, disk := range p.Blocks.Recorded() {
		if name != "" && disk.KeepAs == name {
			return reuseOf(specOfDisk(disk), a), true
		}
	}
	stored, exists := p.Blocks.Stored(name)
	if !exists {
		return reuse{}, false
	}
	has := api.VolumeSpec{GiB: int32(stored.Size / diskdiff.GiB)}
	if p.CountsQuota() {
		volume, _, _ := ask(s, (*api.Client).FindVolume, stored.ID)
		has.Type, has.IOPS = volume.GetVolumeType(), volume.GetIops()
	}
	return reuseOf(has, a), true
}

// mapping checks the volume that a mapping makes, and returns it. inherited is what the image has at its device.
func (s *survey) mapping(index int, a tfdisk.Arguments, inherited osc.BsuToCreate, awaited bool) api.VolumeSpec {
	at := cty.GetAttrPath(mappingsAttribute).IndexInt(index)
	if id := a[diskdiff.RestoreSetting]; id != "" {
		return s.restored(at, mappingSpecOf(a), id)
	}
	source, gib := "the image's volume at "+a["device_name"], int(inherited.GetVolumeSize())
	if id := a["snapshot_id"]; id != "" {
		source, gib = id, s.snapshot(at, id, awaited)
	}
	spec := s.sized(at, mappingSpecOf(a), "volume_size", source, gib)
	if a.Known("volume_size") && a.Int("volume_size") == 0 {
		s.checkIOPS(at, spec)
	}
	spec.Type = cmp.Or(spec.Type, inherited.GetVolumeType())
	return spec
}

// restored returns a volume that restore_from fills. The shared plan checks that snapshot and its size.
func (s *survey) restored(at cty.Path, spec api.VolumeSpec, id string) api.VolumeSpec {
	snapshot, found, _ := ask(s, (*api.Client).FindSnapshot, id)
	spec.GiB = max(spec.GiB, snapshot.GetVolumeSize())
	if found {
		s.checkIOPS(at, spec)
	}
	return spec
}
