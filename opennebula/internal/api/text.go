package api

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// No error in this file repeats a value, which may be a secret.

// oned keeps attributes as XML elements, so a key cannot start with a digit.
var keyPattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// CheckKey says why oned cannot store an attribute of this name.
func CheckKey(key string) error {
	if !keyPattern.MatchString(key) {
		return fmt.Errorf("OpenNebula cannot store the key %q: use letters, digits and _, and no digit first", key)
	}
	return nil
}

// CheckValue says why oned cannot store this text.
func CheckValue(value string) error {
	if strings.Contains(value, "]]>") {
		return errors.New(`OpenNebula cannot store text that contains "]]>"`)
	}
	for _, r := range value {
		if r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF {
			return fmt.Errorf("OpenNebula cannot store the character %U", r)
		}
	}
	return nil
}

func checkPair(key, value string) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	if err := CheckValue(value); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// CheckName says why oned refuses this name for a VM or an image.
func CheckName(name string) error {
	const forbidden, longest = `&|:\";/'#{}$<>`, 128
	if at := strings.IndexAny(name, forbidden+"\t\r\n"); at >= 0 {
		return fmt.Errorf("OpenNebula does not allow %q in a name", name[at])
	}
	if len(name) > longest {
		return fmt.Errorf("OpenNebula allows a name of at most %d bytes", longest)
	}
	return CheckValue(name)
}

var contextVariable = regexp.MustCompile(`\\\$|\$(\w*)`)

// ContextVariables returns the names that oned expands in a context's value, in
// upper case. A $ without a name gives "".
func ContextVariables(value string) (names []string) {
	for _, match := range contextVariable.FindAllStringSubmatch(value, -1) {
		if match[0] != `\$` {
			names = append(names, strings.ToUpper(match[1]))
		}
	}
	return names
}

// CheckContextValue says why oned cannot store this text in a CONTEXT.
func CheckContextValue(value string) error {
	// oned joins the values with this to expand them, and splits them again.
	if strings.Contains(value, "@^_^@") {
		return errors.New(`OpenNebula cannot store "@^_^@" in a context`)
	}
	for _, name := range ContextVariables(value) {
		if name == "" {
			return errors.New("in a context, OpenNebula accepts $ only before a variable's name, " +
				"so $$, ${, $( and a lone $ fail; pass such text encoded, as in START_SCRIPT_BASE64")
		}
	}
	return CheckValue(value)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// SameText reports whether two values are equal once read from oned, whose XML
// turns every line end into a newline.
func SameText(a, b string) bool { return a == b || lineEnds.Replace(a) == lineEnds.Replace(b) }
