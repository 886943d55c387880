package copybook

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

// alphabet is the encoding of a record's text.
type alphabet struct {
	*text.Page // ASCII, for UTF-8
	charset    *text.Charset
	space      byte
	ebcdic     bool
}

func alphabetOf(charset *text.Charset) alphabet {
	a := alphabet{Page: charset.Page(), charset: charset, space: ' ', ebcdic: charset.IsEBCDIC()}
	if a.Page == nil {
		a.Page = text.ASCII
	}
	a.space, _ = a.Byte(' ')
	return a
}

// eachByte repeats a byte that it is multiplied by.
const eachByte = 0x0101010101010101

// trim removes spaces and low values. A space is one bit, so one mask finds both.
func (a *alphabet) trim(data []byte) []byte {
	space, start, end := a.space, 0, len(data)
	for end >= 8 && binary.LittleEndian.Uint64(data[end-8:])&^(uint64(space)*eachByte) == 0 {
		end -= 8
	}
	for end > 0 && data[end-1]&^space == 0 {
		end--
	}
	for start < end && data[start]&^space == 0 {
		start++
	}
	return data[start:end]
}

// decode trims text, and reports whether each byte stood for a character.
func (a *alphabet) decode(data []byte, arena *record.Arena) (string, bool) {
	if first, last := data[0], data[len(data)-1]; first&^a.space == 0 || last&^a.space == 0 {
		data = a.trim(data)
	}
	switch {
	case a.ebcdic:
		// Whole words are quicker than bytes, even where they run past the text.
		if words := (len(data) + 7) &^ 7; words <= cap(data) {
			out, table, all := arena.Bytes(words), &a.ASCII, uint64(0)
			for at := 0; at < len(data); at += 8 {
				b := data[at : at+8 : at+8]
				word := uint64(table[b[0]]) | uint64(table[b[1]])<<8 | uint64(table[b[2]])<<16 | uint64(table[b[3]])<<24 |
					uint64(table[b[4]])<<32 | uint64(table[b[5]])<<40 | uint64(table[b[6]])<<48 | uint64(table[b[7]])<<56
				binary.LittleEndian.PutUint64(out[at:], word)
				all |= word << (8 * uint(max(at+8-len(data), 0)) & 63)
			}
			if all&(eachByte*utf8.RuneSelf) == 0 {
				return text.Of(out[:len(data)]), true
			}
		}
	case text.IsASCII(text.Of(data)):
		return text.Of(data), true
	case a.charset.IsUTF8():
		return text.Of(data), utf8.Valid(data)
	}
	out := arena.Bytes(3 * len(data))[:0]
	for _, b := range data {
		out = utf8.AppendRune(out, a.Runes[b])
	}
	return text.Of(out), a.charset.Sound(text.Of(out))
}

// encode writes text over bytes that are blank.
func (a *alphabet) encode(data []byte, cell string, right bool) *field.Flaw {
	length := len(cell)
	if !a.charset.IsUTF8() && !text.IsASCII(cell) {
		length = utf8.RuneCountInString(cell)
	}
	if length > len(data) {
		return &field.Flaw{Problem: fmt.Sprintf("needs %d bytes, but the item has %d", length, len(data)), Remedy: "shorten it in the mapping, or change the picture"}
	}
	if right {
		data = data[len(data)-length:]
	}
	if a.charset.IsUTF8() {
		copy(data, cell)
		return nil
	}
	for _, r := range cell {
		b, ok := a.Byte(r)
		if !ok {
			return field.Unwritable(a.charset)
		}
		data[0], data = b, data[1:]
	}
	return nil
}

func (a *alphabet) blank(data []byte) {
	for i := range data {
		data[i] = a.space
	}
}

func (a *alphabet) endsLine(b byte) bool {
	return b == '\r' || !a.ebcdic && b == '\n' || a.ebcdic && (b == 0x15 || b == 0x25)
}

// lineEnd is the position and length of the first line end in data, or len(data) and 0.
func (a *alphabet) lineEnd(data []byte) (at, length int) {
	stops := text.StopsAt(0, 0)
	if a.ebcdic {
		stops = text.StopsAt(0x25, 0x25)
	}
	for at = stops.Index(text.Of(data), 0); at < len(data); at = stops.Index(text.Of(data), at+1) {
		switch {
		case data[at] == '\r' && at+1 < len(data) && data[at+1] != '\r' && a.endsLine(data[at+1]):
			return at, 2
		case a.endsLine(data[at]):
			return at, 1
		}
	}
	return at, 0
}
