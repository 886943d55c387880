package flow

import (
	"errors"
	"fmt"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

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
			if b.condition, err = f.conditionFor(in, route.Condition, b.vars.Layout); err != nil {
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

type conditionKey struct{ input, vars, source string }

// conditionFor lets partners share a condition, which then stays in the processor's cache.
func (f *Flow) conditionFor(in input, source string, vars record.Layout) (*formula.Formula, error) {
	return f.conditions.get(conditionKey{in.signature, newInput(vars).signature, source}, func() (*formula.Formula, error) {
		return formula.CompileCondition(source, formula.Scope{Fields: in.layout, Context: runctx.Layout(vars)})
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
	if err = f.Catalog.checkMapping(b.placeholders.Mapping); err == nil && b.placeholders.TargetSchema != "" {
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
