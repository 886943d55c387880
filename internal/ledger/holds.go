package ledger

import (
	"context"
	"fmt"

	"github.com/chute/chute/record"
)

// HoldKind says why a partner waits, and so what releases it.
type HoldKind string

// The kinds of hold. A retry releases any of them.
const (
	HoldRoute   HoldKind = "route"   // released when its routes or definitions change
	HoldQueue   HoldKind = "queue"   // its stream is unfit; as HoldRoute, and at each start
	HoldOrder   HoldKind = "order"   // released when nothing earlier is in its way
	HoldGrown   HoldKind = "grown"   // part of the file was sent under the same name
	HoldDoubt   HoldKind = "doubt"   // part of a delivery may have been sent
	HoldRefused HoldKind = "refused" // a folder or a table took none of a delivery
	HoldFailed  HoldKind = "failed"  // marks the partner's place in a strict flow
)

// Everyone is the key of a hold whose partners are unknown. No partner has it, as keys are trimmed.
const Everyone = " * "

// Hold keeps one partner's share of a run back.
type Hold struct {
	PartnerKey  string   `db:"partner_key" json:"-"`
	Partner     string   `db:"partner" json:"partner"`
	Kind        HoldKind `db:"kind" json:"kind"`
	Reason      string   `db:"reason" json:"reason"`
	Records     int64    `db:"records" json:"records"`
	Fingerprint string   `db:"fingerprint" json:"-"`
	Released    bool     `db:"released" json:"-"`
}

// Blocker is the hold by which a failed file keeps a partner's place in a strict flow.
func Blocker(partnerKey, partner string) Hold {
	return Hold{PartnerKey: partnerKey, Partner: record.MaskCards(partner), Kind: HoldFailed, Reason: "later files wait until this run is retried or dismissed"}
}

// Holds lists a run's holds.
func (l *Ledger) Holds(ctx context.Context, run Run) (holds []Hold, err error) {
	err = l.db.Select(ctx, &holds, `SELECT partner_key, partner, kind, reason, records, fingerprint, released
		FROM chute_holds WHERE run = ? ORDER BY partner_key`, run.Seq)
	return holds, err
}

// Cause is what some holds wait for, where that can come about by itself.
type Cause struct {
	Flow        string   `db:"flow"`
	PartnerKey  string   `db:"partner_key"`
	Partner     string   `db:"partner"`
	Kind        HoldKind `db:"kind"`
	Fingerprint string   `db:"fingerprint"`
}

// Causes lists each cause once, however many runs wait for it.
func (l *Ledger) Causes(ctx context.Context) (causes []Cause, err error) {
	err = l.db.Select(ctx, &causes, `SELECT flow, partner_key, kind, fingerprint, min(partner) AS partner FROM chute_holds
		WHERE NOT released AND kind IN ('route', 'queue', 'order') GROUP BY flow, partner_key, kind, fingerprint`)
	return causes, err
}

// Blocked reports whether all of a partner's order holds still have something in their way.
func (l *Ledger) Blocked(ctx context.Context, flow, partnerKey string) (bool, error) {
	var first HoldKind
	_, err := found(l.db.Get(ctx, &first, `SELECT kind FROM chute_holds WHERE flow = ? AND partner_key IN (?, ?)
		AND NOT (released AND kind = 'order') ORDER BY run LIMIT 1`, flow, partnerKey, Everyone))
	return first != HoldOrder, err
}

// Release makes the runs that wait for these causes ready to be prepared again.
func (l *Ledger) Release(ctx context.Context, causes []Cause) error {
	const ofCause = "flow = ? AND partner_key = ? AND kind = ? AND fingerprint = ? AND NOT released"
	return l.write(ctx, func(s *script) {
		for _, cause := range causes {
			args := []any{cause.Flow, cause.PartnerKey, cause.Kind, cause.Fingerprint}
			s.noteRestart("seq IN (SELECT run FROM chute_holds WHERE "+ofCause+")", args...)
			s.exec(`UPDATE chute_runs SET todo = TRUE, version = version + 1, state = 'working', finished = NULL
				WHERE seq IN (SELECT run FROM chute_holds WHERE `+ofCause+")", args...)
			s.exec("UPDATE chute_holds SET released = TRUE WHERE "+ofCause, args...)
		}
	})
}

// hold never replaces a doubt, which only a person may lift.
func (s *script) hold(run Run, hold Hold) {
	s.exec(`INSERT INTO chute_holds (run, partner_key, flow, partner, kind, reason, records, fingerprint)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (run, partner_key) DO UPDATE
		SET kind = excluded.kind, reason = excluded.reason, released = FALSE WHERE excluded.kind = 'doubt'`,
		run.Seq, hold.PartnerKey, run.Flow, hold.Partner, hold.Kind, hold.Reason, hold.Records, hold.Fingerprint)
}

// waitBehindEarlier makes the hold an order hold if the partner has an earlier run that is held or failed.
func (s *script) waitBehindEarlier(run Run, hold Hold) Hold {
	var earlier Run
	if s.get(&earlier, `SELECT * FROM chute_runs WHERE seq = (SELECT min(run) FROM (
		SELECT min(run) AS run FROM chute_holds WHERE flow = ? AND partner_key = ? UNION ALL
		SELECT min(run) FROM chute_holds WHERE flow = ? AND partner_key = ?) firsts) AND seq < ?`,
		run.Flow, hold.PartnerKey, run.Flow, Everyone, run.Seq) && s.inTheWayOfZip(run, hold.PartnerKey, &earlier) {
		hold.Kind, hold.Fingerprint = HoldOrder, ""
		hold.Reason = fmt.Sprintf("the flow's order is strict, so this waits behind run %s (%s); mend and retry that run, or dismiss it",
			earlier.ID, earlier.Path())
	}
	return hold
}

// explainHolds makes a run held, with the reason, if it has holds.
func (s *script) explainHolds(run *Run) {
	var first struct {
		Reason string
		Total  int64
	}
	if !s.get(&first, "SELECT reason, count(*) OVER () AS total FROM chute_holds WHERE run = ? ORDER BY partner_key LIMIT 1", run.Seq) {
		return
	}
	run.Outcome, run.Error = Held, first.Reason
	if first.Total > 1 {
		run.Error = fmt.Sprintf("%d partners are held; the first: %s", first.Total, first.Reason)
	}
}
