// Package mapping is activity 6: the steps that turn a source's records into
// the records that a partner gets.
package mapping

import (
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
	// inOrder is the steps from the first to the last that must see rows in order.
	before, inOrder, after []step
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

// InOrder reports whether the plan has a step that must see rows in order. Its
// rows then go through Apply, a Progress and Finish, and otherwise through Apply alone.
func (p *Plan) InOrder() bool { return len(p.inOrder) > 0 }

// Apply runs the steps before the first one that must see rows in order. The
// result lasts until the workspace is used again.
func (p *Plan) Apply(w *Workspace, rows record.View) record.View { return runAll(p.before, w, rows) }

// Finish is Apply for the steps after the last such one.
func (p *Plan) Finish(w *Workspace, rows record.View) record.View { return runAll(p.after, w, rows) }

func runAll(steps []step, w *Workspace, rows record.View) record.View {
	for i := range steps {
		rows = steps[i].run(w, rows)
	}
	return rows
}

func (s *step) run(w *Workspace, rows record.View) record.View {
	w.calls = s.calls
	rows = s.apply(w, rows)
	w.calls = ""
	return rows
}
