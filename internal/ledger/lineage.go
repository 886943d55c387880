package ledger

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/sqldb"
)

// Lineage says which ledger this is, and whether it can be trusted. Backups and moves keep it.
type Lineage struct {
	ID     string `db:"id"`
	Pruned string `db:"pruned"` // the greatest id of a run that was deleted
	Rested string `db:"rested"` // the greatest id of a life that was deleted
	Behind string `db:"behind"` // what showed that it lacks some of the past
	Since  Time   `db:"since"`  // when that was seen, or else when it was last recovered
	Moved  string `db:"moved"`
	Server string `db:"server"` // differs after a restart or a failover
	Unused bool   `db:"unused"` // it has never taken a file
}

// BehindError means that chute has done more than the ledger remembers.
type BehindError struct{ Evidence string }

func (e *BehindError) Error() string {
	return "the ledger is behind what was sent, or may be: " + e.Evidence + ". So that nothing is sent twice, chute sends nothing. " +
		"If there is a newer copy of the ledger, use that; otherwise see what is missing, and go on, with: chute database recover"
}

// Lineage reads the ledger's.
func (l *Ledger) Lineage(ctx context.Context) (lineage Lineage, err error) {
	err = l.db.Get(ctx, &lineage, "SELECT *, "+l.serverSQL()+" AS server, NOT EXISTS (SELECT 1 FROM chute_lives) AS unused FROM chute_lineage")
	return lineage, err
}

func (l *Ledger) serverSQL() string {
	if l.db.Address.Dialect == sqldb.Postgres {
		return "CAST(pg_postmaster_start_time() AS TEXT)"
	}
	return "''"
}

func (l *Ledger) refuseMoved(ctx context.Context) error {
	lineage, err := l.Lineage(ctx)
	if err == nil && lineage.Moved != "" {
		err = fmt.Errorf("the project has moved to %s, and this file is out of date; name that database in chute.yaml, or in CHUTE_DATABASE_URL", lineage.Moved)
	}
	return err
}

// MarkBehind stops every daemon from sending until Recover. The first evidence stays.
func (l *Ledger) MarkBehind(ctx context.Context, evidence string) error {
	if l.watch != nil {
		defer l.watch.trusted.Store(nil)
	}
	return l.Under(Lease{}, nil).write(ctx, func(s *script) { // it is so, whoever has the lease
		s.exec("UPDATE chute_lineage SET behind = ?, since = ? WHERE behind = ''", evidence, Now())
	})
}

// Reached is a sequence of a stream up to which the ledger knows of all that it sent there.
func (l *Ledger) Reached(ctx context.Context, store string) (sequence uint64, err error) {
	// The highest is among the newest, and a lower one only costs a closer look.
	err = l.db.Get(ctx, &sequence, `SELECT coalesce(max(last_seq), 0) FROM
		(SELECT store, last_seq FROM chute_deliveries ORDER BY place DESC LIMIT 1000) newest WHERE store = ?`, store)
	return sequence, err
}

// Explains reports whether the ledger knows, or once knew, of a delivery that was found in a queue.
func (l *Ledger) Explains(ctx context.Context, id, queue string, at dynamic.Mark) (bool, error) {
	run, number, ok := SplitID(id)
	if !ok {
		return true, nil // no ledger gave it that id
	}
	if known, err := found(l.db.Get(ctx, new(int), "SELECT 1 FROM chute_deliveries WHERE "+byID+" AND queue = ?", run, number, queue)); known || err != nil {
		return known, err
	}
	if gone, err := l.wasPruned(ctx, run); gone || err != nil {
		return gone, err
	}
	return found(l.db.Get(ctx, new(int), "SELECT 1 FROM chute_recovered WHERE store = ? AND sequence >= ?", at.Store, at.Sequence))
}

// SplitID is the inverse of Delivery.ID.
func SplitID(id string) (run string, number int64, ok bool) {
	run, text, _ := strings.Cut(id, ".")
	number, err := strconv.ParseInt(text, 10, 64)
	_, notARun := ulid.ParseStrict(run)
	return run, number, err == nil && notARun == nil
}

// wasPruned tells a run that is gone on purpose from one that was lost, which is
// newer than any that this ledger has pruned. Ids sort by time.
func (l *Ledger) wasPruned(ctx context.Context, run string) (bool, error) {
	var state State
	if known, err := found(l.db.Get(ctx, &state, "SELECT state FROM chute_runs WHERE id = ?", run)); known || err != nil {
		return state == pruned, err
	}
	lineage, err := l.Lineage(ctx)
	return run <= lineage.Pruned, err
}
