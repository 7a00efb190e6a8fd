package api

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
)

// The simulator's parser shares no code with the encoder, so it can be the judge.
func FuzzTemplateArrivesAsWritten(f *testing.F) {
	for _, text := range []string{`a"b`, `c:\`, `\"`, "x\"\nY=\"1", `"],DISK=[SIZE="1`, "</A><B>", "é$\t", "]]>", "\x00"} {
		f.Add("NOTE", text, text+"\r\n")
	}
	f.Add(`A="1" B`, "x", "y")
	f.Fuzz(func(t *testing.T, key, single, inVector string) {
		if key = "X_" + strings.ToUpper(key); !utf8.ValidString(single + "." + inVector) {
			t.Skip("Terraform has only valid text")
		}
		cloud := onesim.New(onesim.Options{})
		ctx := httpclient.WithNetwork(t.Context(), sim.Network{Handler: cloud})
		client, err := New(Config{Endpoint: "http://localhost/RPC2", Username: onesim.AdminName, Password: onesim.AdminPassword})
		if err != nil {
			t.Fatal(err)
		}
		// Both are padded, since oned's XML form drops text that is blank.
		single, inVector = "s"+single, "v"+inVector
		id, err := client.AllocateVM(ctx, Template{
			{Name: "CPU", Value: "1"}, {Name: key, Value: single}, {Name: "SECTION", Vector: Vector{key: inVector, "Z": "z"}}, {Name: "MEMORY", Value: "64"},
		}, true)
		if refused := CheckKey(key) != nil || CheckValue(single) != nil || CheckValue(inVector) != nil; refused != (err != nil) {
			t.Fatalf("the plan's checks refuse it: %t, and the call gives %v", refused, err)
		} else if refused {
			return
		}
		_, stored, err := cloud.VMTemplates(strconv.Itoa(id))
		if err != nil || !slices.Equal(slices.Collect(maps.Keys(stored.Values)), []string{key}) || len(stored.Vectors) != 1 || len(stored.Vectors["SECTION"][0]) != 2 {
			t.Fatalf("oned stores %+v (%v)", stored, err)
		}
		vm, err := client.VM(ctx, id)
		if err != nil || !SameText(vm.UserTemplate.Get(key), single) || !SameText(vm.UserTemplate.Vector("SECTION")[key], inVector) {
			t.Fatalf("it reads back as %+v (%v)", vm, err)
		}
	})
}
