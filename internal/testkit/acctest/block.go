package acctest

import (
	"strconv"
	"strings"
)

// Block renders a block of HCL, in whose parts a semicolon ends a line.
func Block(header string, parts ...string) string {
	return header + " {\n" + strings.ReplaceAll(strings.Join(parts, "\n"), ";", "\n") + "\n}\n"
}

// Quote renders text as an HCL string that holds exactly that text.
func Quote(text string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(strconv.Quote(text))
}
