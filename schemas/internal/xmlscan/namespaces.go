package xmlscan

import (
	"slices"

	"github.com/chute/chute/schemas/internal/text"
)

// XMLNamespace is what the prefix xml always stands for.
const XMLNamespace = "http://www.w3.org/XML/1998/namespace"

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
