package daemon

import (
	"context"
	"errors"
	"slices"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
)

const (
	// window is how many deliveries go to a queue in one call. It must never
	// shrink, as a resume looks for its position among them.
	window = 512
	// maxComparing bounds the requests when every queue is compared after a reconnection.
	maxComparing = 8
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

// step sends the deliveries at the front of the lane, and reports whether there may be more.
func (w *writer) step(ctx context.Context) (more bool, err error) {
	if w.isForOthers(w.lane) {
		return false, nil
	}
	if err := w.compare(ctx); err != nil {
		return true, err
	}
	pending, err := w.book.Sendable(ctx, w.lane, window)
	if err != nil || len(pending) == 0 {
		return false, err
	}
	w.mu.Lock()
	w.own = w.spools.wasPlacedHere(pending[len(pending)-1].ID()) || !w.member.hasCompany()
	w.mu.Unlock()
	receipts, sendErr := w.send(ctx, pending)
	if len(receipts) > 0 {
		if err := w.finish(ctx, pending, receipts); err != nil {
			return true, err
		}
	}
	if doubt, ok := errors.AsType[*dynamic.DoubtError](sendErr); ok {
		return true, w.stopped(w.book.Doubt(ctx, named(pending, doubt.ID), doubt.Reason, w.spools.isUntried))
	}
	if refused, ok := errors.AsType[*refusal](sendErr); ok {
		return true, w.stopped(w.book.Refuse(ctx, named(pending, refused.id), refused.reason))
	}
	if errors.Is(sendErr, queue.ErrUnverified) {
		return true, nil
	}
	if len(receipts) > 0 {
		return len(receipts) < len(pending) || len(pending) == window, nil // an outage will show again
	}
	return true, sendErr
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

func (w *writer) finish(ctx context.Context, pending []ledger.Delivery, receipts []dynamic.Receipt) error {
	var resting []ledger.Run
	err := w.outages.retry(ctx, "recording deliveries", func() (err error) {
		resting, err = w.book.Finish(ctx, pending, receipts)
		return err
	})
	if err != nil {
		return err
	}
	w.forget(pending[:len(receipts)]...)
	for _, run := range resting {
		w.rested(run)
	}
	return nil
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
	for _, run := range doubted.Resting {
		w.rested(run)
	}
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
