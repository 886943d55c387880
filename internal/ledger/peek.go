package ledger

import "github.com/chute/chute/sqldb"

// Peek is Open for a database that must stay as it is. Reads fail unless it is up to date.
func Peek(db *sqldb.DB) *Ledger { return &Ledger{db: db} }
