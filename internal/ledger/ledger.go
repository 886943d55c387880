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
	"embed"
	"encoding/hex"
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

// Peek is Open for a database that must stay as it is. Reads fail unless it is up to date.
func Peek(db *sqldb.DB) *Ledger { return &Ledger{db: db} }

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
