package xmlscan

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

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
