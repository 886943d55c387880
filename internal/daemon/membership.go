package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oklog/ulid/v2"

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

// join waits for an obstructing member to prove alive, or to expire.
func (d *Daemon) join(ctx context.Context, alone string, succeeds func(ledger.Member) bool) (*membership, error) {
	m := &membership{Daemon: d, chores: newCrew(context.Background()), changed: newBell(), dutyLeases: map[string]bool{}}
	m.ended, m.end = context.WithCancelCause(context.Background())
	m.members.Store(new([]ledger.Member))
	if d.db.Address.Dialect == sqldb.SQLite {
		return m, nil
	}
	m.id = ulid.Make().String()
	m.profile = ledger.Profile{
		Host: hostname(), DataDir: d.stores.DataDir, PID: os.Getpid(), Version: Version, Started: d.opened.UTC(), Stream: d.stores.NATS.Stream, Alone: alone,
	}
	err := errors.Join(os.MkdirAll(filepath.Dir(m.badge(m.id)), 0o700), os.WriteFile(m.badge(m.id), nil, 0o600))
	expiries := map[string]time.Time{}
	for err == nil {
		var obstacle *RunningError
		var alive bool
		err = d.db.Ledger.Join(ctx, m.id, m.profile, succeeds, func(other ledger.Member) error {
			if obstacle = m.objection(other); obstacle == nil {
				return nil
			}
			seen, ok := expiries[other.ID]
			alive, expiries[other.ID] = ok && !seen.Equal(other.Expires), other.Expires
			return obstacle
		})
		if err == nil {
			m.start()
			return m, nil
		}
		if obstacle != nil && !alive {
			time.Sleep(100 * time.Millisecond)
			err = ctx.Err()
		}
	}
	os.Remove(m.badge(m.id))
	return nil, err
}

func hostname() string {
	name, _ := os.Hostname() // it only tells daemons apart
	return name
}

// isPredecessor recognises a member that is dead, as this process has the lock on its data folder.
func (d *Daemon) isPredecessor(other ledger.Member) bool {
	return other.Host == hostname() && other.DataDir == d.stores.DataDir
}

// badge is a member's file in the archive. Seeing the others' proves that the folder is shared.
func (m *membership) badge(id string) string {
	return filepath.Join(m.stores.ArchiveDir, "daemons", id)
}

func (m *membership) objection(other ledger.Member) *RunningError {
	var why string
	switch _, err := os.Stat(m.badge(other.ID)); {
	case m.profile.Alone != "":
		why = "this one " + m.profile.Alone
	case other.Alone != "":
		why = "that one " + other.Alone
	case other.Stream != m.profile.Stream:
		why = fmt.Sprintf("its nats.stream is %s, not %s", other.Stream, m.profile.Stream)
	case err != nil:
		why = fmt.Sprintf("its archive is not %s; give both the same shared folder as archive.dir", m.stores.ArchiveDir)
	default:
		return nil
	}
	return &RunningError{Elsewhere: fmt.Sprintf("(process %d on %s) is using this database, and they can't share the work, as %s", other.PID, other.Host, why)}
}

func (m *membership) start() {
	rolls := make(chan ledger.Roll, 1)
	m.chores.Go(func() { m.beat(rolls) })
	m.chores.Go(func() { m.follow(rolls) })
}

// beat does nothing else, so that nothing can make it late.
func (m *membership) beat(rolls chan<- ledger.Roll) {
	ctx, steady := m.chores.ctx, 0
	m.every(ctx, beatEvery, "renewing the leases", func() error {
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

// sweepBadges spares the young, whose daemons may be about to join.
func (m *membership) sweepBadges(members []ledger.Member) {
	badges, _ := os.ReadDir(filepath.Dir(m.badge(m.id))) // what stays is harmless
	for _, badge := range badges {
		isLive := slices.ContainsFunc(members, func(member ledger.Member) bool { return member.ID == badge.Name() })
		if info, err := badge.Info(); err == nil && !isLive && time.Since(info.ModTime()) > time.Hour {
			os.Remove(m.badge(badge.Name()))
		}
	}
	_ = os.WriteFile(m.badge(m.id), nil, 0o600) // in case another has swept it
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
