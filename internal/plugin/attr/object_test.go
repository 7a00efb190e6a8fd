package attr_test

import (
	"testing"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

func TestAbsentNullAndUnknownValuesReadAsZero(t *testing.T) {
	kind := cty.Object(map[string]cty.Type{"name": cty.String, "tags": cty.Set(cty.String)})
	for name, c := range map[string]struct {
		object attr.Object
		known  bool
	}{
		"absent":  {attr.Object{}, true},
		"null":    {attr.ObjectOf(cty.NullVal(kind)), true},
		"unknown": {attr.ObjectOf(cty.UnknownVal(kind)), false},
	} {
		o := c.object
		if o.String("name") != "" || o.Strings("tags") != nil || o.IsSet("name") || o.Known("name") != c.known {
			t.Errorf("the %s object has a value", name)
		}
	}
}

func TestSameTakesNullForZeroAndUnknownForAChange(t *testing.T) {
	block := func(name cty.Value) cty.Value {
		return cty.SetVal([]cty.Value{cty.ObjectVal(map[string]cty.Value{"name": name})})
	}
	null, empty, unknown := cty.NullVal(cty.String), cty.StringVal(""), cty.UnknownVal(cty.String)
	for _, c := range []struct {
		a, b cty.Value
		want bool
	}{
		{null, empty, true},
		{block(null), block(empty), true},
		{cty.NullVal(cty.Map(cty.String)), cty.MapValEmpty(cty.String), true},
		{null, cty.StringVal("a"), false},
		{block(null), block(cty.StringVal("a")), false},
		{unknown, unknown, false},
		{block(unknown), block(unknown), false},
	} {
		if attr.Same(c.a, c.b) != c.want || attr.Same(c.b, c.a) != c.want {
			t.Errorf("Same(%#v, %#v) is not %t", c.a, c.b, c.want)
		}
	}
}
