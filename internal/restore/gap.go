package restore

import (
	"context"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
)

// slack allows for clocks that differ, and for a file that waited long between the archive and the ledger.
const slack = time.Hour

// Evidence says what shows the ledger to be behind, or nothing. It changes nothing.
func (w *Witness) Evidence(ctx context.Context) (evidence string, err error) {
	lineage, err := w.book.Lineage(ctx)
	if err != nil || lineage.Behind != "" {
		return lineage.Behind, err
	}
	if evidence, err = w.Begin(ctx, lineage); evidence != "" || err != nil || w.nats == nil {
		return evidence, err
	}
	return w.Insist(ctx)
}

// Gap gathers all that the archive, the receipts and the queues have and the ledger lacks.
func (w *Witness) Gap(ctx context.Context) (gap ledger.Gap, err error) {
	lineage, err := w.book.Lineage(ctx)
	if err != nil {
		return gap, err
	}
	all, err := w.notes.read()
	if err != nil {
		return gap, err
	}
	ahead, err := w.notesAhead(ctx, lineage, all)
	if err != nil {
		return gap, err
	}
	ledgers := []string{lineage.ID}
	for _, one := range ahead {
		ledgers = append(ledgers, one.ledger)
		gap.Lives = append(gap.Lives, ledger.Life{ID: one.life, Steps: one.steps, Stepped: ledger.Time{Time: one.written}})
	}
	tally, err := w.book.Tally(ctx)
	if err != nil {
		return gap, err
	}
	// A new ledger lacks everything, and only the archive can say whose place it has taken.
	isNew, since := tally[ledger.Done] == 0 && lineage.Pruned == "", time.Time{}
	if !isNew {
		if since, err = w.lastKnown(ctx, ahead); err != nil {
			return gap, err
		}
	}
	ours := func(id string) bool {
		return slices.Contains(ledgers, id) || isNew && len(ahead) == 0
	}
	if gap.Receipts, err = w.lackedReceipts(ctx, since, ours); err != nil {
		return gap, err
	}
	if err = w.addTraces(ctx, &gap, since); err != nil {
		return gap, err
	}
	gap.Strict = map[string]bool{}
	for _, f := range w.project.Flows {
		gap.Strict[f.Name] = f.Order == flow.OrderStrict
	}
	err = w.addStrays(ctx, &gap, since)
	return gap, err
}

// lastKnown is a time up to which the ledger has everything.
func (w *Witness) lastKnown(ctx context.Context, ahead []note) (time.Time, error) {
	known, err := w.book.TakenUntil(ctx)
	for _, one := range ahead {
		if id, err := ulid.Parse(one.life); err == nil && one.known.IsZero() {
			one.known = id.Timestamp()
		}
		if one.known.Before(known) {
			known = one.known
		}
	}
	if known.IsZero() {
		return known, err
	}
	return known.Add(-slack), err
}

func (w *Witness) addTraces(ctx context.Context, gap *ledger.Gap, since time.Time) error {
	queues, err := w.book.Queues(ctx)
	if err != nil {
		return err
	}
	for _, receipt := range gap.Receipts {
		for _, line := range receipt.Deliveries {
			queues = append(queues, line.Queue)
		}
	}
	slices.Sort(queues)
	streams, err := w.nats.Since(ctx, slices.DeleteFunc(slices.Compact(queues), func(name string) bool { return name == "" }), since)
	gap.KeptAfter = map[string]uint64{}
	for _, recent := range streams {
		gap.Ends, gap.KeptAfter[recent.End.Store] = append(gap.Ends, recent.End), recent.KeptAfter
		for _, t := range recent.Traces {
			explained, err := w.book.Explains(ctx, t.ID, t.Queue, t.Last)
			if err != nil {
				return err
			}
			if run, number, _ := ledger.SplitID(t.ID); !explained {
				gap.Traces = append(gap.Traces, ledger.Trace{
					RunID: run, Number: number, Queue: t.Queue, Partner: ledger.AsText(t.Partner), File: ledger.AsText(t.File), Stored: t.Stored, Count: t.Count,
				})
			}
		}
	}
	return err
}
