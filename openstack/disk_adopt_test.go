package openstack

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func TestAdoptionTakesOnlyWhatTheEvidenceAllows(t *testing.T) {
	// Disks are a, b, c in the order of their making. "?" is a renamed one, "~" one that also outlives the server, and "!" someone else's.
	for _, c := range []struct{ name, blocks, disks, want string }{
		{"as made", "3 3 4", "3 3 4", "a,b,c"},
		{"reordered", "5 3 4", "3 4 5", "c,a,b"},
		{"grown past its neighbour", "3 4", "9 4", "a,b"},
		{"grown to its neighbour's size", "3 4", "4 4", "a,b"},
		{"one is gone", "3 4", "4", ",a"},
		{"a stranger in its place", "3 4", "4 3!", ",a"},
		{"renamed", "3 4", "3? 4", "a,b"},
		{"renamed or a stranger", "3 4", "3~ 4", "no certain way"},
		{"a renamed one too many", "3", "3? 3", "b"},
		{"one is gone and one has grown", "3 4", "9", "no certain way"},
		{"reordered and grown", "4 3", "3 9", "no certain way"},
	} {
		var blocks []tfdisk.Arguments
		for size := range strings.FieldsSeq(c.blocks) {
			blocks = append(blocks, tfdisk.Arguments{"source_type": "blank", "boot_index": "-1", "volume_size": size, "delete_on_termination": "true"})
		}
		var disks []tfdisk.Disk
		for i, disk := range strings.Fields(c.disks) {
			evidence := map[string]string{"": certainly, "?": probably, "~": probably}[disk[1:]]
			disks = append([]tfdisk.Disk{{
				ID: string(rune('a' + i)), Size: diskdiff.Size(disk[0]-'0') * diskdiff.GiB, DiesWithVM: disk[1:] != "~",
				Settings: map[string]string{createdKey: fmt.Sprint(i), provenanceKey: evidence},
			}}, disks...)
		}
		if ids, err := adopt(blocks, disks); err == nil && strings.Join(ids, ",") != c.want || err != nil && (len(c.want) < 6 || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %q, %v; want %s", c.name, ids, err, c.want)
		}
	}
}

// A migration attaches a server's volumes anew, and leaves the time of launch alone.
func TestRenamedVolumeOfAMigratedServerIsKnownByItsFlag(t *testing.T) {
	at := func(minute int) time.Time { return time.Date(2024, 1, 1, 0, minute, 0, 0, time.UTC) }
	server, name := api.Server{ID: "s", Created: at(0), Launched: api.Stamp(at(2))}, "renamed"
	volume := api.Volume{Name: &name, Created: api.Stamp(at(1)), Attachments: []api.VolumeAttachment{{ServerID: "s", Attached: api.Stamp(at(9))}}}
	for dies, want := range map[bool]string{true: probably, false: ""} {
		if got := provenance(server, attachedVolume{Volume: volume, dies: dies}, false); got != want {
			t.Errorf("with delete_on_termination = %t: got %q, want %q", dies, got, want)
		}
	}
}
