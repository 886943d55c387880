package project

import (
	"context"
	"fmt"
	"os"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/sqldb"
)

// Database is a project's open database, and any that its lookups query.
type Database struct {
	*sqldb.DB
	Ledger *ledger.Ledger
	Routes *lookup.Table

	readers Readers
}

// OpenDatabase connects, and creates or migrates chute's tables.
func (s Stores) OpenDatabase(ctx context.Context) (*Database, error) {
	if err := os.MkdirAll(s.DataDir, 0o700); err != nil {
		return nil, err
	}
	db, err := sqldb.Open(s.Database)
	if err != nil {
		return nil, err
	}
	d := &Database{DB: db}
	if d.Ledger, err = ledger.Open(ctx, db); err == nil {
		d.Routes, err = lookup.OpenTable(ctx, db)
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("database %s: %w", s.Database, err)
	}
	return d, nil
}

// Close ends all connections.
func (d *Database) Close() {
	d.readers.Close()
	d.DB.Close()
}

// Finder returns a flow's routes as they are now, or nil if it has no lookup.
func (d *Database) Finder(ctx context.Context, f *Flow) (lookup.Finder, error) {
	if f.Lookup == nil {
		return nil, nil
	}
	if f.UsesTable() {
		return d.Routes.Snapshot(ctx, f.Name)
	}
	return d.Query(f)
}

// Query returns the users' own lookup of a flow that has one.
func (d *Database) Query(f *Flow) (query lookup.Query, err error) {
	query.Flow = f.Name
	if query.DB, err = d.readers.pool(f.QueryDatabase); err != nil {
		return query, err
	}
	query.Statement, err = lookup.ParseStatement(f.Lookup.Query)
	return query, err
}
