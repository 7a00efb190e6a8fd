package diskdiff

import "slices"

// matching gives, for each disk of a group, the index of its block in the group.
type matching []int

const unmatched = -1

func newMatching(disks int) matching { return slices.Repeat(matching{unmatched}, disks) }

func (m matching) size() (n int) {
	for _, j := range m {
		if j != unmatched {
			n++
		}
	}
	return n
}

func (m matching) taken(blocks int) []bool {
	taken := make([]bool, blocks)
	for _, j := range m {
		if j != unmatched {
			taken[j] = true
		}
	}
	return taken
}

// filled also pairs what m leaves over, in order, but only where the counts differ.
// With equal counts the leftovers read as a removal and an addition.
func (m matching) filled(blocks int) matching {
	if len(m) == blocks {
		return m
	}
	taken := m.taken(blocks)
	j := 0
	for i := range m {
		for j < blocks && taken[j] {
			j++
		}
		if m[i] == unmatched && j < blocks {
			m[i] = j
			taken[j] = true
		}
	}
	return m
}

// likeness is a sense in which a block leaves a disk unchanged. In every sense
// a disk has both its configured and its real size.
type likeness int

const (
	// verbatim is identical, with neither side having a label or a device. It
	// goes first, so that inserting or removing a labelled twin is not read as
	// moving the label.
	verbatim likeness = iota
	identical
	sameSize
)

// classes sorts a group's blocks into sets of interchangeable ones. A disk is
// like few classes, which keeps matching close to linear in the number of disks.
type classes struct {
	ofBlock []int   // each block's class, or unmatched if it is like no disk
	ofDisk  [][]int // the classes that each disk is like, by its configured size first
	members [][]int // each class's blocks, in order
}

func (g *group) classify(like likeness) classes {
	isImported := func(k *disk) bool { return k.Standing == Imported }
	var imported *catalog
	if slices.ContainsFunc(g.disks, isImported) {
		imported = newCatalog(g.disks)
	}
	onlyImported := imported != nil && !slices.ContainsFunc(g.disks, func(k *disk) bool { return !isImported(k) })
	keyOf := func(size Size, b Block) signature {
		if like == sameSize {
			return signature{size: size}
		}
		if onlyImported {
			// What the cloud does not report tells no imported disk from another.
			b.Settings = imported.reported(b.Settings)
		}
		return signature{size, b.settingsKey()}
	}
	c := classes{ofBlock: newMatching(len(g.blocks)), ofDisk: make([][]int, len(g.disks))}
	index := map[signature]int{}
	for j, b := range g.blocks {
		// A device that is still unpaired here is one that none of these disks has.
		if b.Device != "" || !b.known() || like == verbatim && b.Label != "" {
			continue
		}
		id := keyOf(b.Size, b.Block)
		class, seen := index[id]
		if !seen {
			class = len(c.members)
			index[id] = class
			c.members = append(c.members, nil)
		}
		c.ofBlock[j] = class
		c.members[class] = append(c.members[class], j)
	}
	if imported != nil {
		g.classifyImported(c, imported, like)
	}
	for i, k := range g.disks {
		if isImported(k) || like == verbatim && (k.Block.Label != "" || k.Block.Device != "") {
			continue
		}
		id := keyOf(0, k.Block)
		for _, size := range slices.Compact([]Size{k.Block.Size, k.Size}) {
			id.size = size
			class, seen := index[id]
			if !seen {
				continue
			}
			c.ofDisk[i] = append(c.ofDisk[i], class)
			// A block that stands in its place as it was has not gone elsewhere to write its real size.
			if i < len(g.blocks) && size == k.Block.Size && class == c.ofBlock[i] {
				break
			}
		}
	}
	return c
}

// classifyImported goes by what the cloud shows: an imported block is not the
// user's, who may leave any argument out. Blocks that give a size come first.
func (g *group) classifyImported(c classes, disks *catalog, like likeness) {
	for _, sized := range []bool{true, false} {
		for class, members := range c.members {
			b := g.blocks[members[0]].Block
			if sized != (b.Size > 0) {
				continue
			}
			if like == sameSize {
				b.Settings = nil
			}
			for _, list := range disks.showing(b.Size, b.Settings) {
				for _, i := range *list {
					if g.disks[i].Standing == Imported {
						c.ofDisk[i] = append(c.ofDisk[i], class)
					}
				}
			}
		}
	}
}

// match pairs as many disks as possible with blocks that are like them. It
// prefers a reading in which blocks were only inserted.
func (g *group) match(like likeness) matching {
	c := g.classify(like)
	for _, sizes := range []int{1, len(c.members)} {
		if m := c.subsequence(sizes); m != nil {
			return m
		}
	}
	return c.maximum()
}

// subsequence pairs every disk without changing their order, or returns nil.
// Each disk may take the first n of its classes.
func (c classes) subsequence(n int) matching {
	m := make(matching, len(c.ofDisk))
	j := 0
	for i, like := range c.ofDisk {
		for j < len(c.ofBlock) && !slices.Contains(like[:min(n, len(like))], c.ofBlock[j]) {
			j++
		}
		if j == len(c.ofBlock) {
			return nil
		}
		m[i] = j
		j++
	}
	return m
}

// maximum finds a maximum matching by augmenting paths. Within a class, disks
// keep their order.
func (c classes) maximum() matching {
	holders := make([][]int, len(c.members))
	// A search that fails changes nothing, so what it visited stays visited.
	visited := make([]int, len(c.members))
	search := 1
	var place func(disk int) bool
	place = func(disk int) bool {
		for _, class := range c.ofDisk[disk] {
			if len(holders[class]) < len(c.members[class]) {
				holders[class] = append(holders[class], disk)
				return true
			}
		}
		for _, class := range c.ofDisk[disk] {
			if visited[class] == search {
				continue
			}
			visited[class] = search
			for seat, holder := range holders[class] {
				if len(c.ofDisk[holder]) > 1 && place(holder) {
					holders[class][seat] = disk
					return true
				}
			}
		}
		return false
	}
	for disk := range c.ofDisk {
		if place(disk) {
			search++
		}
	}
	m := newMatching(len(c.ofDisk))
	for class, disks := range holders {
		slices.Sort(disks)
		for seat, disk := range disks {
			m[disk] = c.members[class][seat]
		}
	}
	return m
}
