package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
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
	return &schema.Schema{
		Type: schema.TypeMap, Computed: true, Elem: &schema.Schema{Type: schema.TypeString},
		Description: "Where the resource lives: `endpoint`, `scope` (the project or account) and, where ids are reused, `created`. " +
			"\"Not found\" removes the resource from state only if it was asked there.",
	}
}

// Born records the object's creation time, for clouds whose ids are not unique.
// It returns [ErrGone] if another time is on record: this is another object.
func Born(ctx context.Context, created string) error {
	call := CallOf(ctx)
	if call.created != "" && call.created != created {
		return fmt.Errorf("%w: the object with this id was created at %s, and the one in state at %s", ErrGone, created, call.created)
	}
	call.created = created
	return nil
}

func notFoundElsewhere(err error, asked, recorded Origin) error {
	lives := "State does not say yet where it lives"
	if recorded != (Origin{}) {
		lives = "It lives at " + recorded.String()
	}
	return fmt.Errorf("%w\n\nThe cloud was asked at %s. %s, so this does not prove that it is gone, and it stays in state. "+
		"Check the endpoint and the credentials. If it really is gone, remove it with `terraform state rm`", err, asked, lives)
}

func (c *Call) loadOrigin() {
	recorded := Settings{c.Prior}.Map(originAttribute)
	c.origin, c.created = Origin{recorded["endpoint"], recorded["scope"]}, recorded["created"]
}

func (c *Call) originValue() cty.Value {
	if c.origin == (Origin{}) {
		return cty.NullVal(cty.Map(cty.String))
	}
	value := map[string]cty.Value{"endpoint": cty.StringVal(c.origin.Endpoint), "scope": cty.StringVal(c.origin.Scope)}
	if c.created != "" {
		value["created"] = cty.StringVal(c.created)
	}
	return cty.MapVal(value)
}
