package onesim

import (
	"encoding/xml"
	"regexp"
	"strings"
)

// parseTemplate reads a template in either of oned's two syntaxes.
func parseTemplate(text string) (template, error) {
	if strings.HasPrefix(text, "<") {
		var root node
		if xml.Unmarshal([]byte(text), &root) != nil {
			return nil, invalid("Parse error: XML Template malformed.")
		}
		return root.template(false), nil
	}
	return (&parser{text: text}).template()
}

// node is an element of any XML document.
type node struct {
	XMLName  xml.Name
	Text     string `xml:",chardata"`
	Children []node `xml:",any"`
}

func (n node) child(name string) node {
	for _, child := range n.Children {
		if child.XMLName.Local == name {
			return child
		}
	}
	return node{}
}

// template reads an element's children. From a client oned drops empty
// elements, and it leaves the case of keys inside a vector alone.
func (n node) template(keepEmpty bool) (t template) {
	for _, child := range n.Children {
		a := attribute{name: strings.ToUpper(child.XMLName.Local), value: child.Text}
		if len(child.Children) > 0 {
			a.value, a.vector = "", vector{}
		}
		for _, leaf := range child.Children {
			if _, repeated := a.vector[leaf.XMLName.Local]; !repeated && (keepEmpty || leaf.Text != "") {
				a.vector[leaf.XMLName.Local] = leaf.Text
			}
		}
		if keepEmpty || a.value != "" || a.vector != nil {
			t = append(t, a)
		}
	}
	return t
}

// token is named as in oned's parse errors.
type token string

const (
	tokenEnd        token = "$end"
	tokenVariable   token = "VARIABLE"
	tokenEqual      token = "EQUAL"
	tokenEqualEmpty token = "EQUAL_EMPTY"
	tokenComma      token = "COMMA"
	tokenOpen       token = "OBRACKET"
	tokenClose      token = "CBRACKET"
	tokenString     token = "STRING"
	tokenCDATA      token = "CCDATA"
)

type lexRule struct {
	token   token
	pattern *regexp.Regexp
}

func rule(t token, pattern string) lexRule {
	compiled := regexp.MustCompile(`\A(?:` + pattern + `)`)
	compiled.Longest()
	return lexRule{t, compiled}
}

// The longest match wins, which is how a value that ends in a backslash runs on
// to the next quote. A character that nothing matches is skipped.
var (
	keyRules = []lexRule{
		rule("", `#.*\n`),
		rule(tokenVariable, `\w+`),
		rule(tokenEqual, `=[ \t]*`),
		rule(tokenEqualEmpty, `=[ \t]*\n`),
		rule(tokenComma, `,`),
		rule(tokenClose, `\]`),
	}
	valueRules = []lexRule{
		rule(tokenOpen, `\[`),
		rule(tokenString, `"(\\"|[^"])*"`),
		rule(tokenString, `[^=# \t\n,\[\]]+`),
	}
)

// parser reads the text syntax: KEY="value" and KEY=[A="1",B="2"].
type parser struct {
	text       string
	start, end int // of the last match
	token      token
}

func (p *parser) next() token {
	rules := keyRules
	if p.token == tokenEqual {
		rules = valueRules
	}
	for p.token = ""; p.token == ""; {
		if p.end == len(p.text) {
			p.token = tokenEnd
			break
		}
		length := 0
		for _, r := range rules {
			if n := len(r.pattern.FindString(p.text[p.end:])); n > length {
				p.token, length = r.token, n
			}
		}
		p.start, p.end = p.end, p.end+max(length, 1)
	}
	// oned notices the end of a CDATA section on a value's first line only.
	if line, _, _ := strings.Cut(p.match(), "\n"); p.token == tokenString && strings.Contains(line, cdataEnd) {
		p.token = tokenCDATA
	}
	return p.token
}

func (p *parser) match() string { return p.text[p.start:p.end] }

func (p *parser) value() string {
	value := p.match()
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		value = value[1 : len(value)-1]
	}
	return strings.ReplaceAll(value, `\"`, `"`)
}

func (p *parser) unexpected(expecting string) error {
	if p.token == tokenCDATA {
		return invalid("Parse error.")
	}
	return invalid("Parse error: syntax error, unexpected %s, expecting %s at line %d, columns %d:%d",
		p.token, expecting, strings.Count(p.text[:p.end], "\n"), p.start+1, p.end+1)
}

func (p *parser) template() (t template, err error) {
	for p.next() != tokenEnd {
		if p.token != tokenVariable {
			return nil, p.unexpected("$end or VARIABLE")
		}
		a := attribute{name: strings.ToUpper(p.match())}
		switch {
		case p.next() == tokenEqualEmpty:
		case p.token != tokenEqual:
			return nil, p.unexpected("EQUAL or EQUAL_EMPTY")
		case p.next() == tokenString:
			a.value = p.value()
		case p.token != tokenOpen:
			return nil, p.unexpected("OBRACKET or STRING")
		default:
			if a.vector, err = p.vector(); err != nil {
				return nil, err
			}
		}
		t = append(t, a)
	}
	return t, nil
}

func (p *parser) vector() (vector, error) {
	v := vector{}
	if p.next() == tokenClose {
		return v, nil
	}
	for expecting := "CBRACKET or VARIABLE"; ; expecting = "VARIABLE" {
		if p.token != tokenVariable {
			return nil, p.unexpected(expecting)
		}
		key := strings.ToUpper(p.match())
		if p.next() != tokenEqual {
			return nil, p.unexpected("EQUAL")
		}
		if p.next() != tokenString {
			return nil, p.unexpected("STRING")
		}
		if _, repeated := v[key]; !repeated {
			v[key] = p.value()
		}
		if p.next() == tokenClose {
			return v, nil
		}
		if p.token != tokenComma {
			return nil, p.unexpected("COMMA or CBRACKET")
		}
		p.next()
	}
}
