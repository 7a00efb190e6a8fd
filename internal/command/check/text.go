package check

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
)

// writeText puts the verdict last, where a terminal or a log shows it.
func writeText(w io.Writer, r *report) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, one := range r.resources {
		fate := one.fate
		if one.movedFrom != "" {
			fate = join(", ", fate, "moved from "+one.movedFrom)
		}
		fmt.Fprintln(w, tfjson.Text(join(": ", one.address, fate)))
		for _, s := range one.steps {
			fmt.Fprintln(columns, "  "+textRow(s))
		}
		_ = columns.Flush() // w keeps its first error
		fmt.Fprintln(w)
	}
	_, verdict := r.verdict()
	for _, sentence := range append(r.totals(), verdict) {
		fmt.Fprintln(w, tfjson.Text(sentence))
	}
}

func textRow(s step) string {
	detail := s.detail()
	if id := s.shownID(); id != "" {
		detail = join(" ", detail, "(id "+id+")")
	}
	detail = join("; ", detail, strings.ToUpper(s.risks.String()))
	return join("\t", tfjson.Text(cmp.Or(s.disk, "-")), tfjson.Text(s.word()), tfjson.Text(detail))
}
