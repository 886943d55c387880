package field

import (
	"bytes"

	"github.com/chute/chute/record"
)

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

// HasSpellings reports whether `format` or `nulls` say how the field's values are written.
func (f *Field) HasSpellings() bool { return f.Def.Format != nil || f.nulls != nil }
