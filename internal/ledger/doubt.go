package ledger

import (
	"context"
	"fmt"

	"github.com/chute/chute/record"
)

// Doubted is what a doubt has stopped.
type Doubted struct {
	Deliveries []Delivery // no longer pending
	Resting    []Run
}

// Doubt takes a pending delivery out of its queue, and holds its run. In a
// strict flow the partner's later deliveries to that queue leave with it: those
// that are untried wait their turn, and the others are in doubt too.
func (l *Ledger) Doubt(ctx context.Context, delivery Delivery, why string, untried func(id string) bool) (Doubted, error) {
	return l.stop(ctx, delivery, doubtOf(delivery, why), untried)
}

// Refuse is Doubt for a delivery that its destination has none of, and so none of those behind it either.
func (l *Ledger) Refuse(ctx context.Context, delivery Delivery, why string) (Doubted, error) {
	reason := fmt.Sprintf("%s took none of delivery %s: %s. Then `chute runs retry %s` sends what is unsent", delivery.Lane(), delivery.ID(), why, delivery.RunID)
	delivery.Stage = refused
	return l.stop(ctx, delivery, holdOf(delivery, HoldRefused, reason), func(string) bool { return true })
}

// refused is the stage of a delivery that counts as never sent.
const refused = "refused"

func (l *Ledger) stop(ctx context.Context, delivery Delivery, hold Hold, untried func(id string) bool) (doubted Doubted, err error) {
	err = l.write(ctx, func(s *script) {
		run := s.load(delivery.Run)
		s.withdraw(&doubted, run, delivery, hold)
		if !delivery.InOrder {
			return
		}
		var behind []Delivery
		s.list(&behind, selectDeliveries+`WHERE d.messages > 0 AND d.queue = ? AND d.state = 'pending' AND d.destination = ?
			AND d.partner_key = ? AND r.flow = ? AND d.run > ? ORDER BY d.place`, delivery.Queue, delivery.Destination, delivery.PartnerKey, run.Flow, run.Seq)
		for _, later := range behind {
			own, hold := s.load(later.Run), doubtOf(later, "it was queued behind delivery "+delivery.ID()+", which is in doubt")
			if untried(later.ID()) {
				hold = s.waitBehindEarlier(own, hold)
			}
			s.withdraw(&doubted, own, later, hold)
		}
	})
	return doubted, err
}

func doubtOf(d Delivery, why string) Hold {
	reason := fmt.Sprintf("delivery %s to %s may be partly sent: %s. Ask the queue's consumers which of its %d messages they have; "+
		"then send it afresh with `chute runs retry %s` (--start N begins at the file's record N), or dismiss the run",
		d.ID(), d.Queue, why, d.Messages, d.RunID)
	if d.Destination != "" {
		reason = fmt.Sprintf("delivery %s to %s is in doubt: %s. Find out whether it arrived; if not, send it afresh with `chute runs retry %s`, "+
			"or else dismiss the run", d.ID(), d.Lane(), why, d.RunID)
	}
	return holdOf(d, HoldDoubt, reason)
}

func holdOf(d Delivery, kind HoldKind, reason string) Hold {
	return Hold{PartnerKey: d.PartnerKey, Partner: record.MaskCards(d.Partner), Kind: kind, Reason: record.Safe(reason), Records: d.Read}
}

func (s *script) withdraw(doubted *Doubted, run Run, delivery Delivery, hold Hold) {
	if s.exec("UPDATE chute_deliveries SET state = 'held', stage = ? WHERE place = ? AND state = 'pending'", delivery.Stage, delivery.Place) == 0 {
		return
	}
	if s.hold(run, hold); run.Outcome != Failed {
		s.explainHolds(&run)
	}
	run.Pending, run.Version = run.Pending-1, run.Version+1
	if s.save(&run); run.State != Working {
		doubted.Resting = append(doubted.Resting, run)
	}
	doubted.Deliveries = append(doubted.Deliveries, delivery)
}

// refuseStartAcrossPartners keeps a start that is meant for a delivery in doubt
// from dropping the first records of a partner that has been sent nothing.
func (s *script) refuseStartAcrossPartners(run Run) {
	var partner string
	if s.get(&partner, `SELECT partner FROM chute_holds WHERE run = ? AND kind IN ('route', 'queue', 'order', 'refused')
		AND EXISTS (SELECT 1 FROM chute_holds WHERE run = ? AND kind = 'doubt') LIMIT 1`, run.Seq, run.Seq) {
		s.err = fmt.Errorf("--start would also skip records of partner %q, which is held for another reason; "+
			"mend that and let chute release it first, or retry without --start", partner)
	}
}
