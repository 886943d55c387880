package ledger

import (
	"context"
	"fmt"

	"github.com/chute/chute/trigger"
)

// A stub is what is left of a pruned run: its file's name, size and hash, and its claims. It stays
// for as long as the file counts as received, so that a copy is a duplicate and a longer one has grown.

// inFlow is a path or a hash.
type inFlow struct{ flow, text string }

func nameOf(r Run) inFlow  { return inFlow{r.Flow, r.Context().File.Path()} }
func bytesOf(r Run) inFlow { return inFlow{r.Flow, r.SHA256} }

// openRuns describes the runs that may yet be prepared, and the files that triggers still list.
type openRuns struct {
	zips, replayed map[string]bool // by id
	names          map[inFlow]struct{ first, last int64 }
	bytes          map[inFlow]bool
	listed         map[inFlow]bool // paths, and hashes, as the files arrived
}

func (p *pruning) loadOpen(ctx context.Context) error {
	if p.open != nil {
		return nil
	}
	open := &openRuns{
		zips: map[string]bool{}, replayed: map[string]bool{}, names: map[inFlow]struct{ first, last int64 }{},
		bytes: map[inFlow]bool{}, listed: map[inFlow]bool{},
	}
	var known []struct {
		Flow string
		trigger.Known
	}
	s := p.reader(ctx)
	s.list(&known, "SELECT flow, path, state FROM chute_known_files")
	for _, file := range known {
		sum, err := file.SHA256()
		if err != nil {
			return fmt.Errorf("the ledger's note on a file of flow %s is damaged, or from a newer version of chute: %w", file.Flow, err)
		}
		open.listed[inFlow{file.Flow, AsText(file.Path)}], open.listed[inFlow{file.Flow, sum}] = true, true
	}
	var rows []struct {
		Seq                             int64
		Flow, Folder, File, SHA256, Zip string
		Replay                          Replay
	}
	// One query, as a run that changes its state could slip between two.
	s.list(&rows, `SELECT seq, flow, folder, file, sha256, zip, replay FROM chute_runs
		WHERE state <> 'done' AND state IN ('working', 'held', 'failed', 'duplicate') AND (state <> 'duplicate' OR finished >= ?)`, Time{p.Before})
	for _, row := range rows {
		run := Run{Seq: row.Seq, Flow: row.Flow, Folder: row.Folder, File: row.File, SHA256: row.SHA256, Zip: row.Zip, Replay: row.Replay}
		open.zips[run.Zip], open.replayed[run.Replay.Of], open.bytes[bytesOf(run)] = run.Zip != "", true, true
		seqs, ok := open.names[nameOf(run)]
		if seqs.last = max(seqs.last, run.Seq); !ok || run.Seq < seqs.first {
			seqs.first = run.Seq
		}
		open.names[nameOf(run)] = seqs
	}
	p.open = open
	return s.err
}

// standIns finds, for the plain bytes of each wrapped file that is still listed but sent nothing,
// one run that shows it. Those bytes are claimed by a run that came under another hash.
func (p *pruning) standIns(s *script) map[inFlow]int64 {
	var runs []Run
	if len(p.open.listed) > 0 {
		s.list(&runs, `SELECT seq, flow, sha256, original FROM chute_runs
			WHERE state <> 'done' AND original <> '' AND (state = 'duplicate' OR state = 'pruned' AND records = 0)`)
	}
	seqs := map[inFlow]int64{}
	for _, run := range runs {
		if p.open.listed[bytesOf(run.AsArrived())] {
			seqs[bytesOf(run)] = max(seqs[bytesOf(run)], run.Seq)
		}
	}
	return seqs
}

type stub struct {
	Run
	Claims bool `db:"claims"`
}

// expiredStubs lists stubs whose flow's window has passed. One waits for any later run that shares its bytes out among partners.
func (p *pruning) expiredStubs(ctx context.Context, after int64) (stubs []stub, err error) {
	cases, args := "", []any{after}
	for flow, window := range p.Windows {
		cases, args = cases+" WHEN ? THEN CAST(? AS BIGINT)", append(args, flow, Time{p.Now.Add(-window)})
	}
	const ownClaim = " own.flow = r.flow AND own.sha256 = r.sha256 AND own.run = r.seq"
	err = p.listAfresh(ctx, &stubs, `SELECT *, (SELECT 1 FROM chute_claims own WHERE`+ownClaim+` LIMIT 1) IS NOT NULL AS claims
		FROM chute_runs r WHERE state = 'pruned' AND state <> 'done' AND seq > ? AND started < CASE flow`+cases+` ELSE ? END
		AND (SELECT 1 FROM chute_claims own JOIN chute_claims later USING (flow, sha256) WHERE`+ownClaim+` AND later.run > r.seq LIMIT 1) IS NULL
		ORDER BY seq LIMIT ?`, append(args, Time{p.Now.Add(-p.Windows[""])}, pruneBatch)...)
	return stubs, err
}

// forgetStubs deletes the stubs that nothing needs, with their claims.
func (p *pruning) forgetStubs(ctx context.Context) error {
	var standIns map[inFlow]int64
	p.open = nil // pruning the runs may have taken long
	for after := int64(0); ; {
		stubs, err := p.expiredStubs(ctx, after)
		if err == nil && len(stubs) > 0 {
			err = p.loadOpen(ctx)
		}
		if err != nil || len(stubs) == 0 {
			return err
		}
		s := p.reader(ctx)
		if after = stubs[len(stubs)-1].Seq; standIns == nil {
			standIns = p.standIns(s)
		}
		var seqs []int64
		for _, one := range stubs {
			if !p.stopsDuplicate(one, standIns[bytesOf(one.Run)]) && !p.showsGrowth(s, one.Run) {
				seqs = append(seqs, one.Seq)
			}
		}
		if s.err == nil && len(seqs) > 0 {
			given, list := p.oneOf(seqs)
			s.err = p.gently(ctx, func(s *script) {
				s.exec("DELETE FROM chute_claims WHERE (flow, sha256, run) IN (SELECT flow, sha256, seq FROM chute_runs WHERE seq"+given+")", list)
				s.exec("DELETE FROM chute_runs WHERE seq"+given, list)
			})
		}
		if s.err != nil {
			return s.err
		}
	}
}

// stopsDuplicate reports whether a stub's bytes can come again and count as received, however long ago that was.
func (p *pruning) stopsDuplicate(one stub, standIn int64) bool {
	return standIn == one.Seq || one.Claims && (standIn != 0 || p.open.bytes[bytesOf(one.Run)] || p.open.listed[bytesOf(one.AsArrived())])
}

// showsGrowth reports whether a listed file or an unfinished run may be compared with a stub.
func (p *pruning) showsGrowth(s *script, run Run) bool {
	if run.Records == 0 {
		return false
	}
	return p.open.names[nameOf(run)].last > run.Seq || p.open.listed[nameOf(run.AsArrived())] && p.isNewestNamesake(s, run)
}
