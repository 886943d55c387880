package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
)

func (a *app) runsReplayCommand() *cobra.Command {
	var choice desk.ReplayChoice
	var all, yes bool
	var timeout time.Duration
	command := a.reporting(&cobra.Command{
		Use:   "replay ID",
		Short: "Send again, on purpose, what a run has sent",
		Long: `Send again, on purpose, what a run has sent. The file is read from the archive by
today's definitions and routes, as a new run whose messages have the header
Chute-Replay-Of. Without --yes it only shows what would be sent.`,
		Example: "  chute runs replay ID --partner ACME --route risk\n  chute runs replay ID --all --yes",
		Args:    arguments("ID"),
	})
	flags := command.Flags()
	flags.StringVar(&choice.Partner, "partner", "", "only this partner's records")
	flags.StringVar(&choice.Route, "route", "", "only by the route of this `name`")
	flags.BoolVar(&all, "all", false, "every partner and route")
	flags.BoolVar(&yes, "yes", false, "send it")
	flags.DurationVar(&timeout, "timeout", defaultPatience, "how long to wait for the daemon, or for a server that is out of reach")
	command.RunE = a.withRun(project.Load, func(ctx context.Context, s desk.Desk, run ledger.Run) error {
		if all == (choice != desk.ReplayChoice{}) {
			return usageError("say what to send again: --partner, --route or both, or else --all")
		} else if timeout <= 0 {
			return usageError("--timeout must be above zero")
		}
		plan, err := s.PlanReplay(ctx, run, choice)
		if err != nil {
			return err
		}
		if !yes {
			return a.previewReplay(run, plan)
		}
		return a.carryOut(ctx, s, run.Flow, timeout, func() (ledger.Run, error) { return s.Replay(ctx, plan) })
	})
	return command
}

func (a *app) previewReplay(run ledger.Run, plan *desk.ReplayPlan) error {
	if a.json {
		return a.out.object(plan)
	}
	a.out.line("A replay of run %s (%s) would send these again.", run.ID, run.Path())
	for _, d := range plan.Deliveries {
		a.out.line("\nDelivery %d", d.Number)
		a.printDelivery(d)
	}
	a.out.line("\nNothing was sent. To send it, add --yes.")
	return nil
}
