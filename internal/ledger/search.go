package ledger

import (
	"context"
	"time"
)

// Filter chooses runs. Its zero value chooses all.
type Filter struct {
	State      State
	Flow       string
	PartnerKey string
	Queue      string // or a destination
	Since      time.Time
}

// Runs returns, newest first, up to limit runs that were taken before the one
// with the given Seq.
func (l *Ledger) Runs(ctx context.Context, filter Filter, before int64, limit int) (runs []Run, err error) {
	query, args := "SELECT * FROM chute_runs r WHERE seq < ?", []any{before}
	and := func(given bool, condition string, values ...any) {
		if given {
			query, args = query+" AND "+condition, append(args, values...)
		}
	}
	and(filter.State != "", "state = ?", filter.State)
	and(filter.State != "" && filter.State != Done, "state <> 'done'") // lets the partial index serve
	and(filter.Flow != "", "flow = ?", filter.Flow)
	and(!filter.Since.IsZero(), "started >= ?", Time{filter.Since})
	and(filter.Queue != "", "EXISTS (SELECT 1 FROM chute_deliveries WHERE run = r.seq AND ? IN (queue, destination))", filter.Queue)
	and(filter.PartnerKey != "", `(lower(partner) = ?
		OR EXISTS (SELECT 1 FROM chute_deliveries WHERE run = r.seq AND partner_key = ?)
		OR EXISTS (SELECT 1 FROM chute_holds WHERE run = r.seq AND partner_key = ?))`,
		filter.PartnerKey, filter.PartnerKey, filter.PartnerKey)
	err = l.db.Select(ctx, &runs, query+" ORDER BY seq DESC LIMIT ?", append(args, limit)...)
	return runs, err
}
