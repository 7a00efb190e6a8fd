package acctest

import (
	"strings"
)

// Block renders a block of HCL, in whose parts a semicolon ends a line.
func Block(header string, parts ...string) string {
	return header + " {\n" + strings.ReplaceAll(strings.Join(parts, "\n"), ";", "\n") + "\n}\n"
}
