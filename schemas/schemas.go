// Package schemas is activities 2 and 7: one schema language that reads a
// file into records and writes records out. Each format is a package below
// it, and package formats lists them.
package schemas

import (
	"io"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// Schema is a checked definition. It never changes, and goroutines share it.
type Schema interface {
	// Name is what definitions and routes call it.
	Name() string
	// Format is the name of its format, such as csv.
	Format() string
	// Layout is the declared fields, or nil where the schema takes the fields
	// of whatever it is given.
	Layout() record.Layout
	// Readable is nil if the schema can be a source, and otherwise says why not.
	Readable() error
	// Open reads as far into r as it must to learn the layout. It is cheap
	// enough to call for thousands of small files a second. A fault in the
	// data is a *record.Error; an error of r comes back wrapped.
	Open(r io.Reader, file runctx.File) (Source, error)
	// Bind returns the target that writes rows of the given layout, matched to
	// the schema's fields by name, or says why they don't fit.
	Bind(from record.Layout) (Target, error)
}

// Sampler is a Schema that reads a sample differently when a schema is to be
// drafted from it, so that the draft knows what a declared field would get.
type Sampler interface {
	ForSamples() Schema
}

// Source is an open file.
type Source interface {
	Layout() record.Layout
	// Next fills the chunk with the next whole records, reusing its memory,
	// and returns io.EOF when there are none. Calls must not overlap. An error
	// ends the file: no record after it can be trusted.
	Next(*Chunk) error
	// NewDecoder returns a decoder for one goroutine. Several run at once,
	// beside Next.
	NewDecoder() Decoder
}

// Sealed is a Source whose end can condemn the records before it, as a wrong
// total does. It has to be read to its end, however few of them are wanted.
type Sealed interface {
	Source
	Sealed()
}

// Chunk is a stretch of a file that can be decoded by itself.
type Chunk struct {
	Data []byte
	Line int64 // of the first byte, from 1
	Last bool  // Next would return io.EOF; false where that is not yet known

	// Of a source that frames records by their bytes: where Data begins in the file, and each record in Data.
	Offset int64
	Spans  []Span

	// Decoded holds the records of a source whose Next has to decode them itself.
	Decoded record.Batch
}

// Span is a stretch of bytes.
type Span struct{ Start, End int }

// TakeDecoded is the Decoder of such a source. The chunk gets the batch's memory in return.
func TakeDecoded(chunk *Chunk, batch *record.Batch) error {
	*batch, chunk.Decoded = chunk.Decoded, *batch
	return nil
}

// Decoder resets the batch and adds every record of the chunk to it, with its
// line. A bad record is added too, and rejected. The values may point into the
// chunk, which the decoder may rewrite. Records are numbered by the caller.
type Decoder func(*Chunk, *record.Batch) error

// Target writes rows of one layout. It never changes, and goroutines share it.
type Target interface {
	// Encode appends one record. If a value does not fit, it returns dst as it
	// was and a *record.Error. env is the calling goroutine's: its Context
	// begins with the file, and Encode may set its Row and borrow from its Arena.
	Encode(dst []byte, row []record.Value, env *formula.Env) ([]byte, error)
	// Document frames the records of a file, or of standard output.
	Document() Framing
	// Message frames the records of a message, and says how many it takes: 0
	// is all of a file's.
	Message() (framing Framing, records int)
}

// VarReader is a Target whose formulas read a route's vars.
type VarReader interface {
	// WithVars returns the target for one route, or the name of a var that it lacks.
	WithVars(runctx.Vars) (_ Target, missing string)
}

// WithVars gives a route's vars to a target, if it reads any.
func WithVars(target Target, vars runctx.Vars) (_ Target, missing string) {
	if reader, ok := target.(VarReader); ok {
		return reader.WithVars(vars)
	}
	return target, ""
}
