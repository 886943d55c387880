package ledger

import (
	"math"

	"github.com/chute/chute/sqldb"
)

// claimant is one partner's share of a run.
type claimant struct {
	Run        int64
	PartnerKey string `db:"partner_key"`
}

var insertClaims = sqldb.NewBulk("INSERT INTO chute_claims (flow, sha256, partner_key, run, claimed) VALUES", "(?, ?, ?, ?, ?)",
	"ON CONFLICT DO NOTHING RETURNING run, partner_key")

// claimUnclaimed makes together the claims that meet no other, as nearly all do. Of two copies the first wins.
func (s *script) claimUnclaimed(passes []Pass, current map[int64]int64) map[claimant]bool {
	var rows []any
	for _, pass := range passes {
		if _, ok := current[pass.Run.Seq]; !ok || pass.Failure != "" || pass.Run.Replay.Of != "" {
			continue
		}
		for _, share := range pass.Shares {
			rows = append(rows, pass.Run.Flow, pass.Run.SHA256, share.PartnerKey, pass.Run.Seq, pass.Run.Started)
		}
	}
	claimed := map[claimant]bool{}
	for query, args := range s.tx.Parts(insertClaims, rows) {
		var won []claimant
		s.list(&won, query, args...)
		for _, one := range won {
			claimed[one] = true
		}
	}
	return claimed
}

// claim reports whether the run has these bytes for the partner. The table's
// key lets only one run win.
func (s *script) claim(rules Rules, run Run, partnerKey string) bool {
	if run.Replay.Of != "" {
		return true // it repeats on purpose, and the claim stays with the original
	}
	expiredBefore := run.Started.Add(-rules.Window).UnixMicro()
	if rules.Window == 0 {
		expiredBefore = math.MaxInt64
	} else if run.Again {
		expiredBefore = math.MinInt64
	}
	return s.exec(`INSERT INTO chute_claims (flow, sha256, partner_key, run, claimed) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (flow, sha256, partner_key) DO UPDATE SET run = excluded.run, claimed = excluded.claimed
		WHERE chute_claims.run = excluded.run OR chute_claims.claimed < ?`,
		run.Flow, run.SHA256, partnerKey, run.Seq, run.Started, expiredBefore) == 1
}

// dropUnusedClaims frees the bytes for each partner that the run has not sent to and no longer means to.
func (s *script) dropUnusedClaims(run Run) {
	s.exec(`DELETE FROM chute_claims WHERE flow = ? AND sha256 = ? AND run = ?
		AND partner_key NOT IN (SELECT partner_key FROM chute_deliveries WHERE run = ? AND stage <> 'refused')
		AND partner_key NOT IN (SELECT partner_key FROM chute_holds WHERE run = ? AND kind <> 'failed')`,
		run.Flow, run.SHA256, run.Seq, run.Seq, run.Seq)
}
