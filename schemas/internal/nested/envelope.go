package nested

import (
	"bytes"
	"io"
	"slices"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
)

// Level is how a format writes one of the levels around the records.
type Level struct {
	Open    base.Writer // up to the next level, with the fields that are in this one
	Empty   string      // the same without them
	Close   string
	Between string // two of them
	Repeats bool   // whether the format lets it
}

// separator follows each level's opening in an encoded record. Neither format can hold it.
const separator = 0

// NewTarget returns a target whose records stand within the levels, and those
// within the frames. Records in a row share a level while its fields are the same.
func (s *Schema) NewTarget(plan *Plan, levels []Level, write base.Writer, document, message base.Frame) (schemas.Target, error) {
	around := func(frame base.Frame) base.Frame {
		for _, level := range levels {
			frame.Head, frame.Tail = frame.Head+level.Empty, level.Close+frame.Tail
		}
		return frame
	}
	fields := plan.Record.fields
	plain, err := s.Schema.NewTarget(fields, write, around(document), around(message))
	if err != nil || !plan.HasOuterFields() {
		return plain, err
	}
	withLevels := func(dst []byte, values []record.Value, arena *record.Arena) (_ []byte, err *record.Error) {
		for _, level := range levels {
			if dst, err = level.Open(dst, values, arena); err != nil {
				return dst, err
			}
			dst = append(dst, separator)
		}
		return write(dst, values, arena)
	}
	inner, err := s.Schema.NewTarget(fields, withLevels, document, message)
	if err != nil {
		return nil, err
	}
	// All of this was encoded for the plain target, so it fits.
	encoded := func(text string) []byte { data, _ := s.Charset.Append(nil, []byte(text)); return data }
	t := &enveloped{Target: inner, plan: plan, separator: encoded(string(rune(separator)))}
	for _, level := range levels {
		t.levels = append(t.levels, encodedLevel{encoded(level.Empty), encoded(level.Close), encoded(level.Between), level.Repeats})
	}
	return t, nil
}

type enveloped struct {
	schemas.Target
	plan      *Plan
	levels    []encodedLevel
	separator []byte
}

type encodedLevel struct {
	empty, close, between []byte
	repeats               bool
}

func (t *enveloped) Document() schemas.Framing {
	return envelope{t, t.Target.Document().(schemas.Punctuation)}
}

func (t *enveloped) Message() (schemas.Framing, int) {
	framing, records := t.Target.Message()
	return envelope{t, framing.(schemas.Punctuation)}, records
}

type envelope struct {
	*enveloped
	frame schemas.Punctuation
}

func (e envelope) NewFramer([]record.Value) schemas.Framer {
	return &framer{envelope: e, open: make([][]byte, len(e.levels)), next: make([][]byte, len(e.levels))}
}

type framer struct {
	envelope
	w          io.Writer
	open, next [][]byte // the levels' openings: as written, and as the next record wants them
	started    bool
	err        error
}

func (f *framer) put(data []byte) {
	if len(data) > 0 && f.err == nil {
		_, f.err = f.w.Write(data)
	}
}

func (f *framer) Begin(w io.Writer) error {
	f.w, f.started, f.err = w, false, nil
	f.put(f.frame.Head)
	return f.err
}

func (f *framer) Add(records schemas.Records) error {
	start := records.Start
	for _, end := range records.Ends {
		rest := records.Data[start:end]
		for i := range f.next {
			f.next[i], rest = f.cut(rest)
		}
		from, err := f.closeLevels()
		if err != nil {
			return err
		}
		for i := from; i < len(f.next); i++ {
			f.open[i] = append(f.open[i][:0], f.next[i]...)
			f.put(f.open[i])
		}
		f.put(rest)
		start, f.started = end, true
	}
	return f.err
}

// cut divides at the first separator. In UTF-16, that must be a whole character.
func (f *framer) cut(data []byte) (before, after []byte) {
	for at := 0; ; at++ {
		if at += bytes.Index(data[at:], f.separator); at%len(f.separator) == 0 {
			return data[:at], data[at+len(f.separator):]
		}
	}
}

// closeLevels ends the levels that the next record can't share, and returns the first of them.
func (f *framer) closeLevels() (int, error) {
	if !f.started {
		return 0, nil
	}
	differs := 0
	for differs < len(f.open) && bytes.Equal(f.open[differs], f.next[differs]) {
		differs++
	}
	if differs == len(f.open) {
		f.put(f.frame.Between)
		return differs, nil
	}
	for from, level := range slices.Backward(f.levels) {
		if f.put(level.close); from <= differs && level.repeats {
			f.put(level.between)
			return from, nil
		}
	}
	var fields names
	for _, leaf := range f.plan.Levels[differs].Leaves {
		fields.add("", leaf.label())
	}
	return 0, &record.Error{
		Problem: "records differ in what a document holds only once: " + fields.String(),
		Remedy:  "give them all the same value, or move the field's `path` into a level that can repeat",
	}
}

func (f *framer) End() error {
	if !f.started {
		for _, level := range f.levels {
			f.put(level.empty)
		}
	}
	for _, level := range slices.Backward(f.levels) {
		f.put(level.close)
	}
	f.put(f.frame.Tail)
	return f.err
}
