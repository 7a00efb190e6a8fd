package audit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/kolo/xmlrpc"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/audit"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
)

func TestWhatIsRefused(t *testing.T) {
	const empty = `{"format_version":"1.0"}`
	for _, c := range []struct {
		args        []string
		input, want string
		status      int
	}{
		{[]string{"-help"}, "", "Examples:", 0},
		{nil, empty, "Nothing was audited", 0},
		{nil, "", "is empty", 2},
		{nil, `{"format_version":"1.2","planned_values":{}}`, "is a plan", 2},
		{nil, `{"format_version":"1.0","values":{"root_module":{"resources":[`, "cut short", 2},
		{nil, `{"format_version":"1.0","values":{"root_module":{"resources":[{"type":"outscale_vm"}]}}}`, "no id", 2},
		{[]string{"-format=yaml"}, empty, "table or json", 2},
		{[]string{"-timeout=0s"}, empty, "more than 0", 2},
		{[]string{"-", "-format=json"}, empty, "flags first", 2},
		{[]string{"-", "doc.tfstate"}, empty, "doc.tfstate", 2},
		{[]string{"command.go"}, empty, "command.go: the input does not start with a JSON object", 2},
	} {
		var output strings.Builder
		status := audit.Main(t.Context(), c.args, strings.NewReader(c.input), &output, &output)
		if status != c.status || !strings.Contains(output.String(), c.want) {
			t.Errorf("%q on %q gives %d and %q, want %d and %q", c.args, c.input, status, &output, c.status, c.want)
		}
	}
}

func TestModulesAndDeposedObjectsCount(t *testing.T) {
	each(t, func(w world) {
		w.Converge(w.vm(acctest.Sizes(3)...))
		w.Must(w.sim.GrowDisk(w.diskOf(3).Identity, 4*1024))
		values, err := json.Marshal(w.State[w.Address()].Attributes())
		w.Must(err)
		values = regexp.MustCompile(`(":-?\d+)([,}])`).ReplaceAll(values, []byte("$1.0$2")) // as some tools write them
		state := fmt.Appendf(nil, `{"format_version":"1.0","values":{"root_module":{
			"resources":[{"address":"data.outscale_volume.a","mode":"data","type":"outscale_volume"}],
			"child_modules":[{"child_modules":[{"resources":[
				{"address":"module.a[\"\u001b[2J\"].vm","mode":"managed","type":%q,"deposed_key":"00ff","values":%s}
			]}]}]}}}`, w.VMType, values)
		w.expect(w.audit(state), "size_differs 4")
		if _, output, _ := w.run("table", state); !strings.Contains(output, `module.a["\x1b[2J"].vm (deposed 00ff)`) {
			w.Errorf("the table is:\n%s", output)
		}
	})
}

func TestUpstreamsRecordedOpenNebulaStates(t *testing.T) {
	recording, err := os.ReadFile("../../testkit/sim/onesim/testdata/wire/adoption-vms.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]string{
		"three-disks": nil, "three-disks-v1.4.0": nil, "from-template": nil, "volatile-nic-context": nil,
		"damaged-wildcard-block": nil,
		"damaged-lost-disk":      {"unmanaged 10"},
		"damaged-phantom-disk":   {"size_differs 10"},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, acctest.OpenNebula, func(w world) {
				for line := range bytes.Lines(recording) {
					var call struct{ Note, Response string }
					if w.Must(json.Unmarshal(line, &call)); call.Note == "adoption/"+name {
						var envelope []any
						w.Must(xmlrpc.Response(call.Response).Unmarshal(&envelope))
						_, err := w.sim.(*onesim.Cloud).LoadVM(envelope[1].(string))
						w.Must(err)
					}
				}
				state, err := os.ReadFile("../../../opennebula/testdata/adoption/" + name + "/terraform.tfstate")
				w.Must(err)
				w.expect(w.audit(state), want...)
			})
		})
	}
}
