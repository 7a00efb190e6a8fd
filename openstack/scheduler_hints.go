package openstack

import (
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

// schedulerHints merges the scheduler_hints blocks, whose arguments have the services' own names.
func schedulerHints(resource attr.Object) map[string]any {
	hints := map[string]any{}
	for _, block := range resource.Blocks("scheduler_hints") {
		for name, value := range block.Value().AsValueMap() {
			switch {
			case attr.IsZero(value):
			case value.Type().IsListType():
				earlier, _ := hints[name].([]string)
				hints[name] = append(earlier, block.Strings(name)...)
			case value.Type().IsMapType():
				for key, extra := range block.Map(name) {
					hints[key] = extra
				}
			default:
				hints[name] = block.String(name)
			}
		}
	}
	return hints
}
