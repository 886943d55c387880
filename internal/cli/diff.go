package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/changes/diff"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
)

const (
	diffRuns    = 100 // that are compared by default
	diffRecords = 5   // that are shown of each file by default
	diffDetails = 100 // files that people are shown one by one
)

type diffOptions struct {
	search         desk.Search
	limit, records int
	routes         string
	prune          bool
}

func (a *app) diffCommand() *cobra.Command {
	var o diffOptions
	command := a.reporting(&cobra.Command{
		Use:   "diff [ID...]",
		Short: "Show what edited definitions would change in archived files",
		Long: `Take archived files through the definitions as they are on disk, and compare with
what the definitions and routes of their day gave. Nothing is sent or recorded,
and sensitive values are masked. It exits 1 if anything would change, or if
there was nothing to compare.`,
		Example: "  chute diff\n  chute diff --partner ACME --since 30d\n  chute diff --routes routes.csv --prune",
	})
	flags := command.Flags()
	addSearchFlags(command, &o.search)
	flags.IntVar(&o.limit, "limit", 0, fmt.Sprintf("the most runs to compare, newest first; 0 is all (default: %d, or all with --since)", diffRuns))
	flags.IntVar(&o.records, "records", 0, fmt.Sprintf("how many changed records of each file to show (default: %d, or all with --json)", diffRecords))
	flags.StringVar(&o.routes, "routes", "", "as if this CSV `file` of routes were imported")
	flags.BoolVar(&o.prune, "prune", false, "with --routes: as if it were imported with --prune")
	command.RunE = a.withDatabase(project.Load, func(ctx context.Context, s desk.Desk, ids []string) error {
		filter, err := o.search.Filter(time.Now())
		switch {
		case err != nil:
			return &exitError{exitUsage, err}
		case len(ids) > 0 && (o.search != desk.Search{} || flags.Changed("limit")):
			return usageError("name runs or give filters, not both")
		case o.prune && o.routes == "":
			return usageError("--prune goes with --routes FILE")
		case o.limit < 0 || o.records < 0:
			return usageError("--limit and --records can't be negative")
		}
		if !flags.Changed("limit") && o.search.Since == "" && len(ids) == 0 {
			o.limit = diffRuns
		}
		if !flags.Changed("records") {
			if o.records = diffRecords; a.json {
				o.records = math.MaxInt
			}
		}
		differ, err := diff.New(ctx, s.Project, s.DB)
		if err == nil && o.routes != "" {
			differ.Routes, err = s.RoutesAfterImport(ctx, a.findFile(o.routes), o.prune)
		}
		if err != nil {
			return err
		}
		if len(ids) > 0 {
			return a.diff(ctx, differ, differ.Named(ctx, ids), o)
		}
		return a.diff(ctx, differ, differ.Newest(ctx, filter, o.limit), o)
	})
	return command
}

// routeChange is a change in a record that one route writes.
type routeChange struct {
	Type  string `json:"type"`
	Run   string `json:"run"`
	Route string `json:"route"`
	changes.Change
}

// runChanges is a report with its first records.
type runChanges struct {
	Type string `json:"type"`
	diff.Report
	records []routeChange
}

// diff prints JSON as it goes. For people it waits, to begin with the summary.
func (a *app) diff(ctx context.Context, differ *diff.Differ, runs iter.Seq2[ledger.Run, error], o diffOptions) error {
	var details []runChanges
	var records []routeChange
	shown, more := 0, 0
	differ.Record = func(run ledger.Run, route string, change changes.Change) error {
		switch shown++; {
		case shown > o.records:
		case a.json:
			return a.out.object(routeChange{"record", run.ID, route, change})
		default:
			records = append(records, routeChange{Route: route, Change: change})
		}
		return nil
	}
	for run, err := range runs {
		if err != nil {
			return err
		}
		records, shown = nil, 0
		report, err := differ.Compare(ctx, run)
		switch {
		case err != nil || !report.Differs() && report.Skipped == "" && report.Notes == nil:
		case a.json:
			err = a.out.object(runChanges{"run", report, nil})
		case len(details) < diffDetails:
			details = append(details, runChanges{Report: report, records: records})
		default:
			more++
		}
		if err != nil {
			return fmt.Errorf("run %s: %w", run.ID, err)
		}
	}
	summary := differ.Summary
	if !a.json {
		a.printDiff(summary, details, more)
	} else if err := a.out.object(struct {
		Type string `json:"type"`
		diff.Summary
	}{"summary", summary}); err != nil {
		return err
	}
	switch {
	case summary.Damaged > 0:
		return fmt.Errorf("%s could not be compared", count(summary.Damaged, "file"))
	case summary.Compared == 0:
		return errors.New("there is no archived file to compare; see: chute runs list")
	case summary.Differing > 0:
		return errReported
	case summary.Compared+summary.Skipped == o.limit && !a.json:
		a.out.line("These are the newest %d; --limit 0 compares all.", o.limit)
	}
	return nil
}
