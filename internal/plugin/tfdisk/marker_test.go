package tfdisk

import (
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Commit e5c9647 computed these values. They must never change.
func TestMarkersAndEditKeysAreThoseOfTheFirstRelease(t *testing.T) {
	const seed = "EPOCH"
	plain := diskdiff.Block{Size: diskdiff.GiB, Settings: map[string]string{}}
	unknown := diskdiff.Block{Size: diskdiff.UnknownSize, Device: diskdiff.Unknown, Settings: map[string]string{}}
	full := diskdiff.Block{
		Label: "data", Device: "vdb", Source: diskdiff.Source{Kind: diskdiff.Image, ID: "7"}, Size: 3 * diskdiff.GiB,
		Boot: true, Fixed: true, Settings: map[string]string{"cache": "none", "tags": `<"é">&`},
	}
	strict := diskdiff.Policy{
		OnShrink: diskdiff.ShrinkReplace, OnDiscard: diskdiff.DiscardKeep,
		OnDowntime: diskdiff.Refuse, OnDestroy: diskdiff.Refuse,
	}
	lax := diskdiff.Policy{OnShrink: diskdiff.ShrinkIgnore, OnDiscard: diskdiff.DiscardDelete}

	for want, got := range map[string]string{
		"multidisk-ec3b89677f3246c35bd9": createMarker(seed, 0),
		"multidisk-2b58282904bdc9fbc187": createMarker(seed, 2),
		"multidisk-c8f5b5fb87a1706c56dd": addMarker(seed, 0, plain),
		"multidisk-c366cf00f14f4051b1a9": addMarker(seed, 3, full),
		"2ab5958ece5b97087e19":           editKey(nil, true, diskdiff.Policy{}),
		"7bbbe57624855283e81f":           editKey(nil, false, diskdiff.Policy{}),
		"0620ab567dd3af6f0a9e":           editKey([]diskdiff.Block{full, unknown}, true, strict),
		"41a0ec7014f6fd93ce2c":           editKey(nil, true, lax),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
