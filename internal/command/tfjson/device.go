package tfjson

import (
	"io"
	"os"
)

// IsDevice reports whether reading would wait for someone to type.
func IsDevice(input io.Reader) bool {
	file, is := input.(*os.File)
	if !is {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
