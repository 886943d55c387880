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
	Name  string `db:"name"`
	Epoch int64  `db:"epoch"`
}

// Under returns the ledger with writes that fail with ErrFenced once the lease is lost.
func (l *Ledger) Under(lease Lease) *Ledger { return &Ledger{db: l.db, lease: lease} }

const holdsLease = "SELECT 1 FROM chute_leases WHERE name = ? AND epoch = ?"

// Held gives ErrFenced if the lease that the ledger is under has been lost.
func (l *Ledger) Held(ctx context.Context) error {
	s := &script{ctx: ctx, tx: l.db.Queries}
	s.fence(l.lease)
	return s.err
}

// fence holds for the whole transaction, as a lease ends only by a write, and writes take turns.
func (s *script) fence(lease Lease) {
	if lease.Epoch != 0 && !s.get(new(int), holdsLease, lease.Name, lease.Epoch) && s.err == nil {
		s.err = ErrFenced
	}
}

// Acquire takes those of the named leases that are free, and returns all of them that the member has.
func (l *Ledger) Acquire(ctx context.Context, member string, names []string) (leases []Lease, err error) {
	// One order for all keeps two daemons from each waiting for the other's row.
	err = l.db.Select(ctx, &leases, `INSERT INTO chute_leases (name, holder)
		SELECT DISTINCT name, id FROM unnest(CAST(? AS TEXT[])) name, chute_daemons WHERE id = ? ORDER BY name
		ON CONFLICT (name) DO UPDATE SET holder = excluded.holder WHERE chute_leases.holder = excluded.holder
		RETURNING name, epoch`, pq.StringArray(names), member)
	return leases, err
}

// Yield ends leases. Their work must have stopped.
func (l *Ledger) Yield(ctx context.Context, leases []Lease) error {
	return l.write(ctx, func(s *script) {
		for _, lease := range leases {
			s.exec("DELETE FROM chute_leases WHERE name = ? AND epoch = ?", lease.Name, lease.Epoch)
		}
	})
}
