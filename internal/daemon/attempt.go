package daemon

import (
	"context"
	"fmt"
	"slices"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/report"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

// attempt is one pass over one run's file, from reading it to what the ledger is told.
type attempt struct {
	*preparer
	run     ledger.Run
	history history
	start   int64
	grown   overlap
	output  *output
	report  *report.Draft
	result  *flow.Result
}

func (p *preparer) newAttempt(run ledger.Run, maxPayload func() (int, error)) *attempt {
	return &attempt{preparer: p, run: run, output: p.spools.newOutput(maxPayload), report: p.reports.Draft(run.ID)}
}

func (a *attempt) discard() {
	a.report.Discard()
	a.spools.release(a.output)
}

// read takes the file through the flow.
func (a *attempt) read(ctx context.Context, routes lookup.Finder, tables flow.Tables) (err error) {
	if a.history, err = a.recall(ctx, a.run); err != nil {
		return err
	}
	if a.grown, err = a.whereToStart(ctx); err != nil {
		return err
	}
	if a.start = a.grown.start; a.grown.hold != "" {
		a.run.Start = 0 // a start that was refused must not count at the next retry
	}
	a.result, err = a.readArchived(ctx, a.flow.Flow, a.run, flow.Job{
		Routes: routes, Tables: tables, Start: a.start, Skip: a.history.skips, Output: a.output.open, Report: a.report.Add,
	})
	if err != nil {
		return err
	}
	if a.run.Start > 1 && a.result.Records == 0 && a.result.Failure == nil && len(a.waiting()) == 0 {
		return a.fail(&record.Error{
			Problem: fmt.Sprintf("the file has no record %d to start at", a.run.Start), Remedy: "retry with a smaller --start",
		})
	}
	if fault := a.missingFromReplay(); fault != nil {
		return a.fail(fault)
	}
	if fault := a.history.contradiction(a.result, a.start); fault != nil {
		return a.fail(fault)
	}
	return nil
}

// missingFromReplay keeps a replay from passing as done when the definitions have changed since its preview.
func (a *attempt) missingFromReplay() *record.Error {
	for _, key := range a.run.Replay.Partners {
		if a.history.skips(key) || slices.ContainsFunc(a.result.Partners, func(partner *flow.Partner) bool {
			return partner.Key == key && (partner.Hold != "" || a.run.Replay.HasWorkIn(partner))
		}) {
			continue
		}
		return &record.Error{
			Problem: fmt.Sprintf("today's definitions and routes give partner %q nothing of what was to be replayed", key),
			Remedy:  "put them back and retry this run, or dismiss it",
		}
	}
	return nil
}

// fail fails the file, unless it has failed already.
func (a *attempt) fail(fault *record.Error) error {
	if a.result.Failure != nil {
		return nil //nolint:nilerr // the file's failure is a result
	}
	fault.File, a.result.Failure = a.run.Path(), fault
	return a.report.Add(flow.Fault{Error: fault})
}

// waiting lists the partners that this attempt decides about. One without
// records counts only if it was held before its file could be read.
func (a *attempt) waiting() []*flow.Partner {
	return slices.DeleteFunc(slices.Clone(a.result.Partners), func(partner *flow.Partner) bool {
		return a.history.skips(partner.Key) || partner.Records == 0 && partner.Hold == ""
	})
}

// queues lists the queues that the attempt has messages for.
func (a *attempt) queues() (names []queue.Name) {
	if a.result.Failure != nil || a.grown.hold != "" {
		return nil
	}
	for _, partner := range a.result.Partners {
		for _, delivery := range partner.Deliveries {
			if partner.Hold == "" && delivery.Written > 0 && delivery.Queue.Subject != "" {
				names = append(names, delivery.Queue)
			}
		}
	}
	return names
}
