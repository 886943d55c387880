package daemon

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/sqldb"
)

const (
	beatEvery = time.Second
	// steadyBeats must succeed in a row before a daemon evicts others, who may only have shared its outage.
	steadyBeats = 3
	// farewell is how long a stop waits for the database, to spare others the wait for an expiry.
	farewell = 2 * time.Second
)

// membership is a daemon's place among those that share the database. It ends
// when the daemon is evicted, and all its leases with it. With SQLite there is
// one daemon, which has every lease for ever.
type membership struct {
	*Daemon
	id      string // empty with SQLite
	profile ledger.Profile
	chores  *crew
	ended   context.Context // its cause says why
	end     context.CancelCauseFunc

	members    atomic.Pointer[[]ledger.Member] // itself included
	refreshing sync.Mutex
	changed    bell // members has

	dutyLeases map[string]bool // those that it may have; they outlast a shift
}

func (m *membership) start() {
	rolls := make(chan ledger.Roll, 1)
	m.chores.Go(func() { m.beat(rolls) })
	m.chores.Go(func() { m.follow(rolls) })
}

// beat does nothing else, so that nothing can make it late.
func (m *membership) beat(rolls chan<- ledger.Roll) {
	ctx, steady := m.chores.ctx, 0
	m.outages.every(ctx, beatEvery, "renewing the leases", func() error {
		roll, err := m.db.Ledger.Beat(ctx, m.id)
		if errors.Is(err, ledger.ErrFenced) {
			m.lose()
			return nil
		}
		if steady++; err != nil {
			steady = 0
			return err
		}
		roll.Expired = roll.Expired && steady > steadyBeats
		select {
		case rolls <- roll:
		default:
		}
		return nil
	})
}

// follow keeps members up to date.
func (m *membership) follow(rolls <-chan ledger.Roll) {
	for ctx, format := m.chores.ctx, int64(0); ; {
		select {
		case <-ctx.Done():
			return
		case roll := <-rolls:
			_ = m.outages.retry(ctx, readingLedger, func() (err error) { // it fails only when ctx ends
				if roll.Expired {
					err = m.db.Ledger.Evict(ctx)
				}
				if (roll.Format != format || !roll.Lists(*m.members.Load())) && err == nil {
					err = m.refresh(ctx)
				}
				return err
			})
			format = roll.Format
		}
	}
}

func (m *membership) refresh(ctx context.Context) error {
	// A newer chute may have migrated the ledger.
	_, err := ledger.Open(ctx, m.db.DB)
	if _, newer := errors.AsType[*sqldb.NewerError](err); newer {
		m.end(err)
		return nil
	} else if err != nil {
		return err
	}
	m.refreshing.Lock()
	defer m.refreshing.Unlock()
	members, err := m.db.Ledger.Members(ctx)
	if err != nil {
		return err
	}
	if before := *m.members.Swap(&members); len(before) != len(members) && len(members)+len(before) > 1 {
		m.log.Info("sharing the work", "daemons", len(members))
	}
	m.changed.ring()
	m.sweepBadges(members)
	return nil
}

// offer tells the others what this daemon's definitions let it do.
func (m *membership) offer(ctx context.Context, definitions map[string]string, duties []ledger.Duty, destinations []string) error {
	if m.id == "" {
		return nil
	}
	m.profile.Definitions, m.profile.Duties, m.profile.Destinations = definitions, duties, destinations
	return m.outages.retry(ctx, readingLedger, func() error {
		if err := m.db.Ledger.Describe(ctx, m.id, m.profile); err != nil {
			return err
		}
		return m.refresh(ctx)
	})
}

// others reports whether any other member matches.
func (m *membership) others(match func(ledger.Member) bool) bool {
	return slices.ContainsFunc(*m.members.Load(), func(other ledger.Member) bool { return other.ID != m.id && match(other) })
}

func (m *membership) hasCompany() bool { return m.others(func(ledger.Member) bool { return true }) }

// acquire returns the ledger under each of the leases that it could get, by name.
func (m *membership) acquire(ctx context.Context, names []string) (map[string]*ledger.Ledger, error) {
	books := map[string]*ledger.Ledger{}
	if m.id == "" || len(names) == 0 {
		for _, name := range names {
			books[name] = m.db.Ledger
		}
		return books, nil
	}
	leases, err := m.db.Ledger.Acquire(ctx, m.id, names)
	for _, lease := range leases {
		books[lease.Name] = m.db.Ledger.Under(lease, m.lose)
	}
	return books, err
}

// yield gives up leases whose work has stopped.
func (m *membership) yield(ctx context.Context, names []string) error {
	if m.id == "" || len(names) == 0 {
		return nil
	}
	return m.outages.retry(ctx, "handing work over", func() error { return m.db.Ledger.Yield(ctx, m.id, names) })
}

func (m *membership) lose() { m.end(ledger.ErrFenced) }

// leave lets the others take the work at once. All of it must have stopped.
func (m *membership) leave() {
	if m.chores.stop(); m.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	if m.db.Ledger.Leave(ctx, m.id) == nil { // or else it expires
		os.Remove(m.badge(m.id))
	}
}
