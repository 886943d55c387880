package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/chute/chute/internal/changes/diff"
)

func (a *app) printDiff(summary diff.Summary, details []runChanges, more int) {
	switch {
	case summary.Differing > 0:
		a.out.line("%d of %s would change.", summary.Differing, count(summary.Compared, "file"))
	case summary.Compared > 0:
		a.out.line("Nothing would change in %s.", count(summary.Compared, "file"))
	}
	if len(summary.Fields) > 0 {
		a.out.line("")
		t := a.out.table(0)
		t.row("FLOW", "FIELD", "RECORDS", "FILES", "FOR EXAMPLE")
		slices.SortStableFunc(summary.Fields, func(a, b diff.FieldCount) int { return cmp.Compare(b.Records, a.Records) })
		for _, field := range summary.Fields {
			t.row(field.Flow, field.Field, field.Records, field.Files, describeChange(field.FieldChange))
		}
		t.Flush()
	}
	if summary.Differing > 0 {
		a.out.line("")
	}
	if summary.Records != (diff.Counts{}) {
		a.out.line("Records: %s.", describeCounts(summary.Records))
	}
	for _, kind := range slices.Sorted(maps.Keys(summary.Findings)) {
		a.out.line("In %s: %s.", count(summary.Findings[kind], "file"), kind.Meaning())
	}
	for _, run := range details {
		a.printRunChanges(run)
	}
	if more > 0 {
		a.out.line("\nAnd %s more; --json lists all.", count(more, "file"))
	}
}

func describeCounts(c diff.Counts) string {
	return fmt.Sprintf("%d changed, %d added, %d dropped", c.Changed, c.Added, c.Dropped)
}

func (a *app) printRunChanges(run runChanges) {
	a.out.line("\n%s (run %s, flow %s)", run.File, run.Run, run.Flow)
	if run.Skipped != "" {
		a.out.indented(2, "not compared: "+run.Skipped)
	}
	for _, note := range run.Notes {
		a.out.indented(2, "note: "+note)
	}
	for _, finding := range run.Findings {
		text := finding.Kind.Meaning()
		if finding.Route != "" {
			text = finding.Route + ": " + text
		}
		switch {
		case finding.Old != "" && finding.New != "":
			text += ": " + finding.Old + " -> " + finding.New
		case finding.Kind == diff.DeliveryAdded || finding.Kind == diff.DeliveryDropped:
			text += ": " + count(finding.Records, "record") + " to " + finding.Old + finding.New
		case finding.New != "":
			text += ": " + finding.New
		}
		a.out.indented(2, text)
	}
	for _, d := range run.Deliveries {
		a.out.line("  %s, to %s: %s", d.Route, d.To, describeCounts(d.Counts))
		for _, change := range run.records {
			if change.Route == d.Route {
				a.printChange(4, change.Change)
			}
		}
	}
}
