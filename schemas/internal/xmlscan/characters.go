package xmlscan

import (
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chute/chute/schemas/internal/text"
)

// plainExcept is the bytes that stand for themselves.
func plainExcept(special, controls string) *[256]bool {
	var plain [256]bool
	for c := range rune(utf8.RuneSelf) {
		plain[c] = c >= ' ' && !strings.ContainsRune(special, c) || strings.ContainsRune(controls, c)
	}
	return &plain
}

var plainInText, plainInValue = plainExcept("<&>", "\n\t"), plainExcept(`<&"'`, "")

// span is the position of the first byte from at that is not in a set.
func span(view string, at int, set *[256]bool) int {
	for uint(at) < uint(len(view)) && set[view[at]] {
		at++
	}
	return at
}

// characters reads text up to a <, or an attribute's value up to its quote.
func (s *Scanner) characters(view string, from int, closer byte) (value string, end int, err error) {
	plain, lineEnd := plainInText, byte('\n')
	if closer != '<' {
		plain, lineEnd = plainInValue, ' '
	}
	copied, begin := from, len(s.scratch)
	for at := from; ; {
		if at = span(view, at, plain); at == len(view) {
			return "", 0, errShort
		}
		size := 1
		switch c := view[at]; {
		case c == closer && copied == from:
			return view[from:at], at, nil
		case c == closer:
			s.scratch = append(s.scratch, view[copied:at]...)
			return text.Of(s.scratch[begin:]), at, nil
		case c == '&':
			var r rune
			r, size, err = s.reference(view, at)
			s.scratch, copied = utf8.AppendRune(append(s.scratch, view[copied:at]...), r), at+size
		case c == '\r' || c == '\n' || c == '\t':
			size = max(1, text.LineEnd(view[at:]))
			s.scratch, copied = append(append(s.scratch, view[copied:at]...), lineEnd), at+size
		case c == '<':
			err = s.malformed(at, "close its quotes, or write it as &lt;", "an attribute's value has a <")
		case c == '>' && strings.HasSuffix(view[from:at], "]]"):
			err = s.malformed(at, "write it as ]]&gt;", "text has ]]>")
		default:
			_, size, err = s.character(view, at)
		}
		if err != nil {
			return "", 0, err
		}
		at += size
	}
}

// character reads one character, and checks that XML allows it.
func (s *Scanner) character(view string, at int) (rune, int, error) {
	r, size := utf8.DecodeRuneInString(view[at:])
	switch {
	case r == utf8.RuneError && !utf8.FullRuneInString(view[at:]):
		return 0, 0, errShort
	case r == utf8.RuneError && !s.Charset.Sound(view[at:at+size]):
		return 0, 0, s.Charset.Unsound(s.Window.LineAt(s.start+at), "the file")
	case !isAllowed(r):
		return 0, 0, s.forbidden(at, r)
	}
	return r, size, nil
}

func isAllowed(r rune) bool {
	return r >= ' ' && r != 0xfffe && r != 0xffff && utf8.ValidRune(r) || r == '\n' || r == '\t' || r == '\r'
}

func (s *Scanner) forbidden(at int, r rune) error {
	return s.malformed(at, correctIt, "it has the character %s, which XML does not allow", fmt.Sprintf("%U", r))
}

// checkCharacters is for the inside of a comment and the like.
func (s *Scanner) checkCharacters(view string, from, to int) error {
	for at := from; at < to; {
		_, size, err := s.character(view, at)
		if err != nil {
			return err
		}
		at += size
	}
	return nil
}

var entities = [...]struct {
	written string
	r       rune
}{{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}}

// reference reads what begins with the & at the given position.
func (s *Scanner) reference(view string, at int) (r rune, size int, err error) {
	for _, entity := range entities {
		if strings.HasPrefix(view[at:], entity.written) {
			return entity.r, len(entity.written), nil
		}
	}
	end := at + 1
	for end < len(view) && (inName[view[end]] || view[end] == '#') {
		end++
	}
	if end == len(view) {
		return 0, 0, errShort
	}
	digits, isNumber := strings.CutPrefix(view[at+1:end], "#")
	base := 10
	if hex, isHex := strings.CutPrefix(digits, "x"); isHex {
		digits, base = hex, 16
	}
	switch n, err := strconv.ParseUint(digits, base, 31); {
	case view[end] != ';' || end == at+1 || isNumber && err != nil:
		return 0, 0, s.malformed(at, "write it as &amp;", "an & begins no reference")
	case !isNumber:
		entity := "an entity" // its name may be part of a secret with a bare & in it
		if name := view[at+1 : end]; xml.HTMLEntity[name] != "" {
			entity = "the entity &" + name + ";"
		}
		return 0, 0, s.malformed(at, "have the character itself written, or its number, like &#160;; an & in text is &amp;", "%s is not one of XML's own five", entity)
	case !isAllowed(rune(n)):
		return 0, 0, s.forbidden(at, rune(n))
	default:
		return rune(n), end + 1 - at, nil
	}
}
