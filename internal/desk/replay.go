package desk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

// ReplayChoice is what is to be sent again. Its zero value is all that the run sent.
type ReplayChoice struct {
	Partner string `json:"partner,omitempty"`
	Route   string `json:"route,omitempty"` // a route's name
}

// ReplayPlan is what a replay would send, by today's definitions and routes.
type ReplayPlan struct {
	// ID is the new run's. Carrying out plans with one ID makes one run.
	ID         string         `json:"id"`
	Of         string         `json:"replay_of"`
	Deliveries []DeliveryView `json:"deliveries"`

	original ledger.Run
	replay   ledger.Replay
	start    int64
}

// PlanReplay reads a run's file again, and sends nothing. It fails unless all that is chosen could be sent.
func (d Desk) PlanReplay(ctx context.Context, run ledger.Run, choice ReplayChoice) (*ReplayPlan, error) {
	plan := &ReplayPlan{ID: ulid.Make().String(), Of: run.ID, original: run, replay: ledger.Replay{Of: run.ID, Route: choice.Route}}
	deliveries, err := d.DB.Ledger.Deliveries(ctx, run)
	if err != nil {
		return nil, err
	}
	if err := plan.choosePartners(deliveries, choice.Partner); err != nil {
		return nil, err
	}
	result, err := d.rehearse(ctx, plan)
	if err != nil {
		return nil, err
	}
	return plan, plan.fill(result)
}

// choosePartners keeps to those that were sent something. One that is still held would get its records again on release.
func (p *ReplayPlan) choosePartners(deliveries []ledger.Delivery, partner string) error {
	starts, names := map[string]int64{}, map[string]bool{}
	for _, delivery := range deliveries {
		if delivery.State == ledger.Done {
			starts[delivery.PartnerKey], names[record.MaskCards(delivery.Partner)] = delivery.Start, true
		}
	}
	if len(starts) == 0 {
		return fmt.Errorf("run %s is %s and has sent nothing, so there is nothing to send again; what is unsent goes by: chute runs retry %s",
			p.Of, p.original.State, p.Of)
	}
	if key := flow.StoredKey(partner); partner != "" {
		if maps.DeleteFunc(starts, func(other string, _ int64) bool { return other != key }); len(starts) == 0 {
			return fmt.Errorf("run %s has sent nothing of partner %q; %s", p.Of, record.Safe(partner), definition.Hint(partner, slices.Sorted(maps.Keys(names))))
		}
	}
	for _, delivery := range deliveries {
		start, chosen := starts[delivery.PartnerKey]
		switch {
		case !chosen || delivery.State == ledger.Replaced:
		case delivery.State != ledger.Done && p.original.Outcome != ledger.Dismissed || delivery.State == ledger.Pending:
			return fmt.Errorf("delivery %s is still %s, so a replay could send it twice; let it finish, or retry or dismiss the run first", delivery.ID(), delivery.State)
		case p.start != 0 && p.start != start:
			return errors.New("the partners' deliveries began at different records of the file; replay one partner at a time")
		default:
			p.start = start
		}
	}
	p.replay.Partners = slices.Sorted(maps.Keys(starts))
	return nil
}

func (d Desk) rehearse(ctx context.Context, plan *ReplayPlan) (*flow.Result, error) {
	run := plan.original
	f, err := d.Flow(run.Flow)
	if err != nil {
		return nil, err
	}
	if err := d.CopyFile(io.Discard, run); err != nil {
		return nil, err
	}
	files, err := d.OpenArchive()
	if err != nil {
		return nil, err
	}
	content, err := files.Open(run.Location, run.Size)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	run.ID, run.Started.Time = plan.ID, time.Now().UTC()
	job := flow.Job{
		Run: run.Context(), Partner: run.Partner, Content: content, Start: plan.start, Skip: plan.replay.Skips, Tables: d.Tables(ctx),
		Output: func(*flow.Delivery) (flow.Sink, error) { return changes.Discard{}, nil },
		Report: func(flow.Fault) error { return nil },
	}
	if job.Routes, err = d.DB.Finder(ctx, f); err != nil {
		return nil, err
	}
	return f.Prepare(ctx, job)
}

// fill lists the deliveries, and narrows the partners to those that have the route.
func (p *ReplayPlan) fill(result *flow.Result) error {
	if result.Failure != nil {
		return fmt.Errorf("by today's definitions the file would fail: %w", result.Failure)
	}
	var withWork, routes []string
	found := 0
	for _, partner := range result.Partners {
		if p.replay.Skips(partner.Key) {
			continue
		}
		if found++; partner.Hold != "" {
			return fmt.Errorf("by today's routes the replay would be held: %s", partner.Hold)
		}
		if p.replay.HasWorkIn(partner) {
			withWork = append(withWork, partner.Key)
		}
		for _, made := range partner.Deliveries {
			if routes = append(routes, made.Route.Name); p.replay.Takes(made.Route.Name) {
				p.Deliveries = append(p.Deliveries, newDeliveryView(ledger.Unsent(made, int64(len(p.Deliveries)+1), p.start), made.Route))
			}
		}
	}
	if found < len(p.replay.Partners) {
		return errors.New("today's schema and lookup key find other partners in the file than the run did; put those two back as they were")
	}
	if slices.Sort(routes); len(withWork) == 0 {
		return definition.Unknown("route", p.replay.Route, slices.Compact(routes))
	}
	p.replay.Partners = slices.Sorted(slices.Values(withWork))
	return nil
}

// Replay records the plan's run, which a daemon then prepares and sends like any other.
func (d Desk) Replay(ctx context.Context, plan *ReplayPlan) (ledger.Run, error) {
	id, err := ulid.ParseStrict(plan.ID)
	if err != nil {
		return ledger.Run{}, fmt.Errorf("a replay's id is the one that its preview gave: %w", err)
	}
	if err := d.DB.Ledger.AddReplay(ctx, id.String(), plan.original, plan.replay, plan.start); err != nil {
		return ledger.Run{}, err
	}
	return d.DB.Ledger.Run(ctx, plan.ID)
}
