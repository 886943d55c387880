package ledger

import "context"

// reader is a script outside any transaction.
func (l *Ledger) reader(ctx context.Context) *script { return &script{ctx: ctx, tx: l.db.Queries} }

// list scans all rows into the slice that into points to.
func (s *script) list(into any, query string, args ...any) {
	if s.err == nil {
		s.err = s.tx.Select(s.ctx, into, query, args...)
	}
}
