package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"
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
	placed = make([]Placed, 0, len(passes))
	err = l.permit(ctx, queuesOf(passes), func(s *script) {
		passes := s.holdSuspects(passes)
		current := s.stillCurrent(l, passes)
		p := placing{s, rules, s.claimUnclaimed(passes, current)}
		for _, pass := range passes {
			if pending, ok := current[pass.Run.Seq]; ok {
				pass.Run.Pending = pending // deliveries of an earlier pass can finish at any time
				placed = append(placed, p.place(pass))
			} else {
				placed = append(placed, Placed{Run: pass.Run, Stale: true})
			}
		}
	})
	return placed, err
}

// stillCurrent gives, by run, the pending deliveries of those that have not changed since they were read.
func (s *script) stillCurrent(l *Ledger, passes []Pass) map[int64]int64 {
	versions := map[int64]int64{}
	for _, pass := range passes {
		versions[pass.Run.Seq] = pass.Run.Version
	}
	var runs []struct{ Seq, Version, Pending int64 }
	among, seqs := l.oneOf(slices.Collect(maps.Keys(versions)))
	s.list(&runs, "SELECT seq, version, pending FROM chute_runs WHERE seq"+among, seqs)
	current := map[int64]int64{}
	for _, run := range runs {
		if run.Version == versions[run.Seq] {
			current[run.Seq] = run.Pending
		}
	}
	return current
}

// placing is one call of Place.
type placing struct {
	*script
	rules   Rules
	claimed map[claimant]bool
}

func (s placing) place(pass Pass) Placed {
	run := pass.Run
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
		placed.Pending = s.placeShares(&run, pass.Shares, repeated)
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

func (s placing) placeShares(run *Run, shares []Share, repeated bool) (pending []Delivery) {
	var duplicates []Share
	var original string
	held := false
	for _, share := range shares {
		if !s.claimed[claimant{run.Seq, share.PartnerKey}] && !s.claim(s.rules, *run, share.PartnerKey) {
			duplicates = append(duplicates, share)
			s.get(&original, `SELECT id FROM chute_runs WHERE seq =
				(SELECT run FROM chute_claims WHERE flow = ? AND sha256 = ? AND partner_key = ?)`, run.Flow, run.SHA256, share.PartnerKey)
			continue
		}
		if share.Kind == "" && s.rules.Strict {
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
			if delivery.State, delivery.InOrder = Done, s.rules.Strict; delivery.Messages > 0 {
				delivery.State = Pending
				pending = append(pending, delivery)
			}
			s.insertDelivery(delivery)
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
			s.insertDelivery(delivery)
		}
	}
	return pending
}
