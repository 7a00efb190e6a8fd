package openstack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Upstream's state has no volume ids, and Nova does not say which mapping made
// which volume. These keys of Found.Settings hold the evidence that there is.
const (
	createdKey    = "created"
	provenanceKey = "made_for_server"

	// unusualTypeKey is set at an import if the volume's type is not the cloud's default.
	unusualTypeKey = "unusual_type"

	// certainly marks a volume that Nova or this provider made for the server.
	certainly = "certainly"
	// probably marks one that was made while the server was built, seems to have come with it, and has another
	// name now.
	probably = "probably"
)

// provenance says whether a volume was made for one of a server's blocks. justBuilt spares
// the comparison of Nova's clock with Cinder's, since nobody else has had the time to attach a volume.
func provenance(server api.Server, v attachedVolume, justBuilt bool) string {
	attachment, _ := v.On(server.ID)
	created, launched := time.Time(v.Created), time.Time(server.Launched)
	// Some of these times are rounded to seconds.
	young := !created.Before(server.Created.Add(-time.Second))
	unnamed := v.Name != nil && *v.Name == "" && sourceOf(v.Volume).Kind != diskdiff.Blank
	switch {
	case v.marker != "" && (young || v.Metadata[serverKey] == server.ID), v.DisplayName() == server.ID+"-blank-vol":
		return certainly
	case v.Metadata[builtKey] == server.ID, unnamed && justBuilt:
		return certainly
	case !young || !launched.IsZero() && created.After(launched.Add(time.Second)):
		return ""
	case unnamed:
		return certainly
	case v.dies, time.Time(attachment.Attached).Before(launched):
		// A migration attaches it anew, and no attachment resource's volume dies with its server.
		return probably
	}
	return ""
}

// adopt finds the volumes of blocks that carry no id. It takes no volume that
// was not made for the server, and fails where the evidence allows two answers.
func adopt(blocks []tfdisk.Arguments, disks []tfdisk.Disk) ([]string, error) {
	ids := make([]string, len(blocks))
	disks = slices.DeleteFunc(slices.Clone(disks), func(disk tfdisk.Disk) bool { return disk.Builtin })
	groups := map[diskdiff.Source][]int{}
	for i, a := range blocks {
		switch block := describeBlock(a); {
		case a["volume_id"] != "":
			ids[i] = a["volume_id"]
		case block.Source.Kind == diskdiff.Volume:
			ids[i] = block.Source.ID
		case block.Boot:
			if at := slices.IndexFunc(disks, func(disk tfdisk.Disk) bool { return disk.Boot }); at >= 0 {
				ids[i] = disks[at].ID
			}
		default:
			groups[block.Source] = append(groups[block.Source], i)
		}
	}
	// Nova makes the volumes of one source in the order of their blocks.
	slices.SortFunc(disks, func(a, b tfdisk.Disk) int {
		return cmp.Or(cmp.Compare(a.Settings[createdKey], b.Settings[createdKey]),
			cmp.Compare(len(a.Device), len(b.Device)), cmp.Compare(a.Device, b.Device))
	})
	for source, members := range groups {
		var group []tfdisk.Arguments
		for _, i := range members {
			group = append(group, blocks[i])
		}
		among := func(evidence ...string) []tfdisk.Disk {
			return slices.DeleteFunc(slices.Clone(disks), func(disk tfdisk.Disk) bool {
				return disk.Boot || disk.Source != source || slices.Contains(ids, disk.ID) ||
					!slices.Contains(evidence, disk.Settings[provenanceKey])
			})
		}
		candidates := among(certainly)
		if len(candidates) < len(group) {
			candidates = among(certainly, probably)
		}
		found, ok := adoptGroup(group, candidates)
		// A resize moves the time of launch, so an attachment resource's volume can look
		// "probably" too. None of those dies with its server.
		doubtful := slices.ContainsFunc(candidates, func(disk tfdisk.Disk) bool {
			return disk.Settings[provenanceKey] == probably && !disk.DiesWithVM && slices.Contains(found, disk.ID)
		})
		if !ok || doubtful {
			return nil, ambiguousAdoption(source, members, candidates)
		}
		for j, i := range members {
			ids[i] = found[j]
		}
	}
	return ids, nil
}

// adoptGroup pairs the blocks and the volumes of one source, both in the order of their making.
func adoptGroup(blocks []tfdisk.Arguments, disks []tfdisk.Disk) (ids []string, ok bool) {
	size := func(a tfdisk.Arguments) diskdiff.Size { return diskdiff.Size(a.Int("volume_size")) * diskdiff.GiB }
	alike := func(a tfdisk.Arguments, disk tfdisk.Disk) bool {
		return (size(a) == 0 || size(a) == disk.Size) && a.Bool("delete_on_termination") == disk.DiesWithVM &&
			(a["volume_type"] == "" || isUUID(a["volume_type"]) || a["volume_type"] == disk.Settings["volume_type"])
	}
	inOrder := func(fits func(tfdisk.Arguments, tfdisk.Disk) bool) []string {
		if !slices.EqualFunc(blocks, disks, fits) {
			return nil
		}
		ids := make([]string, len(disks))
		for i, disk := range disks {
			ids[i] = disk.ID
		}
		return ids
	}
	ids = inOrder(alike)
	if ids != nil {
		return ids, true
	}

	// The blocks may have been reordered by this provider, or a volume may be gone. Blocks that name a type choose
	// first.
	ids, rest := make([]string, len(blocks)), slices.Clone(disks)
	for _, typed := range []bool{true, false} {
		for i, a := range blocks {
			if at := slices.IndexFunc(rest, func(disk tfdisk.Disk) bool {
				return alike(a, disk)
			}); at >= 0 && typed == (a["volume_type"] != "") {
				ids[i] = rest[at].ID
				rest = slices.Delete(rest, at, at+1)
			}
		}
	}
	if len(rest) == 0 || !slices.Contains(ids, "") {
		return ids, true
	}
	// A volume was changed outside Terraform, which never makes it smaller.
	ids = inOrder(func(a tfdisk.Arguments, disk tfdisk.Disk) bool { return disk.Size >= size(a) })
	return ids, ids != nil
}

func ambiguousAdoption(source diskdiff.Source, members []int, candidates []tfdisk.Disk) error {
	var volumes []string
	for _, disk := range candidates {
		volumes = append(volumes, fmt.Sprintf("%s (%s, %s)", disk.ID, disk.Device, disk.Size))
	}
	return fmt.Errorf("the block_device blocks at index %v (%s) have no volume id in state, "+
		"and the volumes that could be theirs fit them in no certain way: %s. "+
		"If a blank one of theirs was renamed, name it <server id>-blank-vol for one apply. "+
		"Otherwise remove the server from state with `terraform state rm`, import it, "+
		"and describe its volumes as they are", members, source, strings.Join(volumes, ", "))
}
