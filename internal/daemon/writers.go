package daemon

import (
	"context"
	"slices"
	"sync"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/ledger"
)

// writers gives each queue and destination one writer, which has a goroutine while it has work.
//
// A lane's lease goes to the daemon that prepares its messages, and stays there
// until it is idle after another daemon's. Those it must prepare again from the archive.
type writers struct {
	*Daemon
	*crew
	comparing, sending, retrying chan struct{}
	recorder                     recorder
	pools                        folder.Pools

	leasing sync.Mutex // held while a lease is being taken or given up
	mu      sync.Mutex
	byLane  map[ledger.Lane]*writer
	working int
}

// startWriters wakes the writer of every free lane now, and after each reconnection.
func (d *Daemon) startWriters(ctx context.Context) *writers {
	ws := &d.writers
	ws.Daemon, ws.crew, ws.byLane, ws.pools = d, newCrew(ctx), map[ledger.Lane]*writer{}, folder.Pools{}
	ws.comparing, ws.sending, ws.retrying = make(chan struct{}, maxComparing), make(chan struct{}, maxSending), make(chan struct{}, maxSending)
	ws.addWorking(1)
	ws.Go(func() {
		for {
			_ = d.outages.retry(ws.ctx, readingLedger, func() error { return ws.adopt(d.db.Ledger.Lanes) }) // it fails only when ctx ends
			ws.addWorking(-1)
			select {
			case <-ws.ctx.Done():
				return
			case <-d.broker.Reconnected():
				ws.addWorking(1)
			}
		}
	})
	if d.member.id != "" {
		ws.Go(func() { d.outages.every(ws.ctx, ledgerPoll, readingLedger, ws.share) })
	}
	return ws
}

// share gives up the lanes that others need more, and finds the deliveries that others have placed or left.
func (ws *writers) share() error {
	if err := ws.yieldIdle(); err != nil {
		return err
	}
	return ws.adopt(ws.db.Ledger.PendingLanes)
}

// adopt wakes those of the listed lanes that this daemon has or can get.
func (ws *writers) adopt(list func(context.Context) ([]ledger.Lane, error)) error {
	lanes, err := list(ws.ctx)
	if err != nil {
		return err
	}
	lanes = slices.DeleteFunc(lanes, ws.isForOthers)
	return ws.take(ws.ctx, lanes, false)
}

// isForOthers reports whether only other daemons' definitions have a destination.
func (ws *writers) isForOthers(lane ledger.Lane) bool {
	return lane.Destination != "" && ws.latest.Load().Destinations[lane.Destination] == nil &&
		ws.member.others(func(m ledger.Member) bool {
			return m.Duties == nil || slices.Contains(m.Destinations, lane.Destination)
		})
}

func leaseName(lane ledger.Lane) string {
	if lane.Queue != "" {
		return "queue " + lane.Queue
	}
	return lane.String()
}

// take gets the leases of those lanes that are free. own says that their next
// messages are about to be placed here; otherwise their writers are woken.
func (ws *writers) take(ctx context.Context, lanes []ledger.Lane, own bool) error {
	ws.leasing.Lock()
	defer ws.leasing.Unlock()
	var wanted []string
	ws.mu.Lock()
	for _, lane := range lanes {
		if w := ws.byLane[lane]; w == nil {
			wanted = append(wanted, leaseName(lane))
		} else if own {
			w.own = true
		}
	}
	ws.mu.Unlock()
	books, err := ws.member.acquire(ctx, wanted)
	if !own {
		defer ws.wake(lanes) // before they can be given up again as idle
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, lane := range lanes {
		if book := books[leaseName(lane)]; book != nil {
			ws.byLane[lane] = ws.newWriter(lane, book, own)
		} else if ws.byLane[lane] == nil && own && err == nil {
			ws.spools.forgetLane(lane)
		}
	}
	return err
}

func (ws *writers) newWriter(lane ledger.Lane, book *ledger.Ledger, own bool) *writer {
	w := &writer{writers: ws, lane: lane, book: book, own: own, misses: misses{reports: ws.reports, log: ws.log}}
	if lane.Queue != "" {
		w.queue = ws.broker.Queue(lane.Queue)
		w.queue.Fence = book.Held
	}
	return w
}

func (ws *writers) yieldIdle() error {
	ws.leasing.Lock()
	defer ws.leasing.Unlock()
	var idle []*writer
	ws.mu.Lock()
	for lane, w := range ws.byLane {
		if !w.running && (!w.own || ws.isForOthers(lane)) {
			idle = append(idle, w)
			delete(ws.byLane, lane)
		}
	}
	ws.mu.Unlock()
	names := make([]string, len(idle))
	for i, w := range idle {
		w.disconnect()
		ws.spools.forgetLane(w.lane)
		names[i] = leaseName(w.lane)
	}
	return ws.member.yield(ws.ctx, names)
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

// wake makes the writers of those lanes that this daemon has look in the ledger.
func (ws *writers) wake(lanes []ledger.Lane) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, lane := range lanes {
		w := ws.byLane[lane]
		if w == nil {
			continue
		}
		if w.again = true; !w.running {
			w.running = true
			ws.working++
			ws.Go(w.run)
		}
	}
}

// has reports whether this daemon has a lane's lease.
func (ws *writers) has(lane ledger.Lane) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.byLane[lane] != nil
}
