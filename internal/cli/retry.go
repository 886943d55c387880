package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/desk"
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
	command.RunE = a.withRun(project.Load, func(ctx context.Context, s desk.Desk, run ledger.Run) error {
		if command.Flags().Changed("start") && start < 1 || timeout <= 0 {
			return usageError("--start and --timeout must be above zero")
		}
		if _, err := s.FlowToRetry(run); err != nil {
			return err
		}
		return a.carryOut(ctx, s, run.Flow, timeout, func() (ledger.Run, error) { return run, s.DB.Ledger.Retry(ctx, run, start) })
	})
	return command
}
