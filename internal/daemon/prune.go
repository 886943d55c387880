package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/prune"
	"github.com/chute/chute/record"
	"github.com/chute/chute/wait"
)

// pruneRegularly runs in one daemon at a time. What fails waits for the next time, as no file depends on it.
func (s *shift) pruneRegularly(ctx context.Context, book *ledger.Ledger) {
	p := s.Project()
	if p.Retain == 0 {
		<-ctx.Done()
		return
	}
	for ctx.Err() == nil {
		job := prune.Job{Project: p, Ledger: book, Now: time.Now()}
		err := errors.Join(job.Runs(ctx), job.Messages(ctx, s.broker.Client))
		if r := job.Result; !r.IsEmpty() {
			s.log.Info("pruned", "runs", r.Runs, "reports", r.Reports, "volumes", r.Volumes, "bytes", r.Bytes, "messages", r.Messages)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, ledger.ErrFenced) {
			s.log.Warn("pruning failed, and will be tried again", "err", record.Safe(err.Error()))
		}
		_ = wait.For(ctx, min(max(time.Duration(p.Retain), time.Minute), time.Hour))
	}
}
