package xlsx

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/header"
)

// byOwnTitles makes a field of each column that has a title or a value. One with no title is named by its number.
func (f *finder) byOwnTitles() (t table, r *rows, err error) {
	number := max(f.headerRow, 0)
	if f.headerRow == header.Anywhere {
		if number, err = f.guessHeader(); err != nil {
			return t, nil, err
		}
	}
	r, found, err := f.at(number)
	if err != nil {
		return t, nil, err
	}
	var titles []string
	if found {
		titles = r.titles()
	}
	kinds, err := f.survey(r, len(titles))
	if err != nil {
		return t, nil, err
	}
	var layout record.Layout
	var columns []int
	seen := map[string]bool{}
	for column, kind := range kinds {
		var name string
		if column < len(titles) {
			name = strings.TrimSpace(titles[column])
		}
		switch {
		case name == "" && kind == record.Null && found:
			continue
		case name == "":
			name = strconv.Itoa(column + 1)
		}
		if seen[name] {
			return t, nil, header.TitledTwice(number, "row", name)
		}
		if seen[name] = true; kind == record.Null {
			kind = record.Any
		}
		layout, columns = append(layout, record.Field{Name: name, Type: record.Type{Kind: kind}}), append(columns, column)
	}
	r, _, err = f.at(number)
	return newTable(field.Mirror(f.Def, layout), columns), r, err
}

// survey reads the rest of the sheet, and returns the type of each column:
// Null if it is empty. A sample would not do, as any later cell may differ.
func (f *finder) survey(r *rows, width int) ([]record.Kind, error) {
	kinds := make([]record.Kind, width)
	untyped := field.Mirror(f.Def, record.Layout{{Type: record.Type{Kind: record.Any}}}).Fields[0]
	for r.next() {
		for i := range r.cells {
			c := &r.cells[i]
			if c.isBlank() {
				continue
			}
			for len(kinds) <= c.column {
				kinds = append(kinds, record.Null)
			}
			switch v, _, flaw := f.fit(c, untyped, r.arena); {
			case flaw == nil:
				kinds[c.column] = common(kinds[c.column], v.Kind())
			case kinds[c.column] == record.Null:
				kinds[c.column] = onlyFlaws
			}
		}
	}
	for column, kind := range kinds {
		if kind == onlyFlaws {
			kinds[column] = record.Any
		}
	}
	return kinds, r.err
}

// onlyFlaws stands for a column's type while all its cells have been errors, which must be reported but show no type.
const onlyFlaws = record.Any + 1

// common is the type that holds values of two types without changing them.
func common(seen, next record.Kind) record.Kind {
	switch {
	case seen == next, next == record.Null:
		return seen
	case seen == record.Null, seen == onlyFlaws:
		return next
	case seen.IsNumber() && next.IsNumber():
		return record.Decimal
	case seen.IsDated() && next.IsDated():
		return record.Timestamp
	}
	return record.Any
}

// shape is what guessHeader needs to know of a row.
type shape struct {
	row        int64
	filled     int
	allText    bool
	mayBeTitle bool // it has one value, or a label and its value
}

func (r *rows) shape() shape {
	s := shape{row: r.number, filled: r.filled(), allText: !slices.ContainsFunc(r.cells, func(c cell) bool { return c.kind != textCell })}
	label := r.cells[0]
	s.mayBeTitle = s.filled == 1 || s.filled == 2 && label.kind == textCell && (!s.allText || strings.HasSuffix(strings.TrimSpace(label.text), ":"))
	return s
}

// guessHeader finds a header that no declared field reveals. It is the first
// row, unless that and those after it are plainly titles above a wider table.
func (f *finder) guessHeader() (int64, error) {
	const mostTitles = 12
	r := f.fromTop()
	defer r.close()
	var shapes []shape
	for len(shapes) < mostTitles+2 && r.next() {
		shapes = append(shapes, r.shape())
	}
	if len(shapes) == 0 {
		return 1, r.err
	}
	at := slices.IndexFunc(shapes, func(s shape) bool { return !s.mayBeTitle })
	if at < 0 || at > mostTitles {
		return shapes[0].row, r.err
	}
	if rest := shapes[at:]; len(rest) > 2 && rest[0].allText && rest[1].allText && !rest[2].allText && rest[1].filled > rest[0].filled {
		return 0, &record.Error{
			Line: rest[0].row, Problem: "this row may be the header, or name groups of columns above it",
			Remedy: "give the schema a `header` with the right row's number, or `fields`",
		}
	}
	if at == 0 {
		return shapes[0].row, r.err
	}
	widest := slices.MaxFunc(shapes[:at], func(a, b shape) int { return a.filled - b.filled }).filled
	candidate := shapes[at]
	setApart := candidate.row > shapes[at-1].row+1
	headsTable := at+1 < len(shapes) && shapes[at+1].filled > widest && (candidate.filled > 2 || !shapes[at+1].allText)
	if candidate.allText && candidate.filled > widest && (setApart || headsTable) {
		return candidate.row, r.err
	}
	return shapes[0].row, r.err
}
