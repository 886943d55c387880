package table

import (
	"bytes"
	"context"
	"io"
	"os"

	"github.com/jmoiron/sqlx"

	"github.com/chute/chute/dynamic"
)

// Load is one transaction: Apply, then Commit. Close undoes what is not committed.
type Load struct {
	*Destination
	ctx     context.Context
	conn    *sqlx.Conn
	tx      *sqlx.Tx
	id      string // of the delivery that is being applied
	hasIDs  bool   // chute_applied is known to be there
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

// Apply applies all the messages. An error of theirs comes back as it is.
func (l *Load) Apply(messages dynamic.Messages) error {
	for {
		message, err := messages.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failed read, not the end
			return l.explain(l.drain())
		}
		if err == nil {
			err = l.explain(l.add(message))
		}
		if err != nil {
			return err
		}
	}
}

// add keeps the writer, and its statements, for as long as the messages are made for the same columns.
func (l *Load) add(message []byte) error {
	head, changes, err := splitMessage(message)
	if err == nil && l.rows.head != nil && !bytes.Equal(head, l.rows.head) {
		if err = l.drain(); err == nil {
			err = l.rows.finish()
		}
		l.rows, l.rejects = &writer{Load: l, name: l.place.Name}, nil
	}
	if err == nil && l.rows.head == nil {
		err = l.rows.start(head)
	}
	if err != nil {
		return err
	}
	return l.rows.add(changes)
}

func (l *Load) drain() error {
	if err := l.rows.drain(); err != nil || l.rejects == nil {
		return err
	}
	return l.rejects.drain()
}

// Commit makes the changes last.
func (l *Load) Commit() error {
	if err := l.approve(); err != nil {
		return err
	}
	return l.commit()
}

func (l *Load) approve() error {
	if l.options.BeforeCommit == nil {
		return nil
	}
	return l.options.BeforeCommit(l.id)
}

func (l *Load) commit() error {
	if err := l.ctx.Err(); err != nil {
		return err
	}
	if err := l.rows.finish(); err != nil {
		return l.explain(err)
	}
	return l.explain(l.tx.Commit())
}

// Close ends the transaction.
func (l *Load) Close() {
	_ = l.rows.await()  // its outcome no longer matters
	_ = l.tx.Rollback() // it has nothing to do after a commit
	l.conn.Close()
}
