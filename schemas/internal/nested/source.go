package nested

import (
	"errors"
	"io"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

// Walker finds the pieces of one file.
type Walker interface {
	Window() *text.Window
	// Step reads a little further, and tells the outline what it meets. It
	// returns io.EOF at the end, and can be called again after text.ErrWouldWait.
	Step(*Outline) error
	// Rewind goes back to the start of the pinned window.
	Rewind()
	// NewParser returns a parser for one goroutine.
	NewParser(*Builder) Parser
}

// Parser checks and reads pieces, in their order. An error fails the file.
type Parser interface {
	// Parse gives the piece's values to the builder.
	Parse(Piece) error
	// Learn adds to the shape of the records.
	Learn(Piece, *Shape) error
	// Line is where the parser is.
	Line() int64
}

// Pin keeps the start of a file, so that it can be looked at before it is read.
func (s *Schema) Pin(w Walker, look func() error) error {
	w.Window().Pinned = s.lookAhead + 2*s.MaxRecord
	err := look()
	w.Rewind()
	w.Window().Pinned = 0
	return err
}

// NewSource reads a file. Without declared fields it learns them first, and
// finds each by routeOf.
func (s *Schema) NewSource(w Walker, file runctx.File, routeOf Syntax) (schemas.Source, error) {
	plan := s.plan
	if plan == nil {
		var layout record.Layout
		err := s.Pin(w, func() (err error) { layout, err = s.learn(w); return err })
		if err == nil {
			plan, err = newPlan(field.Mirror(s.Def, layout), s.Path, routeOf, true)
		}
		if err != nil {
			return nil, err
		}
	}
	// Three bytes, as in {}, can stand for a group with all its fields.
	const mostBytes, mostValues = 64 << 10, 1 << 19
	source := &source{schema: s, plan: plan, walker: w, outline: s.newOutline(plan), file: file, chunkSize: min(mostBytes, 3*mostValues/len(plan.nodes))}
	if s.plan != nil {
		source.census = newCensus(plan)
	}
	if plan.hasTotals {
		return &totalled{source: source, decode: source.NewDecoder()}, nil
	}
	return source, nil
}

type source struct {
	schema    *Schema
	plan      *Plan
	walker    Walker
	outline   *Outline
	census    *census // nil where the fields were learnt
	file      runctx.File
	chunkSize int
	err       error // what follows the chunks so far
}

func (s *source) Layout() record.Layout { return s.plan.Record.fields.Layout }

func (s *source) Next(chunk *schemas.Chunk) error {
	if s.err != nil {
		return s.err
	}
	o, w := s.outline, s.walker.Window()
	o.chunk, o.sent = chunk.Data[:0], 0
	var err error
	for err == nil && len(o.chunk) < s.chunkSize+2*len(o.above) {
		w.Impatient = len(o.chunk) > 0
		err = s.walker.Step(o)
	}
	if errors.Is(err, io.EOF) {
		if missed := o.checkFound(); missed != nil {
			err = missed
		}
	}
	if !errors.Is(err, text.ErrWouldWait) {
		s.err = err
	}
	// The last chunk is given even if it is empty, as it completes the census.
	last := errors.Is(err, io.EOF) && (o.records > 0 || len(o.chunk) > 0)
	if len(o.chunk) == 0 && !last {
		return err
	}
	chunk.Data, chunk.Line, chunk.Last = o.chunk, 0, last
	s.census.expect(last && o.records > 0, o)
	return nil
}

// totalled is a source whose records are decoded in order, as they have to be added up.
type totalled struct {
	*source
	decode schemas.Decoder
}

func (*totalled) Sealed()                     {}
func (*totalled) NewDecoder() schemas.Decoder { return schemas.TakeDecoded }

func (s *totalled) Next(chunk *schemas.Chunk) error {
	if err := s.source.Next(chunk); err != nil {
		return err
	}
	// The records before an error are given first, as their faults may explain it.
	if err := s.decode(chunk, &chunk.Decoded); err != nil {
		s.err, chunk.Last = err, false
	}
	return nil
}

func (s *source) NewDecoder() schemas.Decoder {
	b := newBuilder(s.schema, s.plan, s.file)
	b.parser = s.walker.NewParser(b)
	return func(chunk *schemas.Chunk, batch *record.Batch) error {
		if err := b.decode(chunk.Data, batch); err != nil {
			return err
		}
		return s.census.count(b)
	}
}
