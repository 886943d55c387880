package mapping

import (
	"slices"
	"strings"
	"unicode"

	"github.com/chute/chute/formula"
)

// Lineage gives, for a field's name, the names that such a field is made from somewhere.
// It goes by names alone, so it may have too many.
type Lineage map[string][]string

// AddFormula notes the formula of a field.
func (l Lineage) AddFormula(field, source string) {
	mentions := formula.Mentioned(source)
	l[field] = slices.Concat(l[field], mentions.Names, mentions.Totalled)
}

// AddSteps notes all that steps make. It reports whether one has pairs that only binding can tell: see Surroundings.
func (l Lineage) AddSteps(steps []Step) (automaps bool) {
	for _, s := range steps {
		l.addValues(Value{Group: slices.Concat(s.Map, s.Set)})
		formulas := s.With
		switch {
		case s.Each != nil:
			l.AddFormula(s.Each.itemName(), s.Each.Of)
		case s.Aggregate != nil:
			formulas = s.Aggregate.Fields
		case s.Lookup != nil: // any word of the query may be a column that hands a parameter back
			words := s.Lookup.Query + " " + strings.ToLower(s.Lookup.Query)
			for word := range strings.FieldsFuncSeq(words, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
				for _, parameter := range s.Lookup.With {
					l.AddFormula(word, parameter.Value)
				}
			}
		case s.Automap != nil:
			automaps = true
		}
		for _, field := range formulas {
			l.AddFormula(field.Name, field.Value)
		}
	}
	return automaps
}

func (l Lineage) addValues(group Value) {
	for _, member := range group.Group {
		l.AddFormula(member.Name, member.Value.source())
		l.addValues(member.Value)
	}
}

// Behind returns every name that the given ones are made from, at any distance.
func (l Lineage) Behind(names []string) (found []string) {
	for open := slices.Clone(names); len(open) > 0; open = open[1:] {
		for _, from := range l[open[0]] {
			if from != open[0] && !slices.Contains(found, from) {
				found, open = append(found, from), append(open, from)
			}
		}
	}
	return found
}
