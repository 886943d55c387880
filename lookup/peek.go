package lookup

import "github.com/chute/chute/sqldb"

// PeekTable is OpenTable for a database that must stay as it is. Reads fail unless it is up to date.
func PeekTable(db *sqldb.DB) *Table { return &Table{db: db} }
