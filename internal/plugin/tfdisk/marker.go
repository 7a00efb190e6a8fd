package tfdisk

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Markers are stored in the clouds and edit keys in users' states, and a later
// release must compute the same ones to finish an interrupted apply. So they hash
// the types below and no others. Never rename, reorder or add a field of these.

type hashedBlock struct {
	Label    string
	Device   string
	Source   hashedSource
	Size     int64
	Boot     bool
	Fixed    bool
	Settings map[string]string
}

type hashedSource struct {
	Kind string
	ID   string
}

type hashedPolicy struct {
	OnShrink   int
	OnDiscard  int
	OnDowntime int
	OnDestroy  int
}

func hashable(block diskdiff.Block) hashedBlock {
	if block.Settings[MetadataSetting] == noMetadata {
		block.Settings = maps.Clone(block.Settings)
		delete(block.Settings, MetadataSetting)
	}
	// Later arguments count as settings, and only while they are set.
	later := map[string]string{keepAttribute: block.KeepAs, adoptAttribute: block.Adopt, restoreAttribute: block.RestoreFrom}
	for name, value := range later {
		if value != "" {
			settings := map[string]string{name: value}
			maps.Copy(settings, block.Settings)
			block.Settings = settings
		}
	}
	return hashedBlock{
		Label:    block.Label,
		Device:   block.Device,
		Source:   hashedSource{Kind: string(block.Source.Kind), ID: block.Source.ID},
		Size:     int64(block.Size),
		Boot:     block.Boot,
		Fixed:    block.Fixed,
		Settings: block.Settings,
	}
}

const markerPrefix = "multidisk-"

// IsMarker reports whether text has the form of a [NewDisk.Marker].
func IsMarker(text string) bool { return strings.HasPrefix(text, markerPrefix) }

func newMarkerSeed() string { return rand.Text() }

// createMarker is the marker of the disk that a new VM's block at index gets.
func createMarker(seed string, index int) string {
	return markerPrefix + digest(seed, []any{"create", index})
}

// addMarker is the marker of a block's disk, if that many disks were added before it.
func addMarker(seed string, added int, block diskdiff.Block) string {
	block.Label = ""
	return markerPrefix + digest(seed, []any{"add", added, hashable(block)})
}

// editKey is equal for two plans of the same blocks under the same policy.
func editKey(blocks []diskdiff.Block, known bool, policy diskdiff.Policy) string {
	hashed := make([]hashedBlock, len(blocks))
	for i, block := range blocks {
		hashed[i] = hashable(block)
	}
	return digest(hashed, known, hashedPolicy{
		OnShrink:   int(policy.OnShrink),
		OnDiscard:  int(policy.OnDiscard),
		OnDowntime: int(policy.OnDowntime),
		OnDestroy:  int(policy.OnDestroy),
	})
}

func digest(parts ...any) string {
	encoded, _ := json.Marshal(parts) // they hold only strings, numbers and lists
	sum := sha256.Sum256(encoded)
	return fmt.Sprintf("%x", sum[:10])
}
