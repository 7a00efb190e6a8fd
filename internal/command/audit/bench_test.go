package audit_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/audit"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

// fleet returns a function that audits that many VMs, each with a grown disk and one in no state.
// It gives the time taken and the bytes allocated, the simulator's included.
func fleet(b *testing.B, vms int) func() (seconds, bytes float64) {
	cloud := oscsim.New(oscsim.Options{})
	ids, err := cloud.SeedVMs(vms)
	if err != nil {
		b.Fatal(err)
	}
	cloud.Core().Settle()
	b.Setenv("HOME", b.TempDir())
	b.Setenv("OSC_PROFILE", "")
	b.Setenv("OSC_CONFIG_FILE", "")
	for name, value := range cloud.Env("http://simulator.invalid") {
		b.Setenv(name, value)
	}
	resources := make([]string, vms)
	for i, id := range ids {
		resources[i] = fmt.Sprintf(`{"address":"outscale_vm.db[%d]","type":"outscale_vm","values":{"id":%q,
			"block_device_mappings":[{"device_name":"/dev/sdb","bsu":[{"volume_size":5}]}]}}`, i, id)
	}
	state := `{"format_version":"1.0","values":{"root_module":{"resources":[` + strings.Join(resources, ",") + `]}}}`
	ctx := httpclient.WithNetwork(b.Context(), sim.Network{Handler: cloud})
	return func() (seconds, bytes float64) {
		var before, after runtime.MemStats
		var errors strings.Builder
		runtime.GC()
		runtime.ReadMemStats(&before)
		start := time.Now()
		if status := audit.Main(ctx, nil, strings.NewReader(state), io.Discard, &errors); status != 1 {
			b.Fatalf("the status is %d: %s", status, &errors)
		}
		seconds = time.Since(start).Seconds()
		runtime.ReadMemStats(&after)
		return seconds, float64(after.TotalAlloc - before.TotalAlloc)
	}
}

// BenchmarkAuditOf10000 compares 10,000 VMs with 1,000, so a linear cost gives 10.
func BenchmarkAuditOf10000(b *testing.B) {
	small, large := fleet(b, 1000), fleet(b, 10000)
	var smallSeconds, smallBytes, largeSeconds, largeBytes float64
	for b.Loop() {
		for range 3 {
			seconds, bytes := small()
			smallSeconds, smallBytes = smallSeconds+seconds/3, smallBytes+bytes/3
		}
		seconds, bytes := large()
		largeSeconds, largeBytes = largeSeconds+seconds, largeBytes+bytes
	}
	b.ReportMetric(largeSeconds/smallSeconds, "time-ratio")
	b.ReportMetric(largeBytes/smallBytes, "allocation-ratio")
}
