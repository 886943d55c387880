package json

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

// quoted reads the string at hand, and returns it as it is written between its quotes.
func (s *scanner) quoted() (written string, escaped bool) {
	from := s.at + 1
	for s.at = from; ; escaped = true {
		switch s.at = text.StopsAt('"', '\\').Index(s.text, s.at); {
		case s.at < len(s.text) && s.text[s.at] == '"':
			s.at++
			return s.text[from : s.at-1], escaped
		case s.at < len(s.text) && s.text[s.at] == '\\':
			s.escape()
		default:
			s.expected("an escape or a closing quote")
			return "", false
		}
	}
}

const escapeLetters, escapeMeanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

func (s *scanner) escape() {
	s.at++
	switch {
	case s.takeOne(escapeLetters):
	case s.takeOne("u"):
		for range 4 {
			if !s.takeOne("0123456789abcdefABCDEF") {
				s.expected("a hexadecimal digit")
			}
		}
	default:
		s.expected(`an escape such as \n or \\`)
	}
}

var flawSurrogate = &field.Flaw{Problem: "has an escape for half a character, a lone surrogate", Remedy: "the text was cut within a character, so have it corrected"}

// unescape appends the text of a string that quoted has checked. That is never longer.
func unescape(dst []byte, written string) ([]byte, *field.Flaw) {
	unit := func(hex string) rune { n, _ := strconv.ParseUint(hex[:4], 16, 16); return rune(n) }
	for {
		plain, rest, found := strings.Cut(written, `\`)
		switch dst = append(dst, plain...); {
		case !found:
			return dst, nil
		case rest[0] != 'u':
			dst, written = append(dst, escapeMeanings[strings.IndexByte(escapeLetters, rest[0])]), rest[1:]
			continue
		}
		r := unit(rest[1:])
		if written = rest[5:]; utf16.IsSurrogate(r) {
			if !strings.HasPrefix(written, `\u`) {
				return dst, flawSurrogate
			}
			if r, written = utf16.DecodeRune(r, unit(written[2:])), written[6:]; r == utf8.RuneError {
				return dst, flawSurrogate
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}
