package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chute/chute/internal/testkit/rig"
	"github.com/chute/chute/torture/check"
	"github.com/chute/chute/torture/input"
)

func comma(n int) string { return humanize.Comma(int64(n)) }

func (a *arena) summarize(out io.Writer, r result) {
	files, records := map[input.Fate]int{}, map[input.Fate]int{}
	for _, f := range a.files {
		files[f.Fate]++
		records[f.Fate] += f.Rows
	}
	fmt.Fprintf(out, "# Torture, with -seed %d\n\n- Machine: %s\n", a.seed, rig.Machine())
	if a.without != "" {
		fmt.Fprintf(out, "- chute was built without %s, so the checker must find repeats\n", a.without)
	}
	fmt.Fprintf(out, "- Time: %v of load on %d daemons, and %v more until all was finished\n", r.played.Round(time.Second), a.daemons, r.drained.Round(time.Second))
	fmt.Fprintf(out, "- Dropped: %s good files with %s records, %s duplicates and %s bad files, for %d partners in %d flows\n",
		comma(files[input.Done]), comma(records[input.Done]), comma(files[input.Duplicate]), comma(files[input.Failed]), len(input.Partners), len(input.Flows))
	fmt.Fprintf(out, "- Checked: %s records in %s deliveries, %s messages, %s runs and %s receipts\n",
		comma(r.report.Records), comma(r.report.Deliveries), comma(r.report.Messages), comma(r.report.Runs), comma(r.report.Receipts))
	if a.soak {
		a.judgeGrowth(out, r.samples)
	} else {
		fmt.Fprintf(out, "- Sent again after a lone server lost its tail: %s finished runs\n", comma(r.report.Resent))
		fmt.Fprintf(out, "- Hidden files left in the folder: %d\n", a.litter)
		r.storm.summarize(out)
	}
	summarizeFindings(out, r.report)
}

func (s *storm) summarize(out io.Writer) {
	fmt.Fprintf(out, "- Disk: %v\n\n| Fault | Count | With files unfinished | In mid-transfer | Overlapping another |\n| --- | ---: | ---: | ---: | ---: |\n", s.disk)
	row := func(title string, t tally) {
		fmt.Fprintf(out, "| %s | %s | %s | %s | %s |\n", title, comma(t.struck), comma(t.inFlight), comma(t.midTransfer), comma(t.overlapped))
	}
	for _, k := range s.kinds {
		if s.count(k) > 0 {
			row(k.title, s.tallies[k.name])
		}
	}
	row("All", s.total())
}

func summarizeFindings(out io.Writer, report check.Report) {
	fmt.Fprint(out, "\n| Finding | Count |\n| --- | ---: |\n")
	examples := ""
	for _, kind := range check.Kinds {
		finding := cmp.Or(report.Findings[kind], &check.Finding{})
		fmt.Fprintf(out, "| %s | %s |\n", kind, comma(finding.Count))
		for _, example := range finding.Examples {
			examples += fmt.Sprintf("\n- %s: %s", kind, example)
		}
	}
	fmt.Fprintln(out, examples)
}
