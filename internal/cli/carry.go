package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
)

// carryOut has decide make a run ready, sees it to its end, and shows it. It fails if the run does, or is held.
func (a *app) carryOut(ctx context.Context, s desk.Desk, flow string, timeout time.Duration, decide func() (ledger.Run, error)) error {
	run, err := workOff(ctx, s, flow, timeout, decide)
	if err == nil {
		run, err = s.DB.Ledger.Run(ctx, run.ID)
	}
	if err == nil {
		err = a.showRun(ctx, s, run)
	}
	if err == nil && (run.State == ledger.Failed || run.State == ledger.Held) {
		return errReported
	}
	return err
}

// workOff leaves the run to a running daemon, or else does the work itself.
func workOff(ctx context.Context, s desk.Desk, flow string, timeout time.Duration, decide func() (ledger.Run, error)) (run ledger.Run, err error) {
	s.NATS.Listen = queue.ListenOff
	d, err := daemon.Open(ctx, s.Project, slog.New(slog.DiscardHandler), timeout)
	if running, ok := errors.AsType[*daemon.RunningError](err); ok {
		if err = checkLoaded(ctx, s, running, flow); err == nil {
			run, err = decide()
		}
		if err == nil {
			err = awaitRun(ctx, s.DB.Ledger, run, timeout)
		}
		return run, err
	}
	if err != nil {
		return run, err
	}
	defer d.Close()
	if run, err = decide(); err != nil {
		return run, err
	}
	bar := newProgress()
	defer bar.stop()
	bar.follow(daemonGauge(&d.Progress))
	if err := d.Finish(ctx, timeout); err != nil {
		return run, fmt.Errorf("%w; run %s goes on at the next chute run", err, run.ID)
	}
	return run, nil
}

// checkLoaded fails if any daemon would read the flow's files by other definitions than those here.
func checkLoaded(ctx context.Context, s desk.Desk, running *daemon.RunningError, flow string) error {
	f, err := s.Flow(flow)
	if err != nil {
		return err
	}
	pin := ledger.PinHash(f.Pin())
	if running.PID != 0 && running.Definitions[flow] != pin {
		return fmt.Errorf("the definitions have changed since the daemon loaded them; reload it first with: kill -HUP %d", running.PID)
	}
	return s.CheckPeers(ctx, f)
}

func awaitRun(ctx context.Context, book *ledger.Ledger, run ledger.Run, timeout time.Duration) (err error) {
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if run, err = book.Run(ctx, run.ID); err != nil || run.State != ledger.Working {
			return err
		}
	}
	return fmt.Errorf("the daemon is still working on the run, and will go on; see: chute runs show %s", run.ID)
}
