package kinds

import (
	"fmt"
	"io"
	"slices"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
)

// batchSize ends a batch. It counts bytes, but at least one for each value.
const batchSize = 64 << 10

// source decodes in Next, since a record's kind and ancestors depend on all before it.
type source struct {
	schema  *schema
	reader  Reader
	matcher *matcher
	tracker *tracker
	of      []reading    // by index
	scratch record.Batch // of one record

	next       *Kind // of the reader's record, if that is still to be added
	nextSize   int
	count      int64         // of the records so far, with that one
	sharesLine bool          // with the record before it
	spoiled    *record.Error // a total lacks a value
	err        error

	batch    *record.Batch
	size     int // of the batch
	row      []record.Value
	rowSize  int
	rejected bool
}

// reading is what a source keeps for one kind.
type reading struct {
	rows   *field.Rows
	values []record.Value // of a held record: its fields, then its lists
	items  []record.Value // the finished ones in the open parent
	shown  record.Value   // the last record, in the batch's memory; null until a row needs it
}

func (s *schema) Open(r io.Reader, file runctx.File) (schemas.Source, error) {
	if s.unreadable != nil {
		return nil, record.AsError(s.unreadable)
	}
	reader, err := s.format.Open(r, file)
	if err != nil {
		return nil, err
	}
	t := newTracker(s.reading)
	t.env.Context[atFile] = file.Value()
	src := &source{schema: s, reader: reader, matcher: s.newMatcher(t.env.Context[atFile]), tracker: t, of: make([]reading, len(s.kinds))}
	t.closed = src.closed
	t.start()
	return src, nil
}

func (s *source) Layout() record.Layout       { return s.reader.Layout(s.schema.Layout()) }
func (s *source) NewDecoder() schemas.Decoder { return schemas.TakeDecoded }
func (s *source) Sealed()                     {}

func (s *source) Next(chunk *schemas.Chunk) error {
	if s.err != nil {
		return s.err
	}
	s.batch, s.size = &chunk.Decoded, 0
	s.batch.Reset(len(s.schema.Layout()))
	for i := range s.of {
		s.of[i].shown = record.Value{}
	}
	s.err = s.fill()
	chunk.Last = s.err == io.EOF //nolint:errorlint // a wrapped EOF is a failed read
	if s.row != nil && !s.rejected {
		s.batch.Origins = s.batch.Origins[:s.batch.Len()-1] // an error left it unfinished
	}
	// Before an error, a batch is worth handing on only for the faults that it reports.
	if s.err == nil || chunk.Last && s.batch.Len() > 0 || len(s.batch.Faults) > 0 {
		return nil
	}
	return s.err
}

// fill adds records until the batch is large enough, and its last row is whole.
func (s *source) fill() error {
	for {
		if s.next == nil {
			if err := s.advance(); err != nil {
				return err
			}
		}
		k := s.next
		if s.size >= batchSize && !k.Def.Skip && (k.emitted || !k.held) {
			return s.placed(s.endRow())
		}
		s.next = nil
		if err := s.add(k); err != nil {
			return s.placed(err)
		}
	}
}

func (s *source) advance() error {
	at, size, err := s.reader.Next()
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failed read
		s.sharesLine = false
		if err := s.tracker.closeTo(nil); err != nil {
			return err
		}
		if s.spoiled != nil {
			return s.spoiled
		}
	}
	if err != nil {
		return err
	}
	s.sharesLine, s.tracker.at, s.nextSize = at == s.tracker.at, at, size
	s.count++
	k, fault := s.matcher.match(s.reader, s.count)
	if k == nil {
		fault = s.schema.noKind()
	}
	if s.next = k; fault != nil {
		return s.placed(fault.At(at))
	}
	return nil
}

// placed says where an error is in a file without line ends, whose one line says little.
func (s *source) placed(err *record.Error) error {
	if err == nil {
		return nil
	}
	if s.sharesLine {
		err.Problem += fmt.Sprintf(", at record %d of the file", s.count)
	}
	return err
}

func (s *source) endRow() *record.Error {
	outer := s.tracker.open
	for outer.held {
		outer = outer.parent
	}
	return s.tracker.closeTo(outer)
}

