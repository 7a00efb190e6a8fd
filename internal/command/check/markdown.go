package check

import (
	"fmt"
	"io"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
)

// writeMarkdown puts the verdict first, where it survives a comment that is cut to length.
func writeMarkdown(w io.Writer, r *report) {
	_, verdict := r.verdict()
	fmt.Fprintf(w, "### Disk plan\n\n**%s**\n\n%s\n", prose(verdict), prose(join(" ", r.totals()...)))
	if len(r.resources) > 0 {
		fmt.Fprint(w, "\n| Resource | Disk | Id | Step | Detail | Risk |\n|---|---|---|---|---|---|\n")
	}
	for _, one := range r.resources {
		fate := prose(one.fate)
		if one.movedFrom != "" {
			fate = join(", ", fate, "moved from "+code(one.movedFrom))
		}
		title := join(": ", code(one.address), fate)
		if len(one.steps) == 0 {
			fmt.Fprintf(w, "| %s | | | | | |\n", title)
		}
		for _, s := range one.steps {
			risk := s.risks.String()
			if risk != "" {
				risk = "**" + risk + "**"
			}
			cells := []string{title, code(s.disk), code(s.shownID()), prose(s.word()), prose(s.detail()), risk}
			fmt.Fprintln(w, "|", strings.Join(cells, " | "), "|")
			title = ""
		}
	}
}

// A pipe ends a table's cell even in a code span. Renderers disagree about one that follows a backslash.
var pipes = strings.NewReplacer(`\|`, `\\x7c`, `|`, `\|`)

// code puts a user's text in a code span, the one place where no markup, link or @mention works.
func code(text string) string {
	if text == "" {
		return ""
	}
	text = pipes.Replace(tfjson.Text(text))
	longest, run := 0, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	if longest > 0 {
		text = " " + text + " "
	}
	fence := strings.Repeat("`", longest+1)
	return fence + text + fence
}

// prose escapes a text that has words of the plan's among this package's own.
func prose(text string) string {
	var escaped strings.Builder
	for _, r := range tfjson.Text(text) {
		if strings.ContainsRune("\\`*_[]<|&~$", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
