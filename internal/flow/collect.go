package flow

import (
	"cmp"
	"fmt"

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
	for i := range w.pieces {
		if err := w.settle(&w.pieces[i]); err != nil {
			return err
		}
	}
	if err := w.settleLater(); err != nil || w.haltedBy != nil {
		return cmp.Or(err, w.haltedBy)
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
func (w *worker) settle(p *piece) error {
	if err := w.reportFaults(); err != nil {
		return err
	}
	d := p.delivery
	d.add(p.counts)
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
