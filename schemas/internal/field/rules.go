package field

import (
	"errors"
	"fmt"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

var formulaContext = record.Layout{runctx.FileField}

// compileFormulas sets the layout, as far as the formulas decide it. A value
// sees the fields that are not computed and those computed before it, and a
// check sees them all.
func (s *Set) compileFormulas() error {
	s.Layout, s.computed, s.checked = make(record.Layout, len(s.Fields)), nil, nil
	for i, f := range s.Fields {
		if !f.IsComputed() {
			s.Layout[i] = f.Field
		}
	}
	var errs []error
	for i, f := range s.Fields {
		if f.IsComputed() {
			errs = append(errs, definition.At(f.compileValue(s.scopeOf(s.Layout)), "fields", f.Name, "value"))
			s.Layout[i], s.computed = f.Field, append(s.computed, i)
		}
	}
	for i, f := range s.Fields {
		if f.Def.Check != "" {
			var err error
			f.check, err = formula.CompileCondition(f.Def.Check, s.scopeOf(s.Layout))
			errs, s.checked = append(errs, definition.At(err, "fields", f.Name, "check")), append(s.checked, i)
		}
	}
	return errors.Join(errs...)
}

func (f *Field) compileValue(scope formula.Scope) (err error) {
	visible := scope.Fields
	for len(visible) > 0 && visible[len(visible)-1].Name == "" {
		visible = visible[:len(visible)-1]
	}
	scope.Fields = slices.Clone(visible)
	if f.value, err = formula.Compile(f.Def.Value, scope); err != nil {
		return err
	}
	result := f.value.Type()
	if f.Def.Type == "" {
		result.Sensitive = result.Sensitive || f.Type.Sensitive
		like := mirror(f.Name, result)
		f.Type, f.Members, f.Item = like.Type, like.Members, like.Item
	}
	return f.accept(result)
}

// HasFormulas reports whether Complete has anything to do.
func (s *Set) HasFormulas() bool { return len(s.computed)+len(s.checked) > 0 }

// complete computes and checks a row's fields. It passes over formulas that
// read a field in bad, whose faults would only repeat that field's.
func (s *Set) complete(row []record.Value, bad []int, env *formula.Env, reject func(*record.Error)) {
	env.Row = row
	tainted := func(by *formula.Formula) bool {
		return len(bad) > 0 && slices.ContainsFunc(by.Reads().Fields, func(i int) bool { return slices.Contains(bad, i) })
	}
	for _, i := range s.computed {
		f := s.Fields[i]
		if row[i] = (record.Value{}); tainted(f.value) {
			bad = append(bad, i)
			continue
		}
		var fault *record.Error
		if v, err := f.value.Eval(env); err != nil {
			fault = f.formulaError(err)
		} else {
			row[i], fault = f.fit(v, env)
		}
		if fault != nil {
			bad = append(bad, i)
			reject(fault)
		}
	}
	for _, i := range s.checked {
		f := s.Fields[i]
		if row[i].IsNull() || tainted(f.check) {
			continue
		}
		switch holds, err := f.check.Eval(env); {
		case err != nil:
			reject(f.formulaError(err))
		case !holds.Bool():
			reject(f.Error(row[i].String(), &Flaw{fmt.Sprintf("fails the check `%s`", f.Def.Check), "correct it, or change the field's `check`"}))
		default:
			continue
		}
		row[i], bad = record.Value{}, append(bad, i)
	}
}

func (f *Field) formulaError(err error) *record.Error {
	fault := *record.AsError(err)
	fault.Field = f.Name
	return &fault
}

// Rows adds the records of a file to batches. It belongs to one decoder.
type Rows struct {
	set    *Set
	env    formula.Env
	batch  *record.Batch
	row    []record.Value
	origin record.Origin
	bad    []int
	faults int // of the batch, before this row
}

// NewRows returns the Rows for one decoder of a file.
func (s *Set) NewRows(file runctx.File) *Rows {
	r := &Rows{set: s}
	if s.HasFormulas() {
		r.env.Context = []record.Value{file.Value()}
	}
	return r
}

// Start empties a batch, and makes it the one that rows are added to.
func (r *Rows) Start(batch *record.Batch) {
	batch.Reset(len(r.set.Fields))
	r.batch, r.env.Arena = batch, &batch.Arena
}

// Add begins a row. The caller sets its values, but for the computed ones, and
// then calls Finish or Refuse.
func (r *Rows) Add(line int64) []record.Value { return r.AddAt(record.Origin{Line: line}) }

// AddAt is Add for a file that may have no lines.
func (r *Rows) AddAt(origin record.Origin) []record.Value {
	r.origin, r.bad, r.faults = origin, r.bad[:0], len(r.batch.Faults)
	r.row = r.batch.Add(r.origin)
	return r.row
}

// Reject notes the flaw of field i, whose text is given.
func (r *Rows) Reject(i int, text string, flaw *Flaw) {
	r.row[i], r.bad = record.Value{}, append(r.bad, i)
	r.reject(r.set.Fields[i].Error(text, flaw))
}

// Fail notes an error in field i, or in a part of it, which the caller has made null.
func (r *Rows) Fail(i int, err *record.Error) {
	r.bad = append(r.bad, i)
	r.reject(err)
}

func (r *Rows) reject(err *record.Error) { r.batch.Reject(err.At(r.origin)) }

// Faults is how many fields of the row have been rejected.
func (r *Rows) Faults() int { return len(r.bad) }

// Finish computes and checks the row's fields.
func (r *Rows) Finish() {
	if r.set.HasFormulas() {
		r.set.complete(r.row, r.bad, &r.env, r.reject)
	}
}

// Distrust says that the row's values may have slipped into other fields. If
// any field is sensitive, the row's errors then show no value.
func (r *Rows) Distrust() {
	if faults := r.batch.Faults[r.faults:]; len(faults) > 0 && record.GroupOf(r.set.Layout).HoldsSensitive() {
		for _, fault := range faults {
			if fault.Err.Value != "" {
				fault.Err.Value = record.Withheld
			}
		}
	}
}

// Refuse rejects a row whose fields can't be told apart. It keeps only those
// that the caller vouches for, if any, so that a stray value is never taken for a key.
func (r *Rows) Refuse(flaw *Flaw, trusted func(field int) bool) {
	r.RefuseFor(&record.Error{Problem: flaw.Problem, Remedy: flaw.Remedy}, trusted)
}

// RefuseFor is Refuse with an error that may name a field.
func (r *Rows) RefuseFor(err *record.Error, trusted func(field int) bool) {
	r.batch.Faults = r.batch.Faults[:r.faults]
	for i, f := range r.set.Fields {
		if f.IsComputed() || trusted == nil || !trusted(i) {
			r.row[i] = record.Value{}
		}
	}
	r.reject(err)
}
