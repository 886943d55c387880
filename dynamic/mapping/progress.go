package mapping

import (
	"github.com/chute/chute/record"
)

// Emit takes rows, which last only until it returns.
type Emit func(record.View) error

// state is a step that sees one delivery's rows in order. Emitting lets later
// steps use the workspace, so a state must be done with its input by then.
type state interface {
	push(w *Workspace, in record.View, emit Emit) error
	flush(w *Workspace, emit Emit) error
}

// Progress is one delivery's way through the steps between Apply and Finish. Calls must not overlap.
type Progress struct {
	*Room
	plan   *Plan
	steps  []step
	states []state // by step; nil for those that have none
}

// Start begins a delivery.
func (p *Plan) Start(room *Room) *Progress {
	progress := &Progress{Room: room, plan: p, steps: p.inOrder, states: make([]state, len(p.inOrder))}
	for i, s := range progress.steps {
		if s.start != nil {
			progress.states[i] = s.start(progress)
		}
	}
	return progress
}

// Push takes what Apply returned.
func (p *Progress) Push(w *Workspace, rows record.View, emit Emit) error {
	return p.from(0, w, emit)(rows)
}

// Flush gives out what the steps kept until the end.
func (p *Progress) Flush(w *Workspace, emit Emit) error {
	for i, state := range p.states {
		if state != nil {
			w.calls = p.steps[i].calls
			if err := state.flush(w, p.from(i+1, w, emit)); err != nil {
				return err
			}
		}
	}
	w.calls = ""
	return nil
}

// from is the steps from the given one on.
func (p *Progress) from(first int, w *Workspace, emit Emit) Emit {
	return func(rows record.View) error {
		if err := p.Ctx.Err(); err != nil {
			return err
		}
		defer func(calls string) { w.calls = calls }(w.calls)
		for i := first; i < len(p.steps); i++ {
			if p.states[i] != nil {
				w.calls = p.steps[i].calls
				return p.states[i].push(w, rows, p.from(i+1, w, emit))
			}
			rows = p.steps[i].run(w, rows)
		}
		w.calls = ""
		return emit(rows)
	}
}
