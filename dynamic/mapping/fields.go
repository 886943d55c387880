package mapping

import (
	"errors"
	"math"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// project keeps the fields at the given positions, and any stamp after them. At -1 is a null.
func (b *binder) project(positions []int) {
	input := b.layout
	b.layout = make(record.Layout, len(positions))
	for to, from := range positions {
		if from >= 0 {
			b.layout[to] = input[from]
		}
	}
	if b.plan.Actions != nil {
		positions = append(slices.Clip(positions), len(input), len(input)+1)
	}
	f := fields{width: len(positions)}
	for to, from := range positions {
		if from >= 0 {
			f.moves = append(f.moves, move{from, to})
		} else {
			f.nulls = append(f.nulls, to)
		}
	}
	b.add(step{apply: f.apply})
}

// fields is a map or set step. Its formulas see the record as it came in, and
// the new names made above them.
type fields struct {
	keepRest    bool
	moves       []move
	nulls       []int
	assignments []assignment
	width       int
	scopeWidth  int // above 0 if a formula reads a new name
}

// move fills a field with one of the input's as it is.
type move struct{ from, to int }

// assignment computes a field.
type assignment struct {
	name    string
	formula *formula.Formula
	secret  bool // its target is sensitive, though what it is made from may not be
	to      int  // in the output
	shownAt int  // where later formulas of the step see it; past the scope if they don't
}

// fields adds a map or set step, whose fields are meant for those of the same names in target.
func (b *binder) fields(given definition.Ordered[Value], keepRest bool, target record.Layout) error {
	scope := b.scope()
	scope.Fields = slices.Clone(scope.Fields)
	var output record.Layout
	if keepRest {
		output = slices.Clone(scope.Fields)
	}
	var all []assignment
	var errs []error
	read := map[int]bool{}
	for _, entry := range given {
		a := assignment{name: entry.Name, shownAt: math.MaxInt}
		if at := target.Index(entry.Name); at >= 0 {
			a.secret = target[at].Type.HoldsSensitive()
		}
		field := record.Field{Name: entry.Name, Type: record.Type{Kind: record.Any}}
		var err error
		if a.formula, err = entry.Value.compile(scope); err != nil {
			errs = append(errs, definition.At(err, entry.Name))
		} else {
			field.Type = a.formula.Type()
			for _, at := range a.formula.Reads().Fields {
				read[at] = true
			}
		}
		if a.to = output.Index(entry.Name); a.to < 0 {
			a.to, output = len(output), append(output, field)
		}
		output[a.to] = field
		// A map that makes a field called file must not hide file.name from the rest.
		if scope.Fields.Index(entry.Name) < 0 && scope.Context.Index(entry.Name) < 0 {
			a.shownAt, scope.Fields = len(scope.Fields), append(scope.Fields, field)
		}
		all = append(all, a)
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	f := fields{keepRest: keepRest, width: len(output)}
	for _, a := range all {
		if read[a.shownAt] {
			f.scopeWidth = a.shownAt + 1
		}
		if from, ok := a.formula.Field(); ok && from < len(b.layout) && !read[a.shownAt] {
			f.moves = append(f.moves, move{from, a.to})
		} else {
			f.assignments = append(f.assignments, a)
		}
	}
	b.layout = output
	b.add(step{apply: f.apply})
	return nil
}

func (f *fields) apply(w *Workspace, in record.View) record.View {
	out, kept := w.spare(in, f.width), w.rows[:0]
	widened := w.arena.Values(f.scopeWidth)
	for i, row := range in.Rows {
		w.Focus(in.Batch, row)
		given, values, faults := w.Env.Row, out.Row(int32(i)), len(w.Faults)
		if f.keepRest {
			copy(values, given)
		}
		for _, m := range f.moves {
			values[m.to] = given[m.from]
		}
		for _, to := range f.nulls {
			values[to] = record.Value{}
		}
		if f.scopeWidth > 0 {
			copy(widened, given)
			w.Env.Row = widened
		}
		for j := range f.assignments {
			a := &f.assignments[j]
			value, err := a.formula.Eval(&w.Env)
			if err != nil {
				a.reject(w, err, in.Origins[row])
			}
			if values[a.to] = value; a.shownAt < f.scopeWidth {
				widened[a.shownAt] = value
			}
		}
		if len(w.Faults) == faults {
			kept = append(kept, int32(i))
		}
	}
	w.rows = kept
	return record.View{Batch: out, Rows: kept}
}

func (a *assignment) reject(w *Workspace, err error, origin record.Origin) {
	if w.Reject(err, origin, a.name); a.secret {
		fault := w.Faults[len(w.Faults)-1]
		fault.Value = record.Hide(fault.Value)
	}
}
