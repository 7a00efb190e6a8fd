package api

import (
	"encoding/xml"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unique"
)

// Vector is the value of an attribute such as DISK=[A="1",B="2"].
type Vector map[string]string

// Int returns a value as a number, or -1 if it is none.
func (v Vector) Int(key string) int { return number(v[key]) }

// Yes reports whether a flag is on.
func (v Vector) Yes(key string) bool {
	return strings.EqualFold(v[key], "YES") || strings.EqualFold(v[key], "true")
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return -1
	}
	return n
}

// Attribute has a value or, if it is not nil, a vector. Names and keys are upper case.
type Attribute struct {
	Name   string
	Value  string
	Vector Vector
}

// Template is a list of attributes, in which a name may repeat.
type Template []Attribute

// Named returns the attributes with one of the names.
func (t Template) Named(names ...string) Template {
	var found Template
	for _, a := range t {
		if slices.Contains(names, a.Name) {
			found = append(found, a)
		}
	}
	return found
}

// Without returns the attributes with none of the names.
func (t Template) Without(names ...string) Template {
	return slices.DeleteFunc(slices.Clone(t), func(a Attribute) bool { return slices.Contains(names, a.Name) })
}

// Lookup returns the first value of that name.
func (t Template) Lookup(name string) (value string, found bool) {
	for _, a := range t {
		if a.Name == name && a.Vector == nil {
			return a.Value, true
		}
	}
	return "", false
}

// Get returns the first value of that name, or "".
func (t Template) Get(name string) string {
	value, _ := t.Lookup(name)
	return value
}

// Int returns the first value of that name as a number, or -1.
func (t Template) Int(name string) int { return number(t.Get(name)) }

// Values returns the first value of each name.
func (t Template) Values() map[string]string {
	values := map[string]string{}
	for _, a := range slices.Backward(t) {
		if a.Vector == nil {
			values[a.Name] = a.Value
		}
	}
	return values
}

// Vectors returns the vectors of that name.
func (t Template) Vectors(name string) (found []Vector) {
	for _, a := range t {
		if a.Name == name && a.Vector != nil {
			found = append(found, a.Vector)
		}
	}
	return found
}

// Vector returns the first vector of that name, or nil.
func (t Template) Vector(name string) Vector {
	if found := t.Vectors(name); found != nil {
		return found[0]
	}
	return nil
}

// Add appends a value unless it is empty.
func (t *Template) Add(name, value string) {
	if value != "" {
		*t = append(*t, Attribute{Name: name, Value: value})
	}
}

// AddVector appends a vector unless it is empty.
func (t *Template) AddVector(name string, v Vector) {
	if len(v) > 0 {
		*t = append(*t, Attribute{Name: name, Vector: v})
	}
}

type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// UnmarshalXML reads a template from one of oned's documents.
func (t *Template) UnmarshalXML(decoder *xml.Decoder, start xml.StartElement) error {
	var root element
	if err := decoder.DecodeElement(&root, &start); err != nil {
		return err
	}
	for _, child := range root.Children {
		a := Attribute{Name: child.XMLName.Local, Value: child.Text}
		if len(child.Children) > 0 {
			a.Value, a.Vector = "", make(Vector, len(child.Children))
		}
		for _, leaf := range child.Children {
			a.Vector[shared(leaf.XMLName.Local)] = shared(leaf.Text)
		}
		*t = append(*t, a)
	}
	return nil
}

// shared saves memory when an audit lists a whole fleet, whose disks repeat the same keys and mostly the same values.
func shared(text string) string { return unique.Make(text).Value() }

// encode writes a template for oned. Neither syntax carries everything: the text
// form cannot end a value with a backslash, and the XML form drops empty values.
func (t Template) encode() (string, error) {
	asXML := false
	for _, a := range t {
		pairs := Vector{a.Name: a.Value}
		maps.Copy(pairs, a.Vector)
		for key, value := range pairs {
			if err := checkPair(key, value); err != nil {
				return "", err
			}
			asXML = asXML || strings.HasSuffix(value, `\`)
		}
	}
	if asXML {
		return t.xml()
	}
	return t.text(), nil
}

func (t Template) text() string {
	pair := func(key, value string) string { return key + `="` + strings.ReplaceAll(value, `"`, `\"`) + `"` }
	lines := make([]string, len(t))
	for i, a := range t {
		if a.Vector == nil {
			lines[i] = pair(a.Name, a.Value)
			continue
		}
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(a.Vector)) {
			pairs = append(pairs, pair(key, a.Vector[key]))
		}
		lines[i] = a.Name + "=[" + strings.Join(pairs, ",") + "]"
	}
	return strings.Join(lines, "\n")
}

func (t Template) xml() (string, error) {
	root := element{XMLName: xml.Name{Local: "TEMPLATE"}}
	for _, a := range t {
		child := element{XMLName: xml.Name{Local: a.Name}, Text: a.Value}
		for _, key := range slices.Sorted(maps.Keys(a.Vector)) {
			child.Children = append(child.Children, element{XMLName: xml.Name{Local: key}, Text: a.Vector[key]})
		}
		root.Children = append(root.Children, child)
	}
	encoded, err := xml.Marshal(root)
	return string(encoded), err
}
