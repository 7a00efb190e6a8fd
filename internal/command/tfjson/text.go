package tfjson

import (
	"strconv"
	"strings"
	"unicode"
)

// Text returns a text that a terminal shows on one line and does not act on. Control characters,
// line breaks, tabs and invisible ones, such as those that reverse the direction, become Go's escapes.
func Text(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return safe.String()
}
