package outscale

import (
	"maps"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

func FuzzTagsSurviveAsAnArgument(f *testing.F) {
	f.Add("Name", `a"},{"key":"b`)
	f.Add("<é>", "")
	f.Fuzz(func(t *testing.T, key, value string) {
		if !utf8.ValidString(key + "." + value) {
			t.Skip("Terraform has only valid text")
		}
		// Terraform's text is in normal form.
		tags := api.Tags{cty.NormalizeString(key): cty.NormalizeString(value), "other": "tag"}
		if got := parseTags(tagsText(tags)); !maps.Equal(got, tags) {
			t.Fatalf("got %q, want %q", got, tags)
		}
	})
}
