package acctest

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/multidisk/terraform-provider-multidisk/provider"
)

// Field is an attribute, a nested block or a whole type.
type Field struct {
	// Type is an attribute's type as Terraform prints it, and empty for a block.
	Type                                               string
	Description                                        string
	Required, Optional, Computed, Sensitive, WriteOnly bool
	Nesting                                            string
	MaxItems                                           int64
}

// Schema holds fields by paths such as "vm.tags.key", "data.volume.size" and
// "provider.region". The names of types lack the cloud's prefix.
type Schema map[string]Field

// Schema returns the cloud's part of the provider's schema, and checks that every type has the version 0.
func (c *Cloud) Schema(t *testing.T) Schema {
	t.Helper()
	response, err := provider.New().GetProviderSchema(t.Context(), &tfprotov5.GetProviderSchemaRequest{})
	if err != nil || len(response.Diagnostics) > 0 {
		t.Fatal(err, response.Diagnostics)
	}
	all := Schema{}
	for prefix, types := range map[string]map[string]*tfprotov5.Schema{"": response.ResourceSchemas, "data.": response.DataSourceSchemas} {
		for name, schema := range types {
			if short, ours := strings.CutPrefix(name, c.Name+"_"); ours {
				if schema.Version != 0 {
					t.Errorf("%s has the schema version %d", name, schema.Version)
				}
				all.addOurs(prefix+short, Field{}, schema.Block)
			}
		}
	}
	for _, nested := range response.Provider.Block.BlockTypes {
		if nested.TypeName == c.Name {
			all.addOurs("provider", Field{}, nested.Block)
		}
	}
	return all
}

func (s Schema) addOurs(path string, self Field, block *tfprotov5.SchemaBlock) {
	s[path] = self
	for _, a := range block.Attributes {
		s[path+"."+a.Name] = Field{
			Type: Value{a.Type}.String(), Description: a.Description,
			Required: a.Required, Optional: a.Optional, Computed: a.Computed, Sensitive: a.Sensitive, WriteOnly: a.WriteOnly,
		}
	}
	for _, nested := range block.BlockTypes {
		s.addOurs(path+"."+nested.TypeName, Field{Nesting: strings.ToLower(nested.Nesting.String()), MaxItems: nested.MaxItems}, nested.Block)
	}
}

// printedBlock is a type or a nested block as `terraform providers schema -json` prints it.
type printedBlock struct {
	Nesting  string `json:"nesting_mode"`
	MaxItems int64  `json:"max_items"`
	Block    struct {
		Attributes map[string]struct {
			Type                                    json.RawMessage
			Required, Optional, Computed, Sensitive bool
			WriteOnly                               bool `json:"write_only"`
		}
		Blocks map[string]printedBlock `json:"block_types"`
	}
}

func (s Schema) addPrinted(path string, printed printedBlock) {
	s[path] = Field{Nesting: printed.Nesting, MaxItems: printed.MaxItems}
	for name, a := range printed.Block.Attributes {
		s[path+"."+name] = Field{
			Type:     Value{a.Type}.String(),
			Required: a.Required, Optional: a.Optional, Computed: a.Computed, Sensitive: a.Sensitive, WriteOnly: a.WriteOnly,
		}
	}
	for name, nested := range printed.Block.Blocks {
		s.addPrinted(path+"."+name, nested)
	}
}

func (c *Cloud) upstreamSchema(t *testing.T) Schema {
	t.Helper()
	var upstream struct {
		Provider    printedBlock
		Resources   map[string]printedBlock `json:"resource_schemas"`
		DataSources map[string]printedBlock `json:"data_source_schemas"`
	}
	text, err := os.ReadFile(filepath.Join(ReferenceDir(t), c.Name, "upstream-schema.json"))
	if err == nil {
		err = json.Unmarshal(text, &upstream)
	}
	if err != nil {
		t.Fatal(err)
	}
	all := Schema{}
	all.addPrinted("provider", upstream.Provider)
	for prefix, types := range map[string]map[string]printedBlock{"": upstream.Resources, "data.": upstream.DataSources} {
		for name, printed := range types {
			all.addPrinted(prefix+strings.TrimPrefix(name, c.Name+"_"), printed)
		}
	}
	return all
}

// departure names the properties in which a field is not as upstream's.
func (f Field) departure(upstream Field) string {
	var names []string
	for name, differs := range map[string]bool{
		"type": f.Type != upstream.Type, "nesting": f.Nesting != upstream.Nesting, "max_items": f.MaxItems != upstream.MaxItems,
		"required": f.Required != upstream.Required, "optional": f.Optional != upstream.Optional, "computed": f.Computed != upstream.Computed,
		"sensitive": f.Sensitive != upstream.Sensitive, "write_only": f.WriteOnly != upstream.WriteOnly,
	} {
		if differs {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// differences says how each path departs from upstream's. What lies within an added or missing block is not listed.
func (s Schema) differences(upstream Schema) map[string]string {
	found, either := map[string]string{}, maps.Clone(s)
	maps.Copy(either, upstream)
	for path := range either {
		ours, here := s[path]
		theirs, there := upstream[path]
		parent := path[:max(0, strings.LastIndex(path, "."))]
		_, parentHere := s[parent]
		_, parentThere := upstream[parent]
		switch how := ours.departure(theirs); {
		case parentHere != parentThere:
		case !here:
			found[path] = "missing"
		case !there:
			found[path] = choose(ours.Required, "added and required", "added")
		case how != "":
			found[path] = how
		}
	}
	return found
}

// Difference is a way in which some paths of a [Schema] depart from upstream's on purpose.
type Difference struct {
	// How is "added", "missing", or the properties that differ, such as "computed optional".
	How string
	// Paths are separated by white space.
	Paths string
}

// ExpectUpstreamsSchema checks that the cloud's schema is upstream's with exactly these differences.
func (c *Cloud) ExpectUpstreamsSchema(t *testing.T, but []Difference) {
	t.Helper()
	ours, theirs := c.Schema(t), c.upstreamSchema(t)
	found := ours.differences(theirs)
	for _, wanted := range but {
		for path := range strings.FieldsSeq(wanted.Paths) {
			if found[path] != wanted.How {
				t.Errorf("%s differs by %q, want %q", path, found[path], wanted.How)
			}
			delete(found, path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		t.Errorf("%s differs by %q, and should be as upstream's", path, found[path])
	}
}
