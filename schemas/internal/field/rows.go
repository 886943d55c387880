package field

import (
	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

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

// NewRowsIn is NewRows for fields from CompileIn, given the values of their context.
func (s *Set) NewRowsIn(context []record.Value) *Rows {
	return &Rows{set: s, env: formula.Env{Context: context}}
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

// IsRejected reports whether the row has a fault of any sort.
func (r *Rows) IsRejected() bool { return len(r.batch.Faults) > r.faults }

// Finish computes and checks the row's fields.
func (r *Rows) Finish() {
	if r.set.HasFormulas() {
		r.set.Settle(r.row, r.bad, &r.env, r.reject)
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
