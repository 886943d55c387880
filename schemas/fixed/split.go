package fixed

import (
	"bytes"
	"unicode/utf8"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// splitter cuts after a line, or between the records of a file without line ends.
type splitter struct {
	width      int
	at         int
	line       int // where the unfinished line begins
	characters int // in that line so far
}

func (s *splitter) Reset() { *s = splitter{width: s.width} }

func (s *splitter) Scan(data []byte) int {
	data = bytes.TrimRight(data, text.EndOfText) // it is no character if nothing follows
	if rest := data[s.at:]; bytes.IndexByte(rest, '\n') >= 0 || bytes.IndexByte(rest, '\r') >= 0 {
		s.line = s.at + text.AfterLastLine(rest)
		s.at, s.characters = s.line, 0
	}
	s.characters += count(text.Of(data[s.at:]))
	s.at = len(data)
	// Two records stay behind, so that the decoder can tell the end of a long
	// line from a line that is a little too long.
	if s.width == 0 || s.characters < 3*s.width {
		return s.line
	}
	return s.line + advance(text.Of(data[s.line:]), (s.characters/s.width-2)*s.width)
}

func (s *splitter) TooLong(_ []byte, line int64, limit int) *record.Error {
	err := text.TooLong(line, limit)
	err.Remedy += "; if records have no line ends between them, set its `width`"
	return err
}

// count is the number of characters that begin in s, sound or not.
func count(s string) int {
	if text.IsASCII(s) {
		return len(s)
	}
	n := 0
	for i := range len(s) {
		if utf8.RuneStart(s[i]) {
			n++
		}
	}
	return n
}

// advance is the length in bytes of the first n characters of s, as count has them.
func advance(s string, n int) int {
	if n < len(s) && text.IsASCII(s[:n+1]) {
		return n
	}
	for i := range len(s) {
		if utf8.RuneStart(s[i]) {
			if n--; n < 0 {
				return i
			}
		}
	}
	return len(s)
}
