package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chute/chute/record"
)

// suspectFor is how long after a recovery a suspect file is held if it comes again.
const suspectFor = 90 * 24 * time.Hour

// suspect notes a file that a lost run may have sent, by its hash or else by its name.
func (s *script) suspect(sha256, file, why string) {
	s.exec(`INSERT INTO chute_suspects (sha256, file, reason, until) VALUES (?, ?, ?, ?)
		ON CONFLICT (sha256, file, reason) DO UPDATE SET until = excluded.until`, sha256, file, record.Safe(why), Time{Now().Add(suspectFor)})
}

// holdSuspects turns the deliveries of files that are suspect into holds, which a retry lifts.
func (s *script) holdSuspects(passes []Pass) []Pass {
	if !s.get(new(int), "SELECT 1 FROM chute_suspects WHERE until > ? LIMIT 1", Now()) {
		return passes
	}
	passes = slices.Clone(passes) // the write may be repeated
	for i, pass := range passes {
		if pass.Failure != "" || len(pass.Shares) == 0 {
			continue
		}
		if why, suspect := s.suspicion(pass.Run); suspect {
			passes[i].Shares = make([]Share, len(pass.Shares))
			for j, share := range pass.Shares {
				share.Kind, share.Reason = HoldDoubt, doubtAfterRestore(pass.Run, why)
				passes[i].Shares[j] = share
			}
		}
	}
	return passes
}

func (s *script) suspicion(run Run) (why string, ok bool) {
	if run.Replay.Of != "" {
		return "", false
	}
	if s.get(new(int), "SELECT 1 FROM chute_holds WHERE run = ? AND kind = 'doubt' AND released LIMIT 1", run.Seq) {
		s.exec("DELETE FROM chute_suspects WHERE sha256 = ? AND file = ''", run.SHA256) // a person has decided
		return "", false
	}
	if s.get(&why, "SELECT reason FROM chute_suspects WHERE sha256 = ? AND file = '' AND until > ? LIMIT 1", run.SHA256, Now()) {
		return why, true
	}
	// A name may come every day, so it holds one file for each lost run, and none that is a duplicate anyway.
	ok = s.get(&why, `DELETE FROM chute_suspects WHERE (sha256, file, reason) = (SELECT sha256, file, reason FROM chute_suspects WHERE sha256 = '' AND file = ? AND until > ? LIMIT 1)
		AND NOT EXISTS (SELECT 1 FROM chute_claims c WHERE c.flow = ? AND c.sha256 = ?) RETURNING reason`, run.File, Now(), run.Flow, run.SHA256)
	return why, ok
}

// SuspectNamesake returns the newest run with the same name, taken after the given Seq and before the
// run, that has sent nothing by the ledger, but may have in a past that it lost.
func (l *Ledger) SuspectNamesake(ctx context.Context, run Run, after int64) (namesake Run, ok bool, err error) {
	ok, err = found(l.db.Get(ctx, &namesake, `SELECT * FROM chute_runs r
		WHERE EXISTS (SELECT 1 FROM chute_suspects) AND flow = ? AND file = ? AND folder = ? AND seq > ? AND seq < ?
		AND state <> 'duplicate' AND replay = '' AND NOT `+hasSent+`
		AND EXISTS (SELECT 1 FROM chute_suspects s WHERE s.sha256 = r.sha256 AND s.file = '' AND until > ?)
		ORDER BY seq DESC LIMIT 1`, run.Flow, run.File, run.Folder, after, run.Seq, Now()))
	return namesake, ok, err
}

func doubtAfterRestore(run Run, why string) string {
	return fmt.Sprintf("this may have been sent already, while the ledger was behind: %s. Find out what arrived; "+
		"then send it with `chute runs retry %s` (--start N begins at the file's record N), or dismiss the run", why, run.ID)
}
