package ledger

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/chute/chute/wait"
)

// pruneBatch is how many runs one transaction takes, so that the daemon's own never wait long.
const pruneBatch = 256

// Retention says what Prune may remove.
type Retention struct {
	Now     time.Time
	Before  time.Time                // a run that finished earlier is due
	Windows map[string]time.Duration // of duplicates, by flow; "" stands for any other
	Pins    []string                 // the hashes of the definitions in use
	DryRun  bool
}

// Pruned is what Prune removed, or would.
type Pruned struct {
	Runs, Deliveries, Definitions int64
	// Needed counts the runs that are due, but that resuming or an unfinished run depends on.
	Needed int64
	// Leftovers are what no run has any more, from this time or an earlier one. Clear ends them.
	Leftovers []Leftover
}

// pruning is one call of Prune.
type pruning struct {
	*Ledger
	Retention
	Pruned
	open     *openRuns
	lastDone map[Lane]int64

	// A dry run keeps here what it would have done.
	wouldGo    map[int64][]int64 // by block
	wouldLeave leftovers
}

func (l *Ledger) newPruning(r Retention) *pruning {
	return &pruning{Ledger: l, Retention: r, lastDone: map[Lane]int64{}, wouldGo: map[int64][]int64{}, wouldLeave: leftovers{}}
}

// Prune removes the runs that are due, in small transactions. It can be cut
// short at any point, and can run beside daemons and beside itself.
func (l *Ledger) Prune(ctx context.Context, r Retention) (Pruned, error) {
	p := l.newPruning(r)
	steps := []func(context.Context) error{p.pruneRuns, p.findUnused}
	if !r.DryRun {
		steps = append(steps, p.forgetStubs, p.tidyIndex)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return p.Pruned, err
		}
	}
	return p.Pruned, nil
}

// gently writes, and then leaves the database to others for as long again. SQLite has no line to wait in.
func (l *Ledger) gently(ctx context.Context, do func(*script)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var began time.Time
	err := l.write(ctx, func(s *script) {
		began = time.Now()
		do(s)
	})
	if err == nil {
		_ = wait.For(ctx, time.Since(began)) // the next write finds that ctx has ended
	}
	return err
}

func (p *pruning) pruneRuns(ctx context.Context) error {
	for _, state := range []State{Duplicate, Dismissed, Done} {
		for before := int64(math.MaxInt64); ; {
			runs, err := p.Ledger.Runs(ctx, Filter{State: state, Until: p.Before}, before, pruneBatch)
			if err != nil {
				return err
			} else if len(runs) == 0 {
				break
			}
			before = runs[len(runs)-1].Seq
			if err := p.pruneSome(ctx, slices.DeleteFunc(runs, func(r Run) bool { return !r.Finished.Before(p.Before) })); err != nil {
				return err
			}
		}
	}
	return nil
}

func seqsOf(runs []Run) []int64 {
	seqs := make([]int64, len(runs))
	for i, run := range runs {
		seqs[i] = run.Seq
	}
	return seqs
}

func (p *pruning) pruneSome(ctx context.Context, due []Run) error {
	runs, deliveries, err := p.unneeded(ctx, due)
	if err != nil {
		return err
	}
	p.Needed += int64(len(due) - len(runs))
	if p.DryRun {
		for _, run := range runs {
			p.wouldGo[blockOf(run.Seq)] = append(p.wouldGo[blockOf(run.Seq)], run.Seq)
			p.wouldLeave.add(run, deliveries[run.Seq])
		}
	} else if len(runs) > 0 {
		if err := p.gently(ctx, func(s *script) { runs = p.strip(s, runs, deliveries) }); err != nil {
			return err
		}
	}
	for _, run := range runs {
		p.Pruned.Runs++
		p.Pruned.Deliveries += int64(len(deliveries[run.Seq]))
	}
	return nil
}

