package flow

import (
	"fmt"

	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

// seenKey is one spelling of a key in a batch.
type seenKey struct {
	text   string // borrowed
	origin record.Origin
	reader int32
}

// readKeys finds the rows that the job uses, and the key of each.
func (w *worker) readKeys(batch *record.Batch) error {
	w.rows, w.keyOf, w.keys, w.faults, w.inWindow = w.rows[:0], w.keyOf[:0], w.keys[:0], w.faults[:0], 0
	w.rejected = append(w.rejected[:0], make([]bool, batch.Len())...)
	for _, fault := range batch.Faults {
		w.rejected[fault.Row] = true
	}
	clear(w.keyIndex)
	w.space.Release()
	w.space.Use(&w.keyFrame)
	if w.key == nil {
		w.keys = append(w.keys, seenKey{text: w.job.Partner})
	}
	w.lastBatch = false
	for i, origin := range batch.Origins {
		w.lastBatch = w.job.End > 0 && origin.Record >= w.job.End-1
		if origin.Record < w.job.Start || w.lastBatch && origin.Record >= w.job.End {
			continue
		}
		w.inWindow++
		if key, ok := w.readKey(batch, int32(i)); ok {
			w.rows, w.keyOf = append(w.rows, int32(i)), append(w.keyOf, key)
		}
	}
	return nil
}

// readKey returns the index of a row's key, or notes why it has none.
func (w *worker) readKey(batch *record.Batch, row int32) (int32, bool) {
	if w.key == nil {
		return 0, true
	}
	w.space.Focus(batch, row)
	value, err := w.key.Eval(&w.space.Env)
	var fault *record.Error
	if err != nil {
		fault = record.AsError(err)
	} else {
		if value.Kind() != record.String {
			value = record.Borrow(value.Append(w.space.Env.Arena.Bytes(48)[:0]))
		}
		text := value.Text()
		if n := len(w.keyOf); n > 0 && w.keys[w.keyOf[n-1]].text == text {
			return w.keyOf[n-1], true
		}
		if index, ok := w.keyIndex[text]; ok {
			return index, true
		}
		if fault = checkKey(text, w.key); fault == nil {
			w.keyIndex[text] = int32(len(w.keys))
			w.keys = append(w.keys, seenKey{text: text, origin: batch.Origins[row]})
			return w.keyIndex[text], true
		}
	}
	if w.rejected[row] {
		w.blame(batch, []int32{row}, nil)
	} else {
		own := *fault
		w.faults = append(w.faults, Fault{Error: own.At(batch.Origins[row])})
	}
	return 0, false
}

// lookUp turns the batch's keys into partners. It runs in order, so that a
// partner's first spelling and its place among the deliveries never vary.
func (w *worker) lookUp(*record.Batch) error {
	w.readers = w.readers[:0]
	clear(w.readerOf)
	for i := range w.keys {
		key := &w.keys[i]
		partner, err := w.partnerOf(key)
		if err != nil {
			return err
		}
		if _, ok := w.readerOf[partner]; !ok {
			w.readerOf[partner], w.readers = int32(len(w.readers)), append(w.readers, partner)
		}
		key.reader = w.readerOf[partner]
	}
	for i, key := range w.keyOf {
		w.keyOf[i] = w.keys[key].reader
	}
	return nil
}

func (w *worker) partnerOf(key *seenKey) (*Partner, error) {
	if w.only != nil {
		if w.job.Partner == "" || lookup.Fold(key.text) == lookup.Fold(w.job.Partner) {
			return w.only, nil
		}
		return nil, (&record.Error{
			Field: w.key.String(), Value: record.Show(key.text, false),
			Problem: fmt.Sprintf("is not %s, whose file the trigger says this is", quoted(w.job.Partner)),
			Remedy:  "ask the partner why the file has another's records",
		}).At(key.origin)
	}
	known := len(w.partners)
	partner, err := w.meet(key.text)
	if err == nil && len(w.partners) > known {
		err = w.dispatch(partner)
	}
	return partner, err
}
