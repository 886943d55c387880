package xlsx

import (
	"regexp"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
)

// What the key total_rows says of a row that adds up those above it.
const (
	totalsSkip = "skip"
	totalsRead = "read"
)

var flawTotals = &field.Flaw{
	Problem: "the row adds up those above it, so it seems to be no record",
	Remedy:  "set `total_rows` in the schema: skip passes over such rows, and read takes them as records",
}

var (
	sumOfRange = regexp.MustCompile(`^(?:SUM\(|SUBTOTAL\(\d+, ?)\$?([A-Z]+)\$?\d+:\$?([A-Z]+)\$?\d+\)$`)
	sumOfTable = regexp.MustCompile(`^SUBTOTAL\(\d+, ?[^\[]*\[[^@#\[]+\]\)$`)
	totalLabel = regexp.MustCompile(`(?i)^\s*(?:(?:grand|sub)[ -]?)?(?:totals?|totaal|totale|sum|summe|gesamt|gesamtsumme|somme|suma)\b`)
)

// sumsOwnColumn reports whether a formula adds up a stretch of the column that it is in.
func sumsOwnColumn(formula string, column int) bool {
	if !strings.HasPrefix(formula, "SU") {
		return false
	}
	if found := sumOfRange.FindStringSubmatch(formula); found != nil {
		return found[1] == found[2] && found[1] == columnName(column)
	}
	return sumOfTable.MatchString(formula)
}

// sums is a field's numbers added up: all of them, and those since the last row of totals.
type sums struct{ all, recent record.Value }

func (s *source) addToSums(values []record.Value) {
	add := func(sum *record.Value, v record.Value) {
		if sum.IsNull() {
			*sum = v
		} else if next, err := record.Add(*sum, v); err == nil {
			*sum = next
		}
	}
	for i, v := range values {
		if v.Kind().IsNumber() {
			add(&s.sums[i].all, v)
			add(&s.sums[i].recent, v)
		}
	}
}

// isTotals knows a row of totals by a formula, or by a label like Total beside the right sum.
func (s *source) isTotals() bool {
	var label string
	labels, found := 0, false
	for i, column := range s.columns {
		found = found || column >= 0 && s.byColumn[column].isSum && !s.sums[i].all.IsNull()
	}
	for i := range s.rows.cells {
		if c := &s.rows.cells[i]; c.kind == textCell && !c.isBlank() {
			label, labels = c.text, labels+1
		}
	}
	if found = found || labels == 1 && totalLabel.MatchString(label) && s.holdsSum(); found {
		for i := range s.sums {
			s.sums[i].recent = record.Value{}
		}
	}
	return found
}

func (s *source) holdsSum() bool {
	const noise = 6 // the places beyond which a sum of binary fractions may differ
	for i, column := range s.columns {
		if column < 0 || s.byColumn[column].kind != numberCell {
			continue
		}
		v, flaw := readNumber(s.byColumn[column].text)
		if flaw != nil || v.Sign() == 0 {
			continue
		}
		v, _ = record.Round(v, noise, record.HalfAway)
		for _, sum := range []record.Value{s.sums[i].all, s.sums[i].recent} {
			if rounded, err := record.Round(sum, noise, record.HalfAway); !sum.IsNull() && err == nil && record.Equal(v, rounded) {
				return true
			}
		}
	}
	return false
}
