package flow

import (
	"fmt"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/mapping/automap"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// input is a source's layout, with a signature to cache by.
type input struct {
	layout    record.Layout
	signature string
	tables    Tables // nil while no database may be asked
	table     string // the pin of the one that a route writes to; see toward
}

func newInput(layout record.Layout) input {
	return input{layout: layout, signature: string(appendSignature(make([]byte, 0, 512), record.GroupOf(layout)))}
}

func appendSignature(dst []byte, t record.Type) []byte {
	dst = append(dst, byte(t.Kind), t.Mark)
	if t.Sensitive {
		dst = append(dst, '!')
	}
	if t.Item != nil {
		dst = appendSignature(dst, *t.Item)
	}
	for _, field := range t.Fields {
		dst = appendSignature(append(append(dst, field.Name...), 0xff), field.Type)
	}
	return append(dst, 0xfe)
}

// plan is a mapping and a target schema, bound to one input.
type plan struct {
	mapping *mapping.Plan
	schema  schemas.Schema
	target  schemas.Target
	summed  []summed
}

type planKey struct{ input, mapping, target, table string }

func (f *Flow) planFor(in input, placeholders runctx.Placeholders) (*plan, error) {
	return f.plans.get(planKey{in.signature, placeholders.Mapping, placeholders.TargetSchema, in.table}, func() (*plan, error) {
		var p plan
		var err error
		if p.schema, err = f.targetSchema(in, placeholders.TargetSchema); err != nil {
			return nil, err
		}
		if in.table == unknownTable && f.Catalog.automaps(placeholders.Mapping) {
			return nil, mapping.ErrNeedsOutside
		}
		around, then := f.surroundings(p.schema)
		if p.mapping, err = f.Catalog.BindMapping(placeholders.Mapping, in.layout, around, then...); err != nil {
			return nil, err
		}
		if in.table == unknownTable {
			return nil, mapping.ErrNeedsOutside
		}
		if p.summed, err = f.bindTotals(in.layout, p.mapping.Output); err != nil {
			return nil, err
		}
		given, giver := p.mapping.Output, "the source's fields"
		if placeholders.Mapping != "" {
			giver = "what mapping " + placeholders.Mapping + " makes"
		}
		if p.target, err = p.schema.Bind(given); err != nil {
			return nil, fmt.Errorf("%s does not fit %s: %w", describeTarget(p.schema, placeholders.TargetSchema), giver, err)
		}
		if acting, ok := p.target.(actionTarget); ok {
			return &p, acting.Takes(p.mapping.Actions)
		}
		if i := slices.IndexFunc(p.mapping.Actions, mapping.Action.NeedsKey); i >= 0 {
			return nil, fmt.Errorf("mapping %s stamps records with %s, which only a table with a key takes", placeholders.Mapping, p.mapping.Actions[i])
		}
		return &p, nil
	})
}

func describeTarget(schema schemas.Schema, name string) string {
	if schema.Format() == "table" {
		return "table " + schema.Name()
	}
	return "schema " + name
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
