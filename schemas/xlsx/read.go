package xlsx

import (
	"fmt"
	"io"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/header"
	"github.com/chute/chute/schemas/internal/text"
)

// A chunk ends with the row that reaches either of these.
const (
	chunkValues = 1 << 13
	chunkText   = 256 << 10
)

type source struct {
	table
	book       *workbook
	rows       *rows
	records    *field.Rows
	byColumn   []cell  // the current row, with its empty cells
	recordRows []int32 // kept only to check merged cells
	sums       []sums  // by field; nil unless rows of totals are looked for
	err        error   // ends the file, after the records before it
}

func (s *schema) Open(r io.Reader, file runctx.File) (schemas.Source, error) {
	c, err := s.openContainer(r, file.Size)
	if err != nil {
		return nil, err
	}
	book, err := c.openWorkbook()
	if err != nil {
		return nil, err
	}
	chosen, err := book.chosenSheet()
	if err != nil {
		return nil, err
	}
	t, rows, err := book.findTable(chosen)
	if err != nil {
		return nil, err
	}
	opened := &source{table: t, book: book, rows: rows, records: t.fields.NewRows(file)}
	if s.Def.TotalRows == totalsSkip || s.Def.TotalRows == "" && s.Fields != nil {
		opened.sums = make([]sums, len(t.columns))
	}
	return opened, nil
}

func (s *source) Layout() record.Layout { return s.fields.Layout }

// Sealed is part of schemas.Sealed, as a sheet's checksum comes after its rows.
func (s *source) Sealed() {}

func (s *source) NewDecoder() schemas.Decoder { return schemas.TakeDecoded }

func (s *source) Next(chunk *schemas.Chunk) error {
	if s.err != nil {
		return s.err
	}
	batch, r := &chunk.Decoded, s.rows
	s.records.Start(batch)
	r.arena = &batch.Arena
	for size := 0; s.err == nil && (batch.Len() == 0 || len(batch.Values) < chunkValues && size < chunkText); size += r.size {
		if r.next() {
			s.add(batch)
		} else {
			s.err = s.end()
		}
	}
	if batch.Len() == 0 {
		return s.err
	}
	chunk.Data, chunk.Line, chunk.Last = chunk.Data[:0], batch.Origins[0].Line, s.err == io.EOF //nolint:errorlint // only end makes it
	return nil
}

func (s *source) end() error {
	if s.rows.err != nil {
		return s.rows.err
	}
	if err := s.checkMerges(); err != nil {
		return err
	}
	return io.EOF
}

func (s *source) add(batch *record.Batch) {
	r := s.rows
	s.byColumn = spread(s.byColumn, r.cells, s.width)
	// Empty cells cost a file nothing, but are work here.
	r.spend(s.width)
	isTotals := s.sums != nil && s.isTotals()
	if isTotals && s.book.Def.TotalRows == totalsSkip {
		return
	}
	values, faults := s.records.Add(r.number), len(batch.Faults)
	if isTotals {
		s.records.Refuse(flawTotals, nil)
		return
	}
	if s.titles.AreIn(func(column int) string { return s.byColumn[column].text }) {
		s.records.Refuse(header.FlawRepeated, nil)
		return
	}
	for i, column := range s.columns {
		if values[i] = (record.Value{}); column < 0 {
			continue
		}
		var shown string
		var flaw *field.Flaw
		if values[i], shown, flaw = s.book.fit(&s.byColumn[column], s.fields.Fields[i], r.arena); flaw != nil {
			s.records.Reject(i, shown, flaw)
		}
	}
	s.records.Finish()
	for _, fault := range batch.Faults[faults:] {
		if column, ok := s.columnOf(fault.Err.Field); ok {
			fault.Err.Problem += " (cell " + cellName(column, r.number) + ")"
		}
	}
	if s.book.doubtsMerges() {
		s.recordRows = append(s.recordRows, int32(r.number))
	}
	if s.sums != nil {
		s.addToSums(values)
	}
}

// spread puts the cells of the first columns in their places.
func spread(dst, cells []cell, width int) []cell {
	dst = slices.Grow(dst[:0], width)[:width]
	clear(dst)
	for _, c := range cells {
		if c.column < width {
			dst[c.column] = c
		}
	}
	return dst
}

// fit converts a cell to a field's type exactly. With a flaw comes the text to show.
func (b *workbook) fit(c *cell, f *field.Field, arena *record.Arena) (v record.Value, shown string, flaw *field.Flaw) {
	want := f.Type.Kind
	if c.kind == textCell && f.IsVerbatim() {
		return record.NewString(c.text), "", nil
	}
	if v, flaw = c.value(b.dates, arena); flaw != nil {
		if shown = c.shown(flaw); shown != "" && f.IsNull(shown) {
			v, flaw = f.Empty()
		}
		return v, shown, flaw
	}
	var buffer [64]byte
	fitted, have := v, v.Kind()
	switch {
	case want == record.Any && c.isBlank(), f.HasNulls() && f.IsNull(v.String()):
		fitted, flaw = f.Empty()
	case have.IsNumber() && want.IsNumber():
		fitted, flaw = f.FitNumber(v)
	case have.IsNumber() && (want != record.Any || b.keepsCodes && c.format.mask != ""):
		return numberAsText(v, c.format, f, arena)
	case want == record.Any, have == record.Bool && want == record.Bool:
	case have == record.String:
		// Nothing says which country the text is from, so 1.000 is in doubt where a thousand is likelier than three places.
		fitted, flaw = f.Read(v.Text(), want == record.Int || f.Def.Scale != nil && *f.Def.Scale < 3)
	case want == record.String:
		fitted = arena.Keep(v.Append(buffer[:0]))
	case have == want, have.IsDated() && want.IsDated():
		fitted, flaw = f.FitTime(v)
	default:
		flaw = &field.Flaw{
			Problem: fmt.Sprintf("is stored as a %s, and does not fit the type %s", have, want),
			Remedy:  "correct the cell or its format, or change the field's `type`",
		}
	}
	if flaw != nil {
		return record.Value{}, v.String(), flaw
	}
	return fitted, "", nil
}

var flawNotDate = &field.Flaw{
	Problem: "is stored as a number, not as a date or time",
	Remedy:  "have the cell formatted as one; if its digits spell one, set the field's `format`, such as \"%Y%m%d\"",
}

// numberAsText reads a number's digits, with the zeros that a code's format puts before them.
func numberAsText(v record.Value, format numberFormat, f *field.Field, arena *record.Arena) (record.Value, string, *field.Flaw) {
	var plain, padded [64]byte
	digits := arena.Keep(format.appendCode(padded[:0], text.Of(v.Append(plain[:0]))))
	want := f.Type.Kind
	if want == record.Any {
		return digits, "", nil
	}
	// Whether it counts days can't be told, so only a date that its digits spell is taken.
	spelt := want.IsDated() && len(digits.Text()) == len("20260314") && v.Kind() == record.Int
	timed := want.IsDated() || want == record.Time
	if timed && f.Def.Format == nil && !spelt {
		return record.Value{}, digits.Text(), flawNotDate
	}
	read, flaw := f.Read(digits.Text(), false)
	if flaw != nil && timed {
		flaw = flawNotDate
	}
	return read, digits.Text(), flaw
}
