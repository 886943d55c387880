package sqldb

import (
	"context"

	"github.com/jmoiron/sqlx"
)

// Queries runs statements, in a transaction or not. Each is prepared once, so
// its text must come from the program and never from data.
type Queries struct {
	db      *DB
	tx      *sqlx.Tx
	bound   map[string]*sqlx.Stmt // to tx
	waiting *[]waitingRows
}

// Exec runs a statement, and returns how many rows it changed.
func (q Queries) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	ctx = q.db.lasting(ctx)
	statement, err := q.prepared(ctx, query)
	if err != nil {
		return 0, err
	}
	result, err := statement.ExecContext(ctx, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Get scans one row, or fails with sql.ErrNoRows.
func (q Queries) Get(ctx context.Context, into any, query string, args ...any) error {
	ctx = q.db.lasting(ctx)
	statement, err := q.prepared(ctx, query)
	if err != nil {
		return err
	}
	return statement.GetContext(ctx, into, args...)
}

// Select scans all rows into the slice that into points to.
func (q Queries) Select(ctx context.Context, into any, query string, args ...any) error {
	ctx = q.db.lasting(ctx)
	statement, err := q.prepared(ctx, query)
	if err != nil {
		return err
	}
	return statement.SelectContext(ctx, into, args...)
}

func (q Queries) prepared(ctx context.Context, query string) (*sqlx.Stmt, error) {
	if err := q.Flush(ctx); err != nil {
		return nil, err
	}
	if statement, ok := q.bound[query]; ok {
		return statement, nil
	}
	shared, ok := q.db.statements.Load(query)
	if !ok {
		statement, err := q.db.pool.PreparexContext(ctx, q.db.pool.Rebind(query))
		if err != nil {
			return nil, err
		}
		if shared, ok = q.db.statements.LoadOrStore(query, statement); ok {
			statement.Close()
		}
	}
	statement := shared.(*sqlx.Stmt)
	if q.tx != nil {
		statement = q.tx.StmtxContext(ctx, statement)
		q.bound[query] = statement
	}
	return statement, nil
}
