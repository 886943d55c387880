// Package header finds the columns of a table, in a CSV file or on a sheet.
package header

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
)

// What Line returns where the schema names no line.
const (
	Anywhere = 0
	None     = -1
)

// MaxTitleRows is how many rows with values may come above a header that is searched for.
const MaxTitleRows = 100

// Line checks the `header` keys of a schema and its fields, and returns the header's line.
func Line(def *schemas.Definition) (line int64, err error) {
	const lastLine = 1_000_000
	switch strings.ToLower(def.Header) {
	case "", "true":
		line = Anywhere
	case "false":
		line = None
	default:
		if line, err = strconv.ParseInt(def.Header, 10, 64); err != nil || line < 1 || line > lastLine {
			err = definition.At(errors.New("must be false, or the number of the header's line from 1"), "header")
		}
	}
	for _, entry := range def.Fields {
		if entry.Value.Header != nil && (line == None || len(entry.Value.Header) == 0) {
			err = errors.Join(err, definition.At(errors.New("needs a title, and a schema without `header: false`"), "fields", entry.Name, "header"))
		}
	}
	return line, err
}

// Finder knows a header by the titles of declared fields.
type Finder struct {
	Wanted int // fields that a column can fill

	fields []*field.Field
	titles titleIndex
}

// NewFinder returns the Finder of the given fields.
func NewFinder(fields *field.Set) *Finder {
	finder := &Finder{fields: fields.Fields, titles: indexTitles(fields)}
	for _, f := range fields.Fields {
		if !f.IsComputed() {
			finder.Wanted++
		}
	}
	return finder
}

// Match tries a row as the header.
func (f *Finder) Match(cells []string) Match { return f.titles.match(cells, len(f.fields)) }

// Settles reports whether a row ends the search: it has most of the titles, or all that it must have.
func (f *Finder) Settles(m Match) bool {
	return m.Found > max(1, f.Wanted/2) || m.Found > 0 && f.absent(m) == nil
}

// Judge says why a row can't be the header, or is nil. suspects are the keys to check if it is nothing like one.
func (f *Finder) Judge(m Match, cells []string, line int64, suspects string) error {
	switch absent := f.absent(m); {
	case m.Found == 0:
		return &record.Error{
			Line: line, Problem: "no header has the schema's columns, such as " + append(absent, f.fields[0].Name)[0],
			Remedy: "check the schema's " + suspects + " and titles; if the file has no header, set `header: false`",
		}
	case absent != nil:
		return &record.Error{
			Line: line, Problem: "the header lacks the column " + strings.Join(absent, ", "),
			Remedy: "give the field the file's title as its `header`, or make it `optional`" + m.spare(cells),
		}
	case m.twice >= 0:
		return &record.Error{Line: line, Problem: record.Safe("the header has the column " + f.fields[m.twice].Name + " twice"), Remedy: "remove or rename one"}
	}
	return nil
}

func (f *Finder) absent(m Match) (titles []string) {
	for i, wanted := range f.fields {
		if m.Columns[i] < 0 && !wanted.IsComputed() && !wanted.Def.Optional {
			titles = append(titles, TitleOf(wanted.Name, wanted.Def))
		}
	}
	return titles
}

// spare lists the titles that no field took, if the row is surely the header and so holds no secret.
func (m Match) spare(cells []string) string {
	const listed = 10
	var titles []string
	for column, cell := range cells {
		if cell != "" && len(titles) < listed && !slices.Contains(m.Columns, column) {
			titles = append(titles, record.Show(cell, false))
		}
	}
	if titles == nil || m.Found < 2 {
		return ""
	}
	return " (the file also has: " + strings.Join(titles, ", ") + ")"
}

// RecordAbove is the error for a row that has a record's values, but comes before the header.
func RecordAbove(line, header int64) error {
	return &record.Error{
		Line: line, Problem: "a record comes before the header",
		Remedy: fmt.Sprintf("move it below; if it is only a title, set `header: %d` in the schema", header),
	}
}

// Places gives fields their columns by order, in a table without a header.
type Places struct {
	declared    definition.Ordered[schemas.Field]
	least, most int // columns, leaving out those of computed fields
}

// PlacesOf returns the Places of a schema's fields.
func PlacesOf(def *schemas.Definition) Places {
	p := Places{declared: def.Fields}
	for _, entry := range p.declared {
		if entry.Value.Value != "" {
			continue
		}
		if p.most++; !entry.Value.Optional {
			p.least = p.most
		}
	}
	return p
}

// Fits reports whether a row of so many cells is expected.
func (p Places) Fits(cells int) bool {
	return cells >= p.least && cells <= p.most || cells == len(p.declared)
}

// Columns places each field, at -1 if nowhere, in rows of so many cells. Computed ones
// take up columns only if there is room for them all, as in a file written by this schema.
func (p Places) Columns(cells int) (columns []int, width int) {
	for _, entry := range p.declared {
		column := -1
		switch computed := entry.Value.Value != ""; {
		case computed && cells == len(p.declared):
			width++
		case !computed && width < max(p.least, cells):
			column, width = width, width+1
		}
		if !entry.Value.Skip {
			columns = append(columns, column)
		}
	}
	return columns, width
}

// TitledTwice is the error for a header that is to give the fields their names. what is a line or a row.
func TitledTwice(line int64, what, title string) error {
	return &record.Error{
		Line: line, Problem: `two columns are titled "` + record.Show(title, false) + `"`,
		Remedy: fmt.Sprintf("rename one; if this %s is no header, give the schema a `header`: the right %[1]s's number, or false", what),
	}
}
