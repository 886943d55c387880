package daemon

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

// openMessages returns a delivery's messages, from its spool, the shelf or else from the archive.
func (d *Daemon) openMessages(ctx context.Context, delivery ledger.Delivery) (dynamic.Messages, error) {
	for {
		if part := d.spools.begin(delivery.ID(), delivery.Hash); part != nil {
			return part.Open(), nil
		}
		if restored, err := d.restore(delivery); err != nil {
			return nil, err
		} else if restored {
			continue
		}
		// One reading serves all the queues that wait for this pass of the run.
		pass := fmt.Sprint(delivery.RunID, delivery.Definitions, delivery.Start)
		answer, err, _ := d.spools.remaking.Do(pass, func() (any, error) { return d.remake(ctx, delivery) })
		if err != nil {
			return nil, err
		}
		if reason, ok := answer.(map[string]string)[delivery.ID()]; ok {
			return nil, &dynamic.DoubtError{ID: delivery.ID(), Reason: reason}
		}
	}
}

// pinnedRoutes gives each partner the routes that its pending deliveries had.
type pinnedRoutes map[string][]lookup.Route

func (r pinnedRoutes) Find(_ context.Context, key string) ([]lookup.Route, error) {
	return r[flow.StoredKey(key)], nil
}

// remake prepares again the pending deliveries that share the given one's run,
// definitions and start. It returns, by id, why some came out otherwise than before.
func (d *Daemon) remake(ctx context.Context, like ledger.Delivery) (map[string]string, error) {
	run, err := d.db.Ledger.Run(ctx, like.RunID)
	if err != nil {
		return nil, err
	}
	deliveries, err := d.db.Ledger.Deliveries(ctx, run)
	if err != nil {
		return nil, err
	}
	routes, wanted, tables := pinnedRoutes{}, map[slot]ledger.Delivery{}, map[string]string{}
	for _, delivery := range deliveries {
		route, err := delivery.PinnedRoute()
		if err != nil {
			return nil, err
		}
		if delivery.TablePin != "" && (delivery.ID() == like.ID() || delivery.Destination != like.Destination) {
			tables[delivery.Destination] = delivery.TablePin
		}
		alike := delivery.State == ledger.Pending && delivery.Definitions == like.Definitions && delivery.Start == like.Start && d.writers.has(delivery.Lane())
		if delivery.ID() != like.ID() && (!alike || d.shelf.Has(shelfKey(delivery))) {
			continue
		}
		if !slices.Contains(routes[delivery.PartnerKey], route) {
			routes[delivery.PartnerKey] = append(routes[delivery.PartnerKey], route)
		}
		wanted[slot{delivery.PartnerKey, route.Name, delivery.OfErrors}] = delivery
	}
	out := d.spools.newOutput(func() (int, error) { return math.MaxInt, nil })
	defer d.spools.release(out)
	result, err := d.readPinned(ctx, run, like.Definitions, flow.Job{
		Routes: routes, Start: like.Start, Output: out.open, Tables: d.pinnedTables(ctx, tables),
		Skip:   func(key string) bool { return routes[key] == nil },
		Report: func(flow.Fault) error { return nil },
	})
	if err != nil {
		return nil, err
	}
	reason := "it was prepared again after an interruption, and its messages came out otherwise than the first time"
	if result.Failure != nil {
		reason = "it could not be prepared again after an interruption: " + result.Failure.Error()
	}
	for _, partner := range result.Partners {
		for _, made := range partner.Deliveries {
			key := slot{partner.Key, made.Route.Name, made.ErrorsOf != nil}
			if packed := out.packed[made]; result.Failure == nil && packed.part.Hash() == wanted[key].Hash {
				packed.id, packed.hash = wanted[key].ID(), wanted[key].Hash
				delete(wanted, key)
			}
		}
	}
	d.spools.offer(out, false)
	unlike := map[string]string{}
	for _, delivery := range wanted {
		// One whose table was otherwise when it was prepared gets a reading of its own.
		if delivery.TablePin == tables[delivery.Destination] {
			unlike[delivery.ID()] = reason
		}
	}
	// Other writers may have finished theirs meanwhile, and would not come back for them.
	deliveries, err = d.db.Ledger.Deliveries(ctx, run)
	for _, delivery := range deliveries {
		if delivery.State != ledger.Pending && delivery.ID() != like.ID() {
			d.spools.forget(delivery.ID())
		}
	}
	return unlike, err
}

// readPinned reads a run's file with the definitions that it was first prepared by.
func (d *Daemon) readPinned(ctx context.Context, run ledger.Run, hash string, job flow.Job) (*flow.Result, error) {
	pinned, ok := d.pinnedFlows.Load(hash)
	if !ok {
		text, err := d.db.Ledger.Pinned(ctx, hash)
		if err != nil {
			return nil, err
		}
		f, err := flow.FromPin(text)
		if err != nil {
			return &flow.Result{Failure: record.AsError(err)}, nil
		}
		f.Reach, pinned = d.db.Reach(d.Project().Dir), f
		d.pinnedFlows.Store(hash, pinned)
	}
	return d.readArchived(ctx, pinned.(*flow.Flow), run, job)
}
