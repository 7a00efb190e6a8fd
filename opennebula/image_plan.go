package opennebula

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const remakeImage = "make a new image with `terraform taint`, which deletes this one and its data"

func imageRules(prior attr.Object) diskdiff.Rules {
	persistent := prior.Bool("persistent")
	return diskdiff.Rules{Cost: func(edit diskdiff.Edit) diskdiff.Cost {
		const cannot = "OpenNebula cannot resize an image"
		switch {
		case edit.Action != diskdiff.Grow:
			return diskdiff.Cost{}
		case prior.String("path") != "" && edit.Block.Size == edit.Disk.Block.Size:
			return diskdiff.Cost{Method: diskdiff.Moot}
		case persistent:
			return impossible(cannot + ". A persistent one grows with its disk: " +
				"raise size in the VM's disk block, apply, and then write the size here. " +
				"If it has grown already, leave size out here")
		case prior.String("path") != "":
			return impossible(cannot + ", and this one has the size of its file. " +
				"Leave size out, and set it in the VM's disk block")
		default:
			return diskdiff.Cost{Method: diskdiff.Replace, Why: cannot}
		}
	}}
}

func planImage(p *lifecycle.Plan, facts *imageFacts) error {
	if p.Destroying() {
		facts.quota.report(p)
		return cmp.Or(checkDestroyLock(p.Prior), checkImageCopy(p, facts))
	}
	if keepsSource(p, facts) {
		p.Keep("clone_from_image")
	}
	edited := editedAttributes(p, p.Prior)
	if err := checkCustomAttributes(p, edited, reservedInImage, imageArguments); err != nil {
		return err
	}
	if p.Creating() {
		p.Volume.Decide(imageRules(p.Prior))
		facts.quota.report(p)
		return cmp.Or(checkNewImage(p.Config), reportProblems(p, facts.problems))
	}

	planImageSize(p)
	p.Volume.Decide(imageRules(p.Prior))
	planTags(p)
	planGroup(p)
	if err := reportProblems(p, facts.problems); err != nil {
		return err
	}
	switch {
	case p.Replacing():
		facts.quota.report(p)
		warnOfUsers(p, facts)
		return checkImageCopy(p, facts)
	case editsAny(p, "format"):
		return cty.GetAttrPath("format").NewErrorf(
			"format: OpenNebula cannot convert an image. Undo the edit, or %s", remakeImage)
	case facts.image == nil:
		return nil
	case editsAny(p, "persistent") && facts.users != "":
		return cty.GetAttrPath("persistent").NewErrorf("persistent: image %d is in use by %s, and OpenNebula "+
			"changes that only on an image that no VM has. Remove its disk in an earlier apply, or undo the edit",
			facts.image.ID, facts.users)
	case writesImage(p) && !mentionsLock(p):
		return checkLock(facts.image.Object)
	default:
		return nil
	}
}

// checkImageCopy refuses the end of an image that snapshot_before could not copy first.
func checkImageCopy(p *lifecycle.Plan, facts *imageFacts) error {
	if facts.image == nil || len(p.Volume.Copies()) == 0 {
		return nil
	}
	if why := uncopyableImage(facts.image); why != "" {
		return fmt.Errorf(`snapshot_before asks for a copy of image %d before it is deleted, and %s. To go without `+
			`one, set snapshot_before = "none" in its disk_policy, and apply that before a destroy`, facts.image.ID, why)
	}
	return nil
}

// warnOfUsers is no error, since the same plan may destroy the VM first, which an image's plan is not told.
func warnOfUsers(p *lifecycle.Plan, facts *imageFacts) {
	if facts.users != "" {
		p.Warn("The apply may fail", fmt.Sprintf("Image %d is in use by %s, and OpenNebula deletes no image that "+
			"a VM has. It stays as it is unless its disk is gone by then.", facts.image.ID, facts.users))
	}
}

// editsSource reports whether a clone has a new value for clone_from_image, and that is known.
func editsSource(p *lifecycle.Plan) bool {
	return p.Prior.String("clone_from_image") != "" && editsAny(p, "clone_from_image")
}

// keepsSource reports whether the edit of a clone only leaves out its source, or names that another way.
func keepsSource(p *lifecycle.Plan, facts *imageFacts) bool {
	return editsSource(p) && (!p.Config.Given("clone_from_image") || facts.sameSource)
}

func checkNewImage(config attr.Object) error {
	switch {
	case config.IsSet("datastore_id") && config.Int("datastore_id") == 0:
		return cty.GetAttrPath("datastore_id").NewErrorf(
			"datastore_id: datastore 0 is a system datastore, which holds no images")
	case config.String("path") != "" && config.IsSet("size"):
		return cty.GetAttrPath("size").NewErrorf(
			"size: an image with a path has the size of that file. Leave size out, and set it in the VM's disk block")
	case !config.Given("path") && !config.Given("size") && !config.Given("clone_from_image"):
		return errors.New("an image needs a path, a size or clone_from_image")
	case config.String("type") == "CDROM" && !config.Given("path"):
		return cty.GetAttrPath("type").NewErrorf("type: a CDROM image cannot be blank, so it needs a path")
	default:
		return nil
	}
}

// planImageSize plans the sizes of an existing image that the rules do not settle.
func planImageSize(p *lifecycle.Plan) {
	if p.Prior.String("path") == "" {
		// Only a new image can be larger, and the plan at apply is too late to say so.
		if !p.Config.Known("size") && !p.Prior.Bool("persistent") {
			p.RequireReplace("size")
		}
		return
	}

	// Upstream takes a size beside a path, although the file decides.
	if !p.Config.Get("size").RawEquals(p.Prior.Get("configured_size")) {
		return
	}
	p.Keep("size")
	has, configured := p.Prior.Int("size"), p.Config.Int("size")
	if configured > has {
		p.Warn("The image has the size of its file", fmt.Sprintf("It has %d MiB, and size = %d has no effect. "+
			"Leave size out: the upstream provider would now replace the image for it.", has, configured))
	}
}
