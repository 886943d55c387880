package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
)

func (a *app) runsCommand() *cobra.Command {
	return group("runs", "See what became of each file, and retry or dismiss it",
		"A run is one file. Its state is one of: "+strings.Join(ledger.RunStates, ", ")+".",
		a.runsListCommand(), a.runsShowCommand(), a.runsFileCommand(), a.runsRetryCommand(), a.runsDismissCommand(), a.runsReplayCommand())
}

// withRun runs do on the run that the first argument names: by its id, or by the Chute-Id of one of its messages.
func (a *app) withRun(load loader, do func(context.Context, desk.Desk, ledger.Run) error) action {
	return a.withDatabase(load, func(ctx context.Context, s desk.Desk, args []string) error {
		id, _, _ := strings.Cut(args[0], ".")
		if len(id) != ulid.EncodedSize {
			return fmt.Errorf("there is no run %q; find a run's id by its file with: chute runs list --file NAME", args[0])
		}
		run, err := s.DB.Ledger.Run(ctx, id)
		if err != nil {
			return err
		}
		return do(ctx, s, run)
	})
}

func (a *app) runsListCommand() *cobra.Command {
	var search desk.Search
	command := a.reporting(&cobra.Command{
		Use:     "list",
		Short:   "List the runs, newest first",
		Example: "  chute runs list --state failed\n  chute runs list --partner ACME --since 2d\n  chute runs list --file 0314 --until 2026-03-15",
		Args:    arguments(),
	})
	addSearchFlags(command, &search)
	limit := a.limitFlag(command)
	command.RunE = a.withDatabase(project.LoadStores, func(ctx context.Context, s desk.Desk, _ []string) error {
		filter, err := search.Filter(time.Now())
		if err != nil {
			return &exitError{exitUsage, err}
		}
		before := int64(math.MaxInt64)
		things := "runs"
		if search != (desk.Search{}) {
			things = "runs match"
		}
		return a.list(things, limit, func(size int) (int, error) {
			runs, err := s.DB.Ledger.Runs(ctx, filter, before, size)
			if err != nil || len(runs) == 0 {
				return 0, err
			}
			err, before = a.printRuns(runs, before == math.MaxInt64), runs[len(runs)-1].Seq
			return len(runs), err
		})
	})
	return command
}

func (a *app) printRuns(runs []ledger.Run, heading bool) (err error) {
	t := a.out.table(0)
	if heading && !a.json {
		t.row("ID", "TAKEN", "FLOW", "FILE", "STATE", "RECORDS", "NOTE")
	}
	for _, run := range runs {
		if a.json {
			err = cmp.Or(err, a.out.object(desk.Masked(run)))
		} else {
			t.row(run.ID, localTime(run.Started), run.Flow, run.Path(), run.State, run.Records, note(run))
		}
	}
	return cmp.Or(err, t.Flush())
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
		RunE: a.withRun(project.LoadStores, func(_ context.Context, s desk.Desk, run ledger.Run) error {
			if a.out.terminal {
				return usageError("the file is not masked, and could steer a terminal; send it to a file or a pipe: chute runs file %s > FILE", run.ID)
			}
			if original {
				run = run.AsArrived()
			}
			return s.CopyFile(a.out, run)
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
		RunE: a.withRun(project.LoadStores, func(ctx context.Context, s desk.Desk, run ledger.Run) error {
			others := ""
			if err := s.Dismiss(ctx, run, wholeZip); errors.Is(err, desk.ErrNoZip) {
				return usageError("--zip is for a failed run that is a member of a zip")
			} else if err != nil {
				return err
			} else if wholeZip {
				others = ", and the other failed runs of its zip"
			}
			a.out.line("Dismissed run %s (%s)%s.", run.ID, run.Path(), others)
			return nil
		}),
	}
	command.Flags().BoolVar(&wholeZip, "zip", false, "also dismiss the other failed runs of its zip")
	return command
}
