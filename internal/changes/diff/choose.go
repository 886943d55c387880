package diff

import (
	"context"
	"iter"
	"math"

	"github.com/chute/chute/internal/ledger"
)

// Named gives the runs with these ids.
func (d *Differ) Named(ctx context.Context, ids []string) iter.Seq2[ledger.Run, error] {
	return func(yield func(ledger.Run, error) bool) {
		for _, id := range ids {
			if !yield(d.db.Ledger.Run(ctx, id)) {
				return
			}
		}
	}
}

// Newest gives up to limit runs, or for 0 all. It passes over those that repeat another or were closed, unless the filter asks for them.
func (d *Differ) Newest(ctx context.Context, filter ledger.Filter, limit int) iter.Seq2[ledger.Run, error] {
	const page = 100
	return func(yield func(ledger.Run, error) bool) {
		for before, chosen := int64(math.MaxInt64), 0; ; {
			runs, err := d.db.Ledger.Runs(ctx, filter, before, page)
			if err != nil {
				yield(ledger.Run{}, err)
				return
			}
			for _, run := range runs {
				closed := filter.State == "" && (run.State == ledger.Duplicate || run.State == ledger.Dismissed)
				if before = run.Seq; closed || run.Replay.Of != "" {
					continue
				}
				if chosen++; !yield(run, nil) || chosen == limit {
					return
				}
			}
			if len(runs) < page {
				return
			}
		}
	}
}
