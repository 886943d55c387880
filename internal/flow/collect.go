package flow

import (
	"fmt"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
	"github.com/chute/chute/repeater"
)

// collect adds the batch to the result and to the sinks.
func (w *worker) collect(*record.Batch) error {
	w.result.Records += w.inWindow
	w.ownerless = w.ownerless || int64(len(w.rows)) < w.inWindow
	for _, s := range w.shares {
		s.partner.Records += s.records
		s.partner.readable += s.readable
		if s.unrouted.Line > 0 && s.partner.Hold == "" {
			which := s.unrouted.String()
			if s.unrouted.Byte == 0 {
				which = "the record on " + which
			}
			s.partner.Hold = fmt.Sprintf("no route for %s takes %s; widen a condition or add a route "+
				"(to drop such records, send them to a mapping with a filter)", quoted(s.partner.Name), which)
		}
	}
	if err := w.reportFaults(); err != nil {
		return err
	}
	for _, p := range w.pieces {
		err := w.settle(p)
		if progress := p.delivery.progress; progress != nil && err == nil {
			err = w.inOrder(p.delivery, p.partner, func(emit mapping.Emit) error { return progress.Push(&w.space, p.waiting, emit) })
		}
		if err != nil {
			return err
		}
	}
	if w.lastBatch && !w.sealed {
		return repeater.ErrEnough
	}
	return nil
}

func (w *worker) reportFaults() error {
	faults := w.faults
	w.faults = w.faults[:0]
	for _, fault := range faults {
		if err := w.report(fault); err != nil {
			return err
		}
		if w.result.Failure != nil && w.result.Faults >= MaxFaults {
			return errTooManyFaults
		}
	}
	return nil
}

// settle reports the worker's faults, and gives a piece to its delivery. It runs in order.
func (w *worker) settle(p piece) error {
	if err := w.reportFaults(); err != nil {
		return err
	}
	d := p.delivery
	d.Counts.add(p.counts)
	if err := d.sums.merge(d.summed, p.sums); err != nil {
		return err
	}
	d.samples = append(d.samples, p.samples[:min(len(p.samples), w.job.Samples-len(d.samples))]...)
	d.Stamps = append(d.Stamps, p.stamps[:min(len(p.stamps), w.job.Samples-len(d.Stamps))]...)
	if w.result.Failure != nil || p.encoded == 0 {
		return nil //nolint:nilerr // the file's failure is a result
	}
	records := w.encoded.Slice(p.from, p.encoded)
	if watcher, ok := d.Sink.(Watcher); ok {
		if err := watcher.Watch(p.watched, records); err != nil {
			return err
		}
	}
	return d.Sink.Write(records, w.lines[p.from:][:p.encoded])
}

// inOrder runs a delivery's remaining steps, and settles what they give out as it comes.
func (w *worker) inOrder(d *Delivery, partner *Partner, run func(mapping.Emit) error) error {
	emit := func(view record.View) error {
		p, size := piece{delivery: d, partner: partner, from: len(w.encoded.Ends)}, len(w.encoded.Data)
		w.encode(&p, view)
		w.account(&p)
		err := w.settle(p)
		w.encoded.Data, w.encoded.Ends, w.lines = w.encoded.Data[:size], w.encoded.Ends[:p.from], w.lines[:p.from]
		return err
	}
	w.space.Use(&d.frame)
	if err := run(emit); err != nil {
		return err
	}
	return emit(record.View{}) // for the faults of steps that gave nothing out
}

// flush takes what the steps of each delivery kept until the end of the file.
func (w *worker) flush() error {
	w.faults = w.faults[:0]
	for _, partner := range w.result.Partners {
		for _, d := range partner.Deliveries {
			if d.progress == nil || w.result.Failure != nil {
				continue
			}
			if err := w.inOrder(d, partner, func(emit mapping.Emit) error { return d.progress.Flush(&w.space, emit) }); err != nil {
				return err
			}
			d.progress = nil
		}
	}
	return nil
}
