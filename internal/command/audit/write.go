package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func writeTable(w io.Writer, r *report) error {
	for _, section := range sections {
		findings := r.findings[section.kind]
		if len(findings) == 0 {
			continue
		}
		fmt.Fprintf(w, "%s: %d", section.heading, len(findings))
		if total := totalSize(findings); total > 0 {
			fmt.Fprintf(w, ", with %s in all", total)
		}
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		for _, f := range findings {
			fmt.Fprint(table, "\n  ", row(f))
		}
		fmt.Fprint(table, "\n\n")
		if err := table.Flush(); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(w, verdict(r))
	return err
}

func row(f finding) string {
	cells := []string{f.name(), cmp.Or(f.Device, f.Block, "-"), "-", "-", f.Detail}
	if f.ID != "" {
		cells[2] = "id " + f.ID
	}
	if f.Sensitive {
		cells[2] = "(sensitive)"
	}
	if f.Size > 0 {
		cells[3] = f.Size.String()
	}
	for i, cell := range cells {
		cells[i] = tfjson.Text(cell)
	}
	return strings.TrimSuffix(strings.Join(cells, "\t"), "\t")
}

func verdict(r *report) string {
	findings, objects := plural(r.count(), "finding"), plural(r.judged, "object")
	switch {
	case r.status() == exitError:
		return fmt.Sprintf("Incomplete: %s in the %s that could be audited.", findings, objects)
	case r.status() == exitFindings:
		return fmt.Sprintf("%s, with %s in state.", findings, objects)
	case r.judged == 0:
		return "Nothing was audited: the input has no VM, volume or snapshot of these clouds."
	default:
		return fmt.Sprintf("Clean, with %s in state.", objects)
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

type total struct {
	Count int           `json:"count"`
	Size  diskdiff.Size `json:"size_mib"`
}

type document struct {
	FormatVersion string         `json:"format_version"`
	Audited       int            `json:"audited"`
	Findings      []finding      `json:"findings"`
	Dies          []finding      `json:"dies_with_vm"`
	Totals        map[kind]total `json:"totals"`
	Errors        []string       `json:"errors"`
}

func writeJSON(w io.Writer, r *report) error {
	d := document{
		FormatVersion: "1", Audited: r.judged, Errors: r.errors(), Totals: map[kind]total{},
		Findings: []finding{}, Dies: append([]finding{}, r.findings[dies]...),
	}
	for _, section := range sections {
		findings := r.findings[section.kind]
		d.Totals[section.kind] = total{len(findings), totalSize(findings)}
		if section.kind != dies {
			d.Findings = append(d.Findings, findings...)
		}
	}
	encoded, err := json.MarshalIndent(d, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, escapeInvisible(string(encoded)))
	return err
}

// escapeInvisible escapes what JSON allows in a string and a terminal would act on.
func escapeInvisible(encoded string) string {
	var safe strings.Builder
	for _, r := range encoded {
		if r == '\n' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String()
}
