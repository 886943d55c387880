package ledger

import (
	"context"
	"fmt"
	"strings"

	"github.com/chute/chute/sqldb"
)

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
