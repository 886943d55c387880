package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chute/chute/internal/changes"
)

// printChange prints a changed record's fields each on a line, and those of an added or dropped one together.
func (a *app) printChange(indent int, change changes.Change) {
	const listed = 8
	place := fmt.Sprint("record ", change.Record)
	if change.Line > 0 {
		place += fmt.Sprintf(" (line %d)", change.Line)
	}
	if change.Kind == changes.Changed {
		a.out.indented(indent, place)
		for _, field := range change.Fields {
			a.out.indented(indent+2, field.Field+": "+describeChange(field))
		}
		return
	}
	var values []string
	for _, field := range change.Fields[:min(listed, len(change.Fields))] {
		values = append(values, field.Field+" "+cmp.Or(field.Old, field.New))
	}
	if len(change.Fields) > listed {
		values = append(values, "…")
	}
	a.out.indented(indent, fmt.Sprintf("%s is %s: %s", place, change.Kind, strings.Join(values, ", ")))
}

func describeChange(field changes.FieldChange) string {
	if field.Old+field.New == "" {
		return "the same values are written otherwise"
	}
	return cmp.Or(field.Old, "(no such field)") + " -> " + cmp.Or(field.New, "(no such field)")
}
