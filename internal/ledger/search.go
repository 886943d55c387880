package ledger

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	// Fewer candidates than this are quicker to check than to narrow down further.
	fewCandidates = 256
	// With more in one query, PostgreSQL would think it worth compiling, which takes longer than running it.
	maxCandidates = 1024
)

// Filter chooses runs. Its zero value chooses all.
type Filter struct {
	State      State
	Flow       string
	PartnerKey string
	Queue      string    // or a destination
	File       string    // any part of its path, or of the name that it arrived under, in any letter case
	Since      time.Time // taken then or later
	Until      time.Time // taken before then
}

// Runs returns, newest first, up to limit runs that were taken before the one
// with the given Seq. The index gives candidates, and their rows decide.
func (l *Ledger) Runs(ctx context.Context, filter Filter, before int64, limit int) (runs []Run, err error) {
	filter.File = foldName(filter.File)
	s := l.reader(ctx)
	var last int64
	s.get(&last, lastIndexed)
	for _, candidates := range []iter.Seq[int64]{s.unindexed(last, before), s.indexed(filter, last, before)} {
		for batch := range growingBatches(candidates, limit-len(runs)) {
			more, err := l.matching(ctx, filter, batch, limit-len(runs))
			if runs = append(runs, more...); err != nil || len(runs) >= limit {
				return runs, cmp.Or(s.err, err)
			}
		}
	}
	return runs, s.err
}

// growingBatches begins with as many as are wanted, which is enough if all of them match.
func growingBatches(seqs iter.Seq[int64], wanted int) iter.Seq[[]int64] {
	return func(yield func([]int64) bool) {
		var batch []int64
		for seq := range seqs {
			if batch = append(batch, seq); len(batch) < min(wanted, maxCandidates) {
				continue
			} else if !yield(batch) {
				return
			}
			batch, wanted = nil, 4*len(batch)
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}

// unindexed yields, newest first, every Seq after the last indexed block.
func (s *script) unindexed(last, before int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		var runs struct{ Oldest, Newest int64 }
		s.get(&runs, `SELECT coalesce((SELECT min(seq) FROM chute_runs WHERE seq >= ?), ?) AS oldest,
			coalesce((SELECT max(seq) FROM chute_runs), 0) AS newest`, (last+1)*blockRuns, int64(math.MaxInt64))
		for seq := min(runs.Newest, before-1); seq >= runs.Oldest && s.err == nil && yield(seq); {
			seq--
		}
	}
}

// indexed yields, newest first, every indexed run that may match.
func (s *script) indexed(filter Filter, last, before int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		var blocks []int64
		since, until := filter.period()
		s.list(&blocks, "SELECT block FROM chute_blocks WHERE block <= ? AND latest >= ? AND earliest < ? ORDER BY block DESC",
			min(last, blockOf(before-1)), since, until)
		// Most searches are answered by the newest few blocks.
		for size := 4; len(blocks) > 0; size *= 16 {
			span := blocks[:min(size, len(blocks))]
			blocks = blocks[len(span):]
			sets := s.narrow(span, filter.terms())
			for _, block := range slices.DeleteFunc(span, func(block int64) bool { return sets[block] == nil }) {
				for seq := range sets[block].newestFirst(block) {
					if seq < before && !yield(seq) {
						return
					}
				}
			}
		}
	}
}

// narrow finds the runs of some blocks that have all the terms, or stops when few are left.
func (s *script) narrow(blocks []int64, terms []string) (sets map[int64]*runSet) {
	from, to := slices.Min(blocks), slices.Max(blocks)
	for _, term := range terms {
		var rows []struct {
			Block    int64
			Postings []byte
		}
		s.list(&rows, "SELECT block, postings FROM chute_terms WHERE bucket = ? AND block BETWEEN ? AND ?", bucketOf(term), from, to)
		narrowed, total := map[int64]*runSet{}, 0
		from, to = math.MaxInt64, 0
		for _, row := range rows {
			set := bucket(row.Postings).find(term).set()
			earlier := set
			if sets != nil {
				earlier = sets[row.Block]
			}
			if earlier == nil {
				continue
			}
			if left := set.keep(earlier); left > 0 {
				narrowed[row.Block], total = set, total+left
				from, to = min(from, row.Block), max(to, row.Block)
			}
		}
		if sets = narrowed; total <= fewCandidates {
			break
		}
	}
	return sets
}

