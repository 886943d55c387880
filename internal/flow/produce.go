package flow

import (
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
)

// piece is one delivery's part of a batch.
type piece struct {
	delivery *Delivery
	partner  *Partner
	counts   Counts
	sums     sums
	from     int // the first of its records in encoded
	encoded  int // how many they are: those written, and for a table the stamped errors
	samples  [][]record.Value
	stamps   []Stamp
	watched  []Written
	waiting  record.View // for the steps that are left
}

// Stamp is what a write strategy says of one record.
type Stamp struct {
	Record  int64  `json:"record"`
	Line    int64  `json:"line"`
	Action  string `json:"action"`
	Message string `json:"message,omitempty"`
}

// produce takes one delivery's rows through its condition, mapping and target
// schema, as far as that can be done out of order.
func (w *worker) produce(d *Delivery, partner *Partner, view record.View, read int64) {
	p := piece{delivery: d, partner: partner, from: len(w.encoded.Ends), counts: Counts{Read: read, Rejected: read - int64(len(view.Rows))}}
	if len(d.summed) > 0 {
		for _, row := range view.Rows {
			p.sums.addRow(d.summed, false, view.Row(row))
		}
	}
	if len(w.carried.Values) == 0 {
		w.space.Release()
	}
	if view = w.choose(d, view); len(view.Rows) > 0 {
		w.space.Use(&d.frame)
		if view = d.mapping.Apply(&w.space, view); d.progress == nil {
			w.encode(&p, view)
		} else {
			p.waiting = w.carried.add(view)
		}
	}
	w.account(&p)
	w.pieces = append(w.pieces, p)
}

// choose keeps the rows for which the route's condition holds.
func (w *worker) choose(d *Delivery, view record.View) record.View {
	if d.condition == nil {
		for _, row := range view.Rows {
			w.taken[row] = true
		}
		return view
	}
	w.space.Use(new(d.frame.With(d.vars.Values)))
	w.chosen = w.chosen[:0]
	for _, row := range view.Rows {
		w.space.Focus(view.Batch, row)
		holds, err := d.condition.Eval(&w.space.Env)
		switch {
		case err != nil:
			w.space.Reject(err, view.Origins[row], "")
		case holds.Bool():
			w.chosen = append(w.chosen, row)
		default:
			w.space.Filtered++
		}
		w.taken[row] = w.taken[row] || err != nil || holds.Bool()
	}
	return record.View{Batch: view.Batch, Rows: w.chosen}
}

// encode adds a mapping's output to the piece.
func (w *worker) encode(p *piece, view record.View) {
	d := p.delivery
	acting, _ := d.target.(actionTarget)
	_, watched := d.Sink.(Watcher)
	for _, row := range view.Rows {
		values, origin := view.Row(row), &view.Origins[row]
		action, message := d.mapping.StampOf(values)
		values = values[:len(d.mapping.Output)]
		if d.mapping.Actions != nil {
			w.noteStamp(p, Written{*origin, values, action, message})
			if action == mapping.Skip || action == mapping.Error && acting == nil {
				continue
			}
		}
		var data []byte
		var err error
		if acting != nil {
			data, err = acting.EncodeAction(w.encoded.Data, values, action, message, origin.Line, &w.space.Env)
		} else {
			data, err = d.target.Encode(w.encoded.Data, values, &w.space.Env)
		}
		if err != nil {
			w.space.Reject(err, *origin, "")
			continue
		}
		w.encoded.Data = data
		w.encoded.Ends = append(w.encoded.Ends, len(data))
		w.lines = append(w.lines, origin.Line)
		if watched {
			p.watched = append(p.watched, Written{*origin, cloneRow(values), action, message})
		}
		if p.encoded++; action == mapping.Error {
			continue
		}
		if len(d.summed) > 0 {
			p.sums.addRow(d.summed, true, values)
		}
		if p.counts.Written++; len(p.samples) < w.job.Samples {
			p.samples = append(p.samples, cloneRow(values))
		}
	}
}

// noteStamp counts and reports what a write strategy says of a record.
func (w *worker) noteStamp(p *piece, r Written) {
	if len(p.stamps) < w.job.Samples {
		p.stamps = append(p.stamps, Stamp{Record: r.Record, Line: r.Line, Action: r.Action.String(), Message: r.Message})
	}
	switch r.Action {
	case mapping.Skip:
		w.space.Filtered++
	case mapping.Error:
		p.counts.Rejected++
		w.faults = append(w.faults, Fault{
			Error: (&record.Error{Problem: r.Message}).At(r.Origin), PartnerKey: p.partner.Key, Route: w.routeLabel(p.delivery),
			Stamped: true, from: p.delivery, Row: cloneRow(r.Row),
		})
	}
}

func cloneRow(row []record.Value) []record.Value { return record.NewGroup(row).Clone().Items() }

// account moves what the workspace has noted to the piece and to the worker's faults.
func (w *worker) account(p *piece) {
	previous := int64(-1)
	for _, fault := range w.space.Faults {
		if fault.Record != previous {
			p.counts.Rejected, previous = p.counts.Rejected+1, fault.Record
		}
		w.faults = append(w.faults, Fault{Error: fault, PartnerKey: p.partner.Key, Route: w.routeLabel(p.delivery)})
	}
	p.counts.Filtered += w.space.Filtered
	w.space.Faults, w.space.Filtered = w.space.Faults[:0], 0
}

func (w *worker) routeLabel(d *Delivery) string {
	if w.flow.Lookup == nil {
		return ""
	}
	return d.Route.Label()
}
