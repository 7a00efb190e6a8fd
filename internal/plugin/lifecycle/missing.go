package lifecycle

import (
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
)

// replacementKey is in the private data of a plan. Terraform hands that from the plan of
// an object to the plan of the one that replaces it, and from there to the old one's Delete.
const replacementKey = request.KeyPrefix + "_replacement"

type replacement struct {
	// Exists says that the plan had a prior object.
	Exists bool `json:"exists,omitempty"`
	// ID is that object's id.
	ID string `json:"id,omitempty"`
	// Missing lists what the new object names, and the cloud lacked at plan.
	Missing []string `json:"missing,omitempty"`
	// Taken lists what the new object names, and an object had that may be a tainted predecessor.
	Taken []taken `json:"taken,omitempty"`
}

type taken struct {
	Holder string `json:"holder"`
	Text   string `json:"text"`
}

type missing struct {
	path cty.Path
	text string
}

// Missing reports that an argument names something that does not exist, or is not usable yet.
// text is a clause such as `the image "debian" does not exist`.
//
// Another resource may make it in this same apply. So it is a warning, unless the plan
// destroys or removes something that a failed create would then leave the user without.
func (p *Plan) Missing(path cty.Path, text string) {
	p.missing = append(p.missing, missing{path, text})
}

// Taken reports that an argument names something that only one object can have, and that the object
// with the id holder has it. text is as for [Plan.Missing], which this is unless the holder is the
// resource's own object. A plain create cannot tell, and leaves that to the Delete of a tainted object.
func (p *Plan) Taken(path cty.Path, holder, text string) {
	switch own := p.PriorID(); own {
	case "":
		p.taken = append(p.taken, taken{holder, text})
	case holder:
	default:
		p.Missing(path, text)
	}
}

// ReplacesAnother reports whether this is the plan of a new object that takes another's place.
// Terraform shows only the errors of such a plan. It gives no sign when that other is tainted.
func (p *Plan) ReplacesAnother() bool {
	var earlier replacement
	return p.Creating() && p.Private.Load(replacementKey, &earlier) && earlier.Exists
}

// PriorID returns the id of the object that the plan is about, or of the one that a new object
// replaces. It is "" for a plain create, and so also where the old object is tainted.
func (p *Plan) PriorID() string {
	if !p.Creating() {
		return p.Prior.String("id")
	}
	var earlier replacement
	p.Private.Load(replacementKey, &earlier)
	return earlier.ID
}

// reportMissing turns what is missing into errors or warnings. A replacement is judged in its second
// plan: the first has the values that ignore_changes copied from state, of which no new object is made.
func (p *Plan) reportMissing() {
	destroys := p.ReplacesAnother() || p.Blocks != nil && p.Blocks.Removes()
	next := replacement{Exists: !p.Creating(), ID: p.Prior.String("id"), Taken: p.taken}
	if p.Replacing() {
		p.missing = nil
	}
	for _, t := range p.taken {
		p.Warn("The apply may fail", t.Text+". The apply fails unless that is replaced, or gives it up first.")
	}
	for _, m := range p.missing {
		if destroys {
			p.AddError("Cannot plan "+p.Title(), m.text+". Nothing is destroyed for a create that is bound to fail. "+
				"If another resource makes it, refer to that resource's attribute, or apply that resource first.", m.path)
			continue
		}
		next.Missing = append(next.Missing, m.text)
	}
	if len(next.Missing) > 0 {
		p.Warn("The apply may fail", strings.Join(next.Missing, ", and ")+
			". The apply fails unless another resource sees to that first.")
	}
	p.Private.Store(replacementKey, next)
}

// takeReplacement removes what passed from a plan to its apply. For the Delete of a tainted
// object, whose plan was that of a plain create, it refuses if the new object cannot be made.
func takeReplacement(req *request.Request) error {
	var planned replacement
	req.Private.Load(replacementKey, &planned)
	delete(req.Private, replacementKey)
	for _, t := range planned.Taken {
		if t.Holder != req.Prior.String("id") {
			planned.Missing = append(planned.Missing, t.Text)
		}
	}
	if req.Phase != request.Deleting || len(planned.Missing) == 0 {
		return nil
	}
	return fmt.Errorf("it is not destroyed, since its replacement was bound to fail when the plan was made: %s. "+
		"Correct that, and plan again", strings.Join(planned.Missing, ", and "))
}
