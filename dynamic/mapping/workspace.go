package mapping

import (
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// Workspace is the memory in which one goroutine evaluates formulas. It serves
// any number of plans, so a file of a thousand partners needs no more than a
// file of one. It must not be copied.
type Workspace struct {
	Env formula.Env
	// Faults has an error for each field that could not be computed. The
	// records that they belong to went no further. The caller empties it.
	Faults []*record.Error
	// Filtered counts the records that steps dropped on purpose. The caller resets it.
	Filtered int64

	frame    runctx.Frame
	arena    record.Arena
	batches  [2]record.Batch
	rows     []int32
	outboxes []*outbox
	values   []record.Value
	key      []byte
	keys     [][]byte
	calls    string // the chain of subflows that the running step is in
}

// Use sets the context that formulas see.
func (w *Workspace) Use(frame *runctx.Frame) {
	w.frame = *frame
	w.Env.Context, w.Env.Arena = w.frame.Values(), &w.arena
}

// Release gives up every value that formulas have made so far.
func (w *Workspace) Release() { w.arena.Reset() }

// Focus makes a row the one that formulas see.
func (w *Workspace) Focus(batch *record.Batch, row int32) {
	w.Env.Row = batch.Row(row)
	w.frame.SetRecord(batch.Origins[row].Record)
}

// Reject notes that a record can't go on.
func (w *Workspace) Reject(err error, origin record.Origin, field string) {
	fault := *record.AsError(err)
	if fault.Field == "" {
		fault.Field = field
	}
	if w.calls != "" {
		fault.Problem += " (in subflow " + w.calls + ")"
	}
	w.Faults = append(w.Faults, fault.At(origin))
}

// spare returns a batch, other than the one being read, that has a row for each of in's. The caller must set every value.
func (w *Workspace) spare(in record.View, width int) *record.Batch {
	batch := &w.batches[0]
	if batch == in.Batch {
		batch = &w.batches[1]
	}
	batch.Width, batch.Values = width, slices.Grow(batch.Values[:0], width*len(in.Rows))[:width*len(in.Rows)]
	batch.Origins = slices.Grow(batch.Origins[:0], len(in.Rows))[:len(in.Rows)]
	for i, row := range in.Rows {
		batch.Origins[i] = in.Origins[row]
	}
	return batch
}

// evalAll computes formulas for the row in focus, or rejects it.
func (w *Workspace) evalAll(formulas []*formula.Formula, origin record.Origin) (values []record.Value, ok bool) {
	w.values = w.values[:0]
	for _, f := range formulas {
		value, err := f.Eval(&w.Env)
		if err != nil {
			w.Reject(err, origin, "")
			return nil, false
		}
		w.values = append(w.values, value)
	}
	return w.values, true
}