// unneeded returns those of the runs that nothing depends on, and the deliveries of all by Seq.
func (p *pruning) unneeded(ctx context.Context, due []Run) (runs []Run, byRun map[int64][]Delivery, err error) {
	if len(due) == 0 {
		return nil, nil, nil
	}
	if err := p.loadOpen(ctx); err != nil {
		return nil, nil, err
	}
	var deliveries []Delivery
	s, byRun := p.reader(ctx), map[int64][]Delivery{}
	given, list := p.oneOf(seqsOf(due))
	s.list(&deliveries, "SELECT place, run, number, state, queue, destination, table_pin, missed, messages FROM chute_deliveries WHERE run"+given, list)
	for _, delivery := range deliveries {
		byRun[delivery.Run] = append(byRun[delivery.Run], delivery)
	}
	for _, run := range due {
		needed := p.open.zips[run.Zip] || p.open.replayed[run.ID] ||
			slices.ContainsFunc(byRun[run.Seq], func(d Delivery) bool { return p.endsLane(s, d) })
		// A retry looks into the newest later file of its name, to see whether that has sent its records.
		if seqs, ok := p.open.names[nameOf(run)]; ok && seqs.first < run.Seq && !needed {
			needed = p.isNewestNamesake(s, run)
		}
		if !needed {
			runs = append(runs, run)
		}
	}
	return runs, byRun, s.err
}

// endsLane reports whether no later delivery is done. A queue's end is compared
// with its last delivery, and a table's last has its structure.
func (p *pruning) endsLane(s *script, d Delivery) bool {
	if d.Messages == 0 || d.Queue == "" && d.TablePin == "" {
		return false
	}
	last, known := p.lastDone[d.Lane()]
	if !known {
		s.get(&last, `SELECT place FROM chute_deliveries WHERE messages > 0 AND queue = ? AND state = 'done' AND destination = ?
			ORDER BY place DESC LIMIT 1`, d.Queue, d.Destination)
		p.lastDone[d.Lane()] = last
	}
	return d.Place >= last && (d.Queue != "" || d.State == Done)
}

func (p *pruning) isNewestNamesake(s *script, run Run) bool {
	var superseded bool
	if s.err == nil {
		_, superseded, s.err = p.Namesake(s.ctx, run, true)
	}
	return !superseded
}

// strip turns runs into stubs, and returns them. It passes over any that has changed since it was read.
func (p *pruning) strip(s *script, runs []Run, deliveries map[int64][]Delivery) (stripped []Run) {
	var seqs []int64
	given, list := p.oneOf(seqsOf(runs))
	s.list(&seqs, `UPDATE chute_runs AS r SET state = 'pruned', outcome = 'pruned', version = version + 1, location = '', error = '',
		records = CASE WHEN `+hasSent+` THEN records ELSE 0 END
		WHERE seq`+given+" AND state || '' IN ('done', 'duplicate', 'dismissed') AND finished < ? RETURNING seq", list, Time{p.Before})
	_, list = p.oneOf(seqs)
	for _, table := range []string{"chute_deliveries", "chute_holds", "chute_run_partners"} {
		s.exec("DELETE FROM "+table+" WHERE run"+given, list)
	}
	for block := range byBlock(seqs) {
		s.exec("UPDATE chute_blocks SET pruned = TRUE WHERE block = ? AND NOT pruned", block)
	}
	var changes []change
	left := leftovers{}
	for _, run := range runs {
		if slices.Contains(seqs, run.Seq) {
			left.add(run, deliveries[run.Seq])
			was := run.State
			run.State = pruned
			stripped, changes = append(stripped, run), append(changes, change{Run: &run, was: was})
		}
	}
	s.count(changes)
	s.leave(left)
	return stripped
}

// tidyIndex takes the pruned runs out of the search index.
func (p *pruning) tidyIndex(ctx context.Context) error {
	var blocks []int64
	if err := p.db.Select(ctx, &blocks, "SELECT block FROM chute_blocks WHERE pruned"); err != nil {
		return err
	}
	for _, block := range blocks {
		if err := p.gently(ctx, func(s *script) { s.indexBlock(block) }); err != nil {
			return err
		}
	}
	return p.write(ctx, func(s *script) {
		// New runs must come after every indexed block, even in a copy that numbers on from its highest Seq.
		var newest int64
		s.get(&newest, "SELECT coalesce(max(seq), 0) FROM chute_runs")
		s.list(&blocks, `SELECT block FROM chute_blocks WHERE block >= ?
			OR latest = 0 AND (SELECT min(seq) FROM chute_runs WHERE seq >= block * ?) >= (block + 1) * ?`, blockOf(newest), blockRuns, blockRuns)
		for _, block := range blocks {
			s.dropBlock(block)
		}
		s.exec("DELETE FROM chute_activity WHERE slot >= 0 AND done_files + held_files + failed_files + duplicate_files + dismissed_files = 0")
	})
}
