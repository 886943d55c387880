package json

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// errShort says that a value goes on beyond the text at hand.
var errShort = errors.New("short")

// scanner checks JSON's syntax. Its first error stays, and puts it at the end
// of its text, so that its callers need to look only when their loops end.
type scanner struct {
	text  string
	at    int
	depth int
	err   error

	lines    text.Window
	charset  *text.Charset
	maxDepth int
	scratch  []byte
}

func (s *scanner) reset(view string, line int64) {
	s.text, s.at, s.depth, s.err, s.lines = view, 0, 0, nil, text.WindowOn(view, line)
}

// Line is part of nested.Parser.
func (s *scanner) Line() int64 { return s.lines.LineAt(s.at) }

func (s *scanner) stop(err error) {
	if s.err == nil {
		s.err = err
	}
	s.at = len(s.text)
}

// expected fails, as something else is at hand. It shows no more of that than a character.
func (s *scanner) expected(what string) {
	if s.at >= len(s.text) || !utf8.FullRuneInString(s.text[s.at:]) {
		s.stop(errShort)
		return
	}
	found, _ := utf8.DecodeRuneInString(s.text[s.at:])
	s.stop(&record.Error{Line: s.Line(), Problem: "the JSON is malformed: " + strconv.QuoteRune(found) + " stands where " + what + " belongs", Remedy: s.remedy(what)})
}

const correctIt = "have the file corrected"

// remedy names the mistake at hand, if it is one that other dialects allow.
func (s *scanner) remedy(expected string) string {
	switch c := s.text[s.at]; {
	case (c == 'N' || c == 'I') && (expected == "a value" || expected == "a digit"):
		return "JSON has no NaN, None or Infinity, and its text is in quotes"
	case c == '/':
		return "JSON has no comments, so have it removed"
	case (c == '}' || c == ']') && strings.HasSuffix(strings.TrimSpace(s.text[:s.at]), ","):
		return "have the comma before it removed"
	}
	return correctIt
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

// peek passes over white space, and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; !isSpace(c) {
			return c
		}
	}
	return 0
}

// enter passes the bracket at hand, and reports whether a member follows.
func (s *scanner) enter(closer byte) bool {
	if s.depth == s.maxDepth {
		s.stop(text.TooDeep(s.Line(), s.maxDepth))
		return false
	}
	if s.at++; s.peek() == closer {
		s.at++
		return false
	}
	s.depth++
	return true
}

// more passes what follows a member, and reports whether that was a comma.
func (s *scanner) more(closer byte) bool {
	switch s.peek() {
	case ',':
		s.at++
		return true
	case closer:
		s.at, s.depth = s.at+1, s.depth-1
	default:
		s.expected("a comma or " + string(rune(closer)))
	}
	return false
}

// key reads a key and its colon. It lasts until the next one.
func (s *scanner) key() string {
	if s.peek() != '"' {
		s.expected("a key in double quotes")
		return ""
	}
	key, escaped := s.quoted()
	if escaped {
		// A key with half a character stays as it is written.
		if plain, flaw := unescape(s.scratch[:0], key); flaw == nil {
			s.scratch, key = plain, text.Of(plain)
		}
	}
	if s.peek() != ':' {
		s.expected("a colon")
		return ""
	}
	s.at++
	return key
}

// number reads the number at hand.
func (s *scanner) number() string {
	from := s.at
	if s.text[s.at] == '-' {
		s.at++
	}
	if s.at < len(s.text) && s.text[s.at] == '0' {
		s.at++
	} else {
		s.digits()
	}
	if s.at < len(s.text) && s.text[s.at] == '.' {
		s.at++
		s.digits()
	}
	if s.at < len(s.text) && s.text[s.at]|0x20 == 'e' {
		s.at++
		s.takeOne("+-")
		s.digits()
	}
	return s.text[from:s.at]
}

func (s *scanner) digits() {
	from := s.at
	for s.at < len(s.text) && s.text[s.at]-'0' <= 9 {
		s.at++
	}
	if s.at == from {
		s.expected("a digit")
	}
}

// kindAt is the kind of the value that begins with a byte. Of one that begins none, it is Any.
var kindAt = func() (kinds [256]record.Kind) {
	for c := range kinds {
		kinds[c] = record.Any
	}
	for _, c := range "-0123456789" {
		kinds[c] = record.Decimal
	}
	kinds['"'], kinds['{'], kinds['['], kinds['t'], kinds['f'], kinds['n'] = record.String, record.Group, record.List, record.Bool, record.Bool, record.Null
	return kinds
}()

// skip checks the next value, and returns it as it is written.
func (s *scanner) skip() string {
	c := s.peek()
	from := s.at
	switch c {
	case '"':
		s.quoted()
	case '{':
		for more := s.enter('}'); more; more = s.more('}') {
			s.key()
			s.skip()
		}
	case '[':
		for more := s.enter(']'); more; more = s.more(']') {
			s.skip()
		}
	case 't':
		s.word("true")
	case 'f':
		s.word("false")
	case 'n':
		s.word("null")
	default:
		if kindAt[c] == record.Decimal {
			return s.number()
		}
		s.expected("a value")
	}
	return s.text[from:s.at]
}

func (s *scanner) word(word string) {
	switch rest := s.text[s.at:]; {
	case strings.HasPrefix(rest, word):
		s.at += len(word)
	case strings.HasPrefix(word, rest):
		s.stop(errShort)
	default:
		s.expected("a value")
	}
}

func (s *scanner) takeOne(of string) bool {
	if s.at == len(s.text) || strings.IndexByte(of, s.text[s.at]) < 0 {
		return false
	}
	s.at++
	return true
}
