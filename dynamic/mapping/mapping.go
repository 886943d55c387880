// Package mapping is activity 6: the steps that turn a source's records into
// the records that a partner gets.
package mapping

import (
	"errors"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// Definition is a mapping as users write it. The zero Definition changes nothing.
type Definition struct {
	Vars  definition.Ordered[Var] `yaml:"vars"`
	Steps []Step                  `yaml:"steps"`
}

// Step is one step. Exactly one of its keys is given.
type Step struct {
	Map    definition.Ordered[string] `yaml:"map"`
	Set    definition.Ordered[string] `yaml:"set"`
	Filter *string                    `yaml:"filter"`
}

// Check finds the mistakes that show without knowing the input's fields.
func (d Definition) Check() error {
	_, err := d.varLayout()
	errs := []error{err}
	if len(d.Steps) == 0 {
		errs = append(errs, errors.New("a mapping needs steps: map, set or filter"))
	}
	for i, step := range d.Steps {
		errs = append(errs, definition.At(step.check(), "steps", i))
	}
	return errors.Join(errs...)
}

func (s Step) check() error {
	var errs []error
	given := 0
	if s.Filter != nil {
		given++
		errs = append(errs, definition.At(formula.CheckSyntax(*s.Filter), "filter"))
	}
	for key, fields := range map[string]definition.Ordered[string]{"map": s.Map, "set": s.Set} {
		given += min(len(fields), 1)
		for _, field := range fields {
			errs = append(errs, definition.At(formula.CheckSyntax(field.Value), key, field.Name))
		}
	}
	if given != 1 {
		return errors.New("a step is one of map, set and filter; begin each step with its own dash")
	}
	return errors.Join(errs...)
}

// Plan is a mapping bound to the fields of its input. Goroutines share it.
type Plan struct {
	Output record.Layout
	vars   definition.Ordered[Var]
	steps  []step
}

// step returns what becomes of the rows, in memory that the workspace owns.
type step func(w *Workspace, in record.View) record.View

// Bind type-checks a checked definition against its input.
func (d Definition) Bind(input record.Layout) (*Plan, error) {
	vars, err := d.varLayout()
	if err != nil {
		return nil, err
	}
	plan := &Plan{Output: input, vars: d.Vars}
	for i, given := range d.Steps {
		scope := formula.Scope{Fields: plan.Output, Context: runctx.Layout(vars)}
		var bound step
		switch {
		case given.Filter != nil:
			bound, err = bindFilter(*given.Filter, scope)
			err = definition.At(err, "filter")
		case len(given.Map) > 0:
			bound, plan.Output, err = bindFields(given.Map, scope, false)
			err = definition.At(err, "map")
		default:
			bound, plan.Output, err = bindFields(given.Set, scope, true)
			err = definition.At(err, "set")
		}
		if err != nil {
			return nil, definition.At(err, "steps", i)
		}
		plan.steps = append(plan.steps, bound)
	}
	return plan, nil
}

// Apply runs the steps. The result lasts until the workspace is used again.
func (p *Plan) Apply(w *Workspace, rows record.View) record.View {
	for _, step := range p.steps {
		rows = step(w, rows)
	}
	return rows
}
