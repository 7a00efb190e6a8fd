package diskdiff_test

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	. "github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Tests write a disk or block as label:size(real size)@device/source{type},
// with sizes in GiB. A leading * marks the boot disk, and ? is an unknown value.
var notation = regexp.MustCompile(
	`^(\*)?(?:([\w?]+):)?(\d+|\?)(?:\((\d+)\))?(?:@([\w?]+))?(?:/([\w?]+))?(?:\{([\w?]+)\})?$`)

func parse(word string) (block Block, realSize Size) {
	m := notation.FindStringSubmatch(word)
	if m == nil {
		panic("bad notation: " + word)
	}
	text := func(s string) string { return strings.ReplaceAll(s, "?", Unknown) }
	gib := func(s string) Size {
		if s == "?" {
			return UnknownSize
		}
		n, _ := strconv.Atoi(s)
		return Size(n) * GiB
	}
	block = Block{Boot: m[1] != "", Label: text(m[2]), Size: gib(m[3]), Device: text(m[5])}
	if m[6] != "" {
		block.Source = Source{Kind: Image, ID: text(m[6])}
	}
	if m[7] != "" {
		block.Settings = map[string]string{"type": text(m[7])}
	}
	return block, max(block.Size, gib(m[4]))
}

func blocks(text string) (list []Block) {
	for _, word := range strings.Fields(text) {
		block, _ := parse(word)
		list = append(list, block)
	}
	return list
}

// disks gives managed disks with the ids 1, 2 and so on, which die with their VM.
func disks(text string) (list []Disk) {
	for i, word := range strings.Fields(text) {
		block, size := parse(word)
		disk := Disk{
			ID: fmt.Sprint(i + 1), Device: block.Device, Source: block.Source, Size: size, Boot: block.Boot,
			Settings: block.Settings, DiesWithVM: true, Block: block, Position: i,
		}
		if disk.Device == "" {
			disk.Device = "disk" + disk.ID
		}
		list = append(list, disk)
	}
	return list
}

// pairs gives each block's disk, + for a new one and ? for an undecided one.
func pairs(plan Plan) string {
	var words []string
	for _, pairing := range plan.Blocks {
		switch {
		case pairing.Disk != "":
			words = append(words, pairing.Disk)
		case pairing.Undecided:
			words = append(words, "?")
		default:
			words = append(words, "+")
		}
	}
	return strings.Join(words, " ")
}

// outcome sums a decision up: its steps, "replace", or the causes of its refusal.
func outcome(plan Plan, err error) string {
	var words []string
	var refusals Refusals
	if errors.As(err, &refusals) {
		for _, refusal := range refusals {
			words = append(words, map[Cause]string{
				CauseInvalid: "invalid", CauseAmbiguous: "ambiguous", CauseShrink: "no shrink",
				CauseDiscard:  "no discard",
				CauseDowntime: "no downtime", CauseDestroy: "no destroy", CauseImpossible: "impossible",
			}[refusal.Cause])
		}
	}
	if len(plan.Replace) > 0 {
		return "replace"
	}
	for _, step := range plan.Steps {
		word := strings.TrimSpace(string(step.Action) + " " + step.Disk)
		for _, flag := range []struct {
			name string
			set  bool
		}{{"saved", step.Save}, {"lost", step.DataLost}, {"offline", step.Downtime}} {
			if flag.set {
				word += " " + flag.name
			}
		}
		words = append(words, word)
	}
	for _, id := range plan.Released {
		words = append(words, "release "+id)
	}
	return strings.Join(words, ", ")
}
