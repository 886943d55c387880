package flow

import (
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/mapping/automap"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// Conversion is a flow with no lookup and no queue.
type Conversion struct {
	From, Mapping, To string
	// Auto pairs the fields if there is no mapping.
	Auto mapping.Automap
	// Existing is the fields of the file or table that is added to. They count where To has none.
	Existing record.Layout
	// Paired, if not nil, is told how an automap step pairs the fields.
	Paired func(automap.Result)
}

// NewConversion returns the flow of a conversion.
func NewConversion(catalog *Catalog, c Conversion) (*Flow, error) {
	f, err := New("convert", Spec{Schema: c.From, Placeholders: runctx.Placeholders{Mapping: c.Mapping, TargetSchema: c.To}}, catalog)
	f.conversion = &c
	return f, err
}

// surroundings is what a mapping that writes with the schema can reach, and the steps that follow its own.
func (f *Flow) surroundings(schema schemas.Schema) (around mapping.Surroundings, then []mapping.Step) {
	around.Target = fieldsToFill(schema)
	if f.Reach != nil {
		around.Outside = outside{f}
	}
	c := f.conversion
	if c == nil {
		return around, nil
	}
	if around.Paired = c.Paired; around.Target == nil {
		around.Target = c.Existing
	}
	switch {
	case c.Mapping == "":
		then = []mapping.Step{{Automap: &c.Auto}}
	case schema.Layout() == nil && c.Existing != nil:
		then = []mapping.Step{{Automap: &mapping.Automap{Method: automap.Name, Exact: true}}}
	}
	return around, then
}

// fieldsToFill is those of a target schema's fields that it does not compute itself.
func fieldsToFill(schema schemas.Schema) record.Layout {
	computing, ok := schema.(interface{ Computes(field string) bool })
	return slices.DeleteFunc(slices.Clone(schema.Layout()), func(field record.Field) bool { return ok && computing.Computes(field.Name) })
}
