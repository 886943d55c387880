package text

import (
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"
)

// Page is an encoding with one byte for each character.
type Page struct {
	Runes [256]rune // U+FFFD where a byte stands for none
	ASCII [256]byte // the character if it is in ASCII, and otherwise 0xFF

	latin  [256]byte // the bytes of the first runes
	others map[rune]byte
}

// ASCII is the page of 128 characters.
var ASCII = func() *Page {
	var runes [256]rune
	for b := range runes {
		if runes[b] = rune(b); b >= utf8.RuneSelf {
			runes[b] = utf8.RuneError
		}
	}
	return newPage(runes)
}()

// pageOf is nil for an encoding that is no page.
func pageOf(name string, found encoding.Encoding) *Page {
	if table, ok := found.(*charmap.Charmap); ok {
		return newPage(runesOf(table))
	}
	if name == "US-ASCII" {
		return ASCII
	}
	return nil
}

func runesOf(table *charmap.Charmap) (runes [256]rune) {
	for b := range runes {
		runes[b] = table.DecodeByte(byte(b))
	}
	return runes
}

func newPage(runes [256]rune) *Page {
	p := &Page{Runes: runes, others: map[rune]byte{}}
	for b, r := range runes {
		p.ASCII[b] = 0xFF
		switch {
		case r < utf8.RuneSelf:
			p.ASCII[b], p.latin[r] = byte(r), byte(b)
		case r < rune(len(p.latin)):
			p.latin[r] = byte(b)
		case r != utf8.RuneError:
			p.others[r] = byte(b)
		}
	}
	return p
}

// IsEBCDIC reports whether the page is one of IBM's for mainframes.
func (p *Page) IsEBCDIC() bool { return p.Runes[0x40] == ' ' }

// Byte is the byte of a character, if the page has it.
func (p *Page) Byte(r rune) (byte, bool) {
	if r < rune(len(p.latin)) {
		return p.latin[r], p.Runes[p.latin[r]] == r
	}
	b, ok := p.others[r]
	return b, ok
}

// pageDecoder is a transform.Transformer from a page to UTF-8.
type pageDecoder struct {
	transform.NopResetter
	*Page
}

func (p pageDecoder) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	for i, b := range src {
		if len(dst)-written < utf8.UTFMax {
			return written, i, transform.ErrShortDst
		}
		if c := p.ASCII[b]; c < utf8.RuneSelf {
			dst[written], written = c, written+1
		} else {
			written += utf8.EncodeRune(dst[written:], p.Runes[b])
		}
	}
	return written, len(src), nil
}
