package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/sqldb"
)

// The made-up ledger covers 400 days. Half of its runs are one partner's, a hundred
// others share the rest, and one has a single old file. A tenth of the runs have failed.
const (
	ledgerSpan = 400 * 24 * time.Hour
	rareRun    = 1001
)

// pastRun is what a search can ask of the run with some Seq.
type pastRun struct {
	id, flow, partner, file, state string
	started                        time.Time
}

// past is a ledger of so many runs, the last of them taken at its end.
type past struct {
	runs int
	end  time.Time
}

func (p past) gap() time.Duration {
	return (ledgerSpan / time.Duration(p.runs)).Truncate(time.Microsecond)
}

// run says in Go what pastRuns says in SQL, so that answers can be checked.
func (p past) run(i int) pastRun {
	r := pastRun{id: fmt.Sprintf("01H%012dRRRRRRRRRRR", i), flow: "cards", partner: "acme", state: "done"}
	r.started = p.end.Add(-time.Duration(p.runs-i) * p.gap())
	if i == rareRun {
		r.partner = "rare"
	} else if i%2 == 1 {
		r.partner = fmt.Sprint("bank", 100+i/2%100)
	}
	if i%7 == 0 {
		r.flow = "payouts"
	}
	switch {
	case i%20 == 3 || i%20 == 12:
		r.state = "failed"
	case i%100 == 7:
		r.state = "duplicate"
	case i%1000 == 9:
		r.state = "held"
	}
	r.file = fmt.Sprintf("%s_Settlement_%d_%d.csv", r.partner, 2026000+i*400/p.runs, 1000000+i*7919%1000000)
	return r
}

const pastRuns = `WITH RECURSIVE numbers (i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM numbers WHERE i < $RUNS),
	past AS (SELECT i, substr(CAST(1000000000000 + i AS TEXT), 2) AS digits, $END - ($RUNS - i) * $GAP AS started,
		CASE WHEN i = $RARE THEN 'rare' WHEN i % 2 = 1 THEN 'bank' || (100 + i / 2 % 100) ELSE 'acme' END AS partner,
		CASE WHEN i % 7 = 0 THEN 'payouts' ELSE 'cards' END AS flow,
		CASE WHEN i % 20 IN (3, 12) THEN 'failed' WHEN i % 100 = 7 THEN 'duplicate' WHEN i % 1000 = 9 THEN 'held' ELSE 'done' END AS state FROM numbers) `

var fillStatements = []string{
	pastRuns + `INSERT INTO chute_runs (id, flow, partner, folder, file, size, modified, sha256, location, again, started,
			todo, version, outcome, state, finished, schema_name, records, error)
		SELECT '01H' || digits || 'RRRRRRRRRRR', flow, '', '', partner || '_Settlement_' || (2026000 + i * 400 / $RUNS) || '_' || (1000000 + i * 7919 % 1000000) || '.csv',
			2000, started, digits || digits || digits || digits || digits || 'abcd', 'v1/2026/01/01/01H' || substr(digits, 1, 10) || '0000000000000.tar@512', FALSE, started,
			FALSE, 1, state, state, CASE WHEN state <> 'held' THEN started + 5000 END, 'card_transactions', 20,
			CASE WHEN state <> 'done' THEN 'line 3, field txn_date: "02/30/2026" is not a date in the calendar; mend the file, or the format of the field' ELSE '' END
		FROM past`,
	pastRuns + `INSERT INTO chute_deliveries (run, number, state, partner_key, partner, route, definitions, start_record, in_order, mapping, target_schema,
			queue, destination, of_errors, file_name, table_pin, read_count, filtered, rejected, written, messages, hash, floor_store, floor_seq, first_seq, last_seq)
		SELECT i, 1, 'done', partner, partner, '{"flow":"' || flow || '","partner_id":"' || partner || '","name":"main","condition":"","vars":"","enabled":true}',
			'0123456789abcdef01234567', 1, FALSE, 'standard', 'card_json', flow || '.' || partner, '', FALSE, '', '', 20, 0, 0, 20, 20,
			'xxh64:0000' || digits, '', i * 20, i * 20 + 1, i * 20 + 20
		FROM past WHERE state = 'done'`,
	pastRuns + "INSERT INTO chute_run_partners (run, partner_key) SELECT i, partner FROM past WHERE state <> 'done'",
	`INSERT INTO chute_holds (run, partner_key, flow, partner, kind, reason, records, fingerprint)
		SELECT seq, partner_key, flow, partner_key, 'grown', error, records, id FROM chute_run_partners JOIN chute_runs ON seq = run WHERE state = 'held' AND state <> 'done'`,
	`INSERT INTO chute_claims (flow, sha256, partner_key, run, claimed)
		SELECT flow, sha256, partner_key, seq, started FROM chute_deliveries JOIN chute_runs ON seq = run`,
	`INSERT INTO chute_activity SELECT started / 900000000, count(*) FILTER (WHERE state = 'done'), 20 * count(*) FILTER (WHERE state = 'done'),
		count(*) FILTER (WHERE state = 'held'), 20 * count(*) FILTER (WHERE state = 'held'),
		count(*) FILTER (WHERE state = 'failed'), 20 * count(*) FILTER (WHERE state = 'failed'),
		count(*) FILTER (WHERE state = 'duplicate'), 20 * count(*) FILTER (WHERE state = 'duplicate'), 0, 0 FROM chute_runs GROUP BY 1`,
	`INSERT INTO chute_activity SELECT -1, sum(done_files), sum(done_records), sum(held_files), sum(held_records),
		sum(failed_files), sum(failed_records), sum(duplicate_files), sum(duplicate_records), 0, 0 FROM chute_activity`,
	`INSERT INTO partner_routes (flow, partner_id) SELECT DISTINCT flow, partner_key FROM chute_run_partners JOIN chute_runs ON seq = run`,
	"UPDATE partner_routes SET mapping = 'standard'",
}

// fill writes the runs by SQL, and leaves it to chute to index them.
func (p past) fill(ctx context.Context, db *project.Database) error {
	values := strings.NewReplacer("$RUNS", fmt.Sprint(p.runs), "$END", fmt.Sprint(p.end.UnixMicro()), "$GAP", fmt.Sprint(p.gap().Microseconds()), "$RARE", fmt.Sprint(rareRun))
	script := "PRAGMA cache_size = -500000; PRAGMA synchronous = OFF; " + strings.Join(fillStatements, "; ")
	if db.Address.Dialect == sqldb.Postgres {
		script = "SET LOCAL work_mem = '200MB'; " + strings.Join(fillStatements, "; ")
	}
	if _, err := db.Pool().ExecContext(ctx, values.Replace(script)); err != nil {
		return err
	}
	newest := p.runs
	for p.run(newest).state != "failed" {
		newest--
	}
	// Any change to a run has those before it indexed. This one ends as it began.
	run, err := db.Ledger.Run(ctx, p.run(newest).id)
	if err == nil {
		err = db.Ledger.Retry(ctx, run, 0)
	}
	if err == nil {
		run.Version, run.State = run.Version+1, ledger.Working
		_, err = db.Ledger.Place(ctx, ledger.Rules{}, []ledger.Pass{{Run: run, Failure: run.Error}})
	}
	if err == nil && db.Address.Dialect == sqldb.Postgres {
		_, err = db.Pool().ExecContext(ctx, "VACUUM ANALYZE") // as the server would have done long ago
	}
	return err
}
