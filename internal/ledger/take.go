package ledger

import (
	"context"

	"github.com/chute/chute/sqldb"
	"github.com/chute/chute/trigger"
)

// Source names one trigger of one flow.
type Source struct{ Flow, Trigger string }

var (
	insertRuns = sqldb.NewBulk("INSERT INTO chute_runs (id, flow, partner, folder, file, size, modified, sha256, location, again, started, original, zip, member) VALUES",
		"(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "ON CONFLICT DO NOTHING")
	forgetFiles   = sqldb.NewBulk("DELETE FROM chute_known_files WHERE flow = ? AND trigger_key = ? AND path IN (", "?", ")")
	rememberFiles = sqldb.NewBulk("INSERT INTO chute_known_files (flow, trigger_key, path, state) VALUES", "(?, ?, ?, ?)",
		"ON CONFLICT (flow, trigger_key, path) DO UPDATE SET state = excluded.state")
)

// Take records new runs, in order, together with what their trigger remembers.
// One with a Seq takes the place of that refused run.
func (l *Ledger) Take(ctx context.Context, source Source, runs []Run, remember []trigger.Known, forget []string) error {
	write := l.write
	if len(runs) > 0 {
		write = l.witnessed
	}
	return write(ctx, func(s *script) {
		s.exec("INSERT INTO chute_triggers (flow, trigger_key) VALUES (?, ?) ON CONFLICT DO NOTHING", source.Flow, source.Trigger)
		for _, r := range runs {
			if r.Seq != 0 {
				s.retake(r)
				continue
			}
			s.tx.Later(insertRuns,
				r.ID, source.Flow, r.Partner, r.Folder, r.File, r.Size, r.Modified, r.SHA256, r.Location, r.Again, r.Started, r.Original, r.Zip, r.Member)
		}
		paths := make([]any, len(forget))
		for i, path := range forget {
			paths[i] = []byte(path)
		}
		for query, paths := range s.tx.Parts(forgetFiles, paths) {
			s.exec(query, append([]any{source.Flow, source.Trigger}, paths...)...)
		}
		for _, known := range remember {
			s.tx.Later(rememberFiles, source.Flow, source.Trigger, []byte(known.Path), known.State)
		}
	})
}

// Recall returns what a trigger remembers, and whether it ever recorded anything.
func (l *Ledger) Recall(ctx context.Context, source Source) (known []trigger.Known, listedBefore bool, err error) {
	const ofSource = " WHERE flow = ? AND trigger_key = ?"
	// As a write, this waits for any commit that a daemon sent just before it died.
	err = l.write(ctx, func(s *script) {
		listedBefore = s.get(new(int), "SELECT 1 FROM chute_triggers"+ofSource, source.Flow, source.Trigger)
	})
	if listedBefore && err == nil {
		err = l.db.Select(ctx, &known, "SELECT path, state FROM chute_known_files"+ofSource, source.Flow, source.Trigger)
	}
	return known, listedBefore, err
}
