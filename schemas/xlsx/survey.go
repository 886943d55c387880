package xlsx

import (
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
			return t, nil, &record.Error{
				Line: number, Problem: `two columns are titled "` + record.Show(name, false) + `"`,
				Remedy: "rename one; if this row is no header, give the schema a `header`: the right row's number, or false",
			}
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
	case isDated(seen) && isDated(next):
		return record.Timestamp
	}
	return record.Any
}
