package daemon

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

// Progress counts what this process has done so far.
type Progress struct {
	BytesDue, BytesRead       atomic.Int64
	MessagesDue, MessagesSent atomic.Int64

	mu    sync.Mutex
	flows map[string]*Tally
}

// DurationBounds are the seconds within which runs are counted as done.
var DurationBounds = [...]float64{0.01, 0.1, 1, 10, 60, 300, 1800, 7200}

// Tally counts the runs of one flow that came to rest. All but Runs is of those that were done.
type Tally struct {
	Runs              map[ledger.State]int64
	Records, Rejected int64
	Seconds           float64
	DoneWithin        [len(DurationBounds)]uint64
}

// Flow returns a copy of a flow's tally.
func (p *Progress) Flow(name string) (tally Tally) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if own := p.flows[name]; own != nil {
		tally, tally.Runs = *own, maps.Clone(own.Runs)
	}
	return tally
}

func (p *Progress) count(run ledger.Run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.flows == nil {
		p.flows = map[string]*Tally{}
	}
	if p.flows[run.Flow] == nil {
		p.flows[run.Flow] = &Tally{Runs: map[ledger.State]int64{}}
	}
	tally := p.flows[run.Flow]
	if tally.Runs[run.State]++; run.State != ledger.Done {
		return
	}
	seconds := max(run.Finished.Sub(run.Started.Time).Seconds(), 0)
	tally.Records, tally.Rejected, tally.Seconds = tally.Records+run.Records, tally.Rejected+run.Rejected, tally.Seconds+seconds
	for i, bound := range DurationBounds {
		if seconds <= bound {
			tally.DoneWithin[i]++
		}
	}
}

// Runs is how many times a run came to rest in the given state.
func (p *Progress) Runs(state ledger.State) (total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, tally := range p.flows {
		total += tally.Runs[state]
	}
	return total
}

// rested logs and counts runs that are no longer working.
func (d *Daemon) rested(runs ...ledger.Run) {
	for _, run := range runs {
		d.Progress.count(run)
		level, details := slog.LevelInfo, []any{"run", run.ID, "flow", run.Flow, "file", run.Path(), "records", run.Records}
		if run.Rejected > 0 {
			level, details = slog.LevelWarn, append(details, "rejected", run.Rejected)
		}
		switch run.State {
		case ledger.Failed:
			level, details = slog.LevelError, append(details, "err", record.Safe(run.Error))
		case ledger.Held, ledger.Duplicate:
			level, details = slog.LevelWarn, append(details, "reason", record.Safe(run.Error))
		}
		d.log.Log(context.Background(), level, "run "+string(run.State), details...)
	}
}
