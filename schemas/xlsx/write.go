package xlsx

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/header"
	"github.com/chute/chute/schemas/internal/text"
)

// rowMark stands for the row's number in an encoded record, as only the framer knows that. No XML holds it.
const rowMark = "\x00"

const rowStart, rowEnd = `<row r="` + rowMark + `">`, `</row>`

// column is one that is written.
type column struct {
	header.Column
	start string // of a cell, up to its style
	style int    // of its dates, if the field has a format that a sheet can show
}

func (s *schema) Bind(from record.Layout) (schemas.Target, error) {
	fields, err := s.Match(from)
	if err != nil {
		return nil, err
	}
	var columns writer
	for _, c := range header.Written(s.Def, fields) {
		columns = append(columns, column{Column: c})
	}
	if len(columns) > maxColumns {
		return nil, fmt.Errorf("there are %d fields, and a sheet has %d columns; write fewer, or another format", len(columns), maxColumns)
	}
	styles := slices.Clone(commonStyles)
	for i := range columns {
		c := &columns[i]
		c.start = `<c r="` + columnName(i) + rowMark + `" s="`
		if code := c.ownFormat(); code != "" {
			c.style, styles = len(styles), append(styles, code)
		}
	}
	framing, err := s.newFraming(columns, styles)
	if err != nil {
		return nil, err
	}
	encoder, err := s.NewTarget(fields, columns.append, base.Frame{}, base.Frame{})
	if err != nil {
		return nil, err
	}
	return base.Reframe(encoder, func(schemas.Punctuation) schemas.Framing { return framing }), nil
}

// ownFormat is the number format for the field's `format`. It must mean the same type to a reader.
func (c *column) ownFormat() string {
	if c.Field == nil || len(c.Field.Def.Format) == 0 {
		return ""
	}
	means := map[record.Kind]meaning{record.Date: calendarDay, record.Time: clockTime, record.Timestamp: dayAndTime}[c.Field.Type.Kind]
	if code := formatLike(c.Field.Def.Format[0]); means != plainNumber && parseFormat(code).meaning == means {
		return code
	}
	return ""
}

type writer []column

var flawLongText = &field.Flaw{Problem: "is longer than the 32,767 characters that a cell holds", Remedy: "shorten or split it in the mapping, or write another format"}

func (w writer) append(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error) {
	dst = append(dst, rowStart...)
	blank := true
	for i := range w {
		c := &w[i]
		if c.Field == nil {
			continue
		}
		v := values[c.At]
		if v.IsNull() {
			v = record.NewString(c.Field.Null())
		} else if c.Field.HasNulls() && v.String() != "" && c.Field.IsNull(v.String()) {
			return dst, c.Field.Error(v.String(), field.FlawLikeNull)
		}
		var flaw *field.Flaw
		if dst, flaw = c.append(dst, v, arena); flaw != nil {
			return dst, c.Field.Error(v.String(), flaw)
		}
		blank = blank && v.Kind() == record.String && strings.TrimSpace(v.Text()) == ""
	}
	if blank {
		return dst, &record.Error{Problem: "the record has no values, so it would be an empty row", Remedy: "filter it out in the mapping, or add a field that has a value"}
	}
	return append(dst, rowEnd...), nil
}

// append writes a value as its type where a cell holds that exactly, and otherwise as text.
func (c *column) append(dst []byte, v record.Value, arena *record.Arena) ([]byte, *field.Flaw) {
	var buffer [64]byte
	switch kind := v.Kind(); {
	case kind == record.String:
		return c.appendText(dst, v.Text(), textStyle)
	case kind.IsNumber():
		if digits := v.Append(buffer[:0]); v.Scale() <= maxPlaces && isExact(digits) {
			return append(append(append(c.begin(dst, numberStyle+v.Scale()), `"><v>`...), digits...), `</v></c>`...), nil
		}
	case kind == record.Bool && c.Field.Def.Format == nil && v.Bool():
		return append(c.begin(dst, plainStyle), `" t="b"><v>1</v></c>`...), nil
	case kind == record.Bool && c.Field.Def.Format == nil:
		return append(c.begin(dst, plainStyle), `" t="b"><v>0</v></c>`...), nil
	case kind.IsDated(), kind == record.Time:
		if serial, ok := serialOf(v); ok && c.impliesZone(v) {
			dst = append(c.begin(dst, cmp.Or(c.style, styleOf(v))), `"><v>`...)
			return append(strconv.AppendFloat(dst, serial, 'f', -1, 64), `</v></c>`...), nil
		}
	}
	written, flaw := c.Field.AppendText(arena.Bytes(len(buffer))[:0], v)
	if flaw != nil {
		return dst, flaw
	}
	return c.appendText(dst, text.Of(written), textStyle)
}

func (c *column) begin(dst []byte, style int) []byte {
	return strconv.AppendInt(append(dst, c.start...), int64(style), 10)
}

// isExact reports whether a number has no more digits than a sheet keeps.
func isExact(number []byte) bool {
	if len(number) <= maxDigits {
		return true
	}
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(number, "-0"), []byte("."))
	if fraction = bytes.TrimRight(fraction, "0"); len(whole) == 0 {
		fraction = bytes.TrimLeft(fraction, "0")
	}
	return len(whole)+len(fraction) <= maxDigits
}

// impliesZone reports whether a value has no zone, or the one that the field would give its clock.
func (c *column) impliesZone(v record.Value) bool {
	if _, zoned := v.Offset(); !zoned {
		return true
	}
	if c.Field.Def.Zone == "" {
		return false
	}
	wall, _ := record.FromWall(record.Timestamp, v.Wall())
	_, flaw := c.Field.FitTime(wall)
	return flaw == nil
}

// appendText writes a cell of the type text, which is never taken for a formula.
func (c *column) appendText(dst []byte, content string, style int) ([]byte, *field.Flaw) {
	switch {
	case content == "":
		return dst, nil
	case len(content) > maxText && len(utf16.Encode([]rune(content))) > maxText:
		return dst, flawLongText
	case content[0] <= ' ' || content[len(content)-1] <= ' ' || strings.Contains(content, "\n"):
		dst = append(c.begin(dst, style), `" t="inlineStr"><is><t xml:space="preserve">`...)
	default:
		dst = append(c.begin(dst, style), `" t="inlineStr"><is><t>`...)
	}
	return append(appendEscaped(dst, content), `</t></is></c>`...), nil
}
