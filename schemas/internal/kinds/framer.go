package kinds

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// framer writes the rows that a target encoded, with the records around them.
// Where a row's sections differ from the last row's, a group ends and another begins.
type framer struct {
	*target
	tracker *tracker
	w       io.Writer
	open    []sections // by level
	depth   int        // how many of them are in use
	out     []byte
	arena   record.Arena
}

type sections struct{ before, after []byte }

// NewFramer implements schemas.Framing.
func (t *target) NewFramer(context []record.Value) schemas.Framer {
	f := &framer{target: t, tracker: newTracker(t.rules), open: make([]sections, len(t.levels))}
	t.setContext(f.tracker.env.Context, context)
	return f
}

func (f *framer) Begin(w io.Writer) error {
	f.w, f.depth, f.out = w, 0, append(f.out[:0], f.schema.Charset.Mark...)
	f.tracker.start()
	return nil
}

func (f *framer) Add(records schemas.Records) error {
	for encoded := range records.All() {
		entries, err := f.regroup(encoded, len(f.levels))
		if err == nil {
			err = f.play(entries)
		}
		if err != nil {
			return err
		}
	}
	return f.flush()
}

func (f *framer) End() error {
	if err := f.finish(); err != nil {
		return err
	}
	return f.flush()
}

func (f *framer) flush() error {
	_, err := f.w.Write(f.out)
	f.out = f.out[:0]
	return err
}

func (f *framer) finish() (err *record.Error) {
	if f.depth == 0 {
		err = f.beginEmpty()
	}
	if err == nil {
		err = f.endGroups(0)
	}
	for err == nil && f.padding != nil && f.tracker.position%int64(*f.padding.Def.Block) != 0 {
		var entry []byte
		if entry, err = f.padding.appendOne(nil, nil, &f.tracker.env); err == nil {
			err = f.play(entry)
		}
	}
	if err != nil {
		return err
	}
	return asWritten(f.tracker.closeTo(nil))
}

// beginEmpty begins a document that has no rows, with the groups that must occur even so.
func (f *framer) beginEmpty() *record.Error {
	needed := 1
	for needed < len(f.levels) && f.levels[needed].kind.least > 0 {
		needed++
	}
	data, err := f.appendLevels(nil, f.levels[:needed], nil, &f.tracker.env)
	if err == nil {
		_, err = f.regroup(data, needed)
	}
	return err
}

// regroup makes the open groups those of a row, and returns what follows its sections.
func (f *framer) regroup(data []byte, levels int) (_ []byte, err *record.Error) {
	for i := range levels {
		var before, after []byte
		before, data = cutSection(data)
		after, data = cutSection(data)
		open := &f.open[i]
		switch {
		case i >= f.depth:
		case bytes.Equal(before, open.before) && bytes.Equal(after, open.after):
			continue
		case i == 0:
			return nil, &record.Error{
				Problem: "two records have different values for the file's header or trailer, which is written once",
				Remedy:  "send them to different files, or make that kind the `parent` of the emitted one",
			}
		default:
			if err = f.endGroups(i); err != nil {
				return nil, err
			}
		}
		open.before, open.after, f.depth = append(open.before[:0], before...), append(open.after[:0], after...), i+1
		if err = f.play(open.before); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func (f *framer) endGroups(depth int) (err *record.Error) {
	for ; f.depth > depth && err == nil; f.depth-- {
		err = f.play(f.open[f.depth-1].after)
	}
	return err
}

// play writes entries.
func (f *framer) play(entries []byte) *record.Error {
	for len(entries) > 0 {
		index, n := binary.Uvarint(entries)
		p := f.parts[index]
		f.arena.Reset()
		values := f.arena.Values(len(p.fields.Fields))
		entries = entries[n:]
		for i := range values {
			var err error
			if values[i], entries, err = record.ReadBinary(entries, &f.arena); err != nil {
				return record.AsError(err)
			}
		}
		var text []byte
		text, entries = cutSection(entries)
		if err := f.put(p, values, text); err != nil {
			return err
		}
	}
	return nil
}

func (f *framer) put(p *part, values []record.Value, text []byte) *record.Error {
	t := f.tracker
	err := t.enter(p.Kind)
	if err != nil {
		return asWritten(err)
	}
	if f.out = append(f.out, text...); p.late {
		if err = p.fields.Complete(values, &t.env); err == nil {
			f.out, err = p.write(f.out, values, &f.arena)
		}
	}
	switch {
	case err != nil:
		return within(p.Kind, err)
	case p.Def.Skip:
		return nil
	case p.isOnce() || len(p.Kind.children) > 0:
		values = t.keep(p.Kind, values)
	}
	return asWritten(t.take(p.Kind, values))
}

// asWritten rewords a tracker's error, whose remedy is for a file that was received.
func asWritten(err *record.Error) *record.Error {
	if err != nil && err.Value == "" {
		err.Problem, err.Remedy = "in what would be written, "+err.Problem, "correct the input or the target schema"
	}
	return err
}
