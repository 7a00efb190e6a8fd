package tfdisk

import (
	"reflect"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Users' states hold records in this form, which also rests on diskdiff's field
// names and constants. The text must never change.
func TestStoredRecordKeepsItsMeaning(t *testing.T) {
	const stored = `{"epoch":"E","adds":2,"imported":["1"],"unfinished":["2"],"from_a_later_version":true,"disks":[
		{"id":"1","identity":"i","marker":"m","device":"vda","source":{"Kind":"image","ID":"7"},"mib":1024,"boot":true,
		 "settings":{"cache":"none"},"dies":true,"rescue":1,"reattaches":true,"builtin":true},
		{"id":"2","source":{"Kind":"snapshot","ID":"s"},"mib":1,"rescue":2}],
		"resume":{"edit":"d","disks":["1",""],"doomed":[{"id":"3","source":{"Kind":"volume","ID":"3"},"mib":2}]}}`
	want := record{
		MarkerSeed: "E", Added: 2, Imported: []string{"1"}, Unfinished: []string{"2"},
		Disks: []Disk{
			{
				ID: "1", Identity: "i", Marker: "m", Device: "vda", Source: diskdiff.Source{Kind: diskdiff.Image, ID: "7"}, Size: diskdiff.GiB, Boot: true,
				Settings: map[string]string{"cache": "none"}, DiesWithVM: true, Rescue: diskdiff.BySaving, Reattaches: true, Builtin: true,
			},
			{ID: "2", Source: diskdiff.Source{Kind: diskdiff.Snapshot, ID: "s"}, Size: diskdiff.MiB, Rescue: diskdiff.NoRescue},
		},
		FailedEdit: &failedEdit{EditKey: "d", Disks: []string{"1", ""}, ToDelete: []Disk{
			{ID: "3", Source: diskdiff.Source{Kind: diskdiff.Volume, ID: "3"}, Size: 2 * diskdiff.MiB, Rescue: diskdiff.ByDetaching},
		}},
	}
	if got := loadRecord(&request.Request{Private: request.Private{"multidisk": []byte(stored)}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
