package table

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/jmoiron/sqlx"

	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// Load is one transaction: Apply, then Commit. Close undoes what is not committed.
type Load struct {
	*Destination
	ctx     context.Context
	conn    *sqlx.Conn
	tx      *sqlx.Tx
	id      string
	rows    *writer
	rejects *errorTable // nil until a record goes there
}

// Begin starts a transaction. It makes an SQLite file that is not there.
func (d *Destination) Begin(ctx context.Context) (*Load, error) {
	l := &Load{Destination: d, ctx: ctx}
	l.rows = &writer{Load: l, name: d.place.Name, mode: d.options.Mode}
	if isMissing(d.place.Address) {
		file, err := os.OpenFile(d.place.Address.File(), os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		file.Close()
	}
	var err error
	if l.conn, err = d.db.Pool().Connx(ctx); err != nil {
		return nil, l.explain(err)
	}
	if l.tx, err = l.conn.BeginTxx(context.WithoutCancel(ctx), nil); err != nil {
		l.conn.Close()
		return nil, l.explain(err)
	}
	return l, nil
}

func (l *Load) finish() error {
	if err := l.rows.finish(); err != nil {
		return err
	}
	if l.rejects != nil {
		return l.rejects.finish()
	}
	return nil
}

// Commit makes the changes last.
func (l *Load) Commit() error {
	if l.options.BeforeCommit != nil {
		if err := l.options.BeforeCommit(l.id); err != nil {
			return err
		}
	}
	if err := l.ctx.Err(); err != nil {
		return err
	}
	return l.explain(l.tx.Commit())
}

// Close ends the transaction.
func (l *Load) Close() {
	_ = l.rows.await()  // its outcome no longer matters
	_ = l.tx.Rollback() // it has nothing to do after a commit
	l.conn.Close()
}

// explain tells a refusal from an outage.
func (l *Load) explain(err error) error {
	if err == nil {
		return nil
	}
	if fault, ok := errors.AsType[*record.Error](err); ok {
		return &RefusedError{l.id, fault}
	}
	if _, _, refused := sqldb.Objection(err); refused {
		return &RefusedError{l.id, l.rows.refusal(err, nil)}
	}
	return fmt.Errorf("table %s: %w", l.place, err)
}
