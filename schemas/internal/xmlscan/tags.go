package xmlscan

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// MaxAttributes bounds an element's attributes, and the namespaces in force, as both are searched in turn.
const MaxAttributes = 1000

// XMLNamespace is what the prefix xml always stands for.
const XMLNamespace = "http://www.w3.org/XML/1998/namespace"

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

// Space is the namespace that a prefix stands for in the innermost open element.
// An attribute without a prefix has none, whatever this says of "".
func (s *Scanner) Space(prefix string) string {
	for _, b := range slices.Backward(s.bindings) {
		if string(s.names[b.prefix:b.uri]) == prefix {
			return text.Of(s.names[b.uri:b.to])
		}
	}
	if prefix == "xml" {
		return XMLNamespace
	}
	return ""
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

// resolve takes the declarations out of the attributes, and checks every prefix.
func (s *Scanner) resolve() error {
	kept, prefixed := 0, s.Prefix != ""
	for i := range s.Attrs {
		switch a := &s.Attrs[i]; {
		case a.Prefix == "xmlns":
			s.bind(a.Name, a.Value)
		case a.Prefix == "" && a.Name == "xmlns":
			s.bind("", a.Value)
		default:
			if prefixed = prefixed || a.Prefix != ""; kept < i {
				s.Attrs[kept] = *a
			}
			kept++
		}
	}
	if s.Attrs = s.Attrs[:kept]; len(s.bindings) > MaxAttributes {
		return s.tooMany()
	}
	if !prefixed {
		return nil
	}
	unbound := func(prefix string) error {
		if prefix == "" || s.Space(prefix) != "" {
			return nil
		}
		return s.malformed(0, "have it declared with xmlns", "the prefix %s stands for no namespace", prefix)
	}
	for _, a := range s.Attrs {
		if err := unbound(a.Prefix); err != nil {
			return err
		}
	}
	return unbound(s.Prefix)
}

func (s *Scanner) bind(prefix, uri string) {
	at := len(s.names)
	s.names = append(append(s.names, prefix...), uri...)
	s.bindings = append(s.bindings, binding{at, at + len(prefix), len(s.names)})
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

// plainName is the end of a name's first characters in ASCII, or from if there are none or nothing follows them.
func plainName(view string, from int) int {
	if end := span(view, from, &inName); end < len(view) && view[from] > '9' {
		return end
	}
	return from
}

// name reads a name with its prefix. At least one more byte follows it.
func (s *Scanner) name(view string, from int) (prefix, local string, end int, err error) {
	begin := from
	for end = from; ; {
		switch end = span(view, end, &inName); {
		case end == len(view):
			return "", "", 0, errShort
		case view[end] >= utf8.RuneSelf:
			r, size, err := s.character(view, end)
			if err != nil {
				return "", "", 0, err
			}
			if unicode.Is(nameStart, r) || end > begin && unicode.Is(nameRest, r) {
				end += size
				continue
			}
		}
		switch {
		case end == begin || view[begin] <= '9':
			return "", "", 0, s.malformed(begin, "write a < in text as &lt;", "a tag lacks a proper name")
		case view[end] != ':' || prefix != "":
			return prefix, view[begin:end], end, nil
		}
		prefix, begin, end = view[from:end], end+1, end+1
	}
}

// IsName reports whether XML allows a name, which has no prefix.
func IsName(name string) bool {
	for i, r := range name {
		if ascii := r < utf8.RuneSelf && inName[r] && (i > 0 || r > '9'); !ascii && !unicode.Is(nameStart, r) && (i == 0 || !unicode.Is(nameRest, r)) {
			return false
		}
	}
	return name != ""
}

var inName = func() (in [256]bool) {
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-." {
		in[c] = true
	}
	return in
}()

// The characters beyond ASCII that begin a name, and the further ones that can follow.
var (
	nameStart = &unicode.RangeTable{
		R16: spans(0xc0, 0xd6, 0xd8, 0xf6, 0xf8, 0x2ff, 0x370, 0x37d, 0x37f, 0x1fff, 0x200c, 0x200d,
			0x2070, 0x218f, 0x2c00, 0x2fef, 0x3001, 0xd7ff, 0xf900, 0xfdcf, 0xfdf0, 0xfffd),
		R32: []unicode.Range32{{Lo: 0x10000, Hi: 0xeffff, Stride: 1}},
	}
	nameRest = &unicode.RangeTable{R16: spans(0xb7, 0xb7, 0x300, 0x36f, 0x203f, 0x2040)}
)

func spans(bounds ...uint16) (ranges []unicode.Range16) {
	for pair := range slices.Chunk(bounds, 2) {
		ranges = append(ranges, unicode.Range16{Lo: pair[0], Hi: pair[1], Stride: 1})
	}
	return ranges
}
