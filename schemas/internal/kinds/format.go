// Package kinds reads and writes files of several record kinds: headers,
// trailers and totals, parents and children. A format says how one record is
// laid out, and all the rest is here.
package kinds

import (
	"io"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
)

// Format is what a format brings to one schema. Once Compile has returned it
// must not change, as goroutines share it.
type Format interface {
	// HasPlace reports whether the file holds the computed field Def.Fields[entry]
	// of a kind, which is then read instead of computed.
	HasPlace(kind *Kind, entry int) bool
	// LayOut places the fields of a kind's Reading. It is called once for each
	// kind, in the order of their Index, and may place its mistakes under "fields".
	LayOut(kind *Kind) error
	// Clues is what `when` sees beside a kind's own fields.
	Clues() record.Layout
	// Open is schemas.Schema's, for single records.
	Open(r io.Reader, file runctx.File) (Reader, error)
	// Writer returns what writes one record of a kind, with its line end. The
	// fields match those of its Reading. The schema's Charset is applied to
	// the result, so a format that encodes by itself gives Compile a UTF-8 one.
	Writer(kind *Kind, fields *field.Set) (base.Writer, error)
	// NewRereader returns a Rereader for one goroutine.
	NewRereader() Rereader
}

// Record is one record whose kind is not yet known. What it returns is borrowed until the next.
type Record interface {
	// StartsWith reports whether it begins with the kind's starts_with.
	StartsWith(kind *Kind) bool
	// Field is one of its values if it were of that kind, or null if that can't be read.
	Field(kind *Kind, i int) record.Value
	// Clue is the value of one of the format's Clues.
	Clue(i int) record.Value
}

// Reader is the records of an open file, one at a time.
type Reader interface {
	Record
	// Next passes over empty lines to the next record, and returns its place and
	// its size in bytes. At the end it returns io.EOF.
	Next() (at record.Origin, size int, err error)
	// Read adds the record as one row of the kind, from Add to Finish or Refuse.
	Read(kind *Kind, rows *field.Rows)
	// Layout returns the schema's layout as this file has it, which is usually the same.
	Layout(declared record.Layout) record.Layout
}

// Rereader looks at what a Writer made, to see which kind it would be read as.
type Rereader interface {
	Record
	Reread(written []byte)
}
