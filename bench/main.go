// Bench measures chute beside two baselines and whichever peers are on PATH,
// and prints Markdown tables. Run it inside the repository, on an idle machine:
//
//	go run ./bench > results.md
//	go run ./bench -workloads W1,W5 -rows 100000 -peers=false
//	go run ./bench -workloads wide -only 'XML|sort'
//
// It exits 1 if chute or a baseline fails. A peer's failure is only shown.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// maxRecords leaves room in a card's id for ten times as many.
const maxRecords = 50_000_000

type options struct {
	workloads                            string
	only                                 *regexp.Regexp // nil is every row
	rows, files, pacedFiles, partners    int
	megabytes, hugeMegabytes             int
	knownFiles, triggers, sharedTriggers int
	repeats                              int
	idle, timeout                        time.Duration
	binary, workDir, keep                string
	peers, chuteOnly                     bool
}

func main() {
	var o options
	flag.StringVar(&o.workloads, "workloads", strings.Join(names(workloads(o)), ","), "the `tables` to measure")
	flag.Func("only", "measure only the rows whose names match this `pattern`, and those that they are compared with", func(pattern string) (err error) {
		o.only, err = regexp.Compile("(?i)" + pattern)
		return err
	})
	flag.IntVar(&o.rows, "rows", 1_000_000, "rows in the file of W1, W2 and W5, and runs in the ledger of history; wide has up to half as many")
	flag.IntVar(&o.partners, "partners", 1000, "partners in the rows of wide that have many, with ten routes each")
	flag.IntVar(&o.hugeMegabytes, "huge-megabytes", 10_000, "size of the file in huge")
	flag.IntVar(&o.files, "files", 5000, "files in W3")
	flag.IntVar(&o.pacedFiles, "paced-files", 300, "files in W4")
	flag.IntVar(&o.megabytes, "megabytes", 1000, "size of the file in download and far-download")
	flag.IntVar(&o.knownFiles, "known-files", 100_000, "files in poll")
	flag.IntVar(&o.triggers, "triggers", 200, "triggers in idle")
	flag.IntVar(&o.sharedTriggers, "shared-triggers", 300, "triggers in failover, cluster-load and cluster-idle")
	flag.DurationVar(&o.idle, "idle", time.Minute, "how long they idle; each polls every 30s")
	flag.IntVar(&o.repeats, "repeats", 3, "runs of each contestant; slow peers get one")
	flag.StringVar(&o.binary, "chute", "", "a chute `binary` to measure (default: build one)")
	flag.StringVar(&o.workDir, "dir", os.TempDir(), "a `folder` on the disk to measure on; the default sizes need 25 GB for huge, and otherwise 6 GB")
	flag.StringVar(&o.keep, "keep", "", "a `folder` to measure in instead, which keeps the programs, and each run's project, input and output")
	flag.BoolVar(&o.peers, "peers", true, "measure the peers on PATH: "+strings.Join(peers, ", "))
	flag.BoolVar(&o.chuteOnly, "chute-only", false, "measure neither peers nor baselines")
	flag.DurationVar(&o.timeout, "timeout", 15*time.Minute, "the limit for one run, with its check")
	flag.Parse()
	o.peers = o.peers && !o.chuteOnly
	chosen, err := o.choose()
	if err == nil && flag.NArg() > 0 {
		err = fmt.Errorf("%q is not a flag; see -help", flag.Arg(0))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, o, chosen, os.Stdout, os.Stderr)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func names(all []workload) (names []string) {
	for _, w := range all {
		names = append(names, w.name)
	}
	return names
}

func (o options) choose() (chosen []workload, err error) {
	if min(o.rows, o.files, o.pacedFiles, o.megabytes, o.hugeMegabytes, o.partners, o.knownFiles, o.triggers, o.sharedTriggers, o.repeats) < 1 || max(o.rows, o.hugeRows()/10, smallFileRows*max(o.files, o.pacedFiles)) > maxRecords {
		return nil, fmt.Errorf("counts and sizes start at 1, and a workload has at most %s rows", comma(maxRecords))
	}
	all := workloads(o)
	for name := range strings.SplitSeq(o.workloads, ",") {
		i := slices.IndexFunc(all, func(w workload) bool { return strings.EqualFold(w.name, strings.TrimSpace(name)) })
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %q; choose from %s", name, strings.Join(names(all), ", "))
		}
		if w := all[i].narrowed(o.only); len(w.contestants) > 0 {
			chosen = append(chosen, w)
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("no row of those workloads matches -only")
	}
	return chosen, nil
}

func run(ctx context.Context, o options, chosen []workload, out, progress io.Writer) error {
	root, err := filepath.Abs(cmp.Or(o.keep, o.workDir))
	if err != nil {
		return err
	}
	if o.keep == "" {
		if root, err = os.MkdirTemp(root, "chute-bench"); err != nil {
			return err
		}
		defer os.RemoveAll(root)
	}
	fmt.Fprintln(progress, "building")
	l, err := newLab(ctx, o, root)
	if err != nil {
		return err
	}
	l.describe(ctx, out)
	var failures []error
	for _, w := range chosen {
		table := l.measure(ctx, w, progress)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		w.print(out, table)
		for _, r := range table {
			if r.err != nil && r.peer == "" && !r.skipped() {
				failures = append(failures, fmt.Errorf("%s, %s: %w", w.name, r.name, r.err))
			}
		}
	}
	return errors.Join(failures...)
}

// measure has the contestants take turns, so that a slow spell of the machine falls on them all.
func (l *lab) measure(ctx context.Context, w workload, progress io.Writer) (table []*row) {
	for _, c := range w.contestants {
		if c.peer != "" && l.programs[c.peer] == "" || c.baseline && l.chuteOnly {
			continue
		}
		table = append(table, &row{contestant: c, job: c.sized(w.job)})
	}
	for repeat := range l.repeats {
		take := func(r *row) (measurement, error) { return l.try(ctx, r.job, r.contestant) }
		if w.together != nil {
			take = l.tryTogether(ctx, w)
		}
		for _, r := range table {
			if r.err != nil || r.once && repeat > 0 || ctx.Err() != nil {
				continue
			}
			var m measurement
			if m, r.err = take(r); r.err != nil {
				fmt.Fprintf(progress, "%s, %s: %v\n", w.name, r.name, r.err)
				continue
			}
			r.runs = append(r.runs, m)
			fmt.Fprintf(progress, "%s, %s: %v\n", w.name, r.name, m.elapsed.Round(time.Millisecond))
		}
	}
	return table
}

// tryTogether runs the workload's one trial when the first row is asked for. A row that the trial did not reach has its error.
func (l *lab) tryTogether(ctx context.Context, w workload) func(*row) (measurement, error) {
	all := sync.OnceValues(func() (all map[string]measurement, err error) {
		_, err = l.try(ctx, w.job, contestant{name: w.name, method: func(ctx context.Context, t *trial) (measurement, error) {
			all, err = w.together(ctx, t)
			return measurement{}, err
		}})
		return all, err
	})
	return func(r *row) (measurement, error) {
		measured, err := all()
		if m, ok := measured[r.name]; ok {
			return m, nil
		}
		return measurement{}, err
	}
}
