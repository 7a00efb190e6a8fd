package tfjson

import (
	"fmt"
	"io"
)

// Plan is what a plan says of itself. Errored and Complete are nil where Terraform does not tell.
type Plan struct {
	Errored, Complete *bool
	// Deferred counts the changes that are left for a later plan.
	Deferred int
}

// Change is what a plan does to one object.
type Change struct {
	Address, Mode, Type, Provider string
	// MovedFrom is the address that a moved object had, and Deposed the key of a deposed one.
	MovedFrom, Deposed string
	Importing          bool
	Actions            []string
	// Reason is Terraform's action_reason, such as "replace_because_tainted".
	Reason        string
	Before, After Value
	// These have the shape of Before or After, with true wherever a value is so.
	Unknown, SensitiveBefore, SensitiveAfter Value
}

type resourceChange struct {
	Address, Mode, Type, Deposed string
	Provider                     string `json:"provider_name"`
	MovedFrom                    string `json:"previous_address"`
	Reason                       string `json:"action_reason"`
	Change                       struct {
		Actions                  []string
		Before, After, Importing any
		Unknown                  any `json:"after_unknown"`
		SensitiveBefore          any `json:"before_sensitive"`
		SensitiveAfter           any `json:"after_sensitive"`
	}
}

// ReadPlan calls each for every change in a plan. After an error, what each was given counts for nothing.
func ReadPlan(input io.Reader, each func(Change)) (Plan, error) {
	var plan Plan
	err := read(input, planKind, func(s *stream, key string) error {
		switch key {
		case "errored":
			return s.Decode(&plan.Errored)
		case "complete":
			return s.Decode(&plan.Complete)
		case "resource_changes":
			return s.array(func() error { return s.change(each) })
		case "deferred_changes":
			return s.array(func() error {
				plan.Deferred++
				return s.Decode(&discarded{})
			})
		}
		return s.skip(key)
	})
	return plan, err
}

func (s *stream) change(each func(Change)) error {
	var r resourceChange
	if err := s.Decode(&r); err != nil {
		return err
	}
	c := r.Change
	if r.Address == "" || r.Type == "" || len(c.Actions) == 0 {
		return fmt.Errorf("%w: a change lacks its address, type or actions", errShape)
	}
	each(Change{
		Address: r.Address, Mode: r.Mode, Type: r.Type, Provider: r.Provider,
		MovedFrom: r.MovedFrom, Deposed: r.Deposed, Importing: c.Importing != nil,
		Actions: c.Actions, Reason: r.Reason,
		Before: Value{c.Before}, After: Value{c.After}, Unknown: Value{c.Unknown},
		SensitiveBefore: Value{c.SensitiveBefore}, SensitiveAfter: Value{c.SensitiveAfter},
	})
	return nil
}
