package check

import (
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// risks is a set of the things that -deny can forbid.
type risks uint8

const (
	dataLoss risks = 1 << iota
	downtime
)

func riskIf(applies bool, risk risks) risks {
	if applies {
		return risk
	}
	return 0
}

func (r risks) String() string {
	var names []string
	if r&dataLoss != 0 {
		names = append(names, "data loss")
	}
	if r&downtime != 0 {
		names = append(names, "downtime")
	}
	return strings.Join(names, " and ")
}

// step is one line of the preview.
type step struct {
	// disk and id are the user's text. Both are empty in a step about the whole resource.
	disk, id string
	action   string
	// from and to are 0 where there is no disk, or its size is not told.
	from, to diskdiff.Size
	note     string
	risks    risks
}

// undecided is the action of a step that stands for those that the plan does not tell.
const undecided = "undecided"

// word is in capitals for a step that loses data, as in the provider's own preview.
func (s step) word() string {
	if s.risks&dataLoss != 0 {
		return strings.ToUpper(s.action)
	}
	return s.action
}

func (s step) detail() string {
	var size string
	switch {
	case s.from > 0 && s.to > 0 && s.from != s.to:
		size = s.from.String() + " -> " + s.to.String()
	case s.from > 0 || s.to > 0:
		size = max(s.from, s.to).String()
	}
	return join(", ", size, s.note)
}

// shownID leaves out an id that is the disk's name too.
func (s step) shownID() string {
	if s.id == s.disk {
		return ""
	}
	return s.id
}

// join leaves out the empty texts.
func join(separator string, texts ...string) string {
	var present []string
	for _, text := range texts {
		if text != "" {
			present = append(present, text)
		}
	}
	return strings.Join(present, separator)
}
