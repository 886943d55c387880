package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
)

func (a *app) runsRetryCommand() *cobra.Command {
	var start int64
	var timeout time.Duration
	command := a.reporting(&cobra.Command{
		Use:   "retry ID",
		Short: "Send what a run has not sent, by today's definitions",
		Long: `Read a held, failed or duplicate run's file again from the archive, and send
what it has not sent, by today's definitions and routes. The failed members of a
zip are retried together.

A running daemon does the work, with the definitions that it has loaded;
otherwise this command does. It exits 1 if the run fails or is held again.`,
		Example: "  chute runs retry ID\n  chute runs retry ID --start 1201",
		Args:    arguments("ID"),
	})
	command.Flags().Int64Var(&start, "start", 0, "begin at this `record` of the file, counting from 1")
	command.Flags().DurationVar(&timeout, "timeout", defaultPatience, "how long to wait for the daemon, or for a server that is out of reach")
	command.RunE = a.withRun(project.Load, func(ctx context.Context, s session, run ledger.Run) error {
		if command.Flags().Changed("start") && start < 1 || timeout <= 0 {
			return usageError("--start and --timeout must be above zero")
		}
		if err := a.retry(ctx, s, run, start, timeout); err != nil {
			return err
		}
		run, err := s.db.Ledger.Run(ctx, run.ID)
		if err == nil {
			err = a.showRun(ctx, s, run)
		}
		if err == nil && (run.State == ledger.Failed || run.State == ledger.Held) {
			return errReported
		}
		return err
	})
	return command
}

func (a *app) retry(ctx context.Context, s session, run ledger.Run, start int64, timeout time.Duration) error {
	f, err := s.desk().FlowToRetry(run)
	if err != nil {
		return err
	}
	s.NATS.Listen = queue.ListenOff
	d, err := daemon.Open(ctx, s.Project, slog.New(slog.DiscardHandler), timeout)
	if running, ok := errors.AsType[*daemon.RunningError](err); ok {
		if running.PID != 0 && running.Definitions[run.Flow] != ledger.PinHash(f.Pin()) {
			return fmt.Errorf("the definitions have changed since the daemon loaded them; reload it first with: kill -HUP %d", running.PID)
		}
		if err := s.db.Ledger.Retry(ctx, run, start); err != nil {
			return err
		}
		return awaitRun(ctx, s.db.Ledger, run, timeout)
	}
	if err != nil {
		return err
	}
	defer d.Close()
	if err := s.db.Ledger.Retry(ctx, run, start); err != nil {
		return err
	}
	bar := newProgress()
	defer bar.stop()
	bar.follow(daemonGauge(&d.Progress))
	if err := d.Finish(ctx, timeout); err != nil {
		return fmt.Errorf("%w; the run goes on at the next chute run", err)
	}
	return nil
}

func awaitRun(ctx context.Context, book *ledger.Ledger, run ledger.Run, timeout time.Duration) (err error) {
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if run, err = book.Run(ctx, run.ID); err != nil || run.State != ledger.Working {
			return err
		}
	}
	return fmt.Errorf("the daemon is still working on the run, and will go on; see: chute runs show %s", run.ID)
}
