package ledger

import (
	"context"
	"errors"

	"github.com/lib/pq"
)

// ErrFenced means that a lease has been lost, so another daemon may have done the work.
var ErrFenced = errors.New("this daemon was silent for too long, and its work has gone to others")

// Lease is one daemon's right to a piece of work. Nobody else ever gets its epoch.
// One without an epoch belongs to a daemon that has the database to itself.
type Lease struct {
	Name   string `db:"name"`
	Holder string `db:"holder"`
	Epoch  int64  `db:"epoch"`
}

// Under returns the ledger with writes that fail with ErrFenced once the lease is lost.
// It then also calls lost.
func (l *Ledger) Under(lease Lease, lost func()) *Ledger {
	under := *l
	under.lease, under.lost = lease, lost
	return &under
}

// UnderAll returns one ledger for the work of several, which are under different leases of one daemon.
func UnderAll(books []*Ledger) *Ledger {
	under := *books[0]
	for _, book := range books[1:] {
		under.along = append(under.along, book.lease)
	}
	return &under
}

// Lease is the one that the ledger is under.
func (l *Ledger) Lease() Lease { return l.lease }

// Held gives ErrFenced if the lease that the ledger is under has been lost.
func (l *Ledger) Held(ctx context.Context) error {
	s := l.reader(ctx)
	s.fence(l)
	return s.err
}

// fence holds for the whole transaction, as a lease ends only by a write, and writes take turns.
func (s *script) fence(l *Ledger) {
	if l.lease.Epoch == 0 {
		return
	}
	// The names count too, as a replica that lagged gives the newest epochs out again.
	names, epochs := pq.StringArray{l.lease.Name}, pq.Int64Array{l.lease.Epoch}
	for _, lease := range l.along {
		names, epochs = append(names, lease.Name), append(epochs, lease.Epoch)
	}
	var held int
	if s.get(&held, `SELECT count(*) FROM unnest(CAST(? AS TEXT[]), CAST(? AS BIGINT[])) wanted (name, epoch)
		WHERE (SELECT holder FROM chute_leases WHERE name = wanted.name AND epoch = wanted.epoch) = ?`, names, epochs, l.lease.Holder) && held < len(names) {
		s.err = ErrFenced
		l.lost()
	}
}

// Acquire takes those of the named leases that are free, and returns all of them that the member has.
func (l *Ledger) Acquire(ctx context.Context, member string, names []string) (leases []Lease, err error) {
	// One order for all keeps two daemons from each waiting for the other's row.
	err = l.db.Select(ctx, &leases, `INSERT INTO chute_leases (name, holder)
		SELECT DISTINCT wanted, id FROM unnest(CAST(? AS TEXT[])) wanted, chute_daemons
		WHERE id = ? AND NOT EXISTS (SELECT 1 FROM chute_leases WHERE name = wanted AND holder <> id) ORDER BY wanted
		ON CONFLICT (name) DO UPDATE SET holder = excluded.holder WHERE chute_leases.holder = excluded.holder
		RETURNING name, holder, epoch`, pq.StringArray(names), member)
	return leases, err
}

// Yield ends those of the named leases that the member has. Their work must have stopped.
func (l *Ledger) Yield(ctx context.Context, member string, names []string) error {
	return l.write(ctx, func(s *script) {
		s.exec("DELETE FROM chute_leases WHERE holder = ? AND name = ANY (?)", member, pq.StringArray(names))
	})
}
