// Package ledger is chute's memory: each run, its deliveries and holds, and the
// claims that stop duplicates. It is also the daemon's list of work, so
// recovering from a crash is the same as working.
//
// Every write is one transaction that can be repeated safely, because a lost
// connection can hide whether it was committed.
package ledger

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/chute/chute/sqldb"
)

//go:embed migrations
var migrations embed.FS

// Ledger is the ledger in one database.
type Ledger struct {
	db    *sqldb.DB
	lease Lease   // that writes depend on, if any
	along []Lease // the holder's other leases that they depend on
	lost  func()
	watch *watch // nil in a command
}

// Open creates or migrates the ledger's tables.
func Open(ctx context.Context, db *sqldb.DB) (*Ledger, error) {
	l := &Ledger{db: db}
	if err := db.Migrate(ctx, "ledger", migrations); err != nil {
		return l, err
	}
	return l, l.refuseMoved(ctx)
}

// PinLasts is how long after Pin new deliveries may name definitions, which prune removes once they are unused.
const PinLasts = time.Hour

// Pin stores a flow's definitions, and returns the hash that deliveries name them by.
func (l *Ledger) Pin(ctx context.Context, definitions string) (string, error) {
	hash := PinHash(definitions)
	return hash, l.db.Write(ctx, func(tx sqldb.Queries) error {
		_, err := tx.Exec(ctx, `INSERT INTO chute_definitions (hash, body, pinned) VALUES (?, ?, ?)
			ON CONFLICT (hash) DO UPDATE SET pinned = excluded.pinned`, hash, definitions, Now())
		return err
	})
}

// PinHash is the hash that Pin returns.
func PinHash(definitions string) string {
	sum := sha256.Sum256([]byte(definitions))
	return hex.EncodeToString(sum[:12])
}

// Pinned returns what Pin stored.
func (l *Ledger) Pinned(ctx context.Context, hash string) (definitions string, err error) {
	err = l.db.Get(ctx, &definitions, "SELECT body FROM chute_definitions WHERE hash = ?", hash)
	return definitions, err
}

// Time is a moment as the ledger stores it. The zero Time is never.
type Time struct{ time.Time }

// Now is the present, to the ledger's precision.
func Now() Time { return Time{time.Now().UTC().Truncate(time.Microsecond)} }

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) {
	if t.IsZero() {
		return nil, nil
	}
	return t.UnixMicro(), nil
}

// Scan implements sql.Scanner.
func (t *Time) Scan(stored any) error {
	switch stored := stored.(type) {
	case nil:
		t.Time = time.Time{}
	case int64:
		t.Time = time.UnixMicro(stored).UTC()
	default:
		return fmt.Errorf("a time is stored as %T", stored)
	}
	return nil
}

// found turns the absence of a row from an error into an answer.
func found(err error) (bool, error) {
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// script runs statements one after another, and remembers the first error.
type script struct {
	ctx context.Context
	tx  sqldb.Queries
	err error

	saved   []change // in order; a run can be here more than once
	isSaved map[int64]bool
	toIndex indexWork
}

// change is a run as it was saved, and its state before.
type change struct {
	*Run
	was State
}

func (l *Ledger) write(ctx context.Context, do func(*script)) error {
	return l.db.Write(ctx, func(tx sqldb.Queries) error {
		s := &script{ctx: ctx, tx: tx, isSaved: map[int64]bool{}}
		s.fence(l)
		do(s)
		s.tally()
		s.announce()
		return s.err
	})
}

// exec returns how many rows the statement changed.
func (s *script) exec(query string, args ...any) (changed int64) {
	if s.err == nil {
		changed, s.err = s.tx.Exec(s.ctx, query, args...)
	}
	return changed
}

// get reports whether there was a row.
func (s *script) get(into any, query string, args ...any) (ok bool) {
	if s.err == nil {
		ok, s.err = found(s.tx.Get(s.ctx, into, query, args...))
	}
	return ok
}