func (s *source) add(k *Kind) *record.Error {
	if err := s.tracker.enter(k); err != nil || k.Def.Skip {
		return err
	}
	own := &s.of[k.Index]
	if own.rows == nil {
		own.rows = k.Reading.Fields.NewRowsIn(s.tracker.env.Context)
	}
	own.rows.Start(&s.scratch)
	s.reader.Read(k, own.rows)
	values, faults := s.scratch.Row(0), s.scratch.Faults
	switch {
	case k.held:
		return s.hold(k, values, faults)
	case len(faults) > 0:
		return within(k, faults[0].Err)
	}
	own.shown = record.Value{}
	return s.tracker.take(k, s.tracker.keep(k, values))
}

// hold adds an emitted record to the batch, or a child to its record.
func (s *source) hold(k *Kind, values []record.Value, faults []record.Fault) *record.Error {
	if k.emitted {
		s.beginRow(k)
	}
	own, arena := &s.of[k.Index], &s.batch.Arena
	own.values, own.shown = arena.Values(len(values)+len(s.schema.shape.of[k.Index].lists)), record.Value{}
	arena.Copy(own.values, values)
	size := max(s.nextSize, len(own.values))
	if s.size, s.rowSize = s.size+size, s.rowSize+size; s.rowSize > s.schema.MaxRecord && !k.emitted {
		return s.tooLarge(k)
	}
	if len(faults) > 0 {
		s.reject(k, values, faults)
	}
	return s.tracker.take(k, own.values[:len(values)])
}

func (s *source) beginRow(k *Kind) {
	s.row, s.rowSize = s.batch.Add(s.tracker.at), 0
	s.size += len(s.row)
	clear(s.row)
	shape := &s.schema.shape.of[k.Index]
	for i, column := range shape.columns[len(shape.columns)-len(shape.seen):] {
		seen := shape.seen[i].Index
		// Workers read the batch while the source goes on, so it gets a copy.
		if last := s.tracker.env.Context[atKinds+seen:][:1]; !last[0].IsNull() {
			if s.of[seen].shown.IsNull() {
				s.batch.Arena.Copy(s.row[column:], last)
				s.of[seen].shown = s.row[column]
			}
			s.row[column] = s.of[seen].shown
		}
	}
}

// closed gives a held record its lists, and puts it in its place.
func (s *source) closed(k *Kind) {
	if !k.held {
		return
	}
	own, shape := &s.of[k.Index], &s.schema.shape.of[k.Index]
	lists := own.values[len(own.values)-len(shape.lists):]
	for i, child := range shape.lists {
		items := &s.of[child.Index].items
		kept := s.batch.Arena.Values(len(*items))
		copy(kept, *items)
		lists[i], *items = record.NewList(kept), (*items)[:0]
	}
	switch {
	case k.emitted:
		for i, v := range own.values {
			s.row[shape.columns[i]] = v
		}
		s.row, s.rejected, s.tracker.unchecked = nil, false, s.spoiled != nil
	case len(own.values) > 0:
		own.items = append(own.items, record.NewGroup(own.values))
	}
}

// reject passes on a held record's faults as those of its row. If one leaves a
// total unknown the file fails, but only at its end, so that every fault is reported.
func (s *source) reject(k *Kind, values []record.Value, faults []record.Fault) {
	s.rejected, s.tracker.unchecked = true, true
	for i, f := range k.Reading.Fields.Fields {
		lost := slices.ContainsFunc(faults, func(fault record.Fault) bool {
			name := fault.Err.Field
			return name == f.Name || strings.HasPrefix(name, f.Name+".") || values[i].IsNull() && (name == "" || f.IsComputed())
		})
		if s.spoiled == nil && lost && slices.ContainsFunc(s.tracker.of[k.Index].feeds, func(t *total) bool { return slices.Contains(t.Fields, f.Name) }) {
			s.spoiled = (&record.Error{
				Field: k.Name + "." + f.Name, Problem: "has no value, so the file's totals can't be checked",
				Remedy: "correct the record, which even `on_error: skip` can't pass over",
			}).At(s.tracker.at)
		}
	}
	for _, fault := range faults {
		if !k.emitted {
			fault.Err = within(k, fault.Err)
		}
		s.batch.Reject(fault.Err)
	}
}

func (s *source) tooLarge(k *Kind) *record.Error {
	for !k.emitted {
		k = k.parent
	}
	return (&record.Error{
		Problem: fmt.Sprintf("%s is larger than %s, with its children", s.tracker.the(k), definition.Size(s.schema.MaxRecord)),
		Remedy:  "if that is right, raise the schema's `max_record`, or emit the children instead",
		Limit:   true,
	}).At(s.tracker.at)
}
