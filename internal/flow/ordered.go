package flow

import (
	"cmp"
	"slices"

	"github.com/chute/chute/record"
)

// maxPassed bounds the values that a worker keeps, as a step like each can make any number from one batch.
const maxPassed = 1 << 17

// advance runs the steps that must see rows in order, and keeps what they give
// out, so that the steps after them and the encoding can run side by side.
func (w *worker) advance(*record.Batch) error {
	w.later, w.haltedBy = w.later[:0], nil
	w.passed.Reset(0)
	for i := 0; i < len(w.pieces) && !w.halted; i++ {
		if p := &w.pieces[i]; len(p.waiting.Rows) > 0 {
			w.space.Use(&p.delivery.frame)
			w.haltedBy = p.delivery.progress.Push(&w.space, p.waiting, func(view record.View) error { return w.keep(p, view) })
			w.halted = w.haltedBy != nil
			w.account(p)
		}
	}
	return nil
}

func (w *worker) keep(from *piece, view record.View) error {
	if w.account(from); len(view.Rows) == 0 {
		return nil
	}
	w.later = append(w.later, piece{delivery: from.delivery, partner: from.partner, waiting: w.passed.add(view)})
	if len(w.passed.Values) < maxPassed {
		return nil
	}
	if err := w.catchUp(); err != nil {
		return err
	}
	w.finishLater() // the last piece is this one, so the workspace is left with its context
	return w.settleLater()
}

// finishLater takes the kept rows through their last steps, and encodes them.
func (w *worker) finishLater() {
	for i := range w.later {
		w.finishPiece(&w.later[i])
	}
	slices.SortStableFunc(w.faults, func(a, b Fault) int { return cmp.Compare(a.Record, b.Record) })
}

func (w *worker) finishPiece(p *piece) {
	p.from = len(w.encoded.Ends)
	w.space.Use(&p.delivery.frame)
	w.encode(p, p.delivery.mapping.Finish(&w.space, p.waiting))
	w.account(p)
}

// settleLater settles the finished pieces, and frees their memory.
func (w *worker) settleLater() error {
	if len(w.later) == 0 {
		return nil
	}
	for i := range w.later {
		if err := w.settle(&w.later[i]); err != nil {
			return err
		}
	}
	w.dropEncoded(w.later[0].from)
	w.later = w.later[:0]
	w.passed.Reset(0)
	return nil
}

// flush takes what the steps of each delivery kept until the end of the file.
func (w *worker) flush() error {
	w.faults = w.faults[:0]
	for _, partner := range w.result.Partners {
		for _, d := range partner.Deliveries {
			if d.progress == nil || w.result.Failure != nil {
				continue
			}
			emit := func(view record.View) error {
				p := piece{delivery: d, partner: partner, waiting: view}
				w.dropEncoded(0)
				w.finishPiece(&p)
				return w.settle(&p)
			}
			w.space.Use(&d.frame)
			err := d.progress.Flush(&w.space, emit)
			if d.progress = nil; err == nil {
				err = emit(record.View{Batch: new(record.Batch)}) // for the faults of steps that gave nothing out
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// rowStore keeps rows of any widths, which the workspace can't, as the next piece needs it.
type rowStore struct {
	record.Batch
	counting []int32 // 0, 1, 2, ...
}

func (s *rowStore) add(view record.View) record.View {
	values, origins := len(s.Values), len(s.Origins)
	for _, row := range view.Rows {
		s.Values, s.Origins = append(s.Values, view.Row(row)...), append(s.Origins, view.Origins[row])
	}
	for len(s.counting) < len(view.Rows) {
		s.counting = append(s.counting, int32(len(s.counting)))
	}
	batch := &record.Batch{Width: view.Width, Values: s.Values[values:], Origins: s.Origins[origins:]}
	return record.View{Batch: batch, Rows: s.counting[:len(view.Rows)]}
}
