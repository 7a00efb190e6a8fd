package tfjson

import (
	"fmt"
	"io"
	"strings"
)

// Resource is one object in a state.
type Resource struct {
	Address, Mode, Type, Provider string
	// Deposed is the key of a deposed object.
	Deposed string
	Tainted bool
	Values  Value
	// Sensitive has the shape of Values, with true wherever a value is so.
	// From a state file, an attribute is sensitive as a whole if any part of it is.
	Sensitive Value
}

// ReadState calls each for every object in a state, which may also be a state file, as
// `terraform state pull` prints it. After an error, what each was given counts for nothing.
func ReadState(input io.Reader, each func(Resource)) error {
	return read(input, stateKind, func(s *stream, key string) error {
		switch key {
		case "values":
			return s.module(each)
		case "resources":
			return s.array(func() error { return s.storedResource(each) })
		}
		return s.skip(key)
	})
}

func (s *stream) module(each func(Resource)) error {
	return s.object(func(key string) error {
		switch key {
		case "root_module":
			return s.module(each)
		case "child_modules":
			return s.array(func() error { return s.module(each) })
		case "resources":
			return s.array(func() error { return s.shownResource(each) })
		}
		return s.skip(key)
	})
}

func (s *stream) shownResource(each func(Resource)) error {
	var r struct {
		Address, Mode, Type string
		Provider            string `json:"provider_name"`
		Deposed             string `json:"deposed_key"`
		Tainted             bool
		Values              any
		Sensitive           any `json:"sensitive_values"`
	}
	if err := s.Decode(&r); err != nil {
		return err
	}
	each(Resource{
		Address: r.Address, Mode: r.Mode, Type: r.Type, Provider: r.Provider, Deposed: r.Deposed, Tainted: r.Tainted,
		Values: Value{r.Values}, Sensitive: Value{r.Sensitive},
	})
	return nil
}

func (s *stream) storedResource(each func(Resource)) error {
	var r struct {
		Module, Mode, Type, Name, Provider string
		Instances                          []struct {
			Key             any `json:"index_key"`
			Status, Deposed string
			Attributes      any
			Sensitive       any `json:"sensitive_attributes"`
		}
	}
	if err := s.Decode(&r); err != nil {
		return err
	}
	address := r.Type + "." + r.Name
	if r.Mode == "data" {
		address = "data." + address
	}
	address = strings.TrimPrefix(r.Module+"."+address, ".")
	_, provider, _ := strings.Cut(r.Provider, `provider["`)
	provider, _, _ = strings.Cut(provider, `"`)
	for _, instance := range r.Instances {
		sensitive := map[string]any{}
		for _, path := range (Value{instance.Sensitive}).List() {
			sensitive[path.At(0).Get("value").String()] = true
		}
		each(Resource{
			Address: address + index(instance.Key), Mode: r.Mode, Type: r.Type, Provider: provider,
			Deposed: instance.Deposed, Tainted: instance.Status == "tainted",
			Values: Value{instance.Attributes}, Sensitive: Value{sensitive},
		})
	}
	return nil
}

func index(key any) string {
	switch key := key.(type) {
	case nil:
		return ""
	case string:
		return fmt.Sprintf("[%q]", key)
	default:
		return fmt.Sprintf("[%v]", key)
	}
}
