package nested

import (
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// Piece is a part of a document, as it is written.
type Piece struct {
	Role  Role
	Node  *Node // of the level, the value or the record
	Level int   // how many levels stand around it
	Line  int64
	Text  string
}

// Role is what a piece is to the records.
type Role uint8

// The roles.
const (
	Opening Role = iota // of a level above the records
	Aside               // a value in such a level, which a field reads
	Record
	closing // of a level with totals
)

func (p Piece) appendTo(dst []byte) []byte {
	dst = append(dst, byte(p.Role))
	for _, n := range [...]int64{int64(p.Node.id), int64(p.Level), p.Line, int64(len(p.Text))} {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return append(dst, p.Text...)
}

func (p *Plan) pieces(data []byte) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		for len(data) > 0 {
			var numbers [4]uint64
			at := 1
			for i := range numbers {
				n, size := binary.Uvarint(data[at:])
				numbers[i], at = n, at+size
			}
			end := at + int(numbers[3])
			if !yield(Piece{Role(data[0]), p.nodes[numbers[0]], int(numbers[1]), int64(numbers[2]), text.Of(data[at:end])}) {
				return
			}
			data = data[end:]
		}
	}
}

// Outline makes chunks of what a walk through a document meets. Each chunk
// repeats the pieces above its first record, so that it can be read by itself.
type Outline struct {
	schema *Schema
	plan   *Plan
	chunk  []byte

	above []byte // the pieces of the open levels
	sent  int    // how much of that the chunk has
	open  []level

	records int64
	passed  []names // by level
	deepest int     // the most levels that were open
	vacant  bool    // the place of the records was found, empty
}

type level struct {
	from    int   // in above
	records int64 // before it
}

func (s *Schema) newOutline(plan *Plan) *Outline {
	return &Outline{schema: s, plan: plan, passed: make([]names, len(plan.Levels))}
}

// Level is the innermost open level.
func (o *Outline) Level() *Frame { return o.plan.Levels[len(o.open)-1] }

// Enter opens the next level on the way to the records.
func (o *Outline) Enter(opening string, line int64) {
	depth := len(o.open)
	o.open, o.deepest = append(o.open, level{len(o.above), o.records}), max(o.deepest, depth+1)
	o.above = Piece{Opening, &o.Level().Node, depth, line, opening}.appendTo(o.above)
}

// Leave closes the innermost level.
func (o *Outline) Leave() {
	from := o.open[len(o.open)-1].from
	if level := o.Level(); level.totals != nil {
		o.add(Piece{Role: closing, Node: &level.Node, Level: len(o.open) - 1})
	}
	o.open, o.above, o.sent = o.open[:len(o.open)-1], o.above[:from], min(o.sent, from)
}

// Pass notes the name of something in the innermost level that does not lead to the records.
func (o *Outline) Pass(name string) { o.passed[len(o.open)-1].add("", name) }

// Vacant notes that the document says that it has no records in some place.
func (o *Outline) Vacant() { o.vacant = true }

// Aside keeps a value of the innermost level for the records to come.
func (o *Outline) Aside(n *Node, value string, line int64) error {
	switch {
	case o.records > o.open[len(o.open)-1].records:
		return &record.Error{
			Line: line, Field: n.firstLeaf().label(), Problem: fmt.Sprintf("%s comes after records that need it", record.Safe(n.Name)),
			Remedy: "a field's `path` reaches only what comes before the record; end the schema's `path` higher up, and take the records as a list",
		}
	case len(o.above)+len(value) > o.schema.MaxRecord:
		return text.TooLong(line, o.schema.MaxRecord)
	}
	o.above = Piece{Aside, n, len(o.open), line, value}.appendTo(o.above)
	return nil
}

// Record adds a record to the chunk.
func (o *Outline) Record(written string, line int64) {
	o.add(Piece{Record, &o.plan.Record.Node, len(o.open), line, written})
	o.records++
}

func (o *Outline) add(piece Piece) {
	o.chunk, o.sent = piece.appendTo(append(o.chunk, o.above[o.sent:]...)), len(o.above)
}

// checkFound is nil unless the path may have missed the records of a document that has ended.
func (o *Outline) checkFound() error {
	if o.records > 0 || o.vacant || o.deepest == 0 || len(o.passed[o.deepest-1]) == 0 || o.schema.Def.AllowEmpty {
		return nil
	}
	wanted := o.schema.Path[o.deepest].Name
	return &record.Error{
		Problem: fmt.Sprintf("the schema's `path` %s matches nothing: where it expects %s, the file has %s", o.schema.Def.Path, wanted, o.passed[o.deepest-1]),
		Remedy:  o.passed[o.deepest-1].guess(wanted) + "correct the `path`, or if a file can lack records, set `allow_empty: true`",
	}
}
