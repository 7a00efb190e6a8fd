package check_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/check"
)

// fleetPlan replaces that many VMs. Like Terraform's, it repeats them in the parts that the command passes over.
func fleetPlan(vms int) string {
	padding := strings.Repeat(`"argument":"value",`, 50)
	one := changeOf(server, "delete,create", strings.ReplaceAll(keeping+","+returning, mine, mine+padding))
	list := strings.TrimSuffix(strings.Repeat(one+",", vms), ",")
	module := fmt.Sprintf(`{"root_module":{"child_modules":[{"resources":[%s]}]}}`, list)
	return planOf(fmt.Sprintf(`"planned_values":%s,"prior_state":{"values":%[1]s},%s`, module, whole), list)
}

// cost returns the time that a check takes, and the bytes that it allocates.
func cost(tb testing.TB, plan string) (seconds, bytes float64) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	if status := check.Main([]string{"-deny=downtime"}, strings.NewReader(plan), io.Discard, io.Discard); status != 1 {
		tb.Fatalf("the status is %d", status)
	}
	seconds = time.Since(start).Seconds()
	runtime.ReadMemStats(&after)
	return seconds, float64(after.TotalAlloc - before.TotalAlloc)
}

// BenchmarkCheckOf10000 compares 10,000 resources with 1,000, so a linear cost gives 10.
func BenchmarkCheckOf10000(b *testing.B) {
	small, large := fleetPlan(1000), fleetPlan(10000)
	var smallSeconds, smallBytes, largeSeconds, largeBytes float64
	for b.Loop() {
		for range 10 {
			seconds, bytes := cost(b, small)
			smallSeconds, smallBytes = smallSeconds+seconds/10, smallBytes+bytes/10
		}
		seconds, bytes := cost(b, large)
		largeSeconds, largeBytes = largeSeconds+seconds, largeBytes+bytes
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(largeSeconds/smallSeconds, "time-ratio")
	b.ReportMetric(largeBytes/smallBytes, "allocation-ratio")
}
