package text

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/chute/chute/record"
)

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// Stops is the bytes that a format must stop and look at: the control
// characters and two more. Fields are short, so searching eight bytes at a
// time beats both a loop and a call to IndexByte for each kind.
type Stops struct{ a, b uint64 }

// StopsAt returns the Stops with the two given bytes.
func StopsAt(a, b byte) Stops { return Stops{uint64(a) * ones, uint64(b) * ones} }

// Index is the position of the first stop in text from at, or len(text).
func (s Stops) Index(text string, at int) int {
	for ; at+8 <= len(text); at += 8 {
		if found := s.In(Word(text, at)); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for ; at < len(text); at++ {
		if c := text[at]; c < ' ' || c == byte(s.a) || c == byte(s.b) {
			break
		}
	}
	return at
}

// AppendUntil appends text as far as its first stop, and returns that place.
// Copying each word as it is searched spares short values a call to memmove.
func (s Stops) AppendUntil(dst []byte, text string) ([]byte, int) {
	at := 0
	for ; at+8 <= len(text); at += 8 {
		word := Word(text, at)
		dst = binary.LittleEndian.AppendUint64(dst, word)
		if found := s.In(word); found != 0 {
			plain := bits.TrailingZeros64(found) / 8
			return dst[:len(dst)-8+plain], at + plain
		}
	}
	for ; at < len(text); at++ {
		c := text[at]
		if c < ' ' || c == byte(s.a) || c == byte(s.b) {
			break
		}
		dst = append(dst, c)
	}
	return dst, at
}

// In is 0 if no byte of the word is a stop. Otherwise its lowest bit is in the first that is.
func (s Stops) In(word uint64) uint64 {
	a, b := word^s.a, word^s.b
	return ((word-' '*ones)&^word | (a-ones)&^a | (b-ones)&^b) & highs
}

// Word is eight bytes of text, with the first lowest.
func Word(text string, at int) uint64 {
	b := text[at : at+8]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

// IsASCII reports whether each byte of text is a character.
func IsASCII(text string) bool {
	var all uint64
	at := 0
	for ; at+8 <= len(text); at += 8 {
		all |= Word(text, at)
	}
	for ; at < len(text); at++ {
		all |= uint64(text[at])
	}
	return all&highs == 0
}

// Of views bytes as a string, for as long as they don't change.
func Of(b []byte) string { return record.Borrow(b).Text() }

// Trim removes the spaces and tabs around text.
func Trim(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	for text != "" && (text[len(text)-1] == ' ' || text[len(text)-1] == '\t') {
		text = text[:len(text)-1]
	}
	return text
}

// Lines counts the line ends in text: LF, CRLF and CR.
func Lines(text string) int64 {
	n := strings.Count(text, "\n")
	for {
		_, rest, found := strings.Cut(text, "\r")
		if !found {
			return int64(n)
		}
		if text = rest; !strings.HasPrefix(text, "\n") {
			n++
		}
	}
}

// CutLine returns the first line of text, and what follows its line end.
func CutLine(text string) (line, rest string, ended bool) {
	const block = 512 // so that a file with only one kind of line end is not searched to its end for the other
	for from := 0; from < len(text); from += block {
		part := text[from:min(from+block, len(text))]
		at := strings.IndexByte(part, '\n')
		if at >= 0 {
			part = part[:at]
		}
		if cr := strings.IndexByte(part, '\r'); cr >= 0 {
			at = cr
		}
		if at >= 0 {
			at += from
			return text[:at], text[at+LineEnd(text[at:]):], true
		}
	}
	return text, "", false
}

// LineEnd is the length of the line end that text begins with, or 0.
func LineEnd(text string) int {
	switch {
	case text == "" || text[0] != '\n' && text[0] != '\r':
		return 0
	case text[0] == '\r' && len(text) > 1 && text[1] == '\n':
		return 2
	}
	return 1
}

// HasLineEnd reports whether data holds a line end.
func HasLineEnd(data []byte) bool {
	return bytes.IndexByte(data, '\n') >= 0 || bytes.IndexByte(data, '\r') >= 0
}

// AfterLastLine is the position after the last line end in data, or 0.
func AfterLastLine(data []byte) int {
	at := len(data)
	for at > 0 && data[at-1] != '\n' && data[at-1] != '\r' {
		at--
	}
	return at
}
