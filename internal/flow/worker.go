package flow

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
	"github.com/chute/chute/repeater"
	"github.com/chute/chute/schemas"
)

// worker takes one batch at a time from the lookup to the sinks.
type worker struct {
	*pass
	space mapping.Workspace
	fan   repeater.Fan

	// What readKeys and lookUp find.
	rows      []int32 // those that the job uses and that have a key
	keyOf     []int32 // for each of rows, an index into keys, and later into readers
	keys      []seenKey
	keyIndex  map[string]int32
	readers   []*Partner
	readerOf  map[*Partner]int32
	rejected  []bool // by row: the source schema rejected it
	inWindow  int64
	lastBatch bool // the job ends in this batch

	// What transform makes.
	good, chosen []int32
	taken        []bool // by row: some route's condition held
	encoded      schemas.Records
	lines        []int64 // of the encoded records
	shares       []share
	pieces       []piece
	faults       []Fault
}

// share is one partner's part of a batch.
type share struct {
	partner           *Partner
	records, readable int64
	unrouted          record.Origin // of the first record that no route took
}

// piece is one delivery's part of a batch.
type piece struct {
	delivery *Delivery
	counts   Counts
	from     int // the first of its records in encoded
	samples  [][]record.Value
}

var spareWorkers = sync.Pool{New: func() any {
	return &worker{keyIndex: map[string]int32{}, readerOf: map[*Partner]int32{}}
}}

func (p *pass) newWorker() []repeater.Stage {
	w := spareWorkers.Get().(*worker)
	w.pass, p.workers = p, append(p.workers, w)
	return []repeater.Stage{
		{Do: w.readKeys},
		{Do: w.lookUp, InOrder: true},
		{Do: w.transform},
		{Do: w.collect, InOrder: true},
	}
}

func (w *worker) release() {
	w.pass = nil
	spareWorkers.Put(w)
}

// transform gives each route a view of its partner's rows, and maps and encodes them.
func (w *worker) transform(batch *record.Batch) error {
	w.encoded.Data, w.encoded.Ends, w.lines = w.encoded.Data[:0], w.encoded.Ends[:0], w.lines[:0]
	w.shares, w.pieces = w.shares[:0], w.pieces[:0]
	w.taken = append(w.taken[:0], make([]bool, batch.Len())...)
	for reader, rows := range w.fan.Deal(w.rows, w.keyOf, len(w.readers)) {
		partner := w.readers[reader]
		w.good = w.good[:0]
		for _, row := range rows {
			if !w.rejected[row] {
				w.good = append(w.good, row)
			}
		}
		s := share{partner: partner, records: int64(len(rows)), readable: int64(len(w.good))}
		if len(w.good) < len(rows) && !partner.skipped {
			w.blame(batch, rows, partner)
		}
		for _, delivery := range partner.Deliveries {
			w.produce(delivery, partner, record.View{Batch: batch, Rows: w.good}, s.records)
		}
		if len(partner.Deliveries) > 0 {
			if i := slices.IndexFunc(w.good, func(row int32) bool { return !w.taken[row] }); i >= 0 {
				s.unrouted = batch.Origins[w.good[i]]
			}
		}
		w.shares = append(w.shares, s)
	}
	slices.SortStableFunc(w.faults, func(a, b Fault) int { return cmp.Compare(a.Record, b.Record) })
	return nil
}

// blame notes the source schema's faults in the given rows. partner may be nil.
func (w *worker) blame(batch *record.Batch, rows []int32, partner *Partner) {
	for _, row := range rows {
		if !w.rejected[row] {
			continue
		}
		i, _ := slices.BinarySearchFunc(batch.Faults, row, func(f record.Fault, row int32) int { return cmp.Compare(f.Row, row) })
		for ; i < len(batch.Faults) && batch.Faults[i].Row == row; i++ {
			fault := Fault{Error: placed(batch, batch.Faults[i])}
			if partner != nil {
				fault.PartnerKey = partner.Key
			}
			w.faults = append(w.faults, fault)
		}
	}
}

