package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
)

func (a *app) runsShowCommand() *cobra.Command {
	return a.reporting(&cobra.Command{
		Use:   "show ID",
		Short: "Show a run: its routes, what each one set, counts and errors",
		Long:  "Show a run: its routes, what each one set, counts and errors. Wherever a run's\nID is wanted, the Chute-Id of one of its messages will do.",
		Args:  arguments("ID"),
		RunE:  a.withRun(project.LoadStores, a.showRun),
	})
}

func (a *app) showRun(ctx context.Context, s desk.Desk, run ledger.Run) error {
	view, err := s.ViewRun(ctx, run)
	if err != nil {
		return err
	}
	if a.json {
		return a.out.object(view)
	}
	a.out.line("Run %s: %s", run.ID, run.State)
	t := a.out.table(2)
	t.row("flow", run.Flow)
	t.row("file", fmt.Sprintf("%s, %s, modified %s", run.Path(), count(run.Size, "byte"), localTime(run.Modified)))
	t.row("sha256", run.SHA256)
	if o := run.Original; o.File != "" && !run.IsRefused() {
		t.row("original", fmt.Sprintf("%s, %s, sha256 %s", record.Safe(o.File), count(o.Size, "byte"), o.SHA256))
		if run.Member != "" {
			t.row("member", record.Safe(run.Member))
		}
		if o.Signer != "" {
			t.row("signed by", o.Signer)
		}
	}
	t.row("taken", localTime(run.Started))
	if !run.Finished.IsZero() {
		t.row("finished", localTime(run.Finished))
	}
	if run.Partner != "" {
		t.row("partner", run.Partner+", by the trigger")
	}
	if run.Replay.Of != "" {
		t.row("replay of", run.Replay.Of)
	}
	t.row("schema", cmp.Or(run.Schema, "-"))
	t.row("records", fmt.Sprintf("%d, of which %d rejected", run.Records, run.Rejected))
	t.Flush()
	for _, d := range view.Deliveries {
		a.out.line("\nDelivery %d: %s", d.Number, d.State)
		a.printDelivery(d)
	}
	a.printTrouble(view)
	if run.State == ledger.Working {
		a.out.line("\nIf it stays working, see that a daemon is running, and: chute alerts")
	}
	return nil
}

func (a *app) printDelivery(d desk.DeliveryView) {
	t := a.out.table(2)
	defer t.Flush()
	if d.Partner != "" {
		t.row("partner", d.Partner)
	}
	t.row("route", d.Route.Label())
	if d.Route.Condition != "" {
		t.row("condition", d.Route.Condition)
	}
	if d.Route.SourceSchema != "" {
		t.row("source schema", d.Route.SourceSchema+", set by "+d.SetBy["schema"])
	}
	t.row("mapping", cmp.Or(d.Mapping, "none")+", set by "+d.SetBy["mapping"])
	if d.TargetSchema != "" {
		t.row("target schema", d.TargetSchema+", set by "+d.SetBy["target_schema"])
	}
	if d.Destination == "" {
		t.row("queue", d.Queue+", set by "+d.SetBy["queue"])
	} else {
		t.row("destination", d.Destination+", set by "+d.SetBy["destination"])
	}
	if d.Route.Vars != "" {
		t.row("vars", d.Route.Vars+", set by route "+d.Route.Label())
	}
	records := fmt.Sprintf("%d read, %d filtered, %d rejected, %d written", d.Read, d.Filtered, d.Rejected, d.Written)
	if d.Start > 1 {
		records += fmt.Sprintf(", from record %d on", d.Start)
	}
	t.row("records", records)
	for _, field := range slices.Sorted(maps.Keys(d.Totals)) {
		total := d.Totals[field]
		t.row("total "+field, fmt.Sprintf("%s read, %s written", cmp.Or(total.Read, "none"), cmp.Or(total.Written, "none")))
	}
	switch {
	case d.FileName != "" && d.Written == 0:
		t.row("file", "none, as there is no record to write")
	case d.FileName != "":
		t.row("file", record.Safe(d.FileName))
	case d.Destination != "", d.State == "" && d.Messages == 0: // a replay's preview does not count them
	case d.LastSeq > 0 && d.Messages == 1:
		t.row("messages", fmt.Sprint("1, at stream sequence ", d.LastSeq))
	case d.LastSeq > 0:
		t.row("messages", fmt.Sprintf("%d, at stream sequences %d to %d", d.Messages, d.FirstSeq, d.LastSeq))
	default:
		t.row("messages", d.Messages)
	}
}

func (a *app) printTrouble(view desk.RunView) {
	for _, hold := range view.Holds {
		a.out.line("\nHeld (%s): %s", hold.Kind, record.Safe(cmp.Or(hold.Partner, "the whole file")))
		a.out.indented(2, hold.Reason)
	}
	if remark := view.Remark(); remark != "" {
		a.out.line("\n%s", remark)
	}
	if len(view.Errors) > 0 {
		a.out.line("\nErrors")
	}
	for _, fault := range view.Errors {
		a.out.indented(2, faultText(fault))
	}
	if more := view.Faults - int64(len(view.Errors)); more > 0 && view.Report != "" {
		a.out.line("  and %d more, in %s", more, view.Report)
	}
}

func faultText(fault flow.Fault) string {
	if fault.Route == "" {
		return fault.Error.Error()
	}
	return fmt.Sprintf("%v (in route %s)", fault.Error, fault.Route)
}
