package oscsim

import (
	"encoding/json"
	"reflect"
)

const maxTokenLength = 64

type tokenKey struct{ call, token string }

// creation is what a create call made.
type creation struct {
	reply func() reply // the objects as they are now
	gone  func() bool
}

type tokenUse struct {
	creation
	parameters any
}

// once runs create, unless the call's client token has already made something.
func (c *call) once(create func() (creation, error)) (reply, error) {
	if len(c.ClientToken) > maxTokenLength {
		return nil, invalid(codeBadValue, "The ClientToken is longer than %d characters.", maxTokenLength)
	}
	var parameters any
	if err := json.Unmarshal(c.body, &parameters); err != nil {
		return nil, err
	}
	key := tokenKey{c.name, c.ClientToken}
	if use, ok := c.tokens[key]; ok && (!use.gone() || !c.options.TokensDieWithObjects) {
		if c.options.TokensCheckParameters && !reflect.DeepEqual(parameters, use.parameters) {
			return nil, conflict("The ClientToken '%s' was used with other parameters.", c.ClientToken)
		}
		return use.reply(), nil
	}
	made, err := create()
	if err != nil {
		return nil, err
	}
	if c.ClientToken != "" {
		c.tokens[key] = tokenUse{made, parameters}
	}
	return made.reply(), nil
}
