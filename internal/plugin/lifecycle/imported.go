package lifecycle

import (
	"encoding/json"
	"slices"
)

// importedKey is in the private data of a resource that was imported. It lists the arguments claimed since.
const importedKey = "multidisk_imported"

// FromImport reports whether the resource was imported, and no update has claimed the argument since.
// Its value in state, or the lack of one, is then what the import found and not what a configuration asked for.
func (c *Call) FromImport(argument string) bool {
	return c.claimed != nil && !slices.Contains(c.claimed, argument)
}

// Claim is for Update to call once it has applied the configuration's value of an argument.
func (c *Call) Claim(argument string) {
	if c.FromImport(argument) {
		c.claimed = append(c.claimed, argument)
	}
}

func (c *Call) loadImported(private map[string]json.RawMessage) {
	if c.Importing {
		c.claimed = []string{}
	} else if !c.Prior.IsNull() && !c.Foreign() {
		_ = json.Unmarshal(private[importedKey], &c.claimed) // a resource that was not imported has none
	}
}

func (c *Call) storeImported(private map[string]json.RawMessage) {
	delete(private, importedKey)
	if c.claimed != nil {
		private[importedKey], _ = json.Marshal(c.claimed) // strings always encode
	}
}
