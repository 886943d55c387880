package project

import (
	"time"

	"github.com/chute/chute/internal/ledger"
)

// removedFlowWindow is the least time for which a flow that is no longer in the project keeps its claims, as it may come back.
const removedFlowWindow = 90 * 24 * time.Hour

// Retention says what the ledger may lose now.
func (p *Project) Retention(now time.Time, dryRun bool) ledger.Retention {
	r := ledger.Retention{Now: now, Before: now.Add(-time.Duration(p.Retain)), DryRun: dryRun, Windows: map[string]time.Duration{"": removedFlowWindow}}
	for _, f := range p.Flows {
		window := time.Duration(*f.Duplicates)
		r.Windows[f.Name], r.Windows[""] = window, max(r.Windows[""], window)
		r.Pins = append(r.Pins, ledger.PinHash(f.Pin()))
	}
	return r
}
