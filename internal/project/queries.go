package project

import (
	"context"
	"errors"
	"sync"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// Readers are the databases that lookups read. Each is opened when it is first needed.
type Readers struct {
	mu    sync.Mutex
	pools map[sqldb.Address]*sqldb.DB
}

func (r *Readers) pool(address sqldb.Address) (db *sqldb.DB, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if db = r.pools[address]; db != nil {
		return db, nil
	}
	if db, err = sqldb.OpenUsers(address); err != nil {
		return nil, err
	}
	if r.pools == nil {
		r.pools = map[sqldb.Address]*sqldb.DB{}
	}
	r.pools[address] = db
	return db, nil
}

// Close ends all connections.
func (r *Readers) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, db := range r.pools {
		db.Close()
	}
}

// Reach lets the mappings of the project in dir read files and databases. own finds its database.
func (r *Readers) Reach(dir string, own func() (sqldb.Address, error)) *flow.Reach {
	return &flow.Reach{Dir: dir, Query: func(database, text string, parameters []string) (mapping.Query, error) {
		find := own
		if database != "" {
			find = func() (sqldb.Address, error) { return lookupAddress(database, dir) }
		}
		address, err := find()
		if err != nil {
			return nil, err
		}
		db, err := r.pool(address)
		if err != nil {
			return nil, err
		}
		query, err := table.NewQuery(context.Background(), db, text, parameters)
		if _, isFault := errors.AsType[*record.Error](err); err != nil && !isFault {
			err = &flow.OutageError{Err: err}
		}
		return query, err
	}}
}

// lookupAddress reads a variable only now, as a mapping's text is pinned in the ledger.
func lookupAddress(database, dir string) (sqldb.Address, error) {
	database, err := expandEnvironment(database)
	if err != nil {
		return sqldb.Address{}, err
	}
	return sqldb.ParseAddress(database, dir)
}

// Reach is what the mappings of the project in dir can read.
func (d *Database) Reach(dir string) *flow.Reach {
	return d.readers.Reach(dir, func() (sqldb.Address, error) { return d.Address, nil })
}

// Connect lets a project's lookup steps query. Call it before its flows are used.
func (d *Database) Connect(p *Project) {
	for _, f := range p.Flows {
		f.Reach.Query = d.Reach(p.Dir).Query
	}
}

// OpenDatabase is that of Stores, and connects the project's lookup steps.
func (p *Project) OpenDatabase(ctx context.Context) (*Database, error) {
	d, err := p.Stores.OpenDatabase(ctx)
	if err == nil {
		d.Connect(p)
	}
	return d, err
}
