package mapping

import (
	"context"
	"fmt"
	"slices"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// batchRows is how many rows a step that makes its own gives out at a time.
const batchRows = 1024

// Emit takes rows, which last only until it returns.
type Emit func(record.View) error

// state is a step that sees one delivery's rows in order. Emitting lets later
// steps use the workspace, so a state must be done with its input by then.
type state interface {
	push(w *Workspace, in record.View, emit Emit) error
	flush(w *Workspace, emit Emit) error
}

// Room is what all the deliveries of one file share for their state.
type Room struct {
	Ctx context.Context
	Dir string // for what does not fit in memory; empty is the system's temporary folder
	// Space, if not nil, is asked before each write there, and may refuse it.
	Space func() error

	kept    int64          // bytes that have to stay in memory
	spare   int            // bytes that could be spilled or forgotten
	holders map[holder]int // who has how many of those
	onDisk  scratch
}

// Close frees what is on disk.
func (r *Room) Close() { r.onDisk.close() }

// Progress is one delivery's way through the steps that Apply leaves. Calls must not overlap.
type Progress struct {
	*Room
	plan   *Plan
	steps  []step
	states []state // by step; nil for those that have none
}

// Start begins a delivery.
func (p *Plan) Start(room *Room) *Progress {
	first := slices.IndexFunc(p.steps, func(s step) bool { return s.start != nil })
	progress := &Progress{Room: room, plan: p, steps: p.steps[first:], states: make([]state, len(p.steps)-first)}
	for i, s := range progress.steps {
		if s.start != nil {
			progress.states[i] = s.start(progress)
		}
	}
	return progress
}

// Push takes what Apply returned.
func (p *Progress) Push(w *Workspace, rows record.View, emit Emit) error {
	return p.from(0, w, emit)(rows)
}

// Flush gives out what the steps kept until the end.
func (p *Progress) Flush(w *Workspace, emit Emit) error {
	for i, state := range p.states {
		if state != nil {
			w.calls = p.steps[i].calls
			if err := state.flush(w, p.from(i+1, w, emit)); err != nil {
				return err
			}
		}
	}
	w.calls = ""
	return nil
}

// from is the steps from the given one on.
func (p *Progress) from(first int, w *Workspace, emit Emit) Emit {
	return func(rows record.View) error {
		if err := p.Ctx.Err(); err != nil {
			return err
		}
		defer func(calls string) { w.calls = calls }(w.calls)
		for i := first; i < len(p.steps); i++ {
			if p.states[i] != nil {
				w.calls = p.steps[i].calls
				return p.states[i].push(w, rows, p.from(i+1, w, emit))
			}
			rows = p.steps[i].run(w, rows)
		}
		w.calls = ""
		return emit(rows)
	}
}

// keep counts memory that a step needs to the end.
func (p *Progress) keep(bytes int, step string, origin record.Origin) error {
	if p.kept += int64(bytes); p.kept <= int64(p.plan.maxState) {
		return nil
	}
	return (&record.Error{
		Problem: fmt.Sprintf("%s has to remember more than %s", step, p.plan.maxState),
		Remedy:  "use fewer or shorter keys, or raise the mapping's max_state",
		Limit:   true,
	}).At(origin)
}

// holder is a step with memory that it can do without.
type holder interface {
	// giveUp frees it. The one that is being filled may keep its empty buffers.
	giveUp(filling bool) error
}

const maxSpare = 32 << 20

// hold counts such memory. Past the limit every holder gives its own up, or one
// that gets no more rows would leave the others ever less.
func (p *Progress) hold(h holder, bytes int) error {
	if p.holders == nil {
		p.holders = map[holder]int{}
	}
	p.holders[h] += bytes
	if p.spare += bytes; int64(p.spare) <= min(maxSpare, int64(p.plan.maxState)) {
		return nil
	}
	for each := range p.holders {
		if err := each.giveUp(each == h); err != nil {
			return err
		}
	}
	p.spare, p.holders = 0, map[holder]int{h: 0}
	return nil
}

// forget stops counting a holder's memory.
func (r *Room) forget(h holder) {
	r.spare -= r.holders[h]
	delete(r.holders, h)
}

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

// appendIdentity adds the same bytes for values that are equal. They need not
// sort, so the commonest kinds take a shorter way than AppendKey.
func appendIdentity(dst []byte, values []record.Value) []byte {
	for _, value := range values {
		switch kind := value.Kind(); {
		case kind == record.String:
			dst = value.AppendBinary(dst)
		case kind.IsNumber():
			dst = value.Trimmed(0).AppendBinary(dst)
		default:
			dst = value.AppendKey(dst)
		}
	}
	return dst
}

// mapEntryCost is about what a map spends on an entry, beside its key's bytes.
const mapEntryCost = 56
