package daemon

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

// Progress counts what this process has done so far.
type Progress struct {
	BytesDue, BytesRead       atomic.Int64
	MessagesDue, MessagesSent atomic.Int64

	mu     sync.Mutex
	states map[ledger.State]int64
}

// Runs is how many times a run came to rest in the given state.
func (p *Progress) Runs(state ledger.State) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.states[state]
}

// rested logs and counts a run that is no longer working.
func (d *Daemon) rested(run ledger.Run) {
	d.Progress.mu.Lock()
	d.Progress.states[run.State]++
	d.Progress.mu.Unlock()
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
