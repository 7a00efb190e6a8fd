package oscsim

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim/apicheck"
)

func needReference(t *testing.T) string {
	dir := os.Getenv(apicheck.ReferenceDir)
	if dir == "" {
		t.Skipf("set %s to compare the simulator with Outscale's document and recorded traffic", apicheck.ReferenceDir)
	}
	return filepath.Join(dir, "outscale")
}

func TestServesEveryCallOfTheDocument(t *testing.T) {
	needReference(t)
	c := furnished(t, Options{})
	c.run(`ReadImages {} => Images.#=4
		ReadVms {}
		ReadVmsState {}
		ReadVolumes {}
		ReadSnapshots {}
		ReadAdminPassword {"VmId":"$vm"}
		CreateVms {"ImageId":"ami-00000001"}
		UpdateVm {"VmId":"$vm","KeypairName":"admin"}
		RebootVms {"VmIds":["$vm"]}
		StartVms {"VmIds":["$off"]}
		UpdateVolume {"VolumeId":"$sdb","Size":11}
		LinkVolume {"VmId":"$vm","VolumeId":"$vol","DeviceName":"/dev/sdd"}
		UnlinkVolume {"VolumeId":"$sdc"}
		CreateTags {"ResourceIds":["$vm"],"Tags":[{"Key":"a","Value":""}]}
		settle
		ReadVolumeUpdateTasks {}
		ReadTags {}
		DeleteTags {"ResourceIds":["$vm"],"Tags":[{"Key":"a","Value":""}]}
		DeleteVolume {"VolumeId":"$sdc"}
		DeleteSnapshot {"SnapshotId":"$snap"}
		DeleteVms {"VmIds":["$vm"]}`)
	untried := maps.Clone(c.spec.Paths)
	for _, request := range c.Core().Requests() {
		delete(untried, "/"+request.Call)
	}
	if len(untried) > 0 {
		t.Errorf("not tried: %v", slices.Sorted(maps.Keys(untried)))
	}
}

// The recorder hides most strings. These stand in for the ones in requests, and
// give the inferred meaning of some in replies.
var recordedWords = map[string]string{
	"redacted-5": "t2.small", "redacted-1135": "tinav5.c1r1p2", "REDACTED-14": Keypair, "redacted-187": "/dev/sdb",
	"ami-00000002": "ami-0000ffff", "snap-00000003": "snap-0000ffff", "ami-00000197": Image,
	"vpc-0000032a": Net, "subnet-0000032b": Subnet, "sg-0000032d": NetWebGroup, "sg-0000032f": NetDBGroup,
	"redacted-59": standard, "redacted-160": standard, "redacted-93": creating, "redacted-1151": creating,
	"redacted-1142": inUse, "redacted-1136": attaching, "redacted-1139": attached, "redacted-1144": stopped,
	"redacted-1175": shuttingDown, "redacted-1176": terminated, "redacted-1155": inQueue,
	"redacted-161": rootDevice, "redacted-3": "InvalidResource",
}

var (
	quoted = regexp.MustCompile(`"[^"]*"`)
	hidden = regexp.MustCompile(`^redacted-|^2020-|^198\.18\.|^00000000-`)
)

// differences compares field names, lengths, and all values that were recorded.
// It adds the ids that it meets for the first time to learned.
func differences(path string, want, got any, learned map[string]string) (found []string) {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		// One recorded VM loses this field some time after it is terminated.
		if len(want) == 0 && strings.HasSuffix(path, ".ActionsOnNextBoot") {
			return nil
		}
		if w, g := slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)); !slices.Equal(w, g) {
			return []string{fmt.Sprintf("%s has the fields %v, want %v", path, g, w)}
		}
		for key := range want {
			found = append(found, differences(path+"."+key, want[key], got[key], learned)...)
		}
		return found
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				found = append(found, differences(path, want[i], got[i], learned)...)
			}
			return found
		}
	case string:
		got, ok := got.(string)
		if ok && got != "" && hidden.MatchString(want) {
			return nil
		}
		if prefix := prefixOf(want); prefix != "" && prefix == prefixOf(got) && !slices.Contains(slices.Collect(maps.Values(learned)), want) {
			learned[want] = got
			return nil
		}
		if ok && got == want {
			return nil
		}
	default:
		if got == want {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s is %v, want %v", path, got, want)}
}

func TestAgreesWithRecordedTraffic(t *testing.T) {
	dir := needReference(t)
	// For each recording, the lines before which the real cloud had finished its work.
	for name, settled := range map[string][]int{
		"errors": nil, "tags": nil, "update-volume": nil,
		"vm-volume-snapshot-lifecycle": {3, 10, 12, 16, 20},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join(dir, "wire", name+".jsonl"))
			if err != nil {
				t.Fatal(err)
			}
			c := newClient(t, Options{Region: "cloudgouv-eu-west-1", ReadYourWrites: true})
			words := maps.Clone(recordedWords)
			for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
				line = quoted.ReplaceAllStringFunc(line, func(word string) string {
					if meaning, ok := words[strings.Trim(word, `"`)]; ok {
						return `"` + meaning + `"`
					}
					return word
				})
				var recorded struct {
					Call     string
					Request  json.RawMessage
					Status   int
					Response any
				}
				if err := json.Unmarshal([]byte(line), &recorded); err != nil {
					t.Fatal(err)
				}
				if _, ok := c.spec.Paths["/"+recorded.Call]; !ok {
					continue
				}
				if slices.Contains(settled, i+1) {
					c.Core().Settle()
				}
				status, got := c.call(recorded.Call, string(recorded.Request))
				if found := differences("reply", recorded.Response, got, words); status != recorded.Status || len(found) > 0 {
					t.Errorf("line %d, %s: status %d, want %d\n%s", i+1, recorded.Call, status, recorded.Status, strings.Join(found, "\n"))
				}
			}
		})
	}
}
