package onesim

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// vector is the value of an attribute such as DISK=[A="1",B="2"].
type vector map[string]string

// int returns a value as a number, or -1 if it is none.
func (v vector) int(key string) int {
	n, err := strconv.Atoi(v[key])
	if err != nil {
		return -1
	}
	return n
}

func (v vector) setInt(key string, n int) { v[key] = strconv.Itoa(n) }

func (v vector) yes(key string) bool { return strings.EqualFold(v[key], "YES") }

// attribute has a value or, if it is not nil, a vector.
type attribute struct {
	name   string
	value  string
	vector vector
}

// template is a list of attributes, in which a name may repeat.
type template []attribute

func (t template) has(name string) bool {
	return slices.ContainsFunc(t, func(a attribute) bool { return a.name == name })
}

func (t template) get(name string) string {
	for _, a := range t {
		if a.name == name && a.vector == nil {
			return a.value
		}
	}
	return ""
}

func (t template) vectors(names ...string) (found []vector) {
	for _, a := range t {
		if a.vector != nil && slices.Contains(names, a.name) {
			found = append(found, a.vector)
		}
	}
	return found
}

// vector returns the first vector of that name, or nil.
func (t template) vector(name string) vector {
	if found := t.vectors(name); found != nil {
		return found[0]
	}
	return nil
}

func (t *template) remove(names ...string) {
	*t = slices.DeleteFunc(*t, func(a attribute) bool { return slices.Contains(names, a.name) })
}

// take removes an attribute and returns its value.
func (t *template) take(name string) string {
	defer t.remove(name)
	return t.get(name)
}

func (t *template) set(name, value string) {
	t.remove(name)
	*t = append(*t, attribute{name: name, value: value})
}

func (t *template) add(name string, v vector) { *t = append(*t, attribute{name: name, vector: v}) }

func (t template) clone() template {
	t = slices.Clone(t)
	for i := range t {
		t[i].vector = maps.Clone(t[i].vector)
	}
	return t
}

// merged returns t with other's attributes in place of all those of their names.
func (t template) merged(other template) template {
	t = slices.DeleteFunc(t.clone(), func(a attribute) bool { return other.has(a.name) })
	return append(t, other...)
}

const cdataEnd = "]]>"

// storable reports whether the template survives oned's CDATA sections.
func (t template) storable() bool {
	for _, a := range t {
		if strings.Contains(a.value, cdataEnd) {
			return false
		}
		for _, value := range a.vector {
			if strings.Contains(value, cdataEnd) {
				return false
			}
		}
	}
	return true
}
