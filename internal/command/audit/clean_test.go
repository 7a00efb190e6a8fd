package audit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/audit"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestOutscalesVolumesAreKnownByTheIDsThatStateHas(t *testing.T) {
	on(t, acctest.Outscale, func(w world) {
		w.Converge(w.vm(acctest.Sizes(3)...))
		w.expect(w.audit(w.asUpstream()))
		w.Must(w.sim.DetachDisk(w.diskOf(3).Identity))
		_, err := w.sim.AttachDisk(w.Get(w.Address(), "id"), 3*1024) // at the same device
		w.Must(err)
		w.expect(w.audit(w.asUpstream()), "detached 3", "unmanaged 3")
	})
	on(t, acctest.Outscale, func(w world) {
		w.Converge(fmt.Sprintf("resource %q \"vm\" {\n%s\nstate = \"stopped\"\n}\n", w.VMType, w.Arguments("db", false)))
		w.expect(w.audit())
		w.Must(w.sim.DetachDisk(w.diskOf(10).Identity)) // the root, which has no mapping
		w.expect(w.audit(), "detached 10")
		w.expect(w.audit(w.asUpstream()), "detached 10")
	})
}

func TestWhatIsBeingDeletedIsGone(t *testing.T) {
	each(t, func(w world) {
		w.Converge(w.Volume("loose"))
		old := w.State.File()
		w.sim.Core().SetPace(1000*time.Hour, sim.DeleteDisk)
		w.Apply("")
		var output strings.Builder
		if status := audit.Main(w.Context(), nil, bytes.NewReader(old), &output, &output); status != 1 {
			w.Errorf("the status is %d, with:\n%s", status, &output)
		}
	})
}

func TestAnOrdinaryImageIsNotTheSnapshotWithItsID(t *testing.T) {
	on(t, acctest.OpenNebula, func(w world) {
		config := w.Volume("loose")
		w.Converge(config)
		image := w.Get(w.volumeAddress(), "id")
		w.Converge(config + w.Snapshot(fmt.Sprintf("volume_id = %q", image)))
		delete(w.State, w.volumeAddress())
		var state acctest.Value
		w.Must(json.Unmarshal(w.State.File(), &state.Raw))
		ids := state.Get("resources.0.instances.0.attributes.ids").Raw.(map[string]any)
		for key := range ids {
			ids[key] = image
		}
		elsewhere := bytes.ReplaceAll([]byte(state.String()), []byte("/RPC2"), []byte("/other"))
		w.expectError(w.audit(elsewhere), "the credentials lead to")
		w.expect(w.audit([]byte(state.String())), "gone 1")
	})
}

func TestSensitiveValuesAreLeftOut(t *testing.T) {
	each(t, func(w world) {
		w.Converge(w.vm(acctest.Sizes(13)...) + w.Volume("loose"))
		w.Must(w.sim.GrowDisk(w.diskOf(13).Identity, 17*1024))
		_, err := w.sim.AttachDisk(w.Get(w.Address(), "id"), 7*1024)
		w.Must(err)
		values, err := json.Marshal(w.State[w.Address()].Attributes())
		w.Must(err)
		shown := fmt.Appendf(nil, `{"format_version":"1.0","values":{"root_module":{"resources":[
			{"address":"a.b","type":%q,"values":%s,"sensitive_values":{%q:[{},{"size":true}]}}]}}}`,
			w.VMType, values, w.Blocks)
		stored := bytes.ReplaceAll(w.State.File(), []byte(`"schema_version":0`),
			fmt.Appendf(nil, `"sensitive_attributes":[[{"type":"get_attr","value":%q}]]`, w.Blocks))
		for _, state := range [][]byte{shown, stored} {
			w.expect(w.audit(state), "size_differs 0", "unmanaged 7")
			for _, format := range []string{"table", "json"} {
				_, output, _ := w.run(format, state)
				for _, secret := range []string{"13 GiB", "13312", "17 GiB", "17408", w.diskOf(17).Device} {
					if strings.Contains(output, secret) || !strings.Contains(output, "sensitive") {
						w.Fatalf("%q is not left out of:\n%s", secret, output)
					}
				}
			}
		}
	})
}
