package daemon

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/folder"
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

// writers gives each queue and destination one writer, which has a goroutine while it has work.
type writers struct {
	*Daemon
	*crew
	comparing chan struct{}
	pools     folder.Pools

	mu      sync.Mutex
	byLane  map[ledger.Lane]*writer
	working int
}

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
	running, again bool // guarded by writers.mu
}

// startWriters wakes the writer of every lane now, and after each reconnection.
func (d *Daemon) startWriters(ctx context.Context) *writers {
	ws := &d.writers
	ws.Daemon, ws.crew, ws.comparing, ws.byLane = d, newCrew(ctx), make(chan struct{}, maxComparing), map[ledger.Lane]*writer{}
	ws.pools = folder.Pools{}
	ws.addWorking(1)
	ws.Go(func() {
		for {
			_ = d.outages.retry(ws.ctx, "reading the ledger", func() error { // it fails only when ctx ends
				lanes, err := d.db.Ledger.Lanes(ws.ctx)
				for _, lane := range lanes {
					ws.wake(lane)
				}
				return err
			})
			ws.addWorking(-1)
			select {
			case <-ws.ctx.Done():
				return
			case <-d.broker.Reconnected():
				ws.addWorking(1)
			}
		}
	})
	return ws
}

func (ws *writers) stop() {
	ws.crew.stop()
	for _, w := range ws.byLane {
		w.disconnect()
	}
	ws.pools.Close()
}

func (ws *writers) addWorking(n int) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.working += n
}

func (ws *writers) idle() bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.working == 0
}

// wake makes a lane's writer look in the ledger.
func (ws *writers) wake(lane ledger.Lane) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.byLane[lane]
	if w == nil {
		w = &writer{writers: ws, lane: lane, book: ws.db.Ledger, misses: misses{reports: ws.reports}}
		if ws.byLane[lane] = w; lane.Queue != "" {
			w.queue = ws.broker.Queue(lane.Queue)
		}
	}
	if w.again = true; !w.running {
		w.running = true
		ws.working++
		ws.Go(w.run)
	}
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
	if err := w.compare(ctx); err != nil {
		return true, err
	}
	pending, err := w.book.Pending(ctx, w.lane, window)
	if err != nil || len(pending) == 0 {
		return false, err
	}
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
	if w.broker.server != nil {
		if err := w.checkReserve(); err != nil {
			return nil, err
		}
	}
	return w.queue.Deliver(ctx, w.outgoing(pending))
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
	for _, delivery := range pending[:len(receipts)] {
		w.forget(delivery)
	}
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
	for _, stopped := range doubted.Deliveries {
		w.forget(stopped)
	}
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
