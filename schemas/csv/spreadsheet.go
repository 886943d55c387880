package csv

import (
	"regexp"
	"strings"

	"github.com/chute/chute/schemas/internal/field"
)

// A spreadsheet takes a cell that begins with one of these for a formula, quoted or not.
const formulaStarts = "=+-@"

var (
	// formulaText matches what a spreadsheet would compute or run, but not
	// everyday text such as -, @home or +1 (555) 010-0000.
	formulaText = regexp.MustCompile(`^\s*(=.*[\pL\pN]|[=+\-@].*(\pL[\pN.]*\(|\|.*!))`)
	plainNumber = regexp.MustCompile(`^[+-][0-9.,]+$`)

	flawFormula = &field.Flaw{
		Problem: "would be run as a formula by a spreadsheet",
		Remedy:  "set `spreadsheet` in the target schema: true writes it as text behind an apostrophe, false writes it as it is",
	}
)

// mayBeFormula is the quick test that spares most text the others.
func mayBeFormula(cell string) bool {
	if cell == "" || cell[0] > '@' || cell[0] >= '0' && cell[0] <= '9' {
		return false
	}
	cell = strings.TrimLeft(cell, "' \t\r\n")
	return cell != "" && strings.IndexByte(formulaStarts, cell[0]) >= 0
}

func isFormula(cell string) bool {
	return mayBeFormula(cell) && strings.ContainsAny(cell, "=(|") && formulaText.MatchString(strings.ReplaceAll(cell, "\n", " "))
}

// needsGuard reports whether text is written behind an apostrophe for a
// spreadsheet. What looks guarded already is too, so that unguard is exact.
func needsGuard(cell string) bool {
	return mayBeFormula(cell) && !plainNumber.MatchString(strings.TrimLeft(cell, "'"))
}

func unguard(cell string) string {
	if strings.HasPrefix(cell, "'") && needsGuard(cell) {
		return cell[1:]
	}
	return cell
}
