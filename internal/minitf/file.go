package minitf

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/tfcli"
)

// File returns the state as a terraform.tfstate, which is a quick way to a large one.
func (s State) File() []byte {
	type object = map[string]any
	var resources []object
	for address, o := range s {
		kind, name, _ := strings.Cut(address, ".")
		resources = append(resources, object{
			"mode": "managed", "type": kind, "name": name, "provider": fmt.Sprintf("provider[%q]", tfcli.Address),
			"instances": []object{{"schema_version": 0, "attributes": o.Attributes(), "private": o.private}},
		})
	}
	return must(json.Marshal(object{"version": 4, "serial": 1, "lineage": "minitf", "resources": resources}))
}
