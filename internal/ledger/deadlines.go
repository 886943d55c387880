package ledger

import (
	"context"
	"math"
	"time"
)

// Deadline is how far an item of `expect` has been judged. Its Subject is that of its alert.
type Deadline struct {
	Subject string `db:"subject"`
	Judged  Time   `db:"judged"`
	Opened  Time   `db:"opened"`
	Missed  int64  `db:"missed"`
}

// Deadlines returns them all, by subject.
func (l *Ledger) Deadlines(ctx context.Context) (map[string]Deadline, error) {
	var all []Deadline
	err := l.db.Select(ctx, &all, "SELECT * FROM chute_deadlines")
	bySubject := make(map[string]Deadline, len(all))
	for _, deadline := range all {
		bySubject[deadline.Subject] = deadline
	}
	return bySubject, err
}

// Judgment moves a deadline on. Was is zero for a new one.
type Judgment struct {
	Was, Now Deadline
	News     []Event // in order; of each, only the State and the alert's texts count
}

// Judge records judgments, but for those that another has got ahead of, and forgets the deadlines named by gone.
func (l *Ledger) Judge(ctx context.Context, judgments []Judgment, gone []string) error {
	return l.writeAlerts(ctx, func(s *alerting) {
		for _, j := range judgments {
			if s.exec(`INSERT INTO chute_deadlines AS d (subject, judged, opened, missed) VALUES (?, ?, ?, ?) ON CONFLICT (subject) DO UPDATE
				SET judged = excluded.judged, opened = excluded.opened, missed = excluded.missed WHERE d.judged = ? AND d.missed = ?`,
				j.Now.Subject, j.Now.Judged, j.Now.Opened, j.Now.Missed, j.Was.Judged, j.Was.Missed) == 0 {
				continue
			}
			for _, news := range j.News {
				var open Alert
				switch late := news.Alert.Masked(); {
				case news.State == Resolved:
					s.end(AlertLate, late.Subject, late.Message)
				case s.get(&open, "UPDATE chute_alerts SET message = ? WHERE kind = 'late' AND subject = ? RETURNING *", late.Message, late.Subject):
					s.events = append(s.events, open.Opened()) // another deadline has been missed
				default:
					s.raise(late)
				}
			}
		}
		for _, subject := range gone {
			s.exec("DELETE FROM chute_deadlines WHERE subject = ?", subject)
			s.end(AlertLate, subject, "the file is no longer expected")
		}
	})
}

// LastArrival finds the newest run that the filter and matches choose, and
// that brought the partner's records, or anyone's if the filter names no
// partner. If there is none, it returns the newest that was of no use, if any was.
func (l *Ledger) LastArrival(ctx context.Context, filter Filter, matches func(name string) bool) (run Run, arrived bool, err error) {
	var useless Run
	for before, limit := int64(math.MaxInt64), 4; ; limit = 256 {
		runs, err := l.Runs(ctx, filter, before, limit)
		if err != nil {
			return Run{}, false, err
		}
		for _, run := range runs {
			if before = run.Seq; run.Replay.Of != "" || !matches(run.File) && !matches(run.AsArrived().File) {
				continue
			}
			if arrived, err := l.brought(ctx, run, filter.PartnerKey); arrived || err != nil {
				return run, arrived, err
			}
			if useless.Seq == 0 && !run.Todo {
				useless = run
			}
		}
		if len(runs) < limit {
			return useless, false, nil
		}
	}
}

// brought reports whether a run has sent a partner's records, or still means to. One with no records counts too.
func (l *Ledger) brought(ctx context.Context, run Run, partnerKey string) (bool, error) {
	var states []State
	err := l.db.Select(ctx, &states, "SELECT DISTINCT state FROM chute_deliveries WHERE run = ? AND ? IN ('', partner_key)", run.Seq, partnerKey)
	sound := !run.Todo && (run.Outcome == Done || run.Outcome == Held)
	for _, state := range states {
		if state == Done || state == Pending {
			return true, nil
		}
		sound = sound && (state != Duplicate || partnerKey == "")
	}
	return sound && err == nil, err
}

// Between returns the filter for runs that were taken after one moment and not after another.
func (f Filter) Between(after, until time.Time) Filter {
	f.Since, f.Until = after.Add(time.Microsecond), until.Add(time.Microsecond)
	return f
}
