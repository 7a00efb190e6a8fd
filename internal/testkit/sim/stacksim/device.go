package stacksim

import (
	"cmp"
	"regexp"
	"slices"
)

var devicePattern = regexp.MustCompile(`^(?:/dev/)?(?:xv|[vsh])d([a-z]+)`)

func (s *server) namesGenerically() bool { return s.metadata["lab_devices"] == "generic" }

// nameDevices names the disks of a new server, and returns its volume
// mappings in the order in which Nova works through them. Neither follows the
// request.
func (s *server) nameDevices() (volumes []*mapping) {
	rank := func(m *mapping) int {
		switch {
		case m.swap:
			return 1
		case m.local:
			return 0
		}
		return 2 + slices.Index([]string{"volume", "snapshot", "image", "blank"}, m.source)
	}
	ordered := slices.SortedStableFunc(slices.Values(s.mappings), func(a, b *mapping) int { return rank(a) - rank(b) })
	root := s.root()
	root.device, _ = s.nameFor("", root.bus)
	for _, m := range ordered {
		if m != root {
			var free bool
			if m.device, free = s.nameFor(m.wanted, m.bus); !free {
				m.device, _ = s.nameFor("", m.bus)
			}
		}
		if !m.local {
			volumes = append(volumes, m)
		}
	}
	return volumes
}

// nameFor chooses the name of a further disk. Libvirt ignores the wanted
// name. Generic naming keeps its letter, unless that is taken.
func (s *server) nameFor(wanted, bus string) (name string, free bool) {
	prefix := cmp.Or(map[string]string{"scsi": "/dev/sd", "sata": "/dev/sd", "usb": "/dev/sd", "ide": "/dev/hd"}[bus], "/dev/vd")
	taken := func(name string) bool {
		return slices.ContainsFunc(s.mappings, func(m *mapping) bool { return m.device == name })
	}
	if s.namesGenerically() {
		prefix = "/dev/sd"
		if parts := devicePattern.FindStringSubmatch(wanted); parts != nil {
			return prefix + parts[1], !taken(prefix + parts[1])
		}
	}
	for i := 0; ; i++ {
		if name = prefix + driveLetters(i); !taken(name) {
			return name, true
		}
	}
}

// driveLetters counts a, b, ... z, aa, ab.
func driveLetters(i int) string {
	if i < 26 {
		return string(rune('a' + i))
	}
	return driveLetters(i/26-1) + driveLetters(i%26)
}
