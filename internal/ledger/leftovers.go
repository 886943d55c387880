package ledger

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/archive"
)

// The kinds of leftover.
const (
	Volume = "volume" // of the archive
	Report = "report" // named by a run's or a delivery's id
)

// unpinAfter is how long definitions stay after their last Pin, used or not. It is far longer than PinLasts.
const unpinAfter = 24 * time.Hour

// Leftover is a file that pruned runs had. It is recorded in the transaction
// that prunes them, so a crash neither forgets it nor removes it too soon.
type Leftover struct {
	Kind, Name string
	Taken      Time // when the last of those runs was taken into a volume
	Marked     Time
}

type leftovers map[[2]string]Leftover

func (all leftovers) put(one Leftover) {
	if key := [2]string{one.Kind, one.Name}; one.Name != "" && !one.Taken.Before(all[key].Taken.Time) {
		all[key] = one
	}
}

func (all leftovers) add(run Run, deliveries []Delivery) {
	taken := run.Started
	if run.Replay.Of != "" {
		taken = Time{} // it added nothing to the volume
	}
	all.put(Leftover{Kind: Volume, Name: archive.VolumeOf(run.Location), Taken: taken})
	all.put(Leftover{Kind: Volume, Name: archive.VolumeOf(run.Original.Location), Taken: taken})
	if run.Faults > 0 {
		all.put(Leftover{Kind: Report, Name: run.ID})
	}
	for _, d := range deliveries {
		if d.RunID = run.ID; d.Missed > 0 || d.TablePin != "" && d.State != Done {
			all.put(Leftover{Kind: Report, Name: d.ID()})
		}
	}
}

func (s *script) leave(all leftovers) {
	for _, one := range all {
		s.exec(`INSERT INTO chute_leftovers (kind, name, taken, marked) VALUES (?, ?, ?, ?) ON CONFLICT (kind, name) DO UPDATE SET marked = excluded.marked,
			taken = CASE WHEN excluded.taken > chute_leftovers.taken THEN excluded.taken ELSE chute_leftovers.taken END`,
			one.Kind, one.Name, max(one.Taken.UnixMicro(), 0), Now())
	}
}

// Clear forgets leftovers, unless another run has left them since they were read.
func (l *Ledger) Clear(ctx context.Context, gone []Leftover) error {
	for some := range slices.Chunk(gone, pruneBatch) {
		err := l.gently(ctx, func(s *script) {
			for _, one := range some {
				s.exec("DELETE FROM chute_leftovers WHERE kind = ? AND name = ? AND marked = ?", one.Kind, one.Name, one.Marked)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// findUnused keeps the leftovers that no run shares, and removes the definitions that no delivery names.
func (p *pruning) findUnused(ctx context.Context) error {
	var recorded []Leftover
	var pins []string
	s, unpinned := p.reader(ctx), Time{p.Now.Add(-unpinAfter)}
	s.list(&recorded, "SELECT kind, name, taken, marked FROM chute_leftovers")
	// A run that has been waiting for long may be in a preparation that began with an old pin.
	s.list(&pins, `SELECT hash FROM chute_definitions WHERE pinned < ? AND pinned < ?
		AND NOT EXISTS (SELECT 1 FROM chute_runs WHERE todo AND started < ?)`, unpinned, Time{p.Before}, Time{p.Now.Add(-unpinAfter / 2)})
	pins = slices.DeleteFunc(pins, func(hash string) bool { return slices.Contains(p.Pins, hash) })
	all := maps.Clone(p.wouldLeave)
	for _, one := range recorded {
		all.put(one)
	}
	if len(all)+len(pins) == 0 {
		return s.err
	}
	used := p.inUse(s, len(pins) > 0)
	if s.err != nil {
		return s.err
	}
	var shared []Leftover
	for _, one := range all {
		if one.Kind == Volume && used[one.Name] {
			shared = append(shared, one) // the last run to go will leave it again
		} else {
			p.Leftovers = append(p.Leftovers, one)
		}
	}
	pins = slices.DeleteFunc(pins, func(hash string) bool { return used[hash] })
	if p.Definitions = int64(len(pins)); p.DryRun {
		return nil
	}
	if err := p.Clear(ctx, shared); err != nil {
		return err
	}
	return p.write(ctx, func(s *script) {
		for _, hash := range pins {
			s.exec("DELETE FROM chute_definitions WHERE hash = ? AND pinned < ?", hash, unpinned)
		}
	})
}

// inUse finds the volumes and pins of the runs that stay. It goes from the oldest
// until there is no newer, so a replay is seen even if the run that it copies is pruned meanwhile.
func (p *pruning) inUse(s *script, withPins bool) map[string]bool {
	used := map[string]bool{}
	for from, to := int64(0), int64(0); s.get(&from, "SELECT seq FROM chute_runs WHERE seq > ? ORDER BY seq LIMIT 1", to); {
		s.get(&to, "SELECT coalesce(max(seq), ?) FROM chute_runs WHERE seq < ?", from, (blockOf(from)+1)*blockRuns)
		to = max(to, from)
		given, going := p.oneOf(p.wouldGo[blockOf(from)])
		var runs []Run
		// Without their offsets, most locations are the same.
		s.list(&runs, `SELECT DISTINCT rtrim(location, '0123456789') AS location, original FROM chute_runs
			WHERE seq BETWEEN ? AND ? AND state <> 'pruned' AND NOT seq`+given, from, to, going)
		for _, run := range runs {
			used[archive.VolumeOf(run.Location)], used[archive.VolumeOf(run.Original.Location)] = true, true
		}
		var deliveries []Delivery
		if withPins {
			s.list(&deliveries, "SELECT DISTINCT definitions, table_pin FROM chute_deliveries WHERE run BETWEEN ? AND ? AND NOT run"+given, from, to, going)
		}
		for _, d := range deliveries {
			used[d.Definitions], used[d.TablePin] = true, true
		}
	}
	return used
}

// Underway says what the unfinished deliveries to queues need of their streams: all after each floor,
// and, as a run that is being prepared has no floor yet, all since the oldest of those was taken.
func (l *Ledger) Underway(ctx context.Context) (floors []dynamic.Mark, preparing Time, err error) {
	s := l.reader(ctx)
	// In this order, a run that is placed in between is in one answer at least.
	s.get(&preparing, "SELECT min(started) FROM chute_runs WHERE todo")
	s.list(&floors, `SELECT floor_store AS store, min(floor_seq) AS sequence FROM chute_deliveries WHERE state || '' = 'pending'
		AND run IN (SELECT seq FROM chute_runs WHERE state = 'working' AND state <> 'done') GROUP BY floor_store`)
	return floors, preparing, s.err
}
