package base

import (
	"fmt"
	"strings"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

// Writer appends one record in UTF-8. Its values already fit the fields.
type Writer func(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error)

// Frame is a schemas.Punctuation in UTF-8.
type Frame struct{ Head, Between, Tail string }

// Match returns the fields to write, bound to rows of the given layout.
func (s *Schema) Match(from record.Layout) (*field.Set, error) {
	if s.Fields == nil {
		return field.Mirror(s.Def, from), nil
	}
	return s.Fields.Bind(from)
}

// NewTarget puts converting before a format's Writer, and the encoding after it.
func (s *Schema) NewTarget(fields *field.Set, write Writer, document, message Frame) (schemas.Target, error) {
	t := &target{fields: fields, write: write, charset: s.Charset, perMessage: s.perMessage}
	var err error
	if t.document, err = t.framing(document); err == nil {
		t.message, err = t.framing(message)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Reframe gives a target from NewTarget other framings, made from those that it has.
func Reframe(made schemas.Target, reframe func(schemas.Punctuation) schemas.Framing) schemas.Target {
	t := made.(*target)
	t.document, t.message = reframe(t.document.(schemas.Punctuation)), reframe(t.message.(schemas.Punctuation))
	return t
}

type target struct {
	fields            *field.Set
	write             Writer
	charset           *text.Charset
	document, message schemas.Framing
	perMessage        int
}

func (t *target) Document() schemas.Framing       { return t.document }
func (t *target) Message() (schemas.Framing, int) { return t.message, t.perMessage }

func (t *target) framing(frame Frame) (schemas.Framing, error) {
	head, headFits := t.charset.Append([]byte(t.charset.Mark), []byte(frame.Head))
	tail, tailFits := t.charset.Append(nil, []byte(frame.Tail))
	between, _ := t.charset.Append(nil, []byte(frame.Between))
	if !headFits || !tailFits {
		return nil, t.nameError(frame.Head + frame.Tail)
	}
	return schemas.Punctuation{Head: head, Between: between, Tail: tail}, nil
}

func (t *target) Encode(dst []byte, row []record.Value, env *formula.Env) ([]byte, error) {
	values, err := t.fields.Fit(row, env)
	if err != nil {
		return dst, err
	}
	if dst, err = t.put(dst, values, env.Arena); err != nil {
		return dst, err
	}
	return dst, nil
}

// Encoded puts the encoding after a format's Writer.
func (s *Schema) Encoded(fields *field.Set, write Writer) Writer {
	return (&target{fields: fields, write: write, charset: s.Charset}).put
}

// PerMessage is how many records a message takes: 0 is all of a file's.
func (s *Schema) PerMessage() int { return s.perMessage }

func (t *target) put(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error) {
	out, err := t.write(dst, values, arena)
	switch {
	case err != nil:
		return dst, err
	case t.charset.IsUTF8():
		return out, nil
	}
	if t.charset.IsEBCDIC() {
		if err := t.valueError(values, '\u0085', &flawNewLine); err != nil {
			return dst, err
		}
	}
	written := out[len(dst):]
	out, fits := t.charset.Append(out, written)
	if !fits {
		if err := t.valueError(values, t.lacking(text.Of(written)), field.Unwritable(t.charset)); err != nil {
			return dst, err
		}
		return dst, t.nameError(text.Of(written))
	}
	return append(out[:len(dst)], out[len(dst)+len(written):]...), nil
}

var flawNewLine = field.Flaw{Problem: "has U+0085, which ends a line in EBCDIC", Remedy: "replace it in the mapping"}

// valueError is the error for the first value that holds r, if any does.
func (t *target) valueError(values []record.Value, r rune, flaw *field.Flaw) *record.Error {
	for i, v := range values {
		if v.Kind() == record.String && strings.ContainsRune(v.Text(), r) || v.Kind() >= record.Group && strings.ContainsRune(v.String(), r) {
			return t.fields.Fields[i].Error(v.String(), flaw)
		}
	}
	return nil
}

func (t *target) nameError(written string) *record.Error {
	return &record.Error{
		Problem: fmt.Sprintf("a name or format has the character %q, which %s lacks", t.lacking(written), t.charset.Name),
		Remedy:  "change it, or the schema's `encoding`",
	}
}

// lacking is the first character of written that the encoding does not have.
func (t *target) lacking(written string) rune {
	for _, r := range written {
		if _, fits := t.charset.Append(nil, []byte(string(r))); !fits {
			return r
		}
	}
	return 0
}
