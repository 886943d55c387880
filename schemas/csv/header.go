package csv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/record"
)

// candidate is a row that may be the header.
type candidate struct {
	reading
	match
	line int64
}

// titleRow is a line that was passed over.
type titleRow struct {
	text string
	line int64
}

func (h *head) byDeclaredTitles() (table, error) {
	header, above, err := h.search()
	if err == nil {
		err = h.judge(&header)
	}
	if err != nil {
		return table{}, err
	}
	extent, _ := header.extent()
	t := table{header.dialect, h.Fields, header.columns, max(extent, slices.Max(header.columns)+1), header.count}
	for _, title := range above {
		if h.isRecord(&t, title.text) {
			return table{}, &record.Error{
				Line: title.line, Problem: "a record comes before the header",
				Remedy: fmt.Sprintf("move it below; if it is only a title, set `header: %d` in the schema", header.line),
			}
		}
	}
	h.in.Skip(len(header.raw))
	return t, nil
}

// search stops at the first row that, by any separator, has most of the fields'
// titles or all that it must have. Failing that, it returns the nearest.
func (h *head) search() (nearest candidate, above []titleRow, err error) {
	wanted := 0
	for _, f := range h.Fields.Fields {
		if !f.IsComputed() {
			wanted++
		}
	}
	for more := true; more && err == nil && len(above) <= maxTitleRows; more, err = h.skipEmpty() {
		for _, separator := range h.candidates {
			r, err := h.read(0, separator)
			if err != nil {
				return nearest, nil, err
			}
			if m := h.titles.match(r.cells, len(h.Fields.Fields)); m.found > nearest.found || nearest.line == 0 {
				nearest = candidate{r, m, h.in.Line}
			}
			if nearest.found == wanted {
				break
			}
		}
		if h.headerLine > 0 || nearest.found > max(1, wanted/2) || nearest.found > 0 && h.absent(nearest.match) == nil {
			break
		}
		line, n, err := h.peekLine(0)
		if err != nil {
			return nearest, nil, err
		}
		above = append(above, titleRow{line, h.in.Line})
		h.in.Skip(n)
	}
	return nearest, above, err
}

// judge says why the row can't be the header, or is nil.
func (h *head) judge(c *candidate) error {
	switch absent := h.absent(c.match); {
	case c.fault >= runaway:
		return c.quoteError(c.line)
	case c.found < len(c.columns) && !h.in.Charset.Sound(c.raw):
		return h.unsound(c.line)
	case c.found == 0:
		return &record.Error{
			Line: c.line, Problem: "no header has the schema's columns, such as " + append(absent, h.Fields.Fields[0].Name)[0],
			Remedy: "check the schema's `separator`, `encoding` and titles; if the file has no header, set `header: false`",
		}
	case absent != nil:
		return &record.Error{
			Line: c.line, Problem: "the header lacks the column " + strings.Join(absent, ", "),
			Remedy: "give the field the file's title as its `header`, or make it `optional`" + c.spare(),
		}
	case c.twice >= 0:
		return h.errorf("remove or rename one", "the header has the column %s twice", h.Fields.Fields[c.twice].Name)
	}
	return h.usable(&c.reading)
}

func (h *head) absent(m match) (titles []string) {
	for i, f := range h.Fields.Fields {
		if m.columns[i] < 0 && !f.IsComputed() && !f.Def.Optional {
			titles = append(titles, titleOf(f.Name, f.Def))
		}
	}
	return titles
}

// spare lists the titles that no field took, if the row is surely the header and so holds no secret.
func (c *candidate) spare() string {
	const listed = 10
	var titles []string
	for column, cell := range c.cells {
		if cell != "" && len(titles) < listed && !slices.Contains(c.columns, column) {
			titles = append(titles, record.Show(cell, false))
		}
	}
	if titles == nil || c.found < 2 {
		return ""
	}
	return " (the file also has: " + strings.Join(titles, ", ") + ")"
}

// isRecord reports whether a line has the table's shape and values of its
// types, so that passing over it could lose data.
func (h *head) isRecord(t *table, line string) bool {
	const fewest = 3 // a label and its value are no evidence
	r, typed := row{most: t.width}, false
	t.scan(line, &r, &h.arena)
	if _, filled := r.extent(); filled < fewest || r.count < t.width || r.beyond {
		return false
	}
	for i, column := range t.columns {
		if column >= 0 {
			v, flaw := t.fields.Fields[i].Read(r.cells[column], false)
			if typed = typed || v.Kind() > record.String; flaw != nil {
				return false
			}
		}
	}
	return typed
}
