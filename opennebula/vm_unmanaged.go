package opennebula

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
)

// managedPart returns the prior state without the tags, sections and context
// keys that only an import put there, so that an update does not remove them.
func managedPart(req *request.Request, wanted attr.Object) attr.Object {
	prior := req.Prior
	if !isImported(req) {
		return prior
	}
	managed := prior.WithAll(map[string]cty.Value{
		"tags":     withoutDropped(prior.Map("tags"), prior.Map("tags"), wanted.Map("tags")),
		"tags_all": withoutDropped(prior.Map("tags_all"), prior.Map("tags"), wanted.Map("tags")),
		"context":  withoutDropped(prior.Map("context"), prior.Map("context"), wanted.Map("context")),
	})
	for _, s := range sections {
		if len(writtenSection(wanted, s.name)) == 0 {
			managed = managed.WithBlocks(s.block, nil)
		}
	}
	named := slices.DeleteFunc(prior.Blocks("template_section"), func(block attr.Object) bool {
		return len(writtenSection(wanted, strings.ToUpper(block.String("name")))) == 0
	})
	return managed.WithBlocks("template_section", named)
}

// withoutDropped returns the values whose keys an argument has not lost between before and after.
func withoutDropped(values, before, after map[string]string) cty.Value {
	maps.DeleteFunc(values, func(key, _ string) bool { return hasKey(before, key) && !hasKey(after, key) })
	return mapValue(values)
}

// warnOfUnmanaged says that what the plan takes out of an imported state stays on the VM.
func warnOfUnmanaged(p *lifecycle.Plan) {
	if !isImported(p.Request) {
		return
	}
	had, kept := p.Prior, managedPart(p.Request, p.Config)
	var left []string
	for _, name := range []string{"tags", "context"} {
		for _, key := range slices.Sorted(maps.Keys(had.Map(name))) {
			if !hasKey(kept.Map(name), key) {
				left = append(left, name+"."+key)
			}
		}
	}
	for _, name := range []string{"os", "graphics", "cpumodel", "raw", "template_section"} {
		if len(had.Blocks(name)) > len(kept.Blocks(name)) {
			left = append(left, name)
		}
	}
	nics := nicsOf(p.Prior)
	for _, wanted := range nicsOf(p.Config) {
		at := slices.IndexFunc(nics, func(n nic) bool {
			return n.kind == wanted.kind && wanted.fits(overlaid(n.computed, n.arguments))
		})
		if at >= 0 {
			nics = slices.Delete(nics, at, at+1)
		}
	}
	for _, n := range nics {
		left = append(left, fmt.Sprintf("%s %d", n.kind.block, n.id()))
	}
	if len(left) > 0 {
		p.Warn("A part of the imported VM is not managed", "The configuration leaves out "+strings.Join(left, ", ")+
			". They leave the state, and stay on the VM as they are.")
	}
}
