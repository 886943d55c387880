package xlsx

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/chute/chute/record"
)

type sheet struct {
	name, part string
	hidden     bool
	hasCells   bool // it is no chart or the like
}

func (s sheet) String() string { return `"` + record.Show(s.name, false) + `"` }

// sheetNamed finds a sheet by its name, or else by its number from 1.
func (b *workbook) sheetNamed(name string) (sheet, error) {
	found := -1
	if number, err := strconv.Atoi(name); err == nil && number <= len(b.sheets) {
		found = number - 1
	}
	for i, s := range b.sheets {
		if s.name == name {
			found = i
			break
		}
		if strings.EqualFold(strings.TrimSpace(s.name), strings.TrimSpace(name)) {
			found = i
		}
	}
	switch {
	case found < 0:
		return sheet{}, &record.Error{Problem: "the workbook has no sheet " + sheet{name: name}.String(), Remedy: b.chooseSheet()}
	case !b.sheets[found].hasCells:
		return sheet{}, &record.Error{Problem: "the sheet " + b.sheets[found].String() + " is a chart or the like, with no cells", Remedy: b.chooseSheet()}
	}
	return b.sheets[found], nil
}

func (b *workbook) chooseSheet() string {
	const listed = 20
	var names []string
	for _, s := range b.sheets[:min(listed, len(b.sheets))] {
		names = append(names, s.String())
	}
	return "set the schema's `sheet` to one of: " + strings.Join(names, ", ")
}

// chosenSheet is the one that the schema names, or else the first that is visible and has a value.
func (b *workbook) chosenSheet() (sheet, error) {
	if b.Def.Sheet != "" || len(b.sheets) == 1 && !b.sheets[0].hidden {
		return b.sheetNamed(cmp.Or(b.Def.Sheet, b.sheets[0].name))
	}
	empty := map[string]bool{}
	for _, hidden := range []bool{false, true} {
		for _, s := range b.sheets {
			if !s.hasCells || s.hidden != hidden || empty[s.part] {
				continue
			}
			rows := b.newRows(s)
			switch empty[s.part] = !rows.next(); {
			case rows.err != nil:
				return s, rows.err
			case !empty[s.part] && hidden:
				return s, &record.Error{Problem: "only hidden sheets have values", Remedy: b.chooseSheet()}
			case !empty[s.part]:
				rows.close()
				return s, nil
			}
		}
	}
	return b.sheetNamed(b.sheets[0].name)
}
