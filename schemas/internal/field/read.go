package field

import (
	"slices"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

var (
	flawEmpty   = &Flaw{"is empty, but the field is `required`", "fill it in, or remove that key"}
	flawNotBool = &Flaw{"is not true or false", "correct it, or name the two words in the field's `format`, like [Y, N]"}
)

// IsVerbatim reports whether Read would make a String of any text, unchanged.
func (f *Field) IsVerbatim() bool {
	return f.Type.Kind == record.String && f.nulls == nil && !f.Def.Required
}

// TakesAsItIs reports whether a value of that kind and scale, unless it is empty, is already a value of the field.
func (f *Field) TakesAsItIs(kind record.Kind, scale int) bool {
	return kind == f.Type.Kind && (f.scale < 0 || f.scale == scale) && f.nulls == nil
}

// Read makes a value of the field's text. Where no decimal mark is declared,
// 1,234 can be read two ways, and if pointGroups is set so can 1.234.
func (f *Field) Read(cell string, pointGroups bool) (record.Value, *Flaw) {
	return f.read(cell, f.mark, pointGroups)
}

func (f *Field) read(cell string, mark byte, pointGroups bool) (record.Value, *Flaw) {
	trimmed := cell
	if !text.BeginsVisibly(cell) || !text.BeginsVisibly(cell[len(cell)-1:]) {
		trimmed = strings.TrimSpace(cell)
	}
	switch {
	case f.IsNull(cell), trimmed == "" && (f.Def.Required || f.Type.Kind != record.String):
		return f.Empty()
	case f.Type.Kind == record.String:
		return record.NewString(cell), nil
	case f.Type.Kind == record.Bool:
		return f.readBool(trimmed)
	case f.Type.Kind.IsNumber():
		v, err := record.ParseDecimal(trimmed)
		// A point may set off thousands, unless the mark says otherwise or its places rule that out.
		if err != nil || (mark == ',' || mark == 0 && pointGroups && v.Scale() == 3) && strings.Contains(trimmed, ".") {
			var flaw *Flaw
			if v, flaw = readNumber(trimmed, mark, pointGroups); flaw != nil {
				return record.Value{}, flaw
			}
		}
		return f.FitNumber(v)
	default:
		return f.readTime(trimmed)
	}
}

// HasNulls reports whether any text is listed as null.
func (f *Field) HasNulls() bool { return f.nulls != nil }

// IsNull reports whether cell is one of the field's `nulls`.
func (f *Field) IsNull(cell string) bool { return f.nulls != nil && f.isListedNull(cell) }

func (f *Field) isListedNull(cell string) bool { return slices.Contains(f.nulls, text.Trim(cell)) }

// Empty is the value of a field that has none.
func (f *Field) Empty() (record.Value, *Flaw) {
	if f.Def.Required {
		return record.Value{}, flawEmpty
	}
	return record.Value{}, nil
}

// boolWords alternates the spellings of true and false.
var boolWords = strings.Fields("true false t f yes no y n 1 0")

func (f *Field) readBool(cell string) (record.Value, *Flaw) {
	words := boolWords
	if f.Def.Format != nil {
		words = []string{f.Def.Format[0], f.Def.Format[1], "true", "false"}
	}
	i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, cell) })
	if i < 0 {
		return record.Value{}, flawNotBool
	}
	return record.NewBool(i%2 == 0), nil
}

// DecimalMark is the schema's, or 0 if it declares none.
func (f *Field) DecimalMark() byte { return f.mark }
