package lifecycle

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets the heap double between collections. Each request leaves megabytes of garbage and each
// collection goes through all the lists of a refresh, so that is too often. The heap grows by
// minHeadroom or to three times its live size instead, and by less as it nears heapBudget.
const (
	minHeadroom  = 48 << 20
	heapBudget   = 224 << 20
	minGCPercent = 50
	maxGCPercent = 800
)

func gcPercent(live int64) int {
	headroom := max(minHeadroom, min(2*live, heapBudget-live))
	return int(min(max(100*headroom/max(live, 1), minGCPercent), maxGCPercent))
}

// paceCollector sets when the next collection starts, and does so again after each.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(int64(live[0].Value.Uint64())))
	// The next collection finds this unreachable. A smaller object could share a block with a live one.
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
