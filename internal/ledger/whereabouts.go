package ledger

import (
	"context"
	"strings"
)

// Whereabouts is whose records a delivery has, and the queue or destination that they go to.
type Whereabouts struct {
	Partner string `db:"partner" json:"partner,omitempty"`
	To      string `db:"lane" json:"to"`
}

// Whereabouts returns, by Seq, those of each run's first deliveries that are sent or being sent.
func (l *Ledger) Whereabouts(ctx context.Context, runs []Run, first int) (map[int64][]Whereabouts, error) {
	if len(runs) == 0 {
		return nil, nil
	}
	args := []any{first}
	for _, run := range runs {
		args = append(args, run.Seq)
	}
	var rows []struct {
		Run int64 `db:"run"`
		Whereabouts
	}
	err := l.db.Select(ctx, &rows, `SELECT run, d.partner, queue || destination AS lane FROM chute_runs r JOIN chute_deliveries d ON run = seq
		AND number < ? + (SELECT min(number) FROM chute_deliveries WHERE run = r.seq AND state IN ('done', 'pending'))
		WHERE seq IN (?`+strings.Repeat(", ?", len(runs)-1)+`) AND d.state IN ('done', 'pending') ORDER BY run, number`, args...)
	found := map[int64][]Whereabouts{}
	for _, row := range rows {
		found[row.Run] = append(found[row.Run], row.Whereabouts)
	}
	return found, err
}
