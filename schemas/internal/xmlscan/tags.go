package xmlscan

import (
	"fmt"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// MaxAttributes bounds an element's attributes, and the namespaces in force, as both are searched in turn.
const MaxAttributes = 1000

// element and binding point into Scanner.names.
type element struct{ from, to, outerBindings int }

type binding struct{ prefix, uri, to int }

func (s *Scanner) innermost() string {
	e := s.open[len(s.open)-1]
	return text.Of(s.names[e.from:e.to])
}

func (s *Scanner) pop() {
	e := s.open[len(s.open)-1]
	s.open, s.names, s.bindings = s.open[:len(s.open)-1], s.names[:e.from], s.bindings[:e.outerBindings]
}

func (s *Scanner) startTag(view string) (int, error) {
	var err error
	at := plainName(view, 1)
	if s.Prefix, s.Name, s.Attrs = "", view[1:at], s.Attrs[:0]; at == 1 || view[at] != '>' && view[at] != ' ' {
		if s.Prefix, s.Name, at, err = s.name(view, 1); err != nil {
			return 0, err
		}
	}
	written, plain := view[1:at], s.Prefix == ""
	if view[at] == ' ' {
		at = s.plainAttributes(view, at)
	}
	if at == len(view) || view[at] != '>' {
		if at, err = s.attributes(view, at); err != nil {
			return 0, err
		}
		plain = plain && len(s.Attrs) == 0
	}
	switch {
	case len(s.open) == 0 && s.stage == afterRoot:
		return 0, s.malformed(0, "have each document sent as a file of its own", "<%s> is a second root element", written)
	case len(s.open) >= s.limits.Depth:
		return 0, text.TooDeep(s.Line(), s.limits.Depth)
	}
	s.open = append(s.open, element{len(s.names), len(s.names) + len(written), len(s.bindings)})
	s.names, s.stage, s.empty = append(s.names, written...), afterRoot, view[at-1] == '/'
	if !plain {
		err = s.resolve()
	}
	return at + 1, err
}

// plainAttributes takes the first few for as long as they are as most programs
// write them, like r="B7", with no prefix or reference. It returns where they end.
func (s *Scanner) plainAttributes(view string, at int) int {
	const few = 8
	for len(s.Attrs) < few && at < len(view) && view[at] == ' ' {
		equals := plainName(view, at+1)
		if equals == at+1 || !strings.HasPrefix(view[equals:], `="`) {
			break
		}
		name, end := view[at+1:equals], span(view, equals+2, plainInValue)
		if end == len(view) || view[end] != '"' || name == "xmlns" || s.hasAttr("", name) {
			break
		}
		s.Attrs, at = append(s.Attrs, Attr{Name: name, Value: view[equals+2 : end]}), end+1
	}
	return at
}

func (s *Scanner) hasAttr(prefix, name string) bool {
	for i := range s.Attrs {
		if a := &s.Attrs[i]; a.Name[0] == name[0] && a.Name == name && a.Prefix == prefix {
			return true
		}
	}
	return false
}

// attributes reads the rest of a start tag, and returns the position of its >.
func (s *Scanner) attributes(view string, at int) (int, error) {
	for {
		before := at
		switch at = skipSpace(view, at); {
		case at == len(view), view[at] == '/' && at+1 == len(view):
			return 0, errShort
		case view[at] == '>':
			return at, nil
		case view[at] == '/' && view[at+1] == '>':
			return at + 1, nil
		case at == before:
			return 0, s.malformed(at, "write a < in text as &lt;, and put a space before each attribute", "a tag has a stray character")
		case len(s.Attrs) == MaxAttributes:
			return 0, s.tooMany()
		}
		var a Attr
		var err error
		if a.Prefix, a.Name, at, err = s.name(view, at); err != nil {
			return 0, err
		}
		equals := skipSpace(view, at)
		switch at = skipSpace(view, equals+1); {
		case at >= len(view):
			return 0, errShort
		case view[equals] != '=' || view[at] != '"' && view[at] != '\'':
			return 0, s.malformed(equals, correctIt, "an attribute has no value in quotes")
		}
		if a.Value, at, err = s.characters(view, at+1, view[at]); err != nil {
			return 0, err
		}
		if s.hasAttr(a.Prefix, a.Name) {
			return 0, s.malformed(at, correctIt, "the attribute %s is there twice", a.Name)
		}
		s.Attrs, at = append(s.Attrs, a), at+1
	}
}

func (s *Scanner) tooMany() error {
	return &record.Error{
		Line: s.Line(), Problem: fmt.Sprintf("an element has more than %d attributes or namespaces", MaxAttributes),
		Remedy: "have the values sent as elements", Limit: true,
	}
}

func (s *Scanner) endTag(view string) (int, error) {
	if len(s.open) == 0 {
		return 0, s.malformed(0, correctIt, "an end tag has no start tag")
	}
	name := s.innermost()
	if strings.HasPrefix(view[2:], name) {
		if at := skipSpace(view, 2+len(name)); at == len(view) {
			return 0, errShort
		} else if view[at] == '>' {
			s.pop()
			return at + 1, nil
		}
	}
	_, _, at, err := s.name(view, 2)
	switch {
	case err != nil:
		return 0, err
	case view[2:at] == name:
		return 0, s.malformed(0, correctIt, "</%s lacks its >", name)
	}
	return 0, s.malformed(0, correctIt, "<%s> is closed by </%s>", name, view[2:at])
}
