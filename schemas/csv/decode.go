package csv

import (
	"fmt"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/header"
	"github.com/chute/chute/schemas/internal/text"
)

type source struct {
	schema *schema
	table
	in    *text.Input
	split splitter
	file  runctx.File
}

func (s *source) Layout() record.Layout { return s.schema.withDoubt(s.fields.Layout, s.separator) }

// withDoubt marks the text of a file whose separator suggests a decimal comma,
// so that whoever makes a number of it later refuses 1.234 as this file would.
func (s *schema) withDoubt(layout record.Layout, separator string) record.Layout {
	if separator != ";" || s.Def.DecimalMark != "" {
		return layout
	}
	layout = slices.Clone(layout)
	for i := range layout {
		switch t := &layout[i].Type; {
		case t.Kind == record.String:
			t.Mark = record.MarkInDoubt
		case t.Kind == record.List && t.Item.Kind == record.String:
			t.Item = &record.Type{Kind: record.String, Sensitive: t.Item.Sensitive, Mark: record.MarkInDoubt}
		case t.Kind == record.List && t.Item.Kind == record.Group:
			t.Item = new(*t.Item)
			t.Item.Fields = s.withDoubt(t.Item.Fields, separator)
		default:
			t.Fields = s.withDoubt(t.Fields, separator)
		}
	}
	return layout
}

func (s *source) Next(chunk *schemas.Chunk) error {
	return s.in.Next(chunk, &s.split, len(s.fields.Fields))
}

func (s *source) NewDecoder() schemas.Decoder { return s.newDecoder(s.fields.NewRows(s.file)).decode }

func (s *source) newDecoder(rows *field.Rows) *decoder {
	d := &decoder{
		source: s, rows: rows, pointGroups: s.separator == ";",
		row: row{most: s.width, cells: make([]string, 0, s.width)}, plan: make([]column, len(s.columns)),
	}
	for i, at := range s.columns {
		f := s.fields.Fields[i]
		d.plan[i] = column{f, at, f.IsVerbatim(), f.TakesAsItIs(record.String, 0)}
	}
	return d
}

type decoder struct {
	*source
	rows        *field.Rows
	row         row
	plan        []column
	pointGroups bool
}

type column struct {
	field    *field.Field
	at       int
	verbatim bool
	asItIs   bool // unless it is empty
}

func (d *decoder) decode(chunk *schemas.Chunk, batch *record.Batch) error {
	d.rows.Start(batch)
	data, r := text.Of(chunk.Data), &d.row
	sound := d.in.Charset.Sound(data)
	for line := chunk.Line; data != ""; line += r.lines + 1 {
		n := d.scan(data, r, &batch.Arena)
		if err := d.schema.fatal(r, n, line); err != nil {
			return err
		}
		if data = data[n:]; !r.isEmpty() {
			d.add(line, sound)
		}
	}
	return nil
}

// fatal says why nothing after a row of n bytes can be trusted, or is nil.
func (s *schema) fatal(r *row, n int, line int64) *record.Error {
	if r.fault < runaway && n > s.MaxRecord+len("\r\n") {
		return text.TooLong(line, s.MaxRecord)
	}
	return r.quoteError(line)
}

func (d *decoder) add(line int64, sound bool) []record.Value {
	r, values := &d.row, d.rows.Add(line)
	for len(r.cells) < d.width {
		r.cells = append(r.cells, "")
	}
	cells := r.cells
	if d.titles.AreIn(func(column int) string { return cells[column] }) {
		d.rows.Refuse(header.FlawRepeated, nil)
		return values
	}
	if d.schema.forSpreadsheet() {
		for i, cell := range cells {
			cells[i] = unguard(cell)
		}
	}
	d.read(values, sound)
	if r.count == d.count && !r.beyond && r.fault == soundQuotes {
		d.rows.Finish()
	} else if flaw := d.misshapen(); flaw != nil {
		d.rows.Refuse(flaw, func(i int) bool {
			return d.columns[i] == 0 && r.count > 1 && (r.fault == soundQuotes || r.faultCell > 0)
		})
	} else {
		d.rows.Finish()
		d.rows.Distrust()
	}
	return values
}

// read makes values of the row's cells.
func (d *decoder) read(values []record.Value, sound bool) {
	cells, plan := d.row.cells, d.plan[:len(values)]
	for i := range plan {
		c := &plan[i]
		if c.at < 0 {
			values[i] = record.Value{}
			continue
		}
		cell := cells[c.at]
		if sound && (c.verbatim || c.asItIs && text.BeginsVisibly(cell)) {
			values[i] = record.NewString(cell)
			continue
		}
		var flaw *field.Flaw
		if values[i], flaw = c.field.Read(cell, d.pointGroups); !sound && !d.in.Charset.Sound(cell) {
			flaw = field.Unsound(d.in.Charset)
		}
		if flaw != nil {
			d.rows.Reject(i, cell, flaw)
		}
	}
}

// misshapen says why the row's cells can't be matched to the columns, or is nil.
func (d *decoder) misshapen() *field.Flaw {
	r := &d.row
	problem := func() string {
		return fmt.Sprintf("the row has %d values separated by %q instead of %d", r.count, d.separator, d.width)
	}
	switch {
	case r.fault != soundQuotes:
		return &field.Flaw{Problem: fmt.Sprintf("text follows the closing quote in column %d", r.faultCell+1), Remedy: "double each quote inside the value; if the file quotes nothing, set `quote: none` in the schema"}
	case r.beyond && d.schema.headerLine == headerNone && d.schema.Fields != nil:
		return &field.Flaw{Problem: problem(), Remedy: "put quotes around a value that holds the separator, or declare each column, with `skip: true` if it is not wanted"}
	case r.beyond:
		return &field.Flaw{Problem: problem(), Remedy: "put quotes around a value that holds the separator, or check the schema's `separator` and `header`"}
	case r.count >= d.width:
		return nil
	case !r.ended:
		return &field.Flaw{Problem: problem() + ", and the file ends there", Remedy: text.SendAgain}
	case !d.schema.Def.ShortRows:
		return &field.Flaw{Problem: problem(), Remedy: "correct or remove it; if rows leave out their empty last values, set `short_rows: true` in the schema"}
	}
	return nil
}
