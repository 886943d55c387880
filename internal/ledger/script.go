package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/chute/chute/sqldb"
)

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
		s.count(s.saved)
		s.index()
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

// reader is a script outside any transaction.
func (l *Ledger) reader(ctx context.Context) *script { return &script{ctx: ctx, tx: l.db.Queries} }

// list scans all rows into the slice that into points to.
func (s *script) list(into any, query string, args ...any) {
	if s.err == nil {
		s.err = s.tx.Select(s.ctx, into, query, args...)
	}
}

// oneOf gives a condition to follow a column, with one parameter, and that parameter.
func (l *Ledger) oneOf(seqs []int64) (condition, list string) {
	list = strings.ReplaceAll(strings.Trim(fmt.Sprint(seqs), "[]"), " ", ",")
	if l.db.Address.Dialect == sqldb.Postgres {
		return " = ANY (CAST(? AS BIGINT[]))", "{" + list + "}"
	}
	return " IN (SELECT value FROM json_each(?))", "[" + list + "]"
}

// listAfresh is list outside a transaction, for a query whose text or best plan varies.
func (l *Ledger) listAfresh(ctx context.Context, into any, query string, args ...any) error {
	return l.db.Pool().SelectContext(ctx, into, l.db.Pool().Rebind(query), args...)
}
