package diskdiff

import "strconv"

// Size is a disk's size. Write it with a unit, as in 10 * GiB.
type Size int64

// The units of size.
const (
	MiB Size = 1
	GiB Size = 1024 * MiB
)

// UnknownSize stands for a size that is not known until apply.
const UnknownSize Size = -1

// String gives the size as "N GiB" when that is whole, and else as "N MiB".
func (s Size) String() string {
	switch {
	case s == UnknownSize:
		return "a size known after apply"
	case s%GiB == 0:
		return strconv.FormatInt(int64(s/GiB), 10) + " GiB"
	default:
		return strconv.FormatInt(int64(s), 10) + " MiB"
	}
}
