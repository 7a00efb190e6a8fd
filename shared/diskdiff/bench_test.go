package diskdiff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// words writes n disks or blocks, with each # replaced by a number from first upwards.
func words(first, n int, word string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(word, "#", fmt.Sprint(first+i)) + " ")
	}
	return text.String()
}

func reversed(text string) string {
	list := strings.Fields(text)
	slices.Reverse(list)
	return strings.Join(list, " ")
}

func edit(before, after string) Input {
	return Input{Disks: disks(before), Blocks: blocks(after), Policy: Policy{OnDiscard: DiscardDelete}}
}

func standingAll(s Standing, in Input) Input {
	for i := range in.Disks {
		in.Disks[i].Standing = s
	}
	return in
}

// outgrown writes n disks, each of which has grown to the next one's size.
func outgrown(n int) (text string) {
	for i := 1; i <= n; i++ {
		text += fmt.Sprintf("%d(%d) ", i, i+1)
	}
	return text
}

// scalingCases are edits of a VM with n disks. Each is decided as want says,
// where want is the last word of the outcome that is not a disk's id.
var scalingCases = []struct {
	name, want string
	input      func(n int) Input
}{
	{"unchanged", "", func(n int) Input { return edit(words(1, n, "#"), words(1, n, "#")) }},
	{"labels", "grow", func(n int) Input { return edit(words(1, n, "l#:3"), reversed(words(1, n, "l#:4"))) }},
	{"twins-grow", "grow", func(n int) Input { return edit(words(1, n, "3"), words(1, n, "4")) }},
	{"twins-one-grows", "grow", func(n int) Input { return edit(words(1, n, "3"), "4 "+words(1, n-1, "3")) }},
	{"reorder", "", func(n int) Input { return edit(words(1, n, "#"), reversed(words(1, n, "#"))) }},
	{"reorder-by-settings", "", func(n int) Input {
		return edit(words(1, n, "3{t#}"), reversed(words(1, n, "3{t#}")))
	}},
	{"additions", "add", func(n int) Input { return edit(words(1, n/2, "3"), words(1, n/2, "4 3")) }},
	{"removals", "lost", func(n int) Input { return edit(words(1, n, "#"), words(1, n/2, "#")) }},
	{"swaps-in-place", "add", func(n int) Input { return edit(words(1, n, "3@d#/x"), words(1, n, "3@d#/y")) }},
	{"ambiguous-ladder", "ambiguous", func(n int) Input { return edit(words(1, n, "#"), words(2, n, "#")) }},
	{"ambiguous-twins", "ambiguous", func(n int) Input { return edit(words(1, n, "3"), words(1, n-1, "3")) }},
	{"outgrown-twins", "grow", func(n int) Input {
		return edit(words(1, n/2, "3")+words(1, n/4, "3(4)")+words(1, n/4, "3"),
			words(1, n/4, "4")+words(1, n-n/4, "3"))
	}},
	{"outgrown-chain", "ambiguous", func(n int) Input {
		return edit(outgrown(n/2)+words(1, n/2, "#"), reversed(words(1, n, "#")))
	}},
	{"outgrown-dead-ends", "", func(n int) Input {
		// Each of the last disks searches the whole chain in vain before it finds its place.
		last := words(1000, n/4, "#(2000)") + words(1000, n/4, "1(#)")
		return edit(fmt.Sprintf("%d ", n/2)+outgrown(n/2-1)+last,
			words(1, n/4, "2000")+words(1000, n/4, "#")+words(1, n/2, "#"))
	}},
	{"unknown-sizes", "", func(n int) Input { return edit(words(1, n, "3"), words(1, n, "?")) }},
	{"unknown-sources", "", func(n int) Input { return edit(words(1, n, "3/s#"), words(1, n, "3/?")) }},
	{"unknown-sources-added", "add", func(n int) Input {
		return edit(words(1, n/2, "3/s#"), words(1, n/2, "3/s#")+words(1, n/2, "3/?"))
	}},
	{"imported-twins", "", func(n int) Input {
		return standingAll(Imported, edit(words(1, n, "3{t#}"), reversed(words(1, n, "3{t#}"))))
	}},
	{"imported-unreported", "modify", func(n int) Input {
		return standingAll(Imported, edit(words(1, n, "3"), words(1, n, "3{t#}")))
	}},
	{"claimed-twins", "", func(n int) Input { return standingAll(Marked, edit(words(1, n, "3"), words(1, n, "3"))) }},
	{"claimed-by-settings", "", func(n int) Input {
		return standingAll(Marked, edit(words(1, n, "3{t#}"), reversed(words(1, n, "3{t#}"))))
	}},
}

// BenchmarkScaling reports how many times as long 256 disks take as 16, which is
// 16 if Diff is linear and is to stay within 30. The two sizes take turns in
// spells of about equal length, and their medians are compared, so that other
// load on the machine cancels out.
func BenchmarkScaling(b *testing.B) {
	const few, repeats = 16, MaxDisks / 16
	for _, c := range scalingCases {
		b.Run(c.name, func(b *testing.B) {
			small, large := c.input(few), c.input(MaxDisks)
			var smalls, larges []time.Duration
			spell := func(in Input, calls int) time.Duration {
				start := time.Now()
				for range calls {
					_, _ = Diff(in) // TestScalingCasesAreWhatTheyClaim checks the result
				}
				return time.Since(start) / time.Duration(calls)
			}
			for b.Loop() {
				smalls, larges = append(smalls, spell(small, repeats)), append(larges, spell(large, 1))
			}
			median := func(times []time.Duration) float64 {
				slices.Sort(times)
				return float64(times[len(times)/2])
			}
			b.ReportMetric(median(larges), "ns/op")
			b.ReportMetric(median(larges)/median(smalls), "x-of-16-disks")
		})
	}
}

func TestScalingCasesAreWhatTheyClaim(t *testing.T) {
	for _, c := range scalingCases {
		for _, n := range []int{16, MaxDisks} {
			got := outcome(Diff(c.input(n)))
			if !strings.HasSuffix(strings.TrimRight(got, "0123456789 "), c.want) || c.want == "" && got != "" {
				t.Errorf("%s with %d disks: got %q, want %q", c.name, n, got, c.want)
			}
		}
	}
}
