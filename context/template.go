package runctx

import (
	"fmt"
	"strings"
)

// Template is text with {name} slots, such as cards.{partner}.
type Template struct {
	source string
	parts  []string // fixed text and names in turn, beginning and ending with fixed text
}

// ParseTemplate reads a template.
func ParseTemplate(source string) (Template, error) {
	t := Template{source: source}
	for rest := source; ; {
		fixed, slot, opened := strings.Cut(rest, "{")
		name, after, closed := strings.Cut(slot, "}")
		if strings.Contains(fixed, "}") || opened && (!closed || name == "" || strings.Contains(name, "{")) {
			return Template{}, fmt.Errorf("%q has a brace that is not part of a {name}", source)
		}
		if t.parts = append(t.parts, fixed); !opened {
			return t, nil
		}
		t.parts, rest = append(t.parts, name), after
	}
}

func (t Template) String() string { return t.source }

// Names lists the template's slots.
func (t Template) Names() []string {
	var names []string
	for i := 1; i < len(t.parts); i += 2 {
		names = append(names, t.parts[i])
	}
	return names
}

// Fill puts what value returns into each slot, as it is.
func (t Template) Fill(value func(name string) string) string {
	var out strings.Builder
	for i, part := range t.parts {
		if i%2 == 1 {
			part = value(part)
		}
		out.WriteString(part)
	}
	return out.String()
}

// Wildcard is the template as a subject in which each token that has a slot is *.
func (t Template) Wildcard() string {
	tokens := strings.Split(t.Fill(func(string) string { return "*" }), ".")
	for i, token := range tokens {
		if strings.Contains(token, "*") {
			tokens[i] = "*"
		}
	}
	return strings.Join(tokens, ".")
}
