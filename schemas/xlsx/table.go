package xlsx

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/header"
)

// table is where a sheet's records are.
type table struct {
	fields  *field.Set
	columns []int // by field; -1 where it has none
	width   int   // of the columns that are read
	titles  header.Titles
	byName  map[string]int
}

func newTable(fields *field.Set, columns []int) table {
	t := table{fields: fields, columns: columns}
	for _, column := range columns {
		t.width = max(t.width, column+1)
	}
	return t
}

// columnOf finds the column of the field that an error names.
func (t *table) columnOf(name string) (column int, ok bool) {
	if t.byName == nil {
		t.byName = map[string]int{}
		for i, f := range t.fields.Fields {
			t.byName[record.Safe(f.Name)] = t.columns[i]
		}
	}
	column, ok = t.byName[name]
	return column, ok && column >= 0
}

// finder looks through a sheet for its table. It reads the sheet again as often as it must, so that it keeps no rows.
type finder struct {
	*workbook
	sheet  sheet
	merges []span // those to repeat
}

// findTable also returns the rows, which have passed the header.
func (b *workbook) findTable(s sheet) (t table, r *rows, err error) {
	f := &finder{workbook: b, sheet: s}
	if b.Def.Merged == mergedRepeat {
		if f.merges, err = b.mergesOf(s); err != nil {
			return t, nil, err
		}
	}
	switch {
	case b.Fields == nil:
		return f.byOwnTitles()
	case b.headerRow == header.None:
		columns, _ := header.PlacesOf(b.Def).Columns(len(b.Def.Fields))
		return newTable(b.Fields, columns), f.fromTop(), nil
	}
	return f.byDeclaredTitles()
}

func (f *finder) fromTop() *rows {
	r := f.newRows(f.sheet)
	if f.Def.Merged == mergedRepeat {
		r.repeated = &repeater{ahead: f.merges}
	}
	return r
}

// at reads up to the header's row. It is false, with no error, if the sheet has no values at all.
func (f *finder) at(number int64) (r *rows, found bool, err error) {
	for r = f.fromTop(); r.number < number && r.next(); {
		found = true
	}
	if r.err == nil && found && (r.ended || r.number != number) {
		return r, false, &record.Error{Line: number, Problem: "the header's row has no titles", Remedy: "correct the schema's `header`, or remove it"}
	}
	return r, found, r.err
}

// titles is the text of the current row, by column. It borrows nothing.
func (r *rows) titles() []string {
	titles := make([]string, r.cells[len(r.cells)-1].column+1)
	for _, c := range r.cells {
		v, flaw := c.value(r.book.dates, r.arena)
		if titles[c.column] = v.String(); flaw != nil {
			titles[c.column] = strings.Clone(c.shown(flaw))
		}
	}
	return titles
}

// candidate is a row that may be the header.
type candidate struct {
	header.Match
	titles []string
	row    int64
}

func (f *finder) byDeclaredTitles() (table, *rows, error) {
	r, nearest, above, err := f.search()
	switch {
	case err != nil:
		return table{}, nil, err
	case nearest.row == 0:
		return newTable(f.Fields, nil), r, nil
	}
	if err := f.titles.Judge(nearest.Match, nearest.titles, nearest.row, "`sheet`"); err != nil {
		if fault := record.AsError(err); len(f.sheets) > 1 {
			fault.Remedy += "; this is the sheet " + f.sheet.String() + ", so to read another " + f.chooseSheet()
		}
		return table{}, nil, err
	}
	t := newTable(f.Fields, nearest.Columns)
	if t.titles = nearest.Titles(nearest.titles); above == 0 {
		return t, r, nil
	}
	r.close()
	for r = f.fromTop(); r.next() && r.number < nearest.row; {
		if f.isRecord(t, r) {
			return t, nil, header.RecordAbove(r.number, nearest.row)
		}
	}
	return t, r, r.err
}

// search stops at the first row that has most of the fields' titles or all that
// it must have. Failing that, it returns the nearest.
func (f *finder) search() (r *rows, nearest candidate, above int, err error) {
	consider := func() {
		titles := f.withNumbers(r.titles())
		if m := f.titles.Match(titles); m.Found > nearest.Found || nearest.row == 0 {
			nearest = candidate{m, titles, r.number}
		}
	}
	if f.headerRow > 0 {
		var found bool
		if r, found, err = f.at(f.headerRow); found && err == nil {
			consider()
		}
		return r, nearest, 0, err
	}
	for r = f.fromTop(); above <= header.MaxTitleRows && r.next(); above++ {
		if consider(); f.titles.Settles(nearest.Match) {
			break
		}
	}
	return r, nearest, above, r.err
}

// withNumbers lets `field_8: {header: "8"}`, as a drafted schema has it, find the eighth column if that has no title.
// Any other field titled with a number, such as a month's, must find that title.
func (f *finder) withNumbers(titles []string) []string {
	for _, wanted := range f.Fields.Fields {
		title := header.TitleOf(wanted.Name, wanted.Def)
		number, err := strconv.Atoi(title)
		if err != nil || wanted.Name != "field_"+title || number < 1 || number > maxColumns || slices.Contains(titles, title) {
			continue
		}
		if titles = append(titles, make([]string, max(0, number-len(titles)))...); strings.TrimSpace(titles[number-1]) == "" {
			titles[number-1] = title
		}
	}
	return titles
}

// isRecord reports whether a row has values of the table's types, so that passing over it could lose data.
func (f *finder) isRecord(t table, r *rows) bool {
	const fewest = 3 // a label and its value are no evidence
	cells, filled, typed := spread(nil, r.cells, t.width), 0, false
	for i, column := range t.columns {
		if column < 0 {
			continue
		}
		v, _, flaw := f.fit(&cells[column], t.fields.Fields[i], r.arena)
		if typed = typed || v.Kind() > record.String; flaw != nil {
			return false
		}
		if !cells[column].isBlank() {
			filled++
		}
	}
	return typed && filled >= fewest
}
