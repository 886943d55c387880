package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
)

const (
	pageSize   = 1000
	screenRuns = 50
)

func (a *app) runsCommand() *cobra.Command {
	return group("runs", "See what became of each file, and retry or dismiss it",
		"A run is one file. Its state is one of: "+strings.Join(ledger.RunStates, ", ")+".",
		a.runsListCommand(), a.runsShowCommand(), a.runsFileCommand(), a.runsRetryCommand(), a.runsDismissCommand(), a.runsReplayCommand())
}

// withRun runs do on the run that the first argument names.
func (a *app) withRun(
	load func(dir string) (*project.Project, error), do func(context.Context, session, ledger.Run) error,
) func(*cobra.Command, []string) error {
	return a.withDatabase(load, func(ctx context.Context, s session, args []string) error {
		run, err := s.db.Ledger.Run(ctx, args[0])
		if err != nil {
			return err
		}
		return do(ctx, s, run)
	})
}

// masked is the run as it may be shown.
func masked(run ledger.Run) ledger.Run {
	run.File, run.Folder, run.Partner = record.MaskCards(run.File), record.MaskCards(run.Folder), record.MaskCards(run.Partner)
	o := &run.Original
	o.File, run.Member, o.Location, o.Refusal = record.MaskCards(o.File), record.MaskCards(run.Member), "", ledger.Refusal{}
	return run
}

func (a *app) runsListCommand() *cobra.Command {
	var filter ledger.Filter
	var partner, since string
	var limit int
	command := a.reporting(&cobra.Command{
		Use:     "list",
		Short:   "List the runs, newest first",
		Example: "  chute runs list --state failed\n  chute runs list --partner ACME --since 2d",
		Args:    arguments(),
	})
	flags := command.Flags()
	flags.StringVar((*string)(&filter.State), "state", "", "only those in this state")
	flags.StringVar(&filter.Flow, "flow", "", "only this flow's")
	flags.StringVar(&partner, "partner", "", "only those of this partner")
	flags.StringVar(&filter.Queue, "queue", "", "only those with a delivery to this queue or destination")
	flags.StringVar(&since, "since", "", "only those taken in the last 2h or 7d, or since a date or time like 2026-03-14")
	flags.IntVar(&limit, "limit", 0, fmt.Sprintf("the most to list (default: %d on a terminal, otherwise all)", screenRuns))
	command.RunE = a.withDatabase(project.LoadStores, func(ctx context.Context, s session, _ []string) (err error) {
		if filter.State != "" && !slices.Contains(ledger.RunStates, string(filter.State)) {
			return &exitError{exitUsage, definition.Unknown("state", string(filter.State), ledger.RunStates)}
		}
		if filter.Since, err = parseSince(since); err != nil {
			return err
		}
		if filter.PartnerKey = flow.StoredKey(partner); !flags.Changed("limit") && a.out.terminal && !a.json {
			limit = screenRuns
		}
		return a.listRuns(ctx, s.db.Ledger, filter, limit)
	})
	return command
}

func parseSince(text string) (time.Time, error) {
	var ago definition.Duration
	if text == "" {
		return time.Time{}, nil
	} else if ago.UnmarshalText([]byte(text)) == nil {
		return time.Now().Add(-time.Duration(ago)), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, usageError("--since is a duration like 2h or 7d, or a time like 2026-03-14 or 2026-03-14T09:30:00Z, not %q", text)
}

func (a *app) listRuns(ctx context.Context, book *ledger.Ledger, filter ledger.Filter, limit int) error {
	t, listed := a.out.table(0), 0
	for before := int64(math.MaxInt64); ; {
		size := pageSize
		if limit > 0 {
			size = min(size, limit-listed)
		}
		runs, err := book.Runs(ctx, filter, before, size)
		if err != nil {
			return err
		}
		for _, run := range runs {
			if a.json {
				err = a.out.object(masked(run))
			} else {
				if listed == 0 {
					t.row("ID", "TAKEN", "FLOW", "FILE", "STATE", "RECORDS", "NOTE")
				}
				t.row(run.ID, localTime(run.Started), run.Flow, run.Path(), run.State, run.Records, note(run))
			}
			if listed, before = listed+1, run.Seq; err != nil {
				return err
			}
		}
		if t.Flush(); len(runs) < size || listed == limit {
			break
		}
	}
	if err := a.out.Flush(); err != nil || a.json {
		return err
	}
	switch listed {
	case 0:
		fmt.Fprintln(a.errOut, "No runs.")
	case limit:
		fmt.Fprintf(a.errOut, "These are the newest %d; --limit 0 lists all.\n", limit)
	}
	return nil
}

func localTime(t ledger.Time) string { return t.Local().Format(time.DateTime) }

func note(run ledger.Run) string {
	if run.Error == "" && run.Rejected > 0 {
		return count(run.Rejected, "record") + " rejected"
	}
	return firstLine(run.Error)
}

func (a *app) runsFileCommand() *cobra.Command {
	var original bool
	command := &cobra.Command{
		Use:     "file ID",
		Short:   "Print a run's file, byte for byte",
		Example: "  chute runs file ID > payments.csv\n  chute runs file ID --original > payments.zip.pgp",
		Args:    arguments("ID"),
		RunE: a.withRun(project.LoadStores, func(_ context.Context, s session, run ledger.Run) error {
			if a.out.terminal {
				return usageError("the file is not masked, and could steer a terminal; send it to a file or a pipe: chute runs file %s > FILE", run.ID)
			}
			files, err := s.OpenArchive()
			if err != nil {
				return err
			}
			if original {
				run = run.AsArrived()
			}
			return daemon.CopyArchived(a.out, files, run)
		}),
	}
	command.Flags().BoolVar(&original, "original", false, "the file as it arrived, before it was decrypted or unpacked")
	return command
}

func (a *app) runsDismissCommand() *cobra.Command {
	var wholeZip bool
	command := &cobra.Command{
		Use:   "dismiss ID",
		Short: "Close a held, failed or duplicate run for good",
		Long:  "Close a held, failed or duplicate run for good. What it has not sent is never\nsent, and files that wait behind it go on. Its file stays in the archive.",
		Args:  arguments("ID"),
		RunE: a.withRun(project.LoadStores, func(ctx context.Context, s session, run ledger.Run) error {
			dismiss, others := s.db.Ledger.Dismiss, ""
			if wholeZip && (run.Member == "" || run.State != ledger.Failed) {
				return usageError("--zip is for a failed run that is a member of a zip")
			} else if wholeZip {
				dismiss, others = s.db.Ledger.DismissZip, ", and the other failed runs of its zip"
			}
			if err := dismiss(ctx, run); err != nil {
				return err
			}
			a.out.line("Dismissed run %s (%s)%s.", run.ID, run.Path(), others)
			return nil
		}),
	}
	command.Flags().BoolVar(&wholeZip, "zip", false, "also dismiss the other failed runs of its zip")
	return command
}
