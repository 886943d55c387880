package daemon

import (
	"context"
	"fmt"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

// history is what earlier attempts did with a run. It is empty for a new one.
type history struct {
	deliveries []ledger.Delivery
	lastNumber int64
	sent       map[slot]bool
	missed     int64           // updates that found no row
	settled    map[string]bool // partners with nothing left to send
	held       map[string]bool // partners whose hold has not been released
	replay     ledger.Replay
	overlapped string // the run that this one was held for overlapping
}

// slot tells the deliveries of one pass apart.
type slot struct {
	partnerKey, route string
	ofErrors          bool
}

func (d *Daemon) recall(ctx context.Context, run ledger.Run) (h history, err error) {
	if h.replay = run.Replay; run.Version == 0 {
		return h, nil
	}
	holds, err := d.db.Ledger.Holds(ctx, run)
	if err != nil {
		return h, err
	}
	if h.deliveries, err = d.db.Ledger.Deliveries(ctx, run); err != nil {
		return h, err
	}
	if h.lastNumber, err = d.db.Ledger.LostNumbers(ctx, run); err != nil {
		return h, err
	}
	h.sent, h.settled, h.held = map[slot]bool{}, map[string]bool{}, map[string]bool{}
	for _, hold := range holds {
		h.held[hold.PartnerKey] = !hold.Released
		if hold.Kind == ledger.HoldGrown {
			h.overlapped = hold.Fingerprint
		}
	}
	for _, delivery := range h.deliveries {
		h.lastNumber, h.missed = max(h.lastNumber, delivery.Number), h.missed+delivery.Missed
		route, err := delivery.PinnedRoute()
		if err != nil {
			return h, err
		}
		if delivery.State != ledger.Held && delivery.State != ledger.Replaced {
			h.sent[slot{delivery.PartnerKey, route.Name, delivery.OfErrors}], h.settled[delivery.PartnerKey] = true, true
		}
	}
	for _, delivery := range h.deliveries {
		if delivery.State == ledger.Held {
			delete(h.settled, delivery.PartnerKey)
		}
	}
	return h, nil
}

// skips reports whether the attempt leaves a partner alone.
func (h history) skips(key string) bool { return h.settled[key] || h.held[key] || h.replay.Skips(key) }

// contradiction finds a partner that was sent other records than today's
// definitions give it. Going on would lose some records or repeat them.
func (h history) contradiction(result *flow.Result, start int64) *record.Error {
	if len(h.settled) == 0 || result.Failure != nil || result.Records == 0 {
		return nil //nolint:nilerr // the file's failure is a result
	}
	records := map[string]int64{}
	for _, partner := range result.Partners {
		records[partner.Key] = partner.Records
	}
	for _, delivery := range h.deliveries {
		if now := records[delivery.PartnerKey]; h.settled[delivery.PartnerKey] && !delivery.OfErrors && delivery.Start == start && delivery.Read != now {
			return &record.Error{
				Problem: fmt.Sprintf("%d records were sent as partner %s's, but today's schema and lookup key find %d, so chute can't tell what is unsent",
					delivery.Read, delivery.Partner, now),
				Remedy: "put those two back as they were and retry the run, or dismiss it",
			}
		}
	}
	return nil
}
