// Package excerpt quotes the place in a file that an error is about.
//
// A file is raw partner data, so an excerpt shows only what is known to be
// harmless. Where fields can't be told apart it shows less, and says why.
package excerpt

import (
	"context"
	"errors"
	"io"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// Excerpt is a line or a record, fit to be shown.
type Excerpt struct {
	// Text is the line, in parts. Fields stands in for it where the format has no lines to read.
	Text   []Part `json:"text,omitempty"`
	Fields []Part `json:"fields,omitempty"`
	// Note says what is not shown, and why.
	Note string `json:"note,omitempty"`
}

// Part is a stretch of a line, or the value of a field.
type Part struct {
	Text   string `json:"text"`
	Field  string `json:"field,omitempty"`
	Hidden bool   `json:"hidden,omitempty"`
}

// Place is where an error is. Record is 0 if it is in none.
type Place struct{ Line, Record int64 }

// PlaceOf is where the error is.
func PlaceOf(e *record.Error) Place { return Place{e.Line, e.Record} }

// File is a file with the schema that reads it.
type File struct {
	runctx.File
	Open       func() (io.ReadCloser, error)
	Schema     schemas.Schema
	Definition schemas.Definition // zero for a bare format
	// Secrets names the fields that are sensitive though this schema does not say so.
	Secrets []string
}

// Read quotes the given places. It reads the file as far as the last of them, in bounded memory.
func (f File) Read(ctx context.Context, places []Place) (map[Place]Excerpt, error) {
	q := &quoter{File: f, found: map[Place]Excerpt{}}
	q.secret = declaresSecret(f.Definition.Fields, f.Secrets) || slices.ContainsFunc(f.Definition.Records, func(kind definition.Entry[schemas.Kind]) bool {
		return declaresSecret(kind.Value.Fields, f.Secrets)
	})
	if err := q.reading(ctx, places, q.quoteRecords); err != nil {
		return nil, err
	}
	rest := slices.DeleteFunc(slices.Clone(places), func(place Place) bool {
		_, quoted := q.found[place]
		return quoted || place.Line == 0
	})
	if format := f.Schema.Format(); format == "xlsx" || format == "copybook" {
		for _, place := range rest {
			q.found[place] = Excerpt{Note: noteBinary}
		}
		return q.found, nil
	}
	return q.found, q.reading(ctx, rest, q.quoteLines)
}

// declaresSecret goes by the definition, as a layout lacks the fields and kinds that are skipped.
func declaresSecret(fields definition.Ordered[schemas.Field], secrets []string) bool {
	return slices.ContainsFunc(fields, func(f definition.Entry[schemas.Field]) bool {
		return f.Value.Sensitive || slices.Contains(secrets, f.Name) || declaresSecret(f.Value.Fields, secrets)
	})
}

type quoter struct {
	File
	secret bool // some part of the file must not be shown
	found  map[Place]Excerpt
}

func (q *quoter) reading(ctx context.Context, places []Place, quote func(context.Context, io.Reader, []Place) error) error {
	if len(places) == 0 {
		return nil
	}
	content, err := q.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	err = quote(ctx, content, slices.Clone(places))
	if _, inData := errors.AsType[*record.Error](err); inData || errors.Is(err, io.EOF) {
		return nil // what was found before it stands
	}
	return err
}

// quoteRecords reads the file as a run does, and quotes the places that are in a record.
func (q *quoter) quoteRecords(ctx context.Context, content io.Reader, places []Place) error {
	source, err := q.Schema.Open(content, q.File.File)
	if err != nil {
		return err
	}
	layout := source.Layout()
	q.secret = q.secret || slices.ContainsFunc(layout, q.isSecret)
	var chunk schemas.Chunk
	var batch record.Batch
	last := slices.MaxFunc(places, func(a, b Place) int { return int(a.Record - b.Record) }).Record
	for decode, before := source.NewDecoder(), int64(0); before < last && ctx.Err() == nil; before += int64(batch.Len()) {
		if err := source.Next(&chunk); err != nil {
			return err
		}
		err := decode(&chunk, &batch)
		for _, place := range places {
			if row := place.Record - 1 - before; row >= 0 && row < int64(batch.Len()) {
				q.quoteRow(place, source, &chunk, &batch, int32(row))
			}
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (q *quoter) quoteRow(place Place, source schemas.Source, chunk *schemas.Chunk, batch *record.Batch, row int32) {
	var faults []*record.Error
	for _, fault := range batch.Faults {
		if fault.Row == row {
			faults = append(faults, fault.Err)
		}
	}
	refused := slices.ContainsFunc(faults, func(e *record.Error) bool { return e.Field == "" })
	// Several faults, or a value that the format itself would not show, suggest that values have slipped into other fields.
	slipped := len(faults) > 1 || len(faults) == 1 && faults[0].Value == record.Withheld
	trusted := !refused && (!slipped || !q.secret)
	cutter, hasCells := source.(schemas.Cutter)
	switch line := batch.Origins[row].Line; {
	case line > place.Line, hasCells && line != place.Line:
		// The schema has changed since, and counts records differently.
	case hasCells:
		cut := cutter.Cut(chunk, int(row))
		q.found[place] = q.quoteCut(cut, source.Layout(), cut.Fits && trusted, faults)
	case trusted:
		q.found[place] = q.quoteFields(source.Layout(), batch.Row(row), faults)
	}
}

// mayHaveShifted is true of a faulty record with secrets, where only their positions tell its fields apart.
// The fault may be the one sign that every value has moved.
func (q *quoter) mayHaveShifted(faults []*record.Error) bool {
	return q.secret && len(faults) > 0 && (q.Schema.Format() == "fixed" || q.Schema.Format() == "copybook")
}

func (q *quoter) isSecret(f record.Field) bool {
	return f.Type.HoldsSensitive() || slices.Contains(q.Secrets, f.Name) || slices.ContainsFunc(f.Type.Fields, q.isSecret) ||
		f.Type.Item != nil && slices.ContainsFunc(f.Type.Item.Fields, q.isSecret)
}
