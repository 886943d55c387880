package record

import "slices"

// Origin says where in its file a row came from.
type Origin struct {
	Line   int64 // of the row's first character, from 1
	Record int64 // the row's number among the file's records, from 1
	Byte   int64 // the position of its first byte, from 1, in a file without lines. Line then counts records
}

// String is "line 3" or, in a file without lines, "record 3, offset 700".
func (o Origin) String() string { return place(o.Line, o.offset()) }

func (o Origin) offset() *int64 {
	if o.Byte == 0 {
		return nil
	}
	return new(o.Byte - 1)
}

// Batch is consecutive rows of one layout. Its values may point into its
// Arena and into the chunk that it was decoded from, so they last until the
// batch is reset.
type Batch struct {
	Width   int     // values in a row
	Values  []Value // row after row
	Origins []Origin
	Faults  []Fault // in the order of their rows
	Arena   Arena
}

// Fault is something wrong with one row. The row stays in its batch, with null
// for what could not be read, so that it can be counted against its partner.
type Fault struct {
	Row int32
	Err *Error
}

// Reset empties the batch for rows of the given width, and keeps its memory.
func (b *Batch) Reset(width int) {
	b.Width, b.Values, b.Origins, b.Faults = width, b.Values[:0], b.Origins[:0], b.Faults[:0]
	b.Arena.Reset()
}

// Len is the count of rows, those with faults included.
func (b *Batch) Len() int { return len(b.Origins) }

// Row is the values of row i.
func (b *Batch) Row(i int32) []Value {
	start := int(i) * b.Width
	return b.Values[start : start+b.Width : start+b.Width]
}

// Add appends a row and returns its values, every one of which the caller must set.
func (b *Batch) Add(origin Origin) []Value {
	b.Origins = append(b.Origins, origin)
	start := len(b.Values)
	b.Values = slices.Grow(b.Values, b.Width)[:start+b.Width]
	return b.Values[start:]
}

// Reject notes a fault in the row added last. A row can have several.
func (b *Batch) Reject(err *Error) {
	b.Faults = append(b.Faults, Fault{Row: int32(b.Len() - 1), Err: err})
}

// View is some rows of a batch, read-only and borrowed. It is how one parse
// serves many readers without a copy.
type View struct {
	*Batch
	Rows []int32
}
