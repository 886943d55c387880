package schemas

// Cutter is a Source that can say which text of a record each field was read from.
type Cutter interface {
	// Cut returns the record that decoding the chunk makes the given row of.
	Cut(chunk *Chunk, row int) Cut
}

// Cut is a record as its file has it, in UTF-8. It borrows from its chunk.
type Cut struct {
	Text  string
	Cells []Cell // what lies between them is the format's own, such as separators
	Fits  bool   // it has just the length, or the count of cells, that it should
}

// Cell is a stretch of a Cut's text. Cells may overlap.
type Cell struct {
	Span
	Field int // in the layout, or Unread or Surplus
}

// The fields of cells that have none.
const (
	Unread  = -1 // the file is meant to have it, and the schema passes over it
	Surplus = -2 // it is past the record's proper end
)
