package daemon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chute/chute/internal/expect"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/lookup"
)

// recordingTime is allowed between the taking of a file and its run's being in the ledger.
const recordingTime = 500 * time.Millisecond

// judgeDeadlines brings every `expect` up to now.
func (s *shift) judgeDeadlines(ctx context.Context, book *ledger.Ledger) error {
	stored, err := book.Deadlines(ctx)
	if err != nil {
		return err
	}
	var judgments []ledger.Judgment
	for _, f := range s.project.Flows {
		if len(f.Expect) == 0 {
			continue
		}
		now := time.Now().Add(-recordingTime)
		// A file that came in time, but is still being read, may be anyone's.
		unread, err := book.Todo(ctx, f.Name, 1)
		if err != nil {
			return err
		} else if len(unread) > 0 && unread[0].Started.Before(now) {
			now = unread[0].Started.Add(-time.Microsecond)
		}
		for i := range f.Expect {
			w := waiting{Rule: &f.Expect[i], book: book, flow: f.Name}
			judgment, err := w.judge(ctx, stored[w.subject()], now)
			if err != nil {
				return err
			}
			if delete(stored, w.subject()); judgment.Now != judgment.Was {
				judgments = append(judgments, judgment)
			}
		}
	}
	if len(judgments)+len(stored) == 0 {
		return nil
	}
	return book.Judge(ctx, judgments, slices.Collect(maps.Keys(stored)))
}

// waiting is one rule of one flow.
type waiting struct {
	*expect.Rule
	book *ledger.Ledger
	flow string
}

func (w waiting) subject() string {
	return ledger.Alert{Subject: w.flow + ": " + w.String()}.Masked().Subject
}

func (w waiting) judge(ctx context.Context, was ledger.Deadline, now time.Time) (j ledger.Judgment, err error) {
	var verdicts []expect.Verdict
	standing := expect.Standing{Judged: was.Judged.Time, Opened: was.Opened.Time, Missed: was.Missed}
	if was.Subject == "" {
		standing = w.Begin(time.Now())
	}
	standing, verdicts, err = w.Judge(standing, now, func(after, until time.Time) (expect.Arrival, bool, error) {
		run, arrived, err := w.lastArrival(ctx, after, until)
		return expect.Arrival{Taken: run.Started.Time, Run: run.ID, File: run.Path()}, arrived, err
	})
	j = ledger.Judgment{Was: was, Now: ledger.Deadline{
		Subject: w.subject(), Judged: ledger.Time{Time: standing.Judged.UTC()}, Opened: ledger.Time{Time: standing.Opened.UTC()}, Missed: standing.Missed,
	}}
	for _, verdict := range verdicts {
		var useless ledger.Run
		if err == nil && verdict.Outcome == expect.Missing {
			useless, _, err = w.lastArrival(ctx, verdict.Opened, verdict.Judged)
		}
		j.News = append(j.News, w.news(verdict, useless))
	}
	return j, err
}

func (w waiting) lastArrival(ctx context.Context, after, until time.Time) (ledger.Run, bool, error) {
	filter := ledger.Filter{Flow: w.flow, PartnerKey: lookup.Fold(w.Partner), File: w.NamePart()}
	return w.book.LastArrival(ctx, filter.Between(after, until), w.Matches)
}

func (w waiting) news(v expect.Verdict, useless ledger.Run) ledger.Event {
	alert, due := ledger.Alert{Kind: ledger.AlertLate, Subject: w.subject(), Flow: w.flow, Partner: w.Partner, Since: ledger.Time{Time: v.Judged}}, w.Show(v.Judged)
	switch v.Outcome {
	case expect.Came:
		alert.Message = fmt.Sprintf("%s was taken at %s, as run %s; it was due by %s", v.File, w.Show(v.Taken), v.Run, due)
		return ledger.Event{State: ledger.Resolved, Alert: alert}
	case expect.Skipped:
		alert.Message = fmt.Sprintf("%s was taken at %s, as run %s, and counts for the next deadline; none came for %s", v.File, w.Show(v.Taken), v.Run, due)
		return ledger.Event{State: ledger.Resolved, Alert: alert}
	}
	if alert.Message = "no file came by " + due; v.Missed > 1 {
		alert.Message += fmt.Sprintf(", which makes %d deadlines in a row", v.Missed)
	}
	if useless.ID != "" {
		alert.Message += fmt.Sprintf("; %s (run %s, %s) does not count", useless.Path(), useless.ID, useless.State)
	}
	return ledger.Event{State: ledger.Opened, Alert: alert}
}
