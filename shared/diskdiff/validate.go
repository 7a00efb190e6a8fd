package diskdiff

import "fmt"

// validate refuses blocks that could describe no VM.
func validate(blocks []Block, rules Rules) error {
	if len(blocks) > MaxDisks {
		message := fmt.Sprintf("There are %d disk blocks, and a VM may have at most %d.", len(blocks), MaxDisks)
		return Refusals{{CauseInvalid, NoBlock, message}}
	}
	var refusals Refusals
	first := map[[2]string]int{}
	for i, block := range blocks {
		unique := func(what, key, shown string) {
			if key == "" || key == Unknown {
				return
			}
			other, taken := first[[2]string{what, key}]
			if taken {
				message := fmt.Sprintf("The blocks at index %d and %d have the same %s, %q. Each disk needs its own.",
					other, i, what, shown)
				refusals = append(refusals, Refusal{CauseInvalid, i, message})
				return
			}
			first[[2]string{what, key}] = i
		}
		unique("label", block.Label, block.Label)
		unique("keep_as", block.KeepAs, block.KeepAs)
		unique("adopt_id", block.Adopt, block.Adopt)
		if why := unkeepable(block, rules); why != "" {
			message := fmt.Sprintf("The block at index %d has keep_as, and %s.", i, why)
			refusals = append(refusals, Refusal{CauseInvalid, i, message})
		}
		if block.RestoreFrom != "" && (block.Fixed || block.Source.Kind == Volume) {
			message := fmt.Sprintf("The block at index %d has restore_from, "+
				"which works for neither a local disk nor a volume that is named by id.", i)
			refusals = append(refusals, Refusal{CauseInvalid, i, message})
		}
		unique("device", rules.slot(block.Device), block.Device)
		if block.Source.Kind == Volume {
			unique("volume", block.Source.ID, block.Source.ID)
		}
		if block.Size < 0 && block.Size != UnknownSize {
			message := fmt.Sprintf("The block at index %d has a negative size, %s.", i, block.Size)
			refusals = append(refusals, Refusal{CauseInvalid, i, message})
		}
	}
	if len(refusals) > 0 {
		return refusals
	}
	return nil
}
