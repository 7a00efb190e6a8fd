package diskdiff

import (
	"maps"
	"slices"
	"strings"
)

// catalog finds the disks that show a block's size and settings, without
// comparing every disk with every block. A disk shows the settings if the cloud
// contradicts none of them.
type catalog struct {
	disks   []*disk
	buckets []*bucket
}

// bucket holds the disks for which the cloud reports the same settings.
type bucket struct {
	reported []string
	members  []int
	// indexes has an index for each choice of what to compare, made on first use.
	indexes map[signature]map[signature]*[]int
}

// signature is a size and the values of some settings. As the key of an index it is
// whether the size counts, as 1 or 0, and the names of those settings.
type signature struct {
	size     Size
	settings string
}

func newCatalog(disks []*disk) *catalog {
	c := &catalog{disks: disks}
	buckets := map[string]*bucket{}
	for i, k := range disks {
		names := slices.Sorted(maps.Keys(k.Settings))
		key := strings.Join(names, "\x00")
		if buckets[key] == nil {
			buckets[key] = &bucket{reported: names, indexes: map[signature]map[signature]*[]int{}}
			c.buckets = append(c.buckets, buckets[key])
		}
		buckets[key].members = append(buckets[key].members, i)
	}
	return c
}

// reported returns those of the settings that the cloud reports for some disk.
func (c *catalog) reported(settings map[string]string) map[string]string {
	kept := maps.Clone(settings)
	maps.DeleteFunc(kept, func(name, _ string) bool {
		return !slices.ContainsFunc(c.buckets, func(s *bucket) bool { return slices.Contains(s.reported, name) })
	})
	return kept
}

// showing returns ascending lists of the disks that show the size, unless that
// is 0, and the settings.
func (c *catalog) showing(size Size, settings map[string]string) (lists []*[]int) {
	for _, s := range c.buckets {
		names := slices.DeleteFunc(slices.Clone(s.reported), func(name string) bool { return settings[name] == "" })
		compared := signature{min(size, 1), strings.Join(names, "\x00")}
		signatureOf := func(size Size, settings map[string]string) signature {
			values := make([]string, len(names))
			for i, name := range names {
				values[i] = settings[name]
			}
			return signature{size * compared.size, strings.Join(values, "\x00")}
		}
		index := s.indexes[compared]
		if index == nil {
			index = map[signature]*[]int{}
			for _, i := range s.members {
				key := signatureOf(c.disks[i].Size, c.disks[i].Settings)
				if index[key] == nil {
					index[key] = new([]int)
				}
				*index[key] = append(*index[key], i)
			}
			s.indexes[compared] = index
		}
		if list := index[signatureOf(size, settings)]; list != nil {
			lists = append(lists, list)
		}
	}
	return lists
}

// firstFree returns the first free disk that shows the size and the settings, or nil.
func (c *catalog) firstFree(size Size, settings map[string]string) *disk {
	first := len(c.disks)
	for _, list := range c.showing(size, settings) {
		for len(*list) > 0 && !c.disks[(*list)[0]].free() {
			*list = (*list)[1:]
		}
		if len(*list) > 0 {
			first = min(first, (*list)[0])
		}
	}
	if first == len(c.disks) {
		return nil
	}
	return c.disks[first]
}
