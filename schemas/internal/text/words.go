package text

import (
	"math/bits"
	"strings"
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
	return at + bits.TrailingZeros64(s.In(LastWord(text, at)))/8
}

// IndexNear is the position of the first c in text from at, or len(text). It is quick where that is a few bytes on.
func IndexNear(text string, at int, c byte) int {
	for near := min(at+16, len(text)); at+8 <= near; at += 8 {
		if found := zeroBytes(Word(text, at) ^ uint64(c)*ones); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	if i := strings.IndexByte(text[at:], c); i >= 0 {
		return at + i
	}
	return len(text)
}

// Split fills parts with what comes before each separator in text. It returns
// how many it has filled, and where the rest begins.
func Split(parts []string, text string, separator byte) (n, start int) {
	separators, at := uint64(separator)*ones, 0
	for ; at < len(text)-7; at += 8 {
		for found := zeroBytes(Word(text, at) ^ separators); found != 0; found &= found - 1 {
			if uint(n) >= uint(len(parts)) {
				return n, start
			}
			end := at + bits.TrailingZeros64(found)>>3
			parts[n], n, start = text[start:end], n+1, end+1
		}
	}
	for ; at < len(text); at++ {
		if text[at] == separator && n < len(parts) {
			parts[n], n, start = text[start:at], n+1, at+1
		}
	}
	return n, start
}

// zeroBytes has the top bit of each byte that is zero.
func zeroBytes(word uint64) uint64 { return highs &^ (word&^highs + (highs - ones) | word) }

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

// LastWord is Word where fewer than eight bytes are left. Zeros, which are stops, stand for the rest.
func LastWord(text string, at int) uint64 {
	switch n := uint(len(text) - at); {
	case len(text) >= 8:
		return Word(text, len(text)-8) >> (64 - 8*n)
	case n >= 4:
		return halfWord(text[at:]) | halfWord(text[len(text)-4:])<<(8*(n-4)&63)
	case n > 0:
		return uint64(text[at]) | uint64(text[uint(at)+n/2])<<(8*(n/2)&63) | uint64(text[len(text)-1])<<(8*(n-1)&63)
	}
	return 0
}

func halfWord(b string) uint64 {
	return uint64(uint32(b[3])<<24 | uint32(b[2])<<16 | uint32(b[1])<<8 | uint32(b[0]))
}

// IsASCII reports whether each byte of text is a character.
func IsASCII(text string) bool {
	var all uint64
	at := 0
	for ; at+8 <= len(text); at += 8 {
		all |= Word(text, at)
	}
	return (all|LastWord(text, at))&highs == 0
}
