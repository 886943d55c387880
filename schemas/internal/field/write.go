package field

import (
	"bytes"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// FlawNameless is for a group that arrives where no type names its members.
var FlawNameless = &Flaw{"is a group whose fields have no known names", "give every branch of its formula the same type"}

// FlawLikeNull is for a value that is written as one of the field's `nulls`.
var FlawLikeNull = &Flaw{"would be read back as null", "take it out of `nulls`"}

// AppendText adds the text of a value that Fit returned: nothing for null, and
// JSON for a group or a list.
func (f *Field) AppendText(dst []byte, v record.Value) ([]byte, *Flaw) {
	switch kind := v.Kind(); {
	case kind == record.String:
		return append(dst, v.Text()...), nil
	case kind == record.Null:
		return dst, nil
	case kind >= record.Group:
		return appendNested(dst, v, &f.Type)
	case f.formats != nil:
		return f.appendTime(dst, v)
	case kind == record.Bool && f.Def.Format != nil && v.Bool():
		return append(dst, f.Def.Format[0]...), nil
	case kind == record.Bool && f.Def.Format != nil:
		return append(dst, f.Def.Format[1]...), nil
	case kind == record.Decimal && f.mark == ',' && v.Scale() > 0:
		dst = v.Append(dst)
		dst[bytes.LastIndexByte(dst, '.')] = ','
		return dst, nil
	}
	return v.Append(dst), nil
}

// Null is how null is spelt: the first of the field's `nulls`, or nothing.
func (f *Field) Null() string {
	if len(f.nulls) == 0 {
		return ""
	}
	return f.nulls[0]
}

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
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for {
		var at int
		if dst, at = text.StopsAt('"', '\\').AppendUntil(dst, s); at == len(s) {
			return append(dst, '"')
		}
		switch c := s[at]; c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		s = s[at+1:]
	}
}
