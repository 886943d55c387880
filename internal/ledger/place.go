package ledger

import (
	"context"
	"fmt"
	"math"
	"time"
)

// Pass is what preparing a run found.
type Pass struct {
	// Run is as Todo gave it, with Schema, Records, Rejected and Faults brought up to date.
	Run Run
	// Failure is why nothing of this pass may be sent, or is empty.
	Failure string
	// Shares are the partners that the pass dealt with. After a failure only
	// their holds count, and a strict flow's later files wait behind those.
	Shares []Share
	// PartnerKeys are all that the file showed, so that a search finds it even if it failed.
	PartnerKeys []string
}

// Share is one partner's part of a pass: a hold, or deliveries.
type Share struct {
	Hold       // its Kind is empty if nothing is held
	Deliveries []Delivery
}

// Rules are a flow's settings that bear on placing.
type Rules struct {
	Window time.Duration // of duplicates; zero allows them
	Strict bool
}

// Placed is what became of a pass.
type Placed struct {
	Run Run
	// Stale is true if the run had changed meanwhile, so that nothing was recorded.
	Stale bool
	// Pending are the deliveries that now wait in their queues.
	Pending []Delivery
}

// Place records passes in order. Each partner's bytes are claimed, and its
// deliveries get their places in their queues, unless it is a duplicate or has to wait.
func (l *Ledger) Place(ctx context.Context, rules Rules, passes []Pass) (placed []Placed, err error) {
	err = l.permit(ctx, queuesOf(passes), func(s *script) {
		for _, pass := range s.holdSuspects(passes) {
			placed = append(placed, s.place(rules, pass))
		}
	})
	return placed, err
}

func (s *script) place(rules Rules, pass Pass) Placed {
	run := pass.Run
	// Deliveries of an earlier pass can finish at any time.
	if !s.get(&run.Pending, "SELECT pending FROM chute_runs WHERE seq = ? AND version = ?", run.Seq, run.Version) {
		return Placed{Run: run, Stale: true}
	}
	repeated := run.Version > 0
	if repeated {
		s.exec("DELETE FROM chute_holds WHERE run = ? AND (released OR ? AND kind <> 'doubt')", run.Seq, pass.Failure != "")
	}
	run.Todo, run.Version, run.Outcome, run.Error = false, run.Version+1, Done, ""
	var placed Placed
	if pass.Failure != "" {
		run.Outcome, run.Error = Failed, pass.Failure
		for _, share := range pass.Shares {
			s.hold(run, share.Hold)
		}
	} else {
		placed.Pending = s.placeShares(rules, &run, pass.Shares, repeated)
	}
	if repeated {
		s.dropUnusedClaims(run)
	}
	run.Pending += int64(len(placed.Pending))
	s.save(&run)
	s.notePlacing(run, pass.Shares, pass.PartnerKeys)
	placed.Run = run
	return placed
}

func (s *script) placeShares(rules Rules, run *Run, shares []Share, repeated bool) (pending []Delivery) {
	var duplicates []Share
	var original string
	held := false
	for _, share := range shares {
		if !s.claim(rules, *run, share.PartnerKey) {
			duplicates = append(duplicates, share)
			s.get(&original, `SELECT id FROM chute_runs WHERE seq =
				(SELECT run FROM chute_claims WHERE flow = ? AND sha256 = ? AND partner_key = ?)`, run.Flow, run.SHA256, share.PartnerKey)
			continue
		}
		if share.Kind == "" && rules.Strict {
			share.Hold = s.waitBehindEarlier(*run, share.Hold)
		}
		if share.Kind != "" {
			s.hold(*run, share.Hold)
			held = true
			continue
		}
		if repeated {
			s.exec("UPDATE chute_deliveries SET state = 'replaced' WHERE run = ? AND partner_key = ? AND state = 'held'", run.Seq, share.PartnerKey)
		}
		for _, delivery := range share.Deliveries {
			if delivery.State, delivery.InOrder = Done, rules.Strict; delivery.Messages > 0 {
				delivery.State = Pending
				pending = append(pending, delivery)
			}
			s.insert(delivery)
		}
	}
	if held || repeated {
		s.explainHolds(run)
	}
	if len(duplicates) == 0 {
		return pending
	}
	if len(duplicates) == len(shares) && run.Outcome == Done && !s.get(new(int), "SELECT 1 FROM chute_deliveries WHERE run = ? LIMIT 1", run.Seq) {
		run.Outcome, run.Error = Duplicate, fmt.Sprintf("the same bytes came in run %s, so nothing was sent", original)
		return pending
	}
	for _, share := range duplicates {
		for _, delivery := range share.Deliveries {
			delivery.State, delivery.Messages = Duplicate, 0
			s.insert(delivery)
		}
	}
	return pending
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
