package restore

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

// compareReceipts looks at each flow's last. It shows what no known queue
// does: files that went to folders, to tables, or to queues that are new.
func (w *Witness) compareReceipts(ctx context.Context, lineage ledger.Lineage) (evidence string, err error) {
	for _, flow := range w.flows {
		last, err := w.nats.LastReceipt(ctx, flow)
		if err != nil {
			return "", err
		}
		receipt, ok := parseReceipt(last, flow)
		if !ok || last.Ledger != lineage.ID {
			continue
		}
		lacks, err := w.book.Lacks(ctx, receipt)
		if err != nil {
			return "", err
		} else if lacks {
			return record.Safe(fmt.Sprintf("%s has a receipt of run %s, finished at %s, which the ledger does not have",
				queue.ReceiptSubject(flow), receipt.ID, receipt.Finished.Format(time.RFC3339))), nil
		}
	}
	return "", nil
}

// parseReceipt passes over whatever else is on the subject.
func parseReceipt(stored queue.StoredReceipt, flow string) (r ledger.Receipt, ok bool) {
	finished := []ledger.State{ledger.Done, ledger.Failed, ledger.Duplicate, ledger.Dismissed}
	ok = json.Unmarshal(stored.Body, &r) == nil && r.Version == 1 && r.ID != "" && r.Flow == flow && !r.Started.IsZero() && slices.Contains(finished, r.State)
	return r, ok
}

// lackedReceipts reads those that the given ledgers published since a time, and
// keeps each run's last if it says more than the ledger.
func (w *Witness) lackedReceipts(ctx context.Context, since time.Time, ours func(ledgerID string) bool) (lacked []ledger.Receipt, _ error) {
	byRun := map[string]ledger.Receipt{}
	for _, flow := range w.flows {
		err := w.nats.ReceiptsSince(ctx, flow, since, func(stored queue.StoredReceipt) {
			if r, ok := parseReceipt(stored, flow); ok && ours(stored.Ledger) && r.Number >= byRun[r.ID].Number {
				byRun[r.ID] = r
			}
		})
		if err != nil {
			return nil, err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byRun)) {
		lacks, err := w.book.Lacks(ctx, byRun[id])
		if err != nil {
			return nil, err
		} else if lacks {
			lacked = append(lacked, byRun[id])
		}
	}
	return lacked, nil
}
