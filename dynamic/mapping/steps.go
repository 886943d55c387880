package mapping

import (
	"errors"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// Steps write their row numbers over those that they read, which is safe
// because none makes more rows than it was given.

func (b *binder) filter(source string) error {
	condition, err := formula.CompileCondition(source, b.scope())
	b.add(step{apply: func(w *Workspace, in record.View) record.View {
		kept := w.rows[:0]
		for _, row := range in.Rows {
			w.Focus(in.Batch, row)
			holds, err := condition.Eval(&w.Env)
			switch {
			case err != nil:
				w.Reject(err, in.Origins[row], "")
			case holds.Bool():
				kept = append(kept, row)
			default:
				w.Filtered++
			}
		}
		w.rows = kept
		return record.View{Batch: in.Batch, Rows: kept}
	}})
	return err
}

// assignment computes one field of a map or set step.
type assignment struct {
	name    string
	formula *formula.Formula
	secret  bool // its target is sensitive, though what it is made from may not be
	copyOf  int  // the input field that the formula merely names, or -1
	to      int  // in the output
	shownAt int  // where later formulas of the step see it, or -1
}

// fields is a map or set step. Its formulas see the record as it came in, and
// the new names made above them.
type fields struct {
	assignments []assignment
	keepRest    bool
	width       int
	scopeWidth  int // above 0 if a formula reads a new name
}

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
	b.add(step{apply: func(w *Workspace, in record.View) record.View {
		out, kept := w.spare(in.Batch, len(positions)), w.rows[:0]
		for i, row := range in.Rows {
			given, values := in.Row(row), out.Add(in.Origins[row])
			for to, from := range positions {
				if values[to] = (record.Value{}); from >= 0 {
					values[to] = given[from]
				}
			}
			kept = append(kept, int32(i))
		}
		w.rows = kept
		return record.View{Batch: out, Rows: kept}
	}})
}

// fields adds a map or set step, whose fields are meant for those of the same names in target.
func (b *binder) fields(given definition.Ordered[Value], keepRest bool, target record.Layout) error {
	scope := b.scope()
	inputWidth := len(scope.Fields)
	f := fields{keepRest: keepRest}
	var output record.Layout
	if keepRest {
		output = slices.Clone(scope.Fields)
	}
	var errs []error
	readsNewName := false
	for _, entry := range given {
		a := assignment{name: entry.Name, copyOf: -1, shownAt: -1}
		if at := target.Index(entry.Name); at >= 0 {
			a.secret = target[at].Type.HoldsSensitive()
		}
		field := record.Field{Name: entry.Name, Type: record.Type{Kind: record.Any}}
		var err error
		if a.formula, err = entry.Value.compile(scope); err != nil {
			errs = append(errs, definition.At(err, entry.Name))
		} else {
			field.Type = a.formula.Type()
			readsNewName = readsNewName || slices.ContainsFunc(a.formula.Reads().Fields, func(i int) bool { return i >= inputWidth })
			if index, ok := a.formula.Field(); ok {
				a.copyOf = index
			}
		}
		if a.to = output.Index(entry.Name); a.to < 0 {
			a.to, output = len(output), append(output, field)
		}
		output[a.to] = field
		// A map that makes a field called file must not hide file.name from the rest.
		if scope.Fields.Index(entry.Name) < 0 && scope.Context.Index(entry.Name) < 0 {
			a.shownAt, scope.Fields = len(scope.Fields), append(slices.Clip(scope.Fields), field)
		}
		f.assignments = append(f.assignments, a)
	}
	if f.width = len(output); readsNewName {
		f.scopeWidth = len(scope.Fields)
	}
	b.layout = output
	b.add(step{apply: f.apply})
	return errors.Join(errs...)
}

func (f *fields) apply(w *Workspace, in record.View) record.View {
	out, kept := w.spare(in.Batch, f.width), w.rows[:0]
	widened := w.arena.Values(f.scopeWidth)
	for i, row := range in.Rows {
		w.Focus(in.Batch, row)
		values, faults := out.Add(in.Origins[row]), len(w.Faults)
		if f.keepRest {
			copy(values, w.Env.Row)
		}
		if f.scopeWidth > 0 {
			copy(widened, w.Env.Row)
			w.Env.Row = widened
		}
		for j := range f.assignments {
			a := &f.assignments[j]
			if a.copyOf >= 0 {
				values[a.to] = w.Env.Row[a.copyOf]
			} else if value, err := a.formula.Eval(&w.Env); err == nil {
				values[a.to] = value
			} else {
				values[a.to] = record.Value{}
				if w.Reject(err, in.Origins[row], a.name); a.secret {
					fault := w.Faults[len(w.Faults)-1]
					fault.Value = record.Hide(fault.Value)
				}
			}
			if f.scopeWidth > 0 && a.shownAt >= 0 {
				widened[a.shownAt] = values[a.to]
			}
		}
		if len(w.Faults) == faults {
			kept = append(kept, int32(i))
		}
	}
	w.rows = kept
	return record.View{Batch: out, Rows: kept}
}
