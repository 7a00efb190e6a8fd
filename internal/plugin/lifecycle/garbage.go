package lifecycle

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets the heap double between collections. That is too little while the live heap is small,
// since each request leaves megabytes of garbage, and too much once it holds the lists of a
// large fleet. So the heap grows by headroom instead, within these percentages.
const (
	headroom     = 48 << 20
	minGCPercent = 50
	maxGCPercent = 800
)

// paceCollector sets when the next collection starts, and does so again after each.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * headroom / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, minGCPercent), maxGCPercent)))
	// The next collection finds this unreachable. A smaller object could share a block with a live one.
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
