package ledger

import (
	"context"
	"fmt"
)

// Retry makes a held, failed or duplicate run ready to be prepared again, for
// all that it has not sent. A start above 0 is the first record to use. The
// failed runs of a zip are retried together.
func (l *Ledger) Retry(ctx context.Context, run Run, start int64) error {
	return l.decide(ctx, run, "retried", func(s *script, run *Run) {
		if start > 1 {
			s.refuseStartAcrossPartners(*run)
		}
		s.exec("UPDATE chute_holds SET released = TRUE WHERE run = ?", run.Seq)
		s.failedWith(*run, func(other *Run) {
			s.exec("UPDATE chute_holds SET released = TRUE WHERE run = ? AND kind <> 'doubt'", other.Seq)
			other.Todo = true
		})
		run.Todo = true
		if start > 0 {
			run.Start = start
		}
	})
}

// Dismiss closes a held, failed or duplicate run for good. What it has not
// sent, a later file may.
func (l *Ledger) Dismiss(ctx context.Context, run Run) error {
	return l.decide(ctx, run, "dismissed", (*script).dismiss)
}

// DismissZip dismisses a failed run together with the other failed runs of its zip.
func (l *Ledger) DismissZip(ctx context.Context, run Run) error {
	return l.decide(ctx, run, "dismissed", func(s *script, run *Run) {
		s.failedWith(*run, s.dismiss)
		s.dismiss(run)
	})
}

func (s *script) dismiss(run *Run) {
	s.exec("DELETE FROM chute_holds WHERE run = ?", run.Seq)
	s.dropUnusedClaims(*run)
	run.Outcome = Dismissed
}

// decide applies a person's decision to a run that waits for one.
func (l *Ledger) decide(ctx context.Context, run Run, verb string, change func(*script, *Run)) error {
	return l.write(ctx, func(s *script) {
		if run = s.load(run.Seq); s.err != nil {
			return
		}
		// Another partner's delivery may still be waiting out an outage.
		if run.Todo || run.Outcome != Held && run.Outcome != Failed && run.Outcome != Duplicate {
			s.err = fmt.Errorf("run %s is %s; only a held, failed or duplicate run can be %s", run.ID, run.State, verb)
			if run.State == Done && verb == "retried" {
				s.err = fmt.Errorf("%w; to send it again on purpose: chute runs replay %s", s.err, run.ID)
			}
			return
		}
		change(s, &run)
		run.Version++
		s.save(&run)
	})
}
