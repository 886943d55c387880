package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chute/chute/internal/testkit/rig"
	"github.com/chute/chute/wait"
)

const samplesInASoak = 720

// gauge is a metric that must stay flat: it may grow by a tenth, or by its slack if that is more.
type gauge struct {
	title, metric string
	unit, slack   float64
}

var gauges = [...]gauge{
	{"RSS, MiB", "process_resident_memory_bytes", 1 << 20, 6},
	// The collector's target is twice the live heap, and has none of the sawtooth of the heap in use.
	{"Heap target, MiB", "go_memstats_next_gc_bytes", 1 << 20, 3},
	{"Goroutines", "go_goroutines", 1, 5},
	{"File descriptors", "process_open_fds", 1, 5},
}

// sample has a value for each gauge, in its unit.
type sample [len(gauges)]float64

// sample reads every daemon's metrics for the length of the run.
func (a *arena) sample(ctx context.Context) ([][]sample, error) {
	samples, started := make([][]sample, len(a.crew)), time.Now()
	for time.Since(started) < a.length {
		if err := wait.For(ctx, max(time.Second, a.length/samplesInASoak)); err != nil {
			return nil, err
		}
		for i, d := range a.crew {
			var s sample
			err := rig.Persist(ctx, "reading the metrics of "+d.name, func(ctx context.Context) error {
				text, err := rig.Get(ctx, "http://"+d.console+"/metrics", "")
				if err == nil {
					s, err = parseSample(string(text))
				}
				return err
			})
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], s)
		}
	}
	return samples, nil
}

func parseSample(metrics string) (s sample, err error) {
	for i, g := range gauges {
		_, rest, _ := strings.Cut(metrics, "\n"+g.metric+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return s, fmt.Errorf("they lack %s", g.metric)
		}
		s[i] = value / g.unit
	}
	return s, nil
}

// quarters are the medians of one gauge in each quarter of the samples.
func quarters(samples []sample, gauge int) (medians [4]float64) {
	for q := range medians {
		var values []float64
		for _, s := range samples[q*len(samples)/4 : max((q+1)*len(samples)/4, q*len(samples)/4+1)] {
			values = append(values, s[gauge])
		}
		slices.Sort(values)
		medians[q] = values[len(values)/2]
	}
	return medians
}

// isFlat leaves the first quarter to caches and pools.
func (g gauge) isFlat(medians [4]float64) bool {
	return medians[3]-medians[1] <= max(g.slack, medians[1]/10)
}

func (a *arena) judgeGrowth(out io.Writer, samples [][]sample) {
	var cpu time.Duration
	for _, d := range a.crew {
		cpu += d.process.CPU()
	}
	fmt.Fprintf(out, "- The daemons together used %.0f%% of a core\n", 100*cpu.Seconds()/a.length.Seconds())
	fmt.Fprint(out, "\n| Daemon | Median of | First quarter | Second | Third | Fourth | Verdict |\n| --- | --- | ---: | ---: | ---: | ---: | --- |\n")
	for i, d := range a.crew {
		for j, g := range gauges {
			medians, verdict := quarters(samples[i], j), "flat"
			if !g.isFlat(medians) {
				verdict = "grows"
				a.troubles.add(fmt.Errorf("%s grows: %s", d.name, g.title))
			}
			fmt.Fprintf(out, "| %s | %s | %.0f | %.0f | %.0f | %.0f | %s |\n", d.name, g.title, medians[0], medians[1], medians[2], medians[3], verdict)
		}
	}
}
