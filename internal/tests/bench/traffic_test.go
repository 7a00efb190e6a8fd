package bench_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// traffic is a part of a simulator's request log.
type traffic []sim.Request

func (t traffic) bytes() (n int) {
	for _, request := range t {
		n += request.ReplyBytes
	}
	return n
}

var idInPath = regexp.MustCompile(`/(req-)?[0-9a-f-]{32,36}`)

// String gives the requests and the bytes received by call, the most frequent first.
func (t traffic) String() string {
	calls := map[string]traffic{}
	for _, request := range t {
		call := idInPath.ReplaceAllString(request.Call, "/{id}")
		calls[call] = append(calls[call], request)
	}
	byCount := func(a, b string) int { return cmp.Or(len(calls[b])-len(calls[a]), strings.Compare(a, b)) }
	var text strings.Builder
	for _, call := range slices.SortedFunc(maps.Keys(calls), byCount) {
		fmt.Fprintf(&text, "\n%6d requests %10d bytes  %s", len(calls[call]), calls[call].bytes(), call)
	}
	return text.String()
}

// atMost logs a figure with the requests behind it, and fails the test if it is over its limit.
func (a *account) atMost(what string, figure, limit float64, requests traffic) {
	a.Helper()
	report := a.Logf
	if figure > limit {
		report = a.Errorf
	}
	report("%s: %.3f, want at most %g%s", what, figure, limit, requests)
}

func ratio(a, b int) float64 { return float64(a) / float64(b) }
