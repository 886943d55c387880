// Package mapping is activity 6: the steps that turn a source's records into
// the records that a partner gets.
package mapping

import (
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

const defaultMaxState = 1 << 30

// Plan is a mapping bound to the fields of its input. Goroutines share it.
type Plan struct {
	Input, Output record.Layout
	// Actions are those that a write_strategy can stamp. If there are any, each
	// row has a stamp after the fields of Output: see StampOf.
	Actions []Action
	// ReadsOutside is true if the output depends on a database or another file,
	// so that the same input may not give it again.
	ReadsOutside bool
	// GroupedBy is the `by` of the last aggregate step, and nil without such a step.
	GroupedBy []string

	vars     definition.Ordered[Var]
	maxState definition.Size
	steps    []step
}

// step is one of two things.
type step struct {
	// apply returns what becomes of the rows, in memory that the workspace
	// owns. Workers call it side by side. It may write its row numbers over
	// those that it reads, as it makes no more rows than it was given.
	apply func(w *Workspace, in record.View) record.View
	// start begins a step that has to see a delivery's rows in order.
	start func(*Progress) state
	// calls names the chain of subflows that the step is in, or is empty.
	calls string
}

// InOrder reports whether the plan needs Start, as it has a step that must see rows in order.
func (p *Plan) InOrder() bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.start != nil })
}

// Apply runs the steps before the first one that must see rows in order. The
// result lasts until the workspace is used again.
func (p *Plan) Apply(w *Workspace, rows record.View) record.View {
	for i := 0; i < len(p.steps) && p.steps[i].start == nil; i++ {
		rows = p.steps[i].run(w, rows)
	}
	return rows
}

func (s *step) run(w *Workspace, rows record.View) record.View {
	w.calls = s.calls
	rows = s.apply(w, rows)
	w.calls = ""
	return rows
}
