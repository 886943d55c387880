package daemon

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
)

const (
	// window is how many deliveries may be sent and not yet recorded. It must never
	// shrink, as a resume looks for its position among them.
	window = 512
	// maxComparing bounds the requests when every queue is compared after a reconnection.
	maxComparing = 8
	// maxSending bounds the buffers and stacks when a file goes to thousands of queues.
	maxSending = 128
)

// writer sends one lane's deliveries, while this daemon has its lease.
type writer struct {
	*writers
	lane  ledger.Lane
	book  *ledger.Ledger // under the lane's lease
	queue *queue.Queue   // nil for a destination

	settings    *project.Destination // that destination was opened by
	destination dynamic.Destination
	lockout     lockout
	misses      misses

	comparison
	own            bool // its latest work was prepared here; guarded by writers.mu
	running, again bool // guarded by writers.mu
}

func (w *writer) run() {
	for w.wanted() {
		for more := true; more && w.ctx.Err() == nil; {
			_ = w.outages.retry(w.ctx, delivering(w.lane), func() (err error) { // it fails only when ctx ends
				more, err = w.step(w.ctx)
				return err
			})
		}
	}
}

func delivering(lane ledger.Lane) string { return "delivering to " + record.Safe(lane.String()) }

// wanted reports whether the writer was woken since it last asked, and otherwise retires it.
func (w *writer) wanted() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running, w.again = w.again, false; !w.running {
		w.working--
	}
	return w.running
}

func (w *writer) woken() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.again
}

// step sends the deliveries at the front of the lane, and reports whether there may be more.
// A queue gets each half of the window while the ledger records the half before.
func (w *writer) step(ctx context.Context) (more bool, err error) {
	if w.isForOthers(w.lane) {
		return false, nil
	}
	// A queue that gets no answer must not take the turn of one that does. Its outage ends with its first good step.
	turns, paused := w.sending, w.outages.has(delivering(w.lane))
	if paused {
		turns = w.retrying
	}
	if w.queue != nil {
		turns <- struct{}{}
		defer func() { <-turns }()
	}
	if err := w.compare(ctx); err != nil {
		return true, err
	}
	var recording errgroup.Group
	recording.SetLimit(1)
	var last call
	for limit, goesOn := window, true; goesOn; limit = window / 2 {
		c := w.sendAfter(ctx, last.end(), limit)
		if last = c; len(c.receipts) > 0 {
			recording.Go(func() error { return w.finish(c.pending, c.receipts) })
		}
		more = c.full || len(c.receipts) < len(c.pending)
		goesOn = c.overlaps && !paused && c.err == nil && len(c.receipts) == len(c.pending) && (c.full || w.woken()) && len(turns) < maxSending
	}
	if err := recording.Wait(); err != nil {
		return true, err
	}
	if last.err != nil {
		return true, w.settle(ctx, last)
	}
	return more, nil
}

// call is deliveries that were given to a queue or destination together.
type call struct {
	pending  []ledger.Delivery
	full     bool // others may be behind them
	overlaps bool // the next call need not wait until these are recorded
	receipts []dynamic.Receipt
	err      error
}

func (c call) end() (place int64) {
	if len(c.pending) == 0 {
		return 0
	}
	return c.pending[len(c.pending)-1].Place
}

func (w *writer) sendAfter(ctx context.Context, place int64, limit int) (c call) {
	if c.pending, c.err = w.book.Sendable(ctx, w.lane, place, limit); c.err != nil || len(c.pending) == 0 {
		return c
	}
	c.full = len(c.pending) == limit
	// Unless the first is untried, this may be a resume, which needs the whole window.
	if c.overlaps = w.queue != nil && w.spools.isUntried(c.pending[0].ID()); c.overlaps && len(c.pending) > window/2 {
		c.pending, c.full = c.pending[:window/2], true
	}
	w.mu.Lock()
	w.own = w.spools.wasPlacedHere(c.pending[len(c.pending)-1].ID()) || !w.member.hasCompany()
	w.mu.Unlock()
	c.receipts, c.err = w.send(ctx, c.pending)
	return c
}

// settle deals with a call's error, and returns it if it is an outage to wait out.
func (w *writer) settle(ctx context.Context, c call) error {
	if doubt, ok := errors.AsType[*dynamic.DoubtError](c.err); ok {
		return w.stopped(w.book.Doubt(ctx, named(c.pending, doubt.ID), doubt.Reason, w.spools.isUntried))
	}
	if refused, ok := errors.AsType[*refusal](c.err); ok {
		return w.stopped(w.book.Refuse(ctx, named(c.pending, refused.id), refused.reason))
	}
	if errors.Is(c.err, queue.ErrUnverified) || len(c.receipts) > 0 {
		return nil // an outage will show again
	}
	return c.err
}

func (w *writer) send(ctx context.Context, pending []ledger.Delivery) ([]dynamic.Receipt, error) {
	if w.queue == nil {
		return w.toDestination(ctx, pending)
	}
	if w.broker.server == nil {
		return w.queue.Deliver(ctx, w.outgoing(pending))
	}
	if err := w.checkReserve(); err != nil {
		return nil, err
	}
	return w.queue.Deliver(ctx, w.withinReserve(w.outgoing(pending)))
}

func (w *writer) outgoing(pending []ledger.Delivery) []dynamic.Delivery {
	deliveries, lastOpened := make([]dynamic.Delivery, len(pending)), ""
	for i, delivery := range pending {
		out := delivery.Outgoing()
		out.Untried = w.spools.isUntried(out.ID)
		out.Open = func(ctx context.Context) (dynamic.Messages, error) {
			if delivery.OnlyConfirm() {
				return nil, &dynamic.DoubtError{ID: out.ID, Reason: "the table does not have it, but may have been sent its rows afresh while the ledger was behind"}
			}
			w.spools.spare(lastOpened)
			lastOpened = out.ID
			messages, err := w.openMessages(ctx, delivery)
			// A folder or a table asks only for a delivery that it has none of.
			if doubt, ok := errors.AsType[*dynamic.DoubtError](err); ok && w.queue == nil {
				err = &refusal{doubt.ID, doubt.Reason}
			}
			return &countedMessages{Messages: messages, progress: &w.Progress, left: delivery.Messages}, err
		}
		deliveries[i] = out
	}
	return deliveries
}

func named(pending []ledger.Delivery, id string) ledger.Delivery {
	return pending[slices.IndexFunc(pending, func(d ledger.Delivery) bool { return d.ID() == id })]
}

// stopped tidies up after deliveries that the ledger has taken out of their lane.
func (w *writer) stopped(doubted ledger.Doubted, err error) error {
	if err != nil {
		return err
	}
	w.forget(doubted.Deliveries...)
	w.rested(doubted.Resting...)
	return nil
}

// countedMessages adds to the progress in strides, as every message would contend for the counter.
type countedMessages struct {
	dynamic.Messages
	progress    *Progress
	left, fresh int64
}

func (m *countedMessages) Next() ([]byte, error) {
	if m.left > 0 {
		m.left--
		if m.fresh++; m.left%256 == 0 {
			m.progress.MessagesSent.Add(m.fresh)
			m.fresh = 0
		}
	}
	return m.Messages.Next()
}
