package header

import (
	"slices"

	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
)

// Column is one that is written.
type Column struct {
	Title string
	Field *field.Field // nil if it is skipped, and so stays empty
	At    int          // of its value
}

// Written lists the columns for a schema's bound fields.
func Written(def *schemas.Definition, fields *field.Set) (columns []Column) {
	for i, f := range fields.Fields {
		columns = append(columns, Column{TitleOf(f.Name, f.Def), f, i})
	}
	for i, entry := range def.Fields {
		if entry.Value.Skip {
			columns = slices.Insert(columns, i, Column{Title: TitleOf(entry.Name, &entry.Value)})
		}
	}
	return columns
}
