package csv

import (
	"io"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/kinds"
	"github.com/chute/chute/schemas/internal/text"
)

// kindReader is the rows of a file of several kinds.
type kindReader struct {
	*anyRecord
	in       *text.Input
	split    splitter
	chunk    schemas.Chunk
	data     string // the rest of the chunk
	sound    bool
	line     int64 // of the row
	nextLine int64
	decoders []*decoder // by kind
}

func (f *several) Open(r io.Reader, file runctx.File) (kinds.Reader, error) {
	in, err := text.Open(r, file.Size, f.whole.Charset, f.whole.MaxRecord)
	if err != nil {
		return nil, err
	}
	h := &head{schema: f.whole, in: in, candidates: f.whole.separators}
	if err := h.begin(); err != nil {
		return nil, err
	}
	d, err := f.findDialect(h)
	if err != nil {
		return nil, err
	}
	return &kindReader{anyRecord: f.newRecord(d), in: in, split: splitter{dialect: d}, decoders: make([]*decoder, len(f.of))}, nil
}

// findDialect takes the separator that makes the first rows look most like the
// kinds. One row is not enough, as a header may have a single cell.
func (f *several) findDialect(h *head) (best dialect, err error) {
	const rows = 10
	best, most := dialect{separator: h.candidates[0], quote: h.quote}, 0
	if _, err := h.skipEmpty(); err != nil || h.Def.Separator != nil {
		return best, err
	}
	for _, separator := range h.candidates {
		d, score, tagged, tight := dialect{separator: separator, quote: h.quote}, 0, false, false
		for n, offset := 0, 0; n < rows; n++ {
			r, err := h.readAs(offset, d)
			if err != nil {
				return best, err
			}
			if offset += len(r.raw); r.count > 1 && r.fault == soundQuotes && !r.isEmpty() {
				score += f.likeness(&r.row)
				tagged, tight = tagged || f.isTag(r.cells[0]) && r.cells[1] != "", tight || slices.ContainsFunc(r.cells[1:], isTight)
			}
		}
		// A tag is evidence as a title is: the space after it belongs to no value.
		if d.spaced = tagged && !tight; score > most {
			best, most = d, score
		}
	}
	return best, nil
}

func (f *several) isTag(cell string) bool {
	return cell != "" && slices.ContainsFunc(f.of, func(l layout) bool { return l.prefix[0] == cell })
}

func (f *several) likeness(r *row) int {
	score := 1
	if f.isTag(r.cells[0]) {
		score += 2
	}
	extent, _ := r.extent()
	if slices.ContainsFunc(f.of, func(l layout) bool { return r.count >= l.least && extent <= len(l.Def.Fields) }) {
		score++
	}
	return score
}

func (r *kindReader) Layout(declared record.Layout) record.Layout {
	return r.format.whole.withDoubt(declared, r.separator)
}

func (r *kindReader) Next() (record.Origin, int, error) {
	for {
		if r.data == "" {
			if err := r.in.Next(&r.chunk, &r.split, 0); err != nil {
				return record.Origin{}, 0, err
			}
			r.data, r.nextLine = text.Of(r.chunk.Data), r.chunk.Line
			r.sound = r.in.Charset.Sound(r.data)
		}
		n := r.take(r.data)
		r.data, r.line, r.nextLine = r.data[n:], r.nextLine, r.nextLine+r.row.lines+1
		if err := r.format.whole.fatal(&r.row, n, r.line); err != nil {
			return record.Origin{}, 0, err
		}
		if !r.row.isEmpty() {
			return record.Origin{Line: r.line}, n, nil
		}
	}
}

func (r *kindReader) Read(kind *kinds.Kind, rows *field.Rows) {
	l := &r.format.of[kind.Index]
	if len(l.columns) == 0 {
		rows.Add(r.line)
		return
	}
	d, count := r.decoder(kind, rows), len(l.Def.Fields)
	extent, _ := r.row.extent()
	cells := append(d.row.cells[:0], r.row.cells[:min(count, len(r.row.cells))]...)
	d.row, d.width, d.count = r.row, max(l.least, len(cells)), len(cells)
	d.row.cells, d.row.beyond = cells, r.row.beyond || extent > count
	if len(cells) < l.least {
		d.count = l.least
	}
	for i, column := range l.columns {
		if d.plan[i].at = column; column >= d.width || d.plan[i].field.IsComputed() {
			d.plan[i].at = -1
		}
	}
	values := d.add(r.line, r.sound)
	for _, i := range l.echoes {
		if cell := r.cell(l.columns[i]); text.Trim(cell) != "" && !rows.IsRejected() && !spells(cell, d.plan[i].field, values[i]) {
			rows.Reject(i, cell, flawNotComputed)
			rows.Distrust()
		}
	}
}

var flawNotComputed = &field.Flaw{
	Problem: "is in the column of a computed field, and is not its value",
	Remedy:  "put quotes around a value that holds the separator, or declare the column",
}

// spells reports whether a cell is a value as the field would write or read it.
func spells(cell string, f *field.Field, v record.Value) bool {
	var buffer [64]byte
	if written, _ := f.AppendText(buffer[:0], v); string(written) == cell {
		return true
	}
	if f.Type.Kind >= record.Group {
		return false
	}
	read, flaw := f.Read(cell, false)
	return flaw == nil && (read.IsNull() || record.Equal(read, v))
}

func (r *kindReader) decoder(kind *kinds.Kind, rows *field.Rows) *decoder {
	if r.decoders[kind.Index] == nil {
		l := &r.format.of[kind.Index]
		own := &source{schema: l.schema, in: r.in, table: table{dialect: r.dialect, fields: l.Fields, columns: l.columns}}
		r.decoders[kind.Index] = own.newDecoder(rows)
	}
	return r.decoders[kind.Index]
}
