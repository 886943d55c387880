package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/report"
	"github.com/chute/chute/internal/spool"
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

// conclude turns the result into a pass for the ledger, and saves the error report.
func (a *attempt) conclude(terms map[string]queue.Terms) (pass ledger.Pass, err error) {
	pass.Run = a.run
	for _, partner := range a.result.Partners {
		pass.PartnerKeys = append(pass.PartnerKeys, partner.Key)
	}
	for _, partner := range a.waiting() {
		if a.result.Failure != nil {
			break
		}
		share, tooLarge := a.share(partner, terms)
		if tooLarge != nil {
			err = a.fail(tooLarge)
		}
		pass.Shares = append(pass.Shares, share)
	}
	if err != nil {
		return pass, err
	}
	if a.result.Failure != nil {
		pass.Failure, pass.Shares = a.result.Failure.Error(), a.blockers()
		if more := a.report.Faults - 1; more > 0 {
			pass.Failure += fmt.Sprintf(" (and %d more)", more)
		}
	}
	rejectedBefore, err := a.carryOverFaults()
	if err == nil && (a.report.Faults > 0 || a.run.Version > 0) {
		err = a.report.Save()
	}
	pass.Run.Schema, pass.Run.Faults, pass.Run.Rejected = a.result.Schema, a.report.Faults, a.result.Rejected+rejectedBefore+a.history.missed
	if pass.Run.Records = a.result.Records; a.result.Records > 0 {
		pass.Run.Records += a.start - 1
	}
	// A grown file goes on from this count, so a failed retry must not shrink it.
	if a.result.Failure != nil && len(a.history.deliveries) > 0 {
		pass.Run.Records = a.run.Records
	}
	return pass, err
}

func (a *attempt) share(partner *flow.Partner, terms map[string]queue.Terms) (ledger.Share, *record.Error) {
	share := ledger.Share{Hold: ledger.Hold{PartnerKey: partner.Key, Partner: record.MaskCards(partner.Name), Records: partner.Records}}
	held := func(kind ledger.HoldKind, reason string) (ledger.Share, *record.Error) {
		share.Kind, share.Reason, share.Fingerprint = kind, record.SafeLines(reason), a.holdFingerprint(partner.Routes)
		share.Deliveries = nil
		return share, nil
	}
	if a.grown.hold != "" {
		share.Kind, share.Reason, share.Fingerprint = ledger.HoldGrown, a.grown.hold, a.grown.with
		return share, nil
	}
	if partner.Hold != "" {
		return held(ledger.HoldRoute, partner.Hold)
	}
	for _, made := range partner.Deliveries {
		if !a.run.Replay.Takes(made.Route.Name) || a.history.sent[slot{partner.Key, made.Route.Name, made.ErrorsOf != nil}] {
			continue
		}
		route, _ := json.Marshal(made.Route) // plain strings can't fail
		packed, term := a.output.packed[made], terms[made.Queue.Subject]
		a.history.lastNumber++
		delivery := ledger.Unsent(made, a.history.lastNumber, a.start)
		delivery.Run, delivery.RunID, delivery.File, delivery.Replay = a.run.Seq, a.run.ID, a.run.File, a.run.Replay
		delivery.PartnerKey, delivery.Route, delivery.Definitions = partner.Key, string(route), a.pinHash
		delivery.Messages, delivery.Hash = packed.part.Count(), packed.part.Hash()
		delivery.FloorStore, delivery.FloorSeq = term.Floor.Store, term.Floor.Sequence
		if pin := made.TablePin(); pin != "" {
			delivery.TablePin = ledger.PinHash(pin)
		}
		share.Deliveries = append(share.Deliveries, delivery)
		if delivery.Messages == 0 {
			continue
		}
		if term.Refusal != nil {
			return held(ledger.HoldQueue, fmt.Sprintf("route %s can't be used: %v; then retry the run", made.Route.Label(), term.Refusal))
		}
		if packed.packer != nil {
			if fault := packed.packer.Fit(term.Room(delivery.Outgoing())); fault != nil {
				return share, fault
			}
		}
		packed.id, packed.hash = delivery.ID(), delivery.Hash
	}
	return share, nil
}

// blockers are the holds by which a failed file keeps its place in a strict flow.
func (a *attempt) blockers() (shares []ledger.Share) {
	if a.flow.Order != flow.OrderStrict {
		return nil
	}
	if !a.result.Whole {
		return []ledger.Share{{Hold: ledger.Blocker(ledger.Everyone, "any partner")}}
	}
	for _, partner := range a.result.Partners {
		if !a.history.settled[partner.Key] {
			shares = append(shares, ledger.Share{Hold: ledger.Blocker(partner.Key, partner.Name)})
		}
	}
	return shares
}

// carryOverFaults keeps in the report the errors of partners that this attempt passed over.
func (a *attempt) carryOverFaults() (rejected int64, err error) {
	if a.run.Faults == 0 {
		return 0, nil
	}
	last := int64(0)
	for fault, err := range a.reports.Read(a.run.ID) {
		if err != nil && !isDamage(err) {
			return 0, err
		}
		if err != nil || fault.Error == nil {
			a.log.Warn("an earlier error report is damaged", "run", a.run.ID, "err", safe(err))
			break
		}
		if fault.PartnerKey == "" || !a.history.skips(fault.PartnerKey) {
			continue
		}
		if fault.Record != last {
			rejected, last = rejected+1, fault.Record
		}
		if err := a.report.Add(fault); err != nil {
			return 0, err
		}
	}
	return rejected, nil
}

// verdict is the little that is kept of an attempt until it is placed.
type verdict struct {
	ledger.Pass
	lanes    []ledger.Lane
	kept     []spool.Key
	offered  []string       // the ids of deliveries
	blockers []ledger.Share // in case another member of its zip fails
}

// offer puts the attempt's messages where writers look for them, as a writer
// can find a delivery in the ledger the moment that it is committed.
func (a *attempt) offer(pass ledger.Pass, kept []spool.Key) verdict {
	v := verdict{Pass: pass, kept: kept}
	for _, share := range pass.Shares {
		for _, delivery := range share.Deliveries {
			if delivery.Messages > 0 {
				v.lanes = append(v.lanes, delivery.Lane())
			}
		}
	}
	if a.result.Failure == nil {
		v.offered = a.spools.offer(a.output, true)
	}
	if a.run.Zip != "" {
		v.blockers = a.blockers()
	}
	return v
}

func (p *preparer) withdrawAllBut(ctx context.Context, v verdict, pending []ledger.Delivery) {
	kept := map[string]bool{}
	for _, delivery := range pending {
		kept[delivery.ID()] = true
	}
	for _, id := range v.offered {
		if !kept[id] {
			p.spools.forget(id)
		}
	}
	p.dropUnplaced(ctx, slices.DeleteFunc(v.kept, func(key spool.Key) bool { return kept[key.ID] }))
}
