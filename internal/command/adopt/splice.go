package adopt

import (
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Each insertion here has a removal that takes out exactly the same bytes.

var (
	// lineRest matches blanks and comments up to the end of the line, which it captures.
	lineRest  = regexp.MustCompile(`^(?:[ \t]|/\*(?:[^*]|\*+[^*/])*\*+/)*(?:(?:#|//)[^\r\n]*)?(\r?\n|$)`)
	blankLine = regexp.MustCompile(`^\r?\n`)
	comma     = regexp.MustCompile(`^[ \t]*,[ \t]*`)
	gapBefore = regexp.MustCompile(`(\r?\n){1,2}$`)
	// wasOneLine matches the comment that records the padding of a block that had to be opened up.
	wasOneLine = regexp.MustCompile(`^ # was \{([ \t]*)\.\.\.([ \t]*)\}`)
)

func (f *file) replace(start, end int, text string) {
	f.edits = append(f.edits, udiff.Edit{Start: start, End: end, New: text})
}

// lineEnd returns where the line's ending starts and stops, if only blanks and comments lie between it and at.
func (f *file) lineEnd(at int) (start, end int, ok bool) {
	match := lineRest.FindStringSubmatchIndex(f.text[at:])
	if match == nil {
		return at, at, false
	}
	return at + match[2], at + match[3], true
}

func (f *file) lineStart(at int) int { return strings.LastIndexByte(f.text[:at], '\n') + 1 }

func (f *file) indentAt(at int) string {
	line := f.text[f.lineStart(at):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// ending gives text of our own the file's line ends.
func (f *file) ending(text string) string { return strings.ReplaceAll(text, "\n", f.eol) }

// insertFirst puts lines at the top of the braces at open and end, unless the first item follows the brace
// on its line. A gap below them keeps `terraform fmt` from realigning the lines that were there.
func (f *file) insertFirst(open, end int, lines []string, gap bool) bool {
	_, at, ok := f.lineEnd(open + 1)
	if !ok {
		return false
	}
	first := len(f.text) - len(strings.TrimLeft(f.text[at:], " \t\r\n"))
	indent := f.indentAt(first)
	if first == end {
		indent += "  "
	}
	text := indent + strings.Join(lines, f.eol+indent) + f.eol
	if gap && f.lineStart(end) != at {
		text += f.eol
	}
	f.replace(at, at, text)
	return true
}

// insertInBlock puts lines at the top of a block, and opens up one that is on one line.
func (f *file) insertInBlock(b *hclsyntax.Block, lines []string, gap bool) {
	open, end := b.OpenBraceRange.Start.Byte, b.CloseBraceRange.Start.Byte
	if f.insertFirst(open, end, lines, gap) {
		return
	}
	padded := f.text[open+1 : end]
	outer := f.indentAt(open)
	inner := strings.Trim(padded, " \t")
	next := f.eol + outer + "  "
	before := padded
	after := ""
	if inner != "" {
		before, after, _ = strings.Cut(padded, inner)
		inner = next + inner
		if gap {
			inner = f.eol + inner
		}
	}
	comment := " # was {" + before + "..." + after + "}"
	f.replace(open+1, end, comment+next+strings.Join(lines, next)+inner+f.eol+outer)
}

// removeFromBlock removes an argument, and closes up a block that was opened for it if one line can still hold it.
func (f *file) removeFromBlock(b *hclsyntax.Block, at hcl.Range, gap bool) {
	open, end := b.OpenBraceRange.End.Byte, b.CloseBraceRange.Start.Byte
	if was := wasOneLine.FindStringSubmatch(f.text[open:]); was != nil {
		closed := was[1] + strings.TrimSpace(f.text[open+len(was[0]):at.Start.Byte]+f.text[at.End.Byte:end]) + was[2]
		if _, diagnostics := parse("block {"+closed+"}\n", ""); !diagnostics.HasErrors() {
			f.replace(open, end, closed)
			return
		}
		f.replace(open, open+len(was[0]), "")
	}
	_, top, _ := f.lineEnd(open)
	f.removeItem(at, gap && top == f.lineStart(at.Start.Byte))
}

// insertInObject puts items at the start of an object that is not empty.
func (f *file) insertInObject(object hcl.Range, items []string) {
	open, end := object.Start.Byte, object.End.Byte-1
	width := 0
	for _, item := range items {
		width = max(width, strings.Index(item, " = "))
	}
	aligned := make([]string, len(items))
	for i, item := range items {
		key, value, _ := strings.Cut(item, " = ")
		aligned[i] = key + strings.Repeat(" ", width-len(key)) + " = " + value
	}
	if !f.insertFirst(open, end, aligned, true) {
		first := len(f.text) - len(strings.TrimLeft(f.text[open+1:], " \t"))
		f.replace(first, first, strings.Join(items, ", ")+", ")
	}
}

// removeItem removes an argument or an object's item, with its lines if it has them to itself.
func (f *file) removeItem(at hcl.Range, gap bool) {
	start, end := at.Start.Byte, at.End.Byte
	end += len(comma.FindString(f.text[end:]))
	_, next, ok := f.lineEnd(end)
	if ok && f.lineStart(start)+len(f.indentAt(start)) == start {
		start, end = f.lineStart(start), next
		if gap {
			end += len(blankLine.FindString(f.text[end:]))
		}
	}
	f.replace(start, end, "")
}

// insertBlock puts a block after the line on which at lies, leaving that line's ending, or the lack of one, last.
func (f *file) insertBlock(at int, text string) {
	at, _, _ = f.lineEnd(at)
	f.replace(at, at, f.eol+f.eol+strings.TrimRight(text, "\r\n"))
}

func (f *file) appendBlock(text string) { f.insertBlock(len(strings.TrimRight(f.text, "\r\n")), text) }

func (f *file) removeBlock(b *hclsyntax.Block) {
	start := b.Range().Start.Byte
	f.replace(start-len(gapBefore.FindString(f.text[max(start-4, 0):start])), b.Range().End.Byte, "")
}
