package bench_test

import (
	"bufio"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

const (
	// These name builds of this provider, of an earlier release of it, and of terraform-provider-openstack.
	binaryVariable   = "MULTIDISK_BINARY"
	earlierVariable  = "MULTIDISK_EARLIER_RELEASE"
	upstreamVariable = "MULTIDISK_UPSTREAM_OPENSTACK"
	// floorRounds is how often each side of that comparison is timed.
	floorRounds = 15
)

// folder is where the real Terraform runs a provider's binary.
type folder struct {
	*testing.B
	*tfcli.Workspace
	header string
}

func newFolder(b *testing.B, name, address, variable string, env map[string]string) folder {
	if os.Getenv(variable) == "" {
		b.Skip(variable + " is not set; see `make bench`")
	}
	terraform, err := tfcli.Find()
	check(b, err)
	w, err := tfcli.NewWorkspace(terraform, b.TempDir(), map[string]string{address: filepath.Dir(os.Getenv(variable))})
	check(b, err)
	maps.Copy(w.Env, env)
	delete(w.Env, "TF_DISABLE_PLUGIN_TLS") // users do not set it
	return folder{b, w, fmt.Sprintf("terraform {\nrequired_providers {\n%s = { source = %q }\n}\n}\n", name, address)}
}

// served puts an account on a socket, for this process and for a new folder.
func served(b *testing.B, cloud *acctest.Cloud) (*account, folder) {
	a := newAccount(b, cloud)
	server := httptest.NewServer(a)
	b.Cleanup(server.Close)
	for name, value := range a.Env(server.URL) {
		b.Setenv(name, value)
	}
	return a, newFolder(b, "multidisk", tfcli.Address, binaryVariable, a.Env(server.URL))
}

func (f folder) write(name, text string) {
	check(f, os.WriteFile(filepath.Join(f.Dir, name), []byte(text), 0o600))
}

func (f folder) terraform(config string, args ...string) {
	f.write("main.tf", f.header+config)
	if output, err := f.Command(f.Context(), args...).CombinedOutput(); err != nil {
		f.Fatalf("terraform %s: %v\n%.4000s", args[0], err, output)
	}
}

func (f folder) apply(config string)     { f.terraform(config, "apply", "-auto-approve") }
func (f folder) emptyPlan(config string) { f.terraform(config, "plan", "-detailed-exitcode") }

// life creates, grows and destroys.
func (f folder) life(created, grown string) {
	f.apply(created)
	f.apply(grown)
	f.terraform(grown, "destroy", "-auto-approve")
}

// medians times the sides in turn.
func medians(rounds int, sides ...func()) []float64 {
	times := make([][]float64, len(sides))
	for range rounds {
		for i, side := range sides {
			start := time.Now()
			side()
			times[i] = append(times[i], time.Since(start).Seconds())
		}
	}
	result := make([]float64, len(sides))
	for i := range sides {
		result[i] = slices.Sorted(slices.Values(times[i]))[rounds/2]
	}
	return result
}

func onEachCloud(b *testing.B, measure func(*testing.B, *acctest.Cloud)) {
	for _, cloud := range acctest.Clouds {
		b.Run(cloud.Name, func(b *testing.B) {
			measure(b, cloud)
			b.ReportMetric(0, "ns/op")
		})
	}
}

func BenchmarkOneVM(b *testing.B) {
	onEachCloud(b, func(b *testing.B, cloud *acctest.Cloud) {
		_, busy := served(b, cloud)
		_, idle := served(b, cloud)
		created, grown := cloud.Config("db", threeDisks), cloud.Config("db", twoGrown)
		idle.apply(created)
		bare := func() {
			calls := bareCalls[cloud](b, &http.Client{}, busy.Env)
			calls.finish(calls.create())
		}
		// `terraform destroy` plans twice, and so starts a provider once more than an apply does.
		threeApplies := func() {
			for _, config := range []string{created, grown, ""} {
				busy.apply(config)
			}
		}
		took := medians(floorRounds, func() { busy.life(created, grown) }, func() { idle.apply(created) }, bare, threeApplies)
		floor := 3*took[1] + took[2] // a life is three runs of Terraform
		b.ReportMetric(took[0]/floor, "x-floor")
		b.ReportMetric(took[3]/floor, "x-floor-by-applies")
		b.ReportMetric(1000*took[0], "life-ms")
		b.ReportMetric(1000*took[1], "idle-apply-ms")
		b.ReportMetric(1000*took[2], "calls-ms")
	})
}

// fleet makes VMs in process, where Terraform would write its whole state after each.
func fleet(b *testing.B, cloud *acctest.Cloud, vms int) (*account, folder, string) {
	a, f := served(b, cloud)
	config := cloud.Fleet(vms, threeDisks)
	a.Core().SetPace(0)
	// A simulator's list takes time in proportion to its account, so many creates must share each.
	a.keep(minitf.Save(a.context(), a.state, "", config).Apply(a.context(), 500))
	f.write("terraform.tfstate", string(a.state.File()))
	return a, f, config
}

func BenchmarkPlanOf200(b *testing.B) {
	onEachCloud(b, func(b *testing.B, cloud *acctest.Cloud) {
		a, f, config := fleet(b, cloud, 200)
		plan := func(latency time.Duration) func() {
			return func() {
				a.Core().SetLatency(latency)
				f.emptyPlan(config)
			}
		}
		before := len(a.Core().Requests())
		took := medians(3, plan(0), plan(50*time.Millisecond))
		b.ReportMetric(float64(len(a.Core().Requests())-before)/(3*2*200), "requests/VM")
		b.ReportMetric(took[1]/took[0], "x-with-50ms")
	})
}

// providerCost plans with a provider that is this process's child, and returns its CPU time and peak memory.
func (f folder) providerCost(config string) (cpu time.Duration, mib float64) {
	provider := f.Command(f.Context(), "-debug")
	provider.Path = os.Getenv(binaryVariable)
	output, err := provider.StdoutPipe()
	check(f, err)
	check(f, provider.Start())
	for lines := bufio.NewScanner(output); f.Env["TF_REATTACH_PROVIDERS"] == "" && lines.Scan(); {
		if _, setting, found := strings.Cut(lines.Text(), "TF_REATTACH_PROVIDERS="); found {
			f.Env["TF_REATTACH_PROVIDERS"] = strings.Trim(setting, "'")
		}
	}
	defer delete(f.Env, "TF_REATTACH_PROVIDERS")
	// Terraform takes most of the time here, and is not what is measured.
	f.Env["GOGC"] = "200"
	defer delete(f.Env, "GOGC") // the next provider must pace its own collector
	f.emptyPlan(config)
	// The peak that the kernel reports at exit counts the parent's memory too.
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", provider.Process.Pid))
	check(f, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	check(f, err)
	check(f, provider.Process.Signal(os.Interrupt))
	check(f, provider.Wait())
	return provider.ProcessState.UserTime() + provider.ProcessState.SystemTime(), kib / 1024
}

func BenchmarkPlanOf10000(b *testing.B) {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		b.Skip("the provider's memory is read from Linux's /proc")
	}
	onEachCloud(b, func(b *testing.B, cloud *acctest.Cloud) {
		_, few, fewConfig := fleet(b, cloud, 1000)
		_, many, manyConfig := fleet(b, cloud, 10_000)
		// A shared machine's speed drifts by the minute, so small plans come before and after the large one.
		const plansAround = 2
		var small []float64
		planSmall := func() {
			for range plansAround {
				cpu, _ := few.providerCost(fewConfig)
				small = append(small, cpu.Seconds())
			}
		}
		planSmall()
		large, mib := many.providerCost(manyConfig)
		planSmall()
		var sum float64
		for _, seconds := range small {
			sum += seconds
		}
		b.ReportMetric(large.Seconds()/(sum/float64(len(small))), "x-CPU-of-1000")
		b.ReportMetric(slices.Max(small)/slices.Min(small), "spread-of-1000")
		b.ReportMetric(large.Seconds(), "CPU-seconds")
		b.ReportMetric(mib, "peak-MiB")
	})
}
