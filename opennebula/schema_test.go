package opennebula_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/multidisk/terraform-provider-multidisk/internal/acctest"
	"github.com/multidisk/terraform-provider-multidisk/provider"
)

type upstreamBlock struct {
	Attributes map[string]struct {
		Type                         json.RawMessage
		Required, Optional, Computed bool
	}
	Blocks map[string]struct {
		Nesting  string `json:"nesting_mode"`
		MaxItems int64  `json:"max_items"`
		Block    upstreamBlock
	} `json:"block_types"`
}

func (b upstreamBlock) describe(path string, into map[string]string) {
	for name, a := range b.Attributes {
		var kind bytes.Buffer
		_ = json.Compact(&kind, a.Type) // it has been parsed
		into[path+name] = fmt.Sprint(kind.String(), a.Required, a.Optional, a.Computed)
	}
	for name, nested := range b.Blocks {
		into[path+name] = fmt.Sprint(nested.Nesting, nested.MaxItems)
		nested.Block.describe(path+name+".", into)
	}
}

func describe(t *testing.T, b *tfprotov5.SchemaBlock, path string, into map[string]string) {
	for _, a := range b.Attributes {
		kind, err := json.Marshal(a.Type)
		if err != nil {
			t.Fatal(err)
		}
		into[path+a.Name] = fmt.Sprint(string(kind), a.Required, a.Optional, a.Computed)
	}
	for _, nested := range b.BlockTypes {
		into[path+nested.TypeName] = fmt.Sprint(strings.ToLower(nested.Nesting.String()), nested.MaxItems)
		describe(t, nested.Block, path+nested.TypeName+".", into)
	}
}

func TestSchemasDifferFromUpstreamsOnlyOnPurpose(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(acctest.ReferenceDir(t), "opennebula", "upstream-schema.json"))
	equal(t, "error", err, nil)
	type versioned struct{ Block upstreamBlock }
	var upstream struct {
		Provider  versioned
		Resources map[string]versioned `json:"resource_schemas"`
		Sources   map[string]versioned `json:"data_source_schemas"`
	}
	equal(t, "error", json.Unmarshal(text, &upstream), nil)
	schemas, err := provider.New().GetProviderSchema(t.Context(), &tfprotov5.GetProviderSchemaRequest{})
	equal(t, "error", err, nil)

	theirs, ours := map[string]string{}, map[string]string{}
	for name, short := range map[string]string{"opennebula_virtual_machine": "vm.", "opennebula_image": "image."} {
		equal(t, "schema version", schemas.ResourceSchemas[name].Version, 0)
		upstream.Resources[name].Block.describe(short, theirs)
		describe(t, schemas.ResourceSchemas[name].Block, short, ours)
	}
	upstream.Sources["opennebula_image"].Block.describe("data.", theirs)
	describe(t, schemas.DataSourceSchemas["opennebula_image"].Block, "data.", ours)
	upstream.Provider.Block.describe("provider.", theirs)
	for _, nested := range schemas.Provider.Block.BlockTypes {
		if nested.TypeName == "opennebula" {
			describe(t, nested.Block, "provider.", ours)
		}
	}

	var differences []string
	for _, side := range []map[string]string{theirs, ours} {
		for path := range side {
			if theirs[path] != ours[path] && !strings.Contains(path, ".disk_policy.") {
				differences = append(differences, path)
			}
		}
	}
	slices.Sort(differences)
	equal(t, "differences", slices.Compact(differences), slices.Sorted(slices.Values([]string{
		// Additions.
		"vm.disk_policy", "vm.disk_changes", "vm.origin", "vm.disk.label",
		"image.disk_policy", "image.disk_changes", "image.origin", "image.configured_size",
		// At most 256 blocks.
		"vm.disk",
		// Computed too, so that they are unknown and not null until they are read.
		"data.id", "data.name", "data.tags",
		// Optional, since a variable can stand in and the other clouds need none of them.
		"provider.endpoint", "provider.username", "provider.password",
	})))
}
