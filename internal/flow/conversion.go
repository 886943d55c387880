package flow

import (
	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/mapping/automap"
	"github.com/chute/chute/record"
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
