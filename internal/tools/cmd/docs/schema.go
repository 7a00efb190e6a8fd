package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/zclconf/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
	"github.com/multidisk/terraform-provider-multidisk/provider"
)

const providerName = "multidisk"

// exportSchema returns `terraform providers schema -json`, completed, and under the name that the tool looks for.
func exportSchema(ctx context.Context, bin, dir string) (string, error) {
	terraform, err := tfcli.Find()
	if err != nil {
		return "", err
	}
	if bin, err = filepath.Abs(bin); err != nil {
		return "", err
	}
	workspace, err := tfcli.NewWorkspace(terraform, dir, map[string]string{tfcli.Address: bin})
	if err != nil {
		return "", err
	}
	config := fmt.Sprintf("terraform {\n  required_providers {\n    %s = { source = %q }\n  }\n}\n", providerName, tfcli.Address)
	if err := (files{"main.tf": config}).write(dir); err != nil {
		return "", err
	}
	var stderr strings.Builder
	cmd := workspace.Command(ctx, "providers", "schema", "-json")
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("terraform providers schema: %w\n%s", err, stderr.String())
	}
	var all tfjson.ProviderSchemas
	if err := json.Unmarshal(output, &all); err != nil {
		return "", fmt.Errorf("reading Terraform's schema: %w", err)
	}

	ours, sdk := all.Schemas[tfcli.Address], provider.New().(*lifecycle.Server).Provider()
	ours.ResourceSchemas = forTool(ours.ResourceSchemas, sdk.ResourcesMap)
	ours.DataSourceSchemas = forTool(ours.DataSourceSchemas, sdk.DataSourcesMap)
	output, err = json.Marshal(tfjson.ProviderSchemas{FormatVersion: "1.0", Schemas: map[string]*tfjson.ProviderSchema{providerName: ours}})
	return string(output), err
}

// forTool completes the types, and starts their names with the provider's. The
// tool finds no other type, and takes that prefix off again to name the page.
func forTool(exported map[string]*tfjson.Schema, sdk map[string]*schema.Resource) map[string]*tfjson.Schema {
	prefixed := map[string]*tfjson.Schema{}
	for name, typ := range exported {
		complete(typ.Block, sdk[name])
		prefixed[providerName+"_"+name] = typ
	}
	return prefixed
}

// complete adds what the SDK knows and Terraform's schema leaves out: the
// timeouts, other defaults, and the descriptions within computed lists.
func complete(block *tfjson.SchemaBlock, resource *schema.Resource) {
	for name, field := range resource.SchemaMap() {
		if nested := block.NestedBlocks[name]; nested != nil {
			complete(nested.Block, field.Elem.(*schema.Resource))
		} else {
			completeAttribute(block.Attributes[name], field)
		}
	}
	if resource.Timeouts == nil {
		return
	}
	timeouts, limits := block.NestedBlocks[schema.TimeoutsConfigKey].Block, resource.Timeouts
	timeouts.Description = "How long each operation may take, such as `30m`."
	for name, limit := range map[string]*time.Duration{
		"create": limits.Create, "read": limits.Read, "update": limits.Update, "delete": limits.Delete, "default": limits.Default,
	} {
		if limit != nil {
			timeouts.Attributes[name].Description = fmt.Sprintf("Defaults to `%gm`.", limit.Minutes())
		}
	}
}

func completeAttribute(attribute *tfjson.SchemaAttribute, field *schema.Schema) {
	if field.Default != nil && field.Default != "" && !strings.Contains(strings.ToLower(field.Description), "default") {
		attribute.Description += fmt.Sprintf(" Defaults to `%v`.", field.Default)
	}
	object, ok := field.Elem.(*schema.Resource)
	if !ok {
		return
	}
	nested := &tfjson.SchemaNestedAttributeType{NestingMode: tfjson.SchemaNestingModeList, Attributes: map[string]*tfjson.SchemaAttribute{}}
	if field.Type == schema.TypeSet {
		nested.NestingMode = tfjson.SchemaNestingModeSet
	}
	for name, inner := range object.SchemaMap() {
		nested.Attributes[name] = &tfjson.SchemaAttribute{
			AttributeType: attribute.AttributeType.ElementType().AttributeType(name), Description: inner.Description, Sensitive: inner.Sensitive,
			Required: attribute.Optional && inner.Required, Optional: attribute.Optional && inner.Optional, Computed: !attribute.Optional || inner.Computed,
		}
		completeAttribute(nested.Attributes[name], inner)
	}
	attribute.AttributeType, attribute.AttributeNestedType = cty.NilType, nested
}
