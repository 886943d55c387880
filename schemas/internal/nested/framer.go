package nested

import (
	"bytes"
	"io"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/text"
)

// framer writes the levels around records. Totals come before what they add up,
// so a level that has any is held until it ends.
type framer struct {
	envelope
	w       io.Writer
	open    []openLevel
	started bool
	out     []byte // not yet written
	ready   int    // of out, up to the first open level with totals; -1 for all
}

type openLevel struct {
	opening []byte
	at      int // of its opening in out
	sums    []record.Value

	// Of the record that is being added.
	next    []byte
	addends []record.Value
}

func (f *framer) Begin(w io.Writer) error {
	f.w, f.started, f.out, f.ready = w, false, append(f.out[:0], f.frame.Head...), -1
	return nil
}

func (f *framer) Add(records schemas.Records) error {
	for encoded := range records.All() {
		if fault := f.add(encoded); fault != nil {
			return fault
		}
	}
	if f.ready >= 0 && len(f.out)-f.ready > f.maxMemory {
		return &record.Error{
			Problem: "the records that a `total` adds up take more than " + definition.Size(f.maxMemory).String(),
			Remedy:  "divide them among several files, or raise the schema's `max_memory`", Limit: true,
		}
	}
	return f.flush()
}

func (f *framer) flush() error {
	n := len(f.out)
	if f.ready >= 0 {
		n, f.ready = f.ready, 0
	}
	if n == 0 {
		return nil
	}
	_, err := f.w.Write(f.out[:n])
	f.out = slices.Delete(f.out, 0, n)
	for i := range f.open {
		f.open[i].at -= n
	}
	return err
}

func (f *framer) add(encoded []byte) *record.Error {
	for i := range f.open {
		level := &f.open[i]
		level.next, encoded = f.cut(encoded, len(level.sums))
		for j := range level.addends {
			var addend []byte
			addend, encoded = f.cut(encoded, 0)
			level.addends[j], _ = record.ParseDecimal(text.Of(addend))
		}
	}
	from, fault := f.makeRoom()
	for i := 0; i < len(f.open) && fault == nil; i++ {
		level := &f.open[i]
		if i >= from {
			if f.ready < 0 && len(level.sums) > 0 {
				f.ready = len(f.out)
			}
			level.opening, level.at, f.out = append(level.opening[:0], level.next...), len(f.out), append(f.out, level.next...)
			clear(level.sums)
		}
		for j := 0; j < len(level.sums) && fault == nil; j++ {
			level.sums[j], fault = f.plan.Levels[i].totals[j].plus(orZero(level.sums[j]), level.addends[j])
		}
	}
	f.out, f.started = append(f.out, encoded...), true
	return fault
}

// cut divides at a gap, after passing some. In UTF-16, a gap must be a whole character.
func (f *framer) cut(data []byte, pass int) (before, after []byte) {
	for at := 0; ; at++ {
		if at += bytes.Index(data[at:], f.gap); at%len(f.gap) != 0 {
			continue
		}
		if pass--; pass < 0 {
			return data[:at], data[at+len(f.gap):]
		}
	}
}

// makeRoom ends the levels that the next record can't share, and returns the first of them.
func (f *framer) makeRoom() (int, *record.Error) {
	differs := slices.IndexFunc(f.open, func(level openLevel) bool { return !bytes.Equal(level.opening, level.next) })
	switch {
	case !f.started:
		return 0, nil
	case differs < 0:
		f.out = append(f.out, f.frame.Between...)
		return len(f.open), nil
	}
	for from := differs; from >= 0; from-- {
		if f.levels[from].repeats {
			fault := f.endLevels(from)
			f.out = append(f.out, f.levels[from].between...)
			return from, fault
		}
	}
	var fields names
	for _, leaf := range f.plan.Levels[differs].Leaves {
		if !IsTotal(leaf.Field) {
			fields.add("", leaf.label())
		}
	}
	return 0, &record.Error{
		Problem: "records differ in what a document holds only once: " + fields.String(),
		Remedy:  "give them all the same value, or move the field's `path` into a level that can repeat",
	}
}

// endLevels closes the levels from the innermost to the given one, and fills in their totals.
func (f *framer) endLevels(outermost int) *record.Error {
	for i := len(f.open) - 1; i >= outermost; i-- {
		level := &f.open[i]
		for j, t := range f.plan.Levels[i].totals {
			var buffer [64]byte
			written := buffer[:0]
			sum, flaw := t.Field.FitNumber(level.sums[j])
			switch {
			case flaw != nil:
				return t.Field.Error(level.sums[j].String(), flaw)
			case t.Key:
				written = sum.Append(written)
			default:
				written, _ = t.Field.AppendText(written, sum) // a number has no flaw
			}
			gap := level.at + bytes.IndexByte(f.out[level.at:], Gap)
			f.out = slices.Replace(f.out, gap, gap+1, written...)
		}
		if f.out = append(f.out, f.levels[i].close...); f.ready == level.at {
			f.ready = -1
		}
	}
	return nil
}

func (f *framer) End() error {
	if f.started {
		if fault := f.endLevels(0); fault != nil {
			return fault
		}
	} else {
		for _, level := range f.levels {
			f.out = append(f.out, level.empty...)
		}
		for _, level := range slices.Backward(f.levels) {
			f.out = append(f.out, level.close...)
		}
	}
	f.out = append(f.out, f.frame.Tail...)
	return f.flush()
}