func (f Filter) period() (since, until int64) {
	since, until = math.MinInt64, math.MaxInt64
	if !f.Since.IsZero() {
		since = f.Since.UnixMicro()
	}
	if !f.Until.IsZero() {
		until = f.Until.UnixMicro()
	}
	return since, until
}

// terms lists what a matching run has, beginning with what is likely to be rare.
func (f Filter) terms() (terms []string) {
	add := func(given bool, term string) {
		if given && !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	add(f.PartnerKey != "", partnerTerm(f.PartnerKey))
	add(f.Queue != "", queueTerm(f.Queue))
	add(f.State != "", stateTerm(f.State))
	add(f.Flow != "", flowTerm(f.Flow))
	// Names tend to differ near their end, and pieces that overlap say less.
	for _, size := range []int{longPiece, shortPiece} {
		for _, shift := range []int{0, 2, 1, 3, 4}[:size] {
			for end := len(f.File) - shift; end >= size; end -= size {
				add(true, pieceTerm(f.File[end-size:end]))
			}
		}
	}
	add(len(terms) == 0, everyRun)
	return terms
}

// matching returns the newest of the candidates that do match.
func (l *Ledger) matching(ctx context.Context, f Filter, candidates []int64, limit int) (runs []Run, err error) {
	since, until := f.period()
	conditions, args := " AND started >= ? AND started < ?", []any{since, until}
	and := func(value, condition string) {
		if value != "" {
			conditions += " AND " + condition
			args = append(args, slices.Repeat([]any{value}, strings.Count(condition, "?"))...)
		}
	}
	// The || and the LIMITs leave a planner no other way than from candidate to candidate.
	and(string(f.State), "state || '' = ?")
	and(f.Flow, "flow || '' = ?")
	and(f.Queue, "(SELECT 1 FROM chute_deliveries WHERE run = r.seq AND queue || destination = ? LIMIT 1) = 1")
	and(f.PartnerKey, `(lower(trim(partner)) = ? OR (SELECT 1 FROM chute_deliveries WHERE run = r.seq AND partner_key = ? LIMIT 1) = 1
		OR (SELECT 1 FROM chute_run_partners WHERE run = r.seq AND partner_key = ?) = 1)`)
	var names []naming
	if err := l.among(ctx, &names, "seq, folder, file, original", candidates, conditions, args...); err != nil {
		return nil, err
	}
	var found []int64
	for _, name := range names {
		if len(found) < limit && strings.Contains(name.text(), f.File) {
			found = append(found, name.Seq)
		}
	}
	if len(found) > 0 {
		err = l.among(ctx, &runs, "*", found, "")
	}
	return runs, err
}

// among selects from runs that are given newest first, and in that order.
func (l *Ledger) among(ctx context.Context, into any, columns string, seqs []int64, conditions string, args ...any) error {
	given, bounds := " BETWEEN ? AND ?", []any{seqs[len(seqs)-1], seqs[0]}
	if gaps := seqs[0]-seqs[len(seqs)-1] >= int64(len(seqs)); gaps {
		bounds = bounds[:1]
		given, bounds[0] = l.oneOf(seqs)
	}
	return l.listAfresh(ctx, into, "SELECT "+columns+" FROM chute_runs r WHERE seq"+given+" AND state <> 'pruned'"+conditions+" ORDER BY seq DESC",
		append(bounds, args...)...)
}
