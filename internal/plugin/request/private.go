package request

import (
	"encoding/json"
	"slices"
)

// KeyPrefix starts every key that this provider has in a resource's private state.
// The other keys are the SDK's.
const KeyPrefix = "multidisk"

// Private is this provider's part of a resource's private state: JSON values by key.
// Terraform stores it after a refresh or an apply, and passes it from a plan to its
// apply. It stores nothing of a plan that changes nothing.
type Private map[string]json.RawMessage

// Load reads the value under a key into target, and reports whether there is a sound one.
func (p Private) Load(key string, target any) bool {
	return json.Unmarshal(p[key], target) == nil
}

// Store puts a value under a key, which must start with [KeyPrefix].
func (p Private) Store(key string, value any) {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // only a type that JSON cannot hold gets here
	}
	p[key] = encoded
}

// importedKey is there for a resource that was imported. It lists the arguments configured since.
const importedKey = KeyPrefix + "_imported"

// MarkImported records that the resource has just been imported.
func (r *Request) MarkImported() { r.Private.Store(importedKey, []string{}) }

// FromImport reports whether an argument's value in state, or the lack of one, is
// still what an import found, and not what a configuration asked for.
func (r *Request) FromImport(argument string) bool {
	var configured []string
	if r.Prior.IsNull() || !r.Private.Load(importedKey, &configured) {
		return false
	}
	return !slices.Contains(configured, argument)
}

// MarkConfigured is for an update to call once it has applied the configuration's value of an argument.
func (r *Request) MarkConfigured(argument string) {
	if !r.FromImport(argument) {
		return
	}
	var configured []string
	r.Private.Load(importedKey, &configured)
	r.Private.Store(importedKey, append(configured, argument))
}
