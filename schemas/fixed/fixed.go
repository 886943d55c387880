// Package fixed reads and writes the format fixed: records whose fields are
// told apart by their positions, which count characters.
package fixed

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
)

const maxWidth = 1 << 20

type schema struct {
	base.Schema
	slots  []slot // of the fields that have a place, skipped ones aside
	needed int    // characters up to the end of the last slot
	length int    // of a record: the width, or else the end of the last field
	width  int    // 0 if not declared
}

// slot is where a field is, and how it is padded.
type slot struct {
	index      int // among the fields
	field      *field.Field
	start, end int // from 0
	implied    int // -1 where a decimal has its point
	sign       string
	pad        rune
	right      bool
	form       form
}

// form says which cells of a slot need none of the general rules.
type form uint8

const (
	general    form = iota
	spacedText      // text that begins at once, less the spaces after it
	computed        // none, as it is not read
	allDigits       // a number that is nothing but digits
)

// Compile checks a definition of the format fixed.
func Compile(name string, def *schemas.Definition) (schemas.Schema, error) {
	shared, err := base.Compile(name, def, base.Keys{
		Schema: "records encoding width decimal_mark nulls short_rows max_record line_end",
		Field:  "start width implied sign pad align skip nulls",
		Kind:   "starts_with",
	})
	if def.Records != nil {
		return compileKinds(shared, err)
	}
	if def.Fields == nil {
		return nil, errors.Join(err, errors.New("the format fixed needs a schema with `fields`, each with a `width`"))
	}
	s := &schema{Schema: shared}
	misplaced := s.placeFields()
	if misplaced == nil && len(s.slots) == 0 {
		misplaced = definition.At(errors.New("needs a field with a `width` that is not skipped"), "fields")
	}
	return s, errors.Join(err, misplaced, definition.At(s.setWidth(), "width"))
}

func inRange(n int) error {
	if n < 1 || n > maxWidth {
		return fmt.Errorf("must be from 1 to %d", maxWidth)
	}
	return nil
}

func (s *schema) placeFields() error {
	var errs []error
	next, index := 0, 0
	for _, entry := range s.Def.Fields {
		def := &entry.Value
		var err error
		switch {
		case def.Width == nil && (def.Value == "" || def.Start != nil):
			err = errors.New("needs a `width`")
		case def.Width != nil:
			if def.Start != nil {
				next, err = *def.Start-1, definition.At(inRange(*def.Start), "start")
			}
			place := slot{index: index, start: next, end: next + *def.Width}
			next, s.length = place.end, max(s.length, place.end)
			if err = errors.Join(err, definition.At(inRange(*def.Width), "width")); !def.Skip {
				err = errors.Join(err, place.compile(s.Fields.Fields[index]))
				s.slots, s.needed = append(s.slots, place), max(s.needed, place.end)
			}
		}
		if errs = append(errs, definition.At(err, "fields", entry.Name)); !def.Skip {
			index++
		}
	}
	return errors.Join(errs...)
}

func (s *schema) setWidth() error {
	if s.Def.Width == nil {
		return nil
	}
	if s.width = *s.Def.Width; s.width < s.length {
		return fmt.Errorf("is less than the %d characters that the fields take", s.length)
	}
	s.length = s.width
	return inRange(s.width)
}

func (p *slot) compile(f *field.Field) error {
	def, number := f.Def, f.Type.Kind.IsNumber()
	var errs []error
	fail := func(key, problem string) { errs = append(errs, definition.At(errors.New(problem), key)) }
	p.field, p.implied, p.sign, p.pad = f, -1, def.Sign, ' '
	if def.Implied != nil {
		p.implied = *def.Implied
		errs = append(errs, definition.At(field.CheckPlaces(p.implied), "implied"))
	}
	errs = append(errs, base.CheckChoice(p.sign, "sign", overpunch, leading, trailing), base.CheckChoice(def.Align, "align", "left", "right"))
	zeros := def.Pad != nil && *def.Pad == "0" // on the right they would change a code
	p.right = def.Align == "right" || def.Align == "" && (number || zeros)
	if number && p.right {
		p.pad = '0'
	}
	if def.Pad != nil {
		var size int
		switch p.pad, size = utf8.DecodeRuneInString(*def.Pad); {
		case size == 0 || size != len(*def.Pad) || p.pad == '\n' || p.pad == '\r':
			fail("pad", `must be one character, like " " or "0"`)
		case number && (p.pad != '0' || !p.right) && (unicode.IsDigit(p.pad) || unicode.IsLetter(p.pad) || strings.ContainsRune("+-\u2212.,(){}", p.pad)):
			fail("pad", `would change the number; use " ", or "0" with `+"`align: right`")
		case p.pad != ' ' && !number && f.Type.Kind != record.String:
			fail("pad", "applies only to the types string, int and decimal; remove it")
		}
	}
	switch {
	case f.IsComputed():
		p.form = computed
	case f.Type.Kind == record.String && !f.HasNulls() && p.pad == ' ' && !p.right:
		p.form = spacedText
	case number && !f.HasNulls():
		p.form = allDigits
	}
	return errors.Join(errs...)
}