// placed is a copy of a fault's error, with its record's number.
func placed(batch *record.Batch, fault record.Fault) *record.Error {
	own, origin := *fault.Err, batch.Origins[fault.Row]
	origin.Line = cmp.Or(own.Line, origin.Line)
	return own.At(origin)
}

// produce takes one delivery's rows through its condition, mapping and target schema.
func (w *worker) produce(d *Delivery, partner *Partner, view record.View, read int64) {
	p := piece{delivery: d, from: len(w.encoded.Ends), counts: Counts{Read: read, Rejected: read - int64(len(view.Rows))}}
	w.space.Release()
	view = w.choose(d, view)
	w.space.Use(&d.mappingFrame)
	view = d.mapping.Apply(&w.space, view)
	for _, row := range view.Rows {
		data, err := d.target.Encode(w.encoded.Data, view.Row(row), &w.space.Env)
		if err != nil {
			w.space.Reject(err, view.Origins[row], "")
			continue
		}
		w.encoded.Data, w.encoded.Ends, w.lines = data, append(w.encoded.Ends, len(data)), append(w.lines, view.Origins[row].Line)
		if len(p.samples) < w.job.Samples {
			p.samples = append(p.samples, record.NewGroup(view.Row(row)).Clone().Items())
		}
	}
	previous := int64(0)
	for _, fault := range w.space.Faults {
		if fault.Record != previous {
			p.counts.Rejected, previous = p.counts.Rejected+1, fault.Record
		}
		w.faults = append(w.faults, Fault{Error: fault, PartnerKey: partner.Key, Route: w.routeLabel(d)})
	}
	w.space.Faults = w.space.Faults[:0]
	p.counts.Written = int64(len(w.encoded.Ends) - p.from)
	p.counts.Filtered = p.counts.Read - p.counts.Rejected - p.counts.Written
	w.pieces = append(w.pieces, p)
}

func (w *worker) routeLabel(d *Delivery) string {
	if w.flow.Lookup == nil {
		return ""
	}
	return d.Route.Label()
}

// choose keeps the rows for which the route's condition holds.
func (w *worker) choose(d *Delivery, view record.View) record.View {
	if d.condition == nil {
		for _, row := range view.Rows {
			w.taken[row] = true
		}
		return view
	}
	w.space.Use(&d.conditionFrame)
	w.chosen = w.chosen[:0]
	for _, row := range view.Rows {
		w.space.Focus(view.Batch, row)
		holds, err := d.condition.Eval(&w.space.Env)
		if err != nil {
			w.space.Reject(err, view.Origins[row], "")
		} else if holds.Bool() {
			w.chosen = append(w.chosen, row)
		}
		w.taken[row] = w.taken[row] || err != nil || holds.Bool()
	}
	return record.View{Batch: view.Batch, Rows: w.chosen}
}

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
	for _, fault := range w.faults {
		if err := w.report(fault); err != nil {
			return err
		}
		if w.result.Failure != nil && w.result.Faults >= MaxFaults {
			return errTooManyFaults
		}
	}
	for _, p := range w.pieces {
		d := p.delivery
		d.Counts = Counts{d.Read + p.counts.Read, d.Filtered + p.counts.Filtered, d.Rejected + p.counts.Rejected, d.Written + p.counts.Written}
		d.samples = append(d.samples, p.samples[:min(len(p.samples), w.job.Samples-len(d.samples))]...)
		if w.result.Failure == nil && p.counts.Written > 0 {
			if err := d.Sink.Write(w.encoded.Slice(p.from, int(p.counts.Written)), w.lines[p.from:][:p.counts.Written]); err != nil {
				return err
			}
		}
	}
	if w.lastBatch {
		return repeater.ErrEnough
	}
	return nil
}

func (p *pass) keyFrame() runctx.Frame { return (&runctx.Context{Run: p.job.Run}).Frame(nil) }
