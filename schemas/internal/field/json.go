package field

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// appendNested writes JSON by a value's type alone.
func appendNested(dst []byte, v record.Value, t *record.Type) ([]byte, *Flaw) {
	kind := v.Kind()
	switch {
	case kind < record.Group:
		return AppendJSON(dst, v), nil
	case kind == record.Group && t.Kind != record.Group:
		return dst, FlawNameless
	}
	brackets := "[]"
	if kind == record.Group {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, item := range v.Items() {
		if i > 0 {
			dst = append(dst, ',')
		}
		itemType := t
		if kind == record.Group {
			dst, itemType = append(AppendQuoted(dst, t.Fields[i].Name), ':'), &t.Fields[i].Type
		} else if t.Item != nil {
			itemType = t.Item
		}
		var flaw *Flaw
		if dst, flaw = appendNested(dst, item, itemType); flaw != nil {
			return dst, flaw
		}
	}
	return append(dst, brackets[1]), nil
}

// AppendJSON adds a value that is no group or list. Numbers keep all their digits.
func AppendJSON(dst []byte, v record.Value) []byte {
	switch v.Kind() {
	case record.Null:
		return append(dst, "null"...)
	case record.String:
		return AppendQuoted(dst, v.Text())
	case record.Int, record.Decimal, record.Bool:
		return v.Append(dst)
	default:
		return append(v.Append(append(dst, '"')), '"')
	}
}

// AppendQuoted adds a JSON string.
func AppendQuoted(dst []byte, s string) []byte {
	// Most values are short and need no escape, so two words that may overlap are all of one.
	const room = len(`""`) + 2*8
	if start := len(dst); len(s) <= 2*8 && cap(dst)-start >= room {
		out, stops := (*[room]byte)(dst[start:start+room]), text.StopsAt('"', '\\')
		var found uint64
		if len(s) >= 8 {
			first, last := text.Word(s, 0), text.Word(s, len(s)-8)
			binary.LittleEndian.PutUint64(out[1:], first)
			binary.LittleEndian.PutUint64(out[len(s)-7:], last)
			found = stops.In(first) | stops.In(last)
		} else {
			word := text.LastWord(s, 0)
			binary.LittleEndian.PutUint64(out[1:], word)
			found = stops.In(word) & (1<<(8*uint(len(s))&63) - 1)
		}
		if found == 0 {
			out[0], out[1+len(s)] = '"', '"'
			return dst[:start+len(s)+2]
		}
	}
	return appendEscaped(dst, s)
}

func appendEscaped(dst []byte, s string) []byte {
	for dst = append(dst, '"'); ; {
		at := text.StopsAt('"', '\\').Index(s, 0)
		if dst = append(dst, s[:at]...); at == len(s) {
			return append(dst, '"')
		}
		dst, s = append(dst, jsonEscapes[s[at]]...), s[at+1:]
	}
}

var jsonEscapes = func() [256]string {
	escapes := [256]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`}
	for c := range ' ' {
		escapes[c] = cmp.Or(escapes[c], fmt.Sprintf(`\u%04x`, c))
	}
	return escapes
}()
