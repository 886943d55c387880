package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/internal/prune"
)

const unreadShown = 10

func (a *app) pruneCommand() *cobra.Command {
	var dryRun bool
	command := a.reporting(&cobra.Command{
		Use:   "prune",
		Short: `Delete what is older than "retain", now`,
		Long: `Delete the finished runs that are older than "retain" in chute.yaml, with their
archived files and error reports, and the messages of that age that have been read.

It never deletes an unread message, a working, held or failed run, or what
resuming and the check for duplicates need. It is safe beside running daemons,
which do the same every hour, and can be interrupted at any time.`,
		Example: "  chute prune --dry-run\n  chute prune",
		Args:    arguments(),
		RunE: a.withDatabase(project.Load, func(ctx context.Context, s desk.Desk, _ []string) error {
			if s.Retain == 0 {
				return errors.New("chute.yaml has no `retain`, so everything is kept; add a line like: retain: 400d")
			}
			if err := s.RefuseBehind(ctx); err != nil {
				return err
			}
			job := &prune.Job{Project: s.Project, Ledger: s.DB.Ledger, Now: time.Now(), DryRun: dryRun}
			err := job.Runs(ctx)
			if err == nil {
				err = a.pruneMessages(ctx, job)
			}
			if err != nil && job.Result.IsEmpty() {
				return err
			}
			return errors.Join(a.printPruned(job), err)
		}),
	})
	command.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be deleted, and delete nothing")
	return command
}

func (a *app) pruneMessages(ctx context.Context, job *prune.Job) error {
	broker, err := daemon.Visit(ctx, job.Project.Stores, a.warnings())
	if err == nil {
		defer broker.Close()
		err = job.Messages(ctx, broker.Client)
	}
	if err != nil {
		return fmt.Errorf("not all messages could be pruned: %w", err)
	}
	return nil
}

func (a *app) printPruned(job *prune.Job) error {
	r := job.Result
	if a.json {
		return a.out.object(struct {
			DryRun bool      `json:"dry_run"`
			Before time.Time `json:"before"`
			prune.Result
		}{job.DryRun, job.Before().UTC().Truncate(time.Second), r})
	}
	verb := "Deleted"
	if job.DryRun {
		verb = "Would delete"
	}
	a.out.line("%s, from before %s:", verb, job.Before().Format(time.DateTime))
	t := a.out.table(2)
	t.row("runs", r.Runs)
	t.row("deliveries", r.Deliveries)
	t.row("error reports", r.Reports)
	t.row("archive volumes", fmt.Sprintf("%d (%s)", r.Volumes, humanize.IBytes(uint64(r.Bytes))))
	t.row("pinned definitions", r.Definitions)
	t.row("messages and receipts", r.Messages)
	err := t.Flush()
	if r.RunsNeeded > 0 {
		a.out.line("Kept %s that resuming or an unfinished run needs.", count(r.RunsNeeded, "old run"))
	}
	for _, unread := range r.Unread[:min(len(r.Unread), unreadShown)] {
		a.out.line("Kept old messages of %s: not read by %s.", unread.Queue, unread.By)
	}
	if more := len(r.Unread) - unreadShown; more > 0 {
		a.out.line("Likewise for %s; --json lists all.", count(more, "more queue"))
	}
	return err
}
