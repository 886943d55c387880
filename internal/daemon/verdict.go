package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/spool"
	"github.com/chute/chute/record"
)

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
