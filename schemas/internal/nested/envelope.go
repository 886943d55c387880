package nested

import (
	"errors"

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

// NewTarget returns a target whose records stand within the levels, and those
// within the frames. Records in a row share a level while its fields are the same.
//
// An encoded record then begins with each level's opening and with what it adds
// to that level's totals, each followed by a Gap.
func (s *Schema) NewTarget(plan *Plan, levels []Level, write base.Writer, document, message base.Frame) (schemas.Target, error) {
	around := func(frame base.Frame) base.Frame {
		for _, level := range levels {
			frame.Head, frame.Tail = frame.Head+level.Empty, level.Close+frame.Tail
		}
		return frame
	}
	fields := plan.Record.fields
	plain, err := s.Schema.NewTarget(fields, write, around(document), around(message))
	if err != nil || !plan.hasOuterFields() {
		return plain, err
	}
	withLevels := func(dst []byte, values []record.Value, arena *record.Arena) (_ []byte, err *record.Error) {
		for i, level := range levels {
			if dst, err = level.Open(dst, values, arena); err != nil {
				return dst, err
			}
			dst = append(dst, Gap)
			for _, t := range plan.Levels[i].totals {
				addend, err := t.add(record.Value{}, values)
				if err != nil {
					return dst, err
				}
				dst = append(addend.Append(dst), Gap)
			}
		}
		return write(dst, values, arena)
	}
	inner, err := s.Schema.NewTarget(fields, withLevels, document, message)
	if err != nil {
		return nil, err
	}
	// All of this was encoded for the plain target, so it fits.
	encoded := func(text string) []byte { data, _ := s.Charset.Append(nil, []byte(text)); return data }
	e := envelope{plan: plan, gap: encoded(string(rune(Gap))), maxMemory: s.maxMemory}
	if plan.hasTotals && string(encoded("0")) != "0" {
		return nil, errors.New("a `total` can't be written in " + s.Charset.Name + "; make the schema's `encoding` utf-8")
	}
	for _, level := range levels {
		e.levels = append(e.levels, encodedLevel{encoded(level.Empty), encoded(level.Close), encoded(level.Between), level.Repeats})
	}
	return base.Reframe(inner, func(frame schemas.Punctuation) schemas.Framing { e.frame = frame; return e }), nil
}

type encodedLevel struct {
	empty, close, between []byte
	repeats               bool
}

// envelope is the framing of records whose levels have fields.
type envelope struct {
	frame     schemas.Punctuation
	plan      *Plan
	levels    []encodedLevel
	gap       []byte
	maxMemory int
}

func (e envelope) NewFramer([]record.Value) schemas.Framer {
	f := &framer{envelope: e, open: make([]openLevel, len(e.levels))}
	for i, level := range e.plan.Levels {
		f.open[i].sums, f.open[i].addends = make([]record.Value, len(level.totals)), make([]record.Value, len(level.totals))
	}
	return f
}
