package ledger

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/chute/chute/sqldb"
)

// Witness is what remembers, outside the ledger, how far the ledger had got.
// A restore or a failover takes the ledger back, but not its witness.
type Witness interface {
	// Keep remembers that the ledger has committed so many steps of a process.
	Keep(life string, steps int64)
	// Begin compares all that it knows with the ledger, and returns what is ahead, or nothing.
	Begin(ctx context.Context, lineage Lineage) (evidence string, err error)
	// Look does so for queues that are about to be used, and for what Begin
	// could not reach. With nothing new it costs nothing.
	Look(ctx context.Context, queues []string) (evidence string, err error)
	// Await calls vouch until it succeeds or ctx ends, and meanwhile tells people why.
	Await(ctx context.Context, vouch func() error) error
}

// watch is one process's trust in the ledger.
type watch struct {
	Witness
	trusted   atomic.Pointer[Lineage] // as it was when compared; nil calls for comparing again
	comparing sync.Mutex

	count count
}

// Watch makes the ledger check its past with a witness before it lets anything be sent. It comes before any use.
func (l *Ledger) Watch(witness Witness) { l.watch = &watch{Witness: witness} }

// Vouch returns when the ledger is not known to be behind. Without a witness it
// does not wait, and gives a *BehindError.
func (l *Ledger) Vouch(ctx context.Context, queues ...string) error {
	err := l.vouchNow(ctx, queues...)
	if _, behind := errors.AsType[*BehindError](err); behind && l.watch != nil {
		return l.watch.Await(ctx, func() error { return l.vouchNow(ctx, queues...) })
	}
	return err
}

func (l *Ledger) vouchNow(ctx context.Context, queues ...string) error {
	if l.watch == nil {
		_, err := l.unmarked(ctx)
		return err
	}
	if l.watch.trusted.Load() == nil {
		if err := l.compareAll(ctx); err != nil {
			return err
		}
	}
	evidence, err := l.watch.Look(ctx, queues)
	if evidence != "" {
		return l.distrust(ctx, evidence)
	}
	return err
}

func (l *Ledger) unmarked(ctx context.Context) (Lineage, error) {
	lineage, err := l.Lineage(ctx)
	if err == nil && lineage.Behind != "" {
		err = &BehindError{lineage.Behind}
	}
	return lineage, err
}

func (l *Ledger) compareAll(ctx context.Context) error {
	w := l.watch
	w.comparing.Lock()
	defer w.comparing.Unlock()
	if w.trusted.Load() != nil {
		return nil
	}
	lineage, err := l.unmarked(ctx)
	if err != nil {
		return err
	}
	evidence, err := w.Begin(ctx, lineage)
	switch {
	case evidence != "":
		return l.distrust(ctx, evidence)
	case w.count.hasLost():
		return l.distrust(ctx, "the database has lost what this daemon had recorded in it, as after a failover")
	case err == nil:
		w.trusted.Store(&lineage)
	}
	return err
}

func (l *Ledger) distrust(ctx context.Context, evidence string) error {
	return cmp.Or[error](l.MarkBehind(ctx, evidence), &BehindError{evidence})
}

var errUntrusted = errors.New("the ledger must be compared again")

// permit is a write after which something is sent. A ledger that is behind
// can only repeat a delivery by way of one, so this is where it is stopped.
func (l *Ledger) permit(ctx context.Context, queues []string, do func(*script)) error {
	for l.watch != nil {
		if err := l.Vouch(ctx, queues...); err != nil {
			return err
		}
		err := l.counted(ctx, func(s *script, trusted bool) {
			if trusted {
				do(s)
			} else if s.err == nil {
				s.err = errUntrusted
			}
		})
		if !errors.Is(err, errUntrusted) {
			return err
		}
	}
	return l.write(ctx, do)
}

// witnessed is a write that must not be forgotten, but is true even of a ledger that is behind.
func (l *Ledger) witnessed(ctx context.Context, do func(*script)) error {
	if l.watch == nil {
		return l.write(ctx, do)
	}
	return l.counted(ctx, func(s *script, _ bool) { do(s) })
}

// Sendable returns the deliveries that wait in a lane behind a place. It gives only what was read under the lease,
// from the ledger that Vouch compared: after a failover, deliveries that were sent can be pending again.
func (l *Ledger) Sendable(ctx context.Context, lane Lane, after int64, limit int) ([]Delivery, error) {
	for {
		var pending []Delivery
		err := l.db.Select(ctx, &pending, selectDeliveries+`WHERE d.messages > 0 AND d.queue = ? AND d.state = 'pending' AND d.destination = ?
			AND d.place > ? ORDER BY d.place LIMIT ?`, lane.Queue, lane.Destination, after, limit)
		if err != nil || len(pending) == 0 || l.watch == nil {
			return pending, err
		}
		var now step
		s := l.reader(ctx)
		if s.fence(l); l.db.Address.Dialect == sqldb.Postgres { // an SQLite file has one daemon, and does not fail over
			s.get(&now, "SELECT behind, "+l.serverSQL()+" AS server FROM chute_lineage")
		}
		if s.err != nil || l.watch.trusts(now) {
			return pending, s.err
		}
		if err := l.Vouch(ctx); err != nil {
			return nil, err
		}
	}
}

// trusts reports whether the ledger is still the one that was compared, and otherwise calls for comparing again.
func (w *watch) trusts(now step) bool {
	compared := w.trusted.Load()
	if compared != nil && compared.Server == now.Server && now.Behind == "" && !w.count.hasLost() {
		return true
	}
	w.trusted.Store(nil)
	return false
}

// queuesOf lists where passes mean to send.
func queuesOf(passes []Pass) (queues []string) {
	for _, pass := range passes {
		for _, share := range pass.Shares {
			for _, delivery := range share.Deliveries {
				if delivery.Queue != "" && delivery.Messages > 0 {
					queues = append(queues, delivery.Queue)
				}
			}
		}
	}
	return queues
}
