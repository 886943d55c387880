package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/notify"
	"github.com/chute/chute/internal/project"
)

func (a *app) alertsCommand() *cobra.Command {
	command := a.reporting(&cobra.Command{
		Use:   "alerts",
		Short: "List what needs attention",
		Long: `List the open alerts, oldest first: late files, outages, low space and queues
that nobody reads. They are as a daemon last left them. Failed and held runs
are counted; "chute runs list --state failed" shows them.`,
		Example: "  chute alerts\n  chute alerts test",
		Args:    arguments(),
		RunE:    a.withDatabase(project.LoadStores, a.listAlerts),
	})
	command.AddCommand(&cobra.Command{
		Use:   "test",
		Short: "Send a test notification to each webhook",
		Args:  arguments(),
		RunE:  a.withProject(project.Load, a.testWebhooks),
	})
	return command
}

func (a *app) listAlerts(ctx context.Context, s desk.Desk, _ []string) error {
	alerts, err := s.DB.Ledger.OpenAlerts(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return printObjects(a.out, alerts)
	}
	for _, alert := range alerts {
		a.out.line("%-6s  %s  (since %s)", alert.Kind, alert.Subject, alert.Since.Local().Format(time.DateTime))
		a.out.indented(2, alert.Message)
	}
	runs, err := s.DB.Ledger.Tally(ctx)
	for _, state := range []ledger.State{ledger.Failed, ledger.Held} {
		if runs[state] > 0 {
			a.out.line("%-6s  %s; see: chute runs list --state %[1]s", state, count(runs[state], "run"))
		}
	}
	if err == nil && len(alerts) == 0 && runs[ledger.Failed]+runs[ledger.Held] == 0 {
		a.out.line("Nothing needs attention.")
	}
	return err
}

func (a *app) testWebhooks(ctx context.Context, p *project.Project, _ []string) (err error) {
	if len(p.Notify) == 0 {
		return errors.New(`the project has no webhook; add one to chute.yaml, like notify: [{webhook: "${SLACK_URL}"}]`)
	}
	for _, webhook := range p.Notify {
		if failure := webhook.Post(ctx, notify.Test(p.Name())); failure != nil {
			err = errors.Join(err, failure)
		} else {
			a.out.line("%s took the test notification", webhook)
		}
	}
	return err
}
