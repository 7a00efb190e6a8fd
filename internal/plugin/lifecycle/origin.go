package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

// ErrGone says that the cloud knows no such object. An error, or absence from a
// batched answer, is not that.
var ErrGone = errors.New("not found")

// Origin is where a resource lives. Neither field may hold a secret.
type Origin struct {
	Endpoint string
	// Scope is the project or account, and the region where the endpoint does not imply it.
	Scope string
}

func (o Origin) String() string { return fmt.Sprintf("%s (%s)", o.Endpoint, o.Scope) }

// The origin is an attribute and no private data, which Terraform withholds
// from the Delete of a replacement.
const originAttribute = "origin"

func originSchema() *schema.Schema {
	const description = "Where the resource lives: `endpoint`, `scope` (the project or account) and, " +
		"where ids are reused, `created`. \"Not found\" removes the resource from state only if it was asked there."
	return attr.Strings(schema.TypeMap, description, attr.Computed)
}

// CheckCreationTime is for clouds whose ids are not unique. It returns [ErrGone] if
// a state records another creation time, since this is then another object.
func CheckCreationTime(state attr.Object, created string) error {
	return compareCreationTimes(state.Map(originAttribute)["created"], created)
}

// RecordCreationTime is [CheckCreationTime] for an operation, and puts the time in its new state.
func (op *Operation) RecordCreationTime(created string) error {
	if err := compareCreationTimes(op.created, created); err != nil {
		return err
	}
	op.created = created
	return nil
}

func compareCreationTimes(recorded, created string) error {
	if recorded == "" || recorded == created {
		return nil
	}
	return fmt.Errorf("%w: the object with this id was created at %s, and the one in state at %s",
		ErrGone, created, recorded)
}

func (r Resource[C]) recordOrigin(ctx context.Context, op *Operation, conn C) error {
	origin, err := r.Origin(ctx, op, conn)
	if err != nil {
		return err
	}
	op.origin = origin
	return nil
}

// forgetIfGone takes an object out of state if the cloud that it lives on says that it is gone.
func (r Resource[C]) forgetIfGone(ctx context.Context, op *Operation, conn C, err error) error {
	if !errors.Is(err, ErrGone) {
		return err
	}
	asked, originErr := r.Origin(ctx, op, conn)
	if originErr != nil {
		return originErr
	}
	if !op.Importing && asked != op.origin {
		return notFoundElsewhere(err, asked, op.origin)
	}
	op.SetID("")
	return nil
}

func notFoundElsewhere(err error, asked, recorded Origin) error {
	lives := "State does not say yet where it lives"
	if recorded != (Origin{}) {
		lives = "It lives at " + recorded.String()
	}
	return fmt.Errorf("%w\n\nThe cloud was asked at %s. %s, so this does not prove that it is gone, "+
		"and it stays in state. Check the endpoint and the credentials. "+
		"If it really is gone, remove it with `terraform state rm`", err, asked, lives)
}

func (op *Operation) loadOrigin() {
	recorded := op.Prior.Map(originAttribute)
	op.origin = Origin{Endpoint: recorded["endpoint"], Scope: recorded["scope"]}
	op.created = recorded["created"]
}

func (op *Operation) originValue() cty.Value {
	if op.origin == (Origin{}) {
		return cty.NullVal(cty.Map(cty.String))
	}
	value := map[string]cty.Value{
		"endpoint": cty.StringVal(op.origin.Endpoint),
		"scope":    cty.StringVal(op.origin.Scope),
	}
	if op.created != "" {
		value["created"] = cty.StringVal(op.created)
	}
	return cty.MapVal(value)
}
