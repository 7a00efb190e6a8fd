package outscale_test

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

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/multidisk/terraform-provider-multidisk/internal/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale"
)

// differences maps the paths at which the schemas differ on purpose to the reason.
var differences = map[string]string{
	`^outscale_\w+\.origin$`: "where the resource lives",
	`^outscale_(vm|volume)\.(disk_policy.*|disk_changes|configured_size)$`:       "the disk policy and plan",
	`^outscale_vm\.block_device_mappings\.(label|bsu\.(volume_id|computed_.*))$`: "each mapping shows its volume",
	`^outscale_(volume|volume_link|snapshot)\.id$`:                               "the SDK makes id optional",
	`^outscale_volume\.volume_type$|^outscale_volume_link\.force_unlink$`:        "the SDK has no default for a computed argument",
	`^outscale_vm\.(.*\.)?tags\.key$`:                                            "the cloud refuses a tag without a key",
	`^outscale_.*\.tags\.value$`:                                                 "not computed, so that removing a value is an edit",
	`^outscale_vm\.block_device_mappings$`:                                       "at most 256 blocks",
	`^data\.outscale_volume\.(volume_id|request_id)$`:                            "they are results",
	`^provider\.(access|secret)_key_id$`:                                         "keys are secrets",
	`^provider\.(oks.*|endpoints\.oks)$`:                                         "no resource uses the Kubernetes service",
}

func describe(kind any, flags ...bool) string { return fmt.Sprint(valueOf(kind), flags) }

func flattenOurs(t *testing.T, into map[string]string, path string, b *tfprotov5.SchemaBlock) {
	for _, a := range b.Attributes {
		into[path+"."+a.Name] = describe(a.Type, a.Required, a.Optional, a.Computed, a.Sensitive, a.WriteOnly)
		if a.Description == "" && a.Name != "id" && !strings.HasSuffix(path, ".timeouts") {
			t.Errorf("%s.%s has no description", path, a.Name)
		}
	}
	for _, nested := range b.BlockTypes {
		into[path+"."+nested.TypeName] = fmt.Sprintf("%s %d", strings.ToLower(nested.Nesting.String()), nested.MaxItems)
		flattenOurs(t, into, path+"."+nested.TypeName, nested.Block)
	}
}

type upstreamBlock struct {
	Attributes map[string]struct {
		Type                                    any
		Required, Optional, Computed, Sensitive bool
		WriteOnly                               bool `json:"write_only"`
	}
	BlockTypes map[string]upstreamSchema `json:"block_types"`
}

type upstreamSchema struct {
	Block    upstreamBlock
	Nesting  string `json:"nesting_mode"`
	MaxItems int    `json:"max_items"`
}

func (s upstreamSchema) flatten(into map[string]string, path string) {
	for name, a := range s.Block.Attributes {
		into[path+"."+name] = describe(a.Type, a.Required, a.Optional, a.Computed, a.Sensitive, a.WriteOnly)
	}
	for name, nested := range s.Block.BlockTypes {
		into[path+"."+name] = fmt.Sprintf("%s %d", nested.Nesting, nested.MaxItems)
		nested.flatten(into, path+"."+name)
	}
}

func ourSchema(t *testing.T) map[string]string {
	server := lifecycle.NewServer(tfdisk.ProviderSchema(), outscale.Cloud())
	if err := server.Provider().InternalValidate(); err != nil {
		t.Fatal(err)
	}
	response, err := server.GetProviderSchema(t.Context(), &tfprotov5.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]string{}
	for prefix, schemas := range map[string]map[string]*tfprotov5.Schema{"": response.ResourceSchemas, "data.": response.DataSourceSchemas} {
		for name, schema := range schemas {
			if flattenOurs(t, all, prefix+name, schema.Block); schema.Version != 0 {
				t.Errorf("%s has the schema version %d", name, schema.Version)
			}
		}
	}
	for _, nested := range response.Provider.Block.BlockTypes {
		if nested.TypeName == "outscale" {
			flattenOurs(t, all, "provider", nested.Block)
		}
	}
	return all
}

func TestSchemaIsValidAndDescribed(t *testing.T) { ourSchema(t) }

func TestSchemaDiffersFromUpstreamsOnlyOnPurpose(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(acctest.ReferenceDir(t), "outscale", "upstream-schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	var upstream struct {
		Provider    upstreamSchema
		Resources   map[string]upstreamSchema `json:"resource_schemas"`
		DataSources map[string]upstreamSchema `json:"data_source_schemas"`
	}
	if err := json.Unmarshal(text, &upstream); err != nil {
		t.Fatal(err)
	}
	ours, theirs := ourSchema(t), map[string]string{}
	upstream.Provider.flatten(theirs, "provider")
	for prefix, schemas := range map[string]map[string]upstreamSchema{"": upstream.Resources, "data.": upstream.DataSources} {
		for name, schema := range schemas {
			schema.flatten(theirs, prefix+name)
		}
	}

	paths, unused := maps.Clone(ours), maps.Clone(differences)
	maps.Copy(paths, theirs)
	patterns := slices.Sorted(maps.Keys(differences))
	for path := range paths {
		if ours[path] == theirs[path] {
			continue
		}
		if at := slices.IndexFunc(patterns, func(p string) bool { return regexp.MustCompile(p).MatchString(path) }); at >= 0 {
			delete(unused, patterns[at])
		} else {
			t.Errorf("%s is %q here and %q upstream", path, ours[path], theirs[path])
		}
	}
	if len(unused) > 0 {
		t.Errorf("these differences are gone: %v", unused)
	}
}
