package header

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

// titleIndex finds fields by the letters and digits of their titles.
type titleIndex map[string][]title

type title struct {
	field   int
	symbols string // the title with its symbols too, which tell Fee from Fee %
}

// TitleOf is the title that a field is written under.
func TitleOf(name string, def *schemas.Field) string {
	if len(def.Header) > 0 {
		return def.Header[0]
	}
	return name
}

func indexTitles(fields *field.Set) titleIndex {
	index := titleIndex{}
	for i, f := range fields.Fields {
		if f.IsComputed() {
			continue
		}
		for _, name := range append([]string{TitleOf(f.Name, f.Def)}, f.Def.Header...) {
			key := string(appendKey(nil, name, false))
			index[key] = append(index[key], title{i, string(appendKey(nil, name, true))})
		}
	}
	return index
}

// appendKey adds what is left of a title without its case, spaces and punctuation.
func appendKey(dst []byte, name string, symbols bool) []byte {
	if !text.IsASCII(name) {
		name = norm.NFKC.String(name)
	}
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || r >= utf8.RuneSelf && unicode.IsMark(r) ||
			symbols && unicode.IsGraphic(r) && !strings.ContainsRune(" _-.", r) {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
	}
	return dst
}

// Match is where a row's cells put each field.
type Match struct {
	Columns []int // by field; -1 where absent
	Found   int
	twice   int // a field that two columns claim equally, or -1
}

func (index titleIndex) match(cells []string, fields int) Match {
	const loose, exact, tied = 2, 4, 1
	m, ranks := Match{Columns: make([]int, fields), twice: -1}, make([]uint8, fields)
	var buffer [64]byte
	for column, cell := range cells {
		key := appendKey(buffer[:0], cell, false)
		titles := index[string(key)]
		if titles == nil {
			continue
		}
		symbols, alike := appendKey(buffer[:0], cell, true), len(key) > 0
		for _, t := range titles {
			alike = alike && (t.symbols == titles[0].symbols || t.field == titles[0].field)
		}
		for _, t := range titles {
			rank := uint8(loose)
			if t.symbols == string(symbols) {
				rank = exact
			} else if !alike {
				continue
			}
			if best := ranks[t.field] &^ tied; rank > best {
				ranks[t.field], m.Columns[t.field] = rank, column
			} else if rank == best && m.Columns[t.field] != column {
				ranks[t.field] |= tied
			}
		}
	}
	for i, rank := range ranks {
		if rank == 0 {
			m.Columns[i] = -1
			continue
		}
		if m.Found++; rank&tied != 0 {
			m.twice = i
		}
	}
	return m
}
