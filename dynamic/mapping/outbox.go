package mapping

import (
	"github.com/chute/chute/record"
)

// batchRows is how many rows a step that makes its own gives out at a time.
const batchRows = 1024

// outbox gathers the rows that a step makes, and emits them in batches.
type outbox struct {
	batch record.Batch
	rows  []int32
}

func (o *outbox) add(width int, origin record.Origin) []record.Value {
	if len(o.rows) == 0 {
		o.batch.Reset(width)
	}
	o.rows = append(o.rows, int32(len(o.rows)))
	return o.batch.Add(origin)
}

// withdraw takes back the row added last.
func (o *outbox) withdraw() {
	b := &o.batch
	o.rows, b.Origins, b.Values = o.rows[:len(o.rows)-1], b.Origins[:b.Len()-1], b.Values[:len(b.Values)-b.Width]
}

func (o *outbox) full() bool { return len(o.rows) >= batchRows }

func (o *outbox) send(emit Emit) error {
	rows := o.rows
	if o.rows = o.rows[:0]; len(rows) == 0 {
		return nil
	}
	return emit(record.View{Batch: &o.batch, Rows: rows})
}

// borrow lends an empty outbox, so that a thousand deliveries need not each have their own.
func (w *Workspace) borrow() *outbox {
	if len(w.outboxes) == 0 {
		return new(outbox)
	}
	o := w.outboxes[len(w.outboxes)-1]
	w.outboxes, o.rows = w.outboxes[:len(w.outboxes)-1], o.rows[:0]
	return o
}

func (w *Workspace) giveBack(outboxes ...*outbox) { w.outboxes = append(w.outboxes, outboxes...) }
