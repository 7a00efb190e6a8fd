package snapshot

import "github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"

// Unfinished reports whether the apply that started a snapshot has not seen it to its end.
func Unfinished(s tfdisk.Snapshot) bool {
	return !s.Ready || s.Tags[tfdisk.KindTag] != tfdisk.Automatic && s.Tags[tfdisk.AttemptTag] != finished
}
