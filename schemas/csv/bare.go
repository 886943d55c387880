package csv

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/header"
	"github.com/chute/chute/schemas/internal/text"
)

// stringTable makes a string field of each column. One with no title is named by its number.
func (h *head) stringTable(r *reading, titles []string) table {
	t, layout := table{dialect: r.dialect, width: len(titles), count: r.count}, make(record.Layout, len(titles))
	cell := record.Type{Kind: record.String}
	if h.Def.DecimalMark != "" {
		cell.Mark = h.Def.DecimalMark[0]
	}
	for i, name := range titles {
		if name = strings.Clone(strings.TrimSpace(name)); name == "" {
			name = strconv.Itoa(i + 1)
		}
		layout[i], t.columns = record.Field{Name: name, Type: cell}, append(t.columns, i)
	}
	t.fields = field.Mirror(h.Def, layout)
	return t
}

func (h *head) byOwnTitles() (table, error) {
	titles, err := h.guessHeader()
	if err == nil {
		err = h.usable(&titles)
	}
	if err != nil {
		return table{}, err
	}
	extent, _ := titles.extent()
	t, seen := h.stringTable(&titles, titles.cells[:max(extent, 1)]), map[string]bool{}
	if !h.in.Charset.Sound(titles.raw) {
		return t, h.in.Charset.Unsound(h.in.Line, "the titles")
	}
	for _, f := range t.fields.Layout {
		if seen[f.Name] {
			return t, header.TitledTwice(h.in.Line, "line", f.Name)
		}
		seen[f.Name] = true
	}
	h.in.Skip(len(titles.raw))
	return t, nil
}

// guessHeader finds a header that no declared field reveals. It is the first
// row, unless that and those after it are plainly titles above a wider table.
func (h *head) guessHeader() (reading, error) {
	first, err := h.widest(0, nil)
	if h.headerLine > 0 {
		return first, err
	}
	r, offset, widestTitle, setApart := first, 0, 0, false
	for rows := 0; err == nil && r.raw != "" && rows < maxTitleRows && r.mayBeTitle(); rows++ {
		_, filled := r.extent()
		offset, widestTitle, setApart = offset+len(r.raw), max(widestTitle, filled), r.isPadded()
		r, err = h.widest(offset, nil)
	}
	_, filled := r.extent()
	if err != nil || offset == 0 || filled <= widestTitle || r.fault != soundQuotes || slices.ContainsFunc(r.cells, isNumeric) {
		return first, err
	}
	// It may yet be a value with separators in it, in a table of one column.
	next, err := h.readAs(offset+len(r.raw), r.dialect)
	switch fits := next.count >= r.count; {
	case err != nil:
		return first, err
	case setApart && (fits || filled > 2), fits && filled > 2 && slices.ContainsFunc(next.cells, isNumeric):
		h.in.Skip(offset)
		return r, nil
	case fits && filled > 2:
		return first, h.errorf("give the schema a `header` with the right line's number, or `fields`", "this line may be the header, or a title above it")
	}
	return first, nil
}

// mayBeTitle reports whether a row has one value at most, or a label and its value.
func (r *row) mayBeTitle() bool {
	extent, filled := r.extent()
	return r.fault == soundQuotes && (filled < 2 ||
		filled == 2 && (r.isPadded() || strings.HasSuffix(text.Trim(r.cells[0]), ":") || isNumeric(r.cells[extent-1])))
}

// isPadded reports whether a row is empty, or ends in as many empty cells as it has values.
func (r *row) isPadded() bool {
	extent, filled := r.extent()
	return r.count >= extent+filled
}

func isNumeric(cell string) bool {
	return strings.ContainsAny(cell, "0123456789") && strings.Trim(cell, "0123456789+-.,:/() ") == ""
}
