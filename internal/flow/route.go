package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/lookup"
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
		if acting, ok := p.target.(ActionTarget); ok {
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

// boundRoute is a route that is fit to use on one input.
type boundRoute struct {
	*plan
	target       schemas.Target // the plan's, with the route's vars
	placeholders runctx.Placeholders
	vars         runctx.Vars
	mappingVars  []record.Value
	condition    *formula.Formula // nil takes every record
	queue        runctx.Template
	destination  Destination
	tablePin     string
	fileName     runctx.Template
}

type routeKey struct {
	input, table string
	route        lookup.Route
}

func (f *Flow) bindRoute(in input, route lookup.Route) (*boundRoute, error) {
	in, err := f.toward(in, f.Overwrite(route.Placeholders).Destination)
	if err != nil {
		return nil, err
	}
	return f.routes.get(routeKey{in.signature, in.table, route}, func() (*boundRoute, error) {
		b, err := f.readRoute(route)
		if err != nil {
			return nil, err
		}
		b.tablePin = in.table
		if route.Condition != "" {
			scope := formula.Scope{Fields: in.layout, Context: runctx.Layout(b.vars.Layout)}
			if b.condition, err = formula.CompileCondition(route.Condition, scope); err != nil {
				return nil, fmt.Errorf("its condition: %w", err)
			}
		}
		if b.plan, err = f.planFor(in, b.placeholders); err != nil {
			return nil, err
		}
		b.mappingVars, err = b.mapping.VarValues(b.vars)
		if missing, ok := errors.AsType[*mapping.MissingVarError](err); ok {
			err = fmt.Errorf("%w; %s", err, f.howToGive(missing.Name))
		}
		if err != nil {
			return nil, fmt.Errorf("mapping %s %w", b.placeholders.Mapping, err)
		}
		var missing string
		if b.target, missing = schemas.WithVars(b.plan.target, b.vars); missing != "" {
			return nil, fmt.Errorf("schema %s needs the var %s; %s", b.placeholders.TargetSchema, missing, f.howToGive(missing))
		}
		return b, nil
	})
}

func (f *Flow) howToGive(name string) string {
	if f.conversion != nil {
		return fmt.Sprintf("give it with --var %s=...", name)
	}
	return fmt.Sprintf(`add it to the route's vars, as {"%s": ...}`, name)
}

// readRoute overwrites the flow's placeholders, and checks what it can without the input.
func (f *Flow) readRoute(route lookup.Route) (b *boundRoute, err error) {
	b = &boundRoute{placeholders: f.Overwrite(route.Placeholders)}
	switch {
	case route.Fault != "":
		return nil, errors.New(route.Fault)
	case b.placeholders.Queue == "" && b.placeholders.Destination == "" && f.conversion == nil:
		return nil, errors.New("neither it nor the flow names a queue or a destination; fill in one of them")
	}
	if err = f.readDestination(b, route); err != nil {
		return nil, err
	}
	if b.vars, err = runctx.ParseVars(route.Vars); err != nil {
		return nil, err
	}
	if b.queue, err = runctx.ParseTemplate(b.placeholders.Queue); err != nil {
		return nil, fmt.Errorf("its queue: %w", err)
	}
	if err = f.Catalog.HasMapping(b.placeholders.Mapping); err == nil && b.placeholders.TargetSchema != "" {
		_, err = f.Catalog.Schema(b.placeholders.TargetSchema)
	}
	return b, err
}

// queueName fills in the route's queue for one context.
func (b *boundRoute) queueName(context *runctx.Context) (queue.Name, error) {
	subject, err := context.Name(b.queue)
	if err == nil {
		err = queue.CheckSubject(subject)
	}
	if err != nil {
		return queue.Name{}, fmt.Errorf("its queue: %w", err)
	}
	name := queue.Name{Subject: subject}
	// A pattern that began with * would claim other people's subjects.
	if pattern := b.queue.Wildcard(); pattern != subject && !strings.HasPrefix(pattern, "*") {
		name.Pattern = pattern
	}
	return name, nil
}
