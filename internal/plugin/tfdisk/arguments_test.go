package tfdisk

import (
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/go-cty/cty"
)

func FuzzArgumentsSurviveAsText(f *testing.F) {
	f.Add(`a"b`, int64(1)<<40, true)
	f.Add("", int64(-1), false)
	f.Fuzz(func(t *testing.T, text string, number int64, flag bool) {
		if !utf8.ValidString(text) {
			t.Skip("Terraform has only valid text")
		}
		object := cty.ObjectVal(map[string]cty.Value{"key": cty.StringVal(text)})
		for _, value := range []cty.Value{cty.StringVal(text), cty.NumberIntVal(number), cty.BoolVal(flag), cty.SetVal([]cty.Value{object})} {
			if got := fromText(toText(value), value.Type()); !got.RawEquals(value) {
				t.Fatalf("got %#v, want %#v", got, value)
			}
		}
	})
}
