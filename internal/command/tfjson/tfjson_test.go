package tfjson_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
)

const (
	plan = `{"format_version":"1.2","planned_values":{"root_module":{"child_modules":[{"resources":[{"a":[1]}]}]}},
"resource_changes":[{"address":"a.b[\"é\"]","type":"a","change":{"actions":["delete"],"before":{"size":3}}}],
"errored":false}
`
	shownState = `{"format_version":"1.0","values":{"outputs":{"resources":{"value":[1]}},"root_module":{"child_modules":[
{"resources":[{"address":"module.m.a.b[\"k\"]","type":"a","provider_name":"x/y/z","tainted":true,"deposed_key":"d",
"values":{"id":"7"},"sensitive_values":{"id":true}}]}]}}}`
	stateFile = `{"version":4,"lineage":"l","resources":[{"module":"module.m","type":"a","name":"b",
"provider":"module.m.provider[\"x/y/z\"].east","instances":[{"index_key":"k","status":"tainted","deposed":"d",
"attributes":{"id":"7"},"sensitive_attributes":[[{"type":"get_attr","value":"id"}]]}]}]}`
)

func readPlan(text string) (changes []string, err error) {
	_, err = tfjson.ReadPlan(strings.NewReader(text), func(c tfjson.Change) {
		changes = append(changes, fmt.Sprint(c.Address, c.Actions, c.Before.Get("size").Int()))
	})
	return changes, err
}

func TestAPlanReadsTheSameHoweverItWasSaved(t *testing.T) {
	windows := strings.ReplaceAll(plan, "\n", "\r\n")
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	rewritten := strings.Replace(plan, `"size":3`, `"size":3.0`, 1)
	for _, text := range []string{plan, windows, rewritten, "\ufeff" + plan, "\n " + plan, powerShell} {
		if got, err := readPlan(text); err != nil || !slices.Equal(got, []string{`a.b["é"][delete] 3`}) {
			t.Errorf("%.20q gives %q, %v", text, got, err)
		}
	}
}

func TestWhatIsNoPlanIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		" \n":                                 "is empty",
		"PK\x03\x04\x14\x00":                  "binary plan file",
		"{\x00\"\x00":                         "UTF-16 without",
		"Terraform will perform":              "-json is left out",
		"[command]/bin/terraform\n" + plan:    "terraform_wrapper",
		`{"@level":"info"}` + "\n{}\n":        "is a log",
		`{"encrypted_data":"x"}`:              "is encrypted",
		shownState:                            "is a state",
		stateFile:                             "is a state",
		`{"format_version":"1.0"}`:            "is a state",
		`{"format_version":"1","valid":true}`: "not a plan",
		`{"resource_changes":[]}`:             "not a plan",
		`{"resource_changes":{}}`:             "another shape",
		`{"resource_changes":[{}]}`:           "lacks its address",
		`{"errored":12345}`:                   "unexpected number in a field;",
		`{"errored" false}`:                   "not valid JSON",
		plan + plan:                           "goes on after",
		strings.Repeat(`{"a":`, 5000):         "nested too deeply",
		strings.Replace(plan, "1.2", "2", 1):  `format_version "2"`,
	} {
		if _, err := readPlan(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q: got %v, want %q", text, err, cause)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for end := 1; end < len(plan)-1; end++ {
		if _, err := readPlan(plan[:end]); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("%q: got %v", plan[:end], err)
		}
	}
}

func TestBothFormsOfAStateReadAlike(t *testing.T) {
	const object = `module.m.a.b["k"] x/y/z d true 7 true`
	for text, want := range map[string]string{shownState: object, stateFile: object, `{"format_version":"1.0"}`: ""} {
		var got string
		err := tfjson.ReadState(strings.NewReader(text), func(r tfjson.Resource) {
			got += fmt.Sprintf("%s %s %s %t %s %t",
				r.Address, r.Provider, r.Deposed, r.Tainted, r.Values.Get("id"), r.Sensitive.Get("id").Marked())
		})
		if err != nil || got != want {
			t.Errorf("%.30q gives %q, %v", text, got, err)
		}
	}
	err := tfjson.ReadState(strings.NewReader(plan), func(tfjson.Resource) {})
	if err == nil || !strings.Contains(err.Error(), "is a plan") {
		t.Errorf("a plan gives %v", err)
	}
}

func TestTextKeepsLettersAndEscapesControls(t *testing.T) {
	got := tfjson.Text("données 'db' 日本\x1b[2J\r\n\t\u009b\u202e\u2028")
	if want := `données 'db' 日本\x1b[2J\r\n\t\u009b\u202e\u2028`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
