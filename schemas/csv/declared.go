package csv

import (
	"slices"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/header"
)

// candidate is a row that may be the header.
type candidate struct {
	reading
	header.Match
	line int64
}

// titleRow is a line that was passed over.
type titleRow struct {
	text string
	line int64
}

func (h *head) byDeclaredTitles() (table, error) {
	found, above, err := h.search()
	if err == nil {
		err = h.judge(&found)
	}
	if err != nil {
		return table{}, err
	}
	extent, _ := found.extent()
	t := table{found.dialect, h.Fields, found.Columns, max(extent, slices.Max(found.Columns)+1), found.count, found.Titles(found.cells)}
	for _, title := range above {
		if h.isRecord(&t, title.text) {
			return table{}, header.RecordAbove(title.line, found.line)
		}
	}
	h.in.Skip(len(found.raw))
	return t, nil
}

// search stops at the first row that, by any separator, has most of the fields'
// titles or all that it must have. Failing that, it returns the nearest.
func (h *head) search() (nearest candidate, above []titleRow, err error) {
	for more := true; more && err == nil && len(above) <= maxTitleRows; more, err = h.skipEmpty() {
		for _, separator := range h.candidates {
			r, err := h.read(0, separator)
			if err != nil {
				return nearest, nil, err
			}
			if m := h.titles.Match(r.cells); m.Found > nearest.Found || nearest.line == 0 {
				nearest = candidate{r, m, h.in.Line}
			}
			if nearest.Found == h.titles.Wanted {
				break
			}
		}
		if h.headerLine > 0 || h.titles.Settles(nearest.Match) {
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
	switch {
	case c.fault >= runaway:
		return c.quoteError(c.line)
	case c.Found < len(c.Columns) && !h.in.Charset.Sound(c.raw):
		return h.in.Charset.Unsound(c.line, "the header")
	}
	if err := h.titles.Judge(c.Match, c.cells, c.line, "`separator`, `encoding`"); err != nil {
		return err
	}
	return h.usable(&c.reading)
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
