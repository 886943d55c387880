package copybook

import (
	"bytes"
	"fmt"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/text"
)

// cutter finds the record that data begins with, and where the next one does.
// That is 0 if it needs more, which ended says will never come.
type cutter interface {
	cut(data []byte, ended bool) (span schemas.Span, next int, err *record.Error)
}

func problem(format string, args ...any) (schemas.Span, int, *record.Error) {
	return schemas.Span{}, 0, &record.Error{Problem: fmt.Sprintf(format, args...)}
}

// take is the record of length bytes that begins at start.
func take(data []byte, start, length int, ended bool) (schemas.Span, int, *record.Error) {
	switch end := start + length; {
	case end <= len(data):
		return schemas.Span{Start: start, End: end}, end, nil
	case ended:
		return problem("the file ends %d bytes into a record of %d", len(data)-start, length)
	}
	return schemas.Span{}, 0, nil
}

func (s *source) newCutter() cutter {
	switch {
	case s.framing == byLines:
		return lineCutter{&s.alphabet, max(4*s.longest, chunkSize)}
	case s.framing == byDescriptor:
		return &descriptorCutter{descriptors: s.descriptors, longest: s.longest}
	case s.framing == byField, s.Def.Width == nil && anyMoves(s.shape.nodes):
		return &measuringCutter{s.newWalker()}
	}
	return lengthCutter(s.longest)
}

// lengthCutter is for records of one length.
type lengthCutter int

func (c lengthCutter) cut(data []byte, ended bool) (schemas.Span, int, *record.Error) {
	return take(data, 0, int(c), ended)
}

type lineCutter struct {
	*alphabet
	limit int
}

func (c lineCutter) cut(data []byte, ended bool) (schemas.Span, int, *record.Error) {
	switch at, length := c.lineEnd(data[:min(len(data), c.limit+2)]); {
	case at > c.limit:
		return problem("the line has no end in its first %d bytes", c.limit)
	case length > 0 && (ended || at+1 < len(data) || data[at] != '\r'):
		return schemas.Span{End: at}, at + length, nil
	case ended:
		at = len(bytes.TrimRight(data, text.EndOfText))
		return schemas.Span{End: at}, at, nil
	}
	return schemas.Span{}, 0, nil
}

// measuringCutter is for records that hold their own length, or end where their tables do.
type measuringCutter struct{ walker }

func (c *measuringCutter) cut(data []byte, ended bool) (schemas.Span, int, *record.Error) {
	c.env.Arena.Reset()
	c.begin(data)
	switch length, err := c.recordLength(); {
	case c.looked > len(data) && !ended:
		return schemas.Span{}, 0, nil
	case c.looked > len(data) && err != nil:
		return problem("the file ends %d bytes into a record", len(data))
	case err != nil:
		return schemas.Span{}, 0, err
	default:
		return take(data, 0, length, ended)
	}
}

func (c *measuringCutter) recordLength() (int, *record.Error) {
	if c.framing == byField {
		return c.declaredLength()
	}
	err := c.measure(c.shape.nodes)
	_, length := c.bounds(c.shape)
	return length, err
}

// declaredLength is what the schema's formula makes of the record.
func (w *walker) declaredLength() (int, *record.Error) {
	v, err := w.evaluate(w.length)
	if err != nil {
		return 0, err
	}
	if n, whole := v.Whole(); whole && n >= 1 && n <= int64(w.longest) {
		return int(n), nil
	}
	return 0, &record.Error{
		Field: record.Safe(w.length.String()), Value: record.Show(v.String(), w.length.Type().Sensitive),
		Problem: fmt.Sprintf("is not a record's length, from 1 to the copybook's %d bytes", w.longest),
	}
}
